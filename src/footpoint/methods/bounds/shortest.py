"""The shortest of the solutions between bounds that dependent columns make equally good.

All x with x_basic + M·x_free = y fit alike. As λ falls, the least of ‖y − [I M]x‖² + λ‖x‖² between the bounds
tends to the shortest of those, and double-double resolves a λ so small that float64 cannot see the difference.
"""

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, column_norms, ratio
from footpoint.factor.dependence import Dependence
from footpoint.factor.record import Factor
from footpoint.factor.tolerances import RANK_TOLERANCE
from footpoint.methods.bounds.quadratic import Quadratic

PENALTY = 1e-17
"""Beside squares of about one, it is under the rounding of float64, and far over that of double-double."""

UNCHANGED = 64 * ROUNDOFF
"""The most that shortening may move the fit, relative to its terms. Very unequal units can make it more."""


def shortest_between(dependence: Dependence, factor: Factor, X: Floats, lower: Floats, upper: Floats) -> Floats:
    """Each column of X, or a shorter one with the same fit."""
    (basic, free, M), lengths = dependence.balanced(), column_norms(factor.R)
    columns, links = np.concatenate([basic, free]), np.hstack([np.eye(len(basic)), M])
    terms, Y = lengths @ np.abs(X), links @ X[columns]
    # All optima have the same gradient, so a coefficient that it presses against a bound stays there.
    pulls = ratio(factor.R, factor.norms).T @ (factor.C - factor.R @ X)
    pressed = np.abs(pulls) > RANK_TOLERANCE * (terms + column_norms(factor.C))
    limits = np.where(pressed, X, lower)[columns], np.where(pressed, X, upper)[columns]

    quadratic = Quadratic.of_rows(links, Y, np.ones(len(columns)), np.ones(len(columns), bool), len(basic), True)[0]
    optimum = quadratic.optimum(quadratic.task(np.full(len(terms), PENALTY), *limits), quadratic.scaled(X[columns]))
    shortest = X.copy()
    shortest[columns] = quadratic.restored(optimum.X, *limits)
    return np.where(lengths[basic] @ np.abs(links @ shortest[columns] - Y) <= UNCHANGED * terms, shortest, X)
