"""Least squares between bounds: minimise ‖√w·(b − Ax)‖² + λ‖x‖² subject to lower ≤ x ≤ upper.

The problem is convex, so x is the optimum if and only if each entry of the gradient AᵀW(b − Ax) − λx is zero or
pushes against a bound that x meets. The moments give that gradient whatever the number of rows, and an active-set
method finds such an x. A wide problem has no moments, so it takes them from its rows, a few columns at a time.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, column_norms, ratio
from footpoint.errors import ConvergenceError
from footpoint.factor.doubled import Doubled
from footpoint.factor.normal import NormalEquations
from footpoint.factor.record import Estimate, Factor, Precision, Route
from footpoint.factor.reduction import Reduction
from footpoint.factor.refine import centred_gradient, gradient_of, without_intercept
from footpoint.factor.tall import Tall
from footpoint.factor.tiny import Tiny
from footpoint.factor.tolerances import COEFFICIENT_TOLERANCE, STATISTIC_TOLERANCE
from footpoint.methods.bounds.quadratic import SURE, Quadratic
from footpoint.methods.bounds.shortest import UNCHANGED, shortest_between
from footpoint.methods.bounds.wide import Target
from footpoint.rows import Rows
from footpoint.rows.threads import threaded_map

OPTIMALITY_TOLERANCE = 1e-12
"""For the gradient that the bounds leave, with columns of unit length, relative to the terms of b − Ax."""

WIDE = 4
"""With this many times more columns than rows, it is faster to search a few of them at a time."""

FEW_COLUMNS, FEW_SHARED_COLUMNS = 256, 512
"""Unless there are no more than this, for one target and for several: then their moments cost next to nothing."""

ROUGHEST = 1e-4
"""A float64 search with a larger estimated error is done again in double-double, instead of being corrected."""


def bounded(
    problem: Reduction | Factor, ridges: Floats, lower: Floats, upper: Floats, start: Floats | None = None
) -> Estimate:
    """The optimum for each target. The bounds are (n, k); `start` may guess at X, to shorten the search.

    Raises:
        ConvergenceError: The answer does not meet its optimality conditions.
    """
    if isinstance(problem, Tall):
        estimate = _from_moments(problem, ridges, lower, upper)
    elif isinstance(problem, Tiny):
        estimate = _from_factor(problem.route, problem.factor, ridges, lower, upper, problem.fit.X, problem.condition)
    else:
        factor = problem if isinstance(problem, Factor) else problem.over_columns
        route = Route(Precision.PLAIN, "from a factor") if isinstance(problem, Factor) else problem.route
        most = max(WIDE * len(factor.R), FEW_COLUMNS if len(ridges) == 1 else FEW_SHARED_COLUMNS)
        method = _target_by_target if len(lower) > most else _from_factor
        estimate = method(route, factor, ridges, lower, upper, np.zeros(lower.shape) if start is None else start)
    return replace(estimate, route=estimate.route.then("an active set"))


def _from_moments(problem: Tall, ridges: Floats, lower: Floats, upper: Floats) -> Estimate:
    equations, factor = problem.equations, problem.factor
    if ridges.any():
        equations = NormalEquations.cheapest(problem.moments, equations.centre, ridge=float(ridges.min()))
    quadratic = Quadratic.of_equations(equations, factor.identified)
    task = quadratic.task(ridges, lower, upper)
    optimum = quadratic.optimum(task, equations.first.X.high)
    violation = _checked(optimum.violations)
    if problem.rows is not None:
        # The intercept inherits the error of X times the means.
        lever = np.linalg.norm(ratio(equations.norms, equations.lengths)) * (not equations.extended)
        aim = min(COEFFICIENT_TOLERANCE, STATISTIC_TOLERANCE / max(float(lever), 1.0))
        optimum = quadratic.refined(task, optimum, partial(_pull, equations, problem.rows), aim)
    X, error = quadratic.restored(optimum.X, lower, upper), min(float(optimum.errors.max()), 1.0)
    intercept = _intercept(equations, optimum.X).ldexp(equations.exponents_B - equations.exponent_ones).high
    if len((dependence := problem.equations.dependence).basic) and not (
        ridges.all() and error <= COEFFICIENT_TOLERANCE
    ):
        shortest = shortest_between(dependence, factor, X, lower, upper)
        X, intercept = shortest, intercept + factor.mean_A @ (X - shortest)
        error += dependence.error + UNCHANGED
    route = replace(problem.route, refinements=optimum.refinements)
    return Estimate(X, intercept, factor.residual(X), error, route, violation)


def _intercept(equations: NormalEquations, X: Doubled) -> Doubled:
    if not (equations.centre and X.extended):
        return equations.mean_B - equations.at_mean(X)
    means = equations.moments.means(extended=True)
    return means[equations.moments.targets] - (means[: len(X.high), None] * X).sum()


def _pull(equations: NormalEquations, rows: Rows, X: Doubled) -> Doubled:
    """AᵀW(B − AX) from the rows, about the means if there is an intercept."""
    return centred_gradient(equations, rows, X, _intercept(equations, X), equations.exponents_B)


def _from_factor(
    route: Route, factor: Factor, ridges: Floats, lower: Floats, upper: Floats, start: Floats, condition: float = np.inf
) -> Estimate:
    """From float64 R and C, whose own rounding gives X an error of u·(κ + κ²·‖c − Rx‖).

    A factor whose `condition` is given came from float64 moments, so correcting X against it would gain nothing.
    """
    for extended in (False, True):
        quadratic, rows = Quadratic.of_rows(
            factor.R, factor.C, factor.norms, factor.identified, factor.rank, extended, ridges.max()
        )
        quadratic, task = replace(quadratic, condition=condition), quadratic.task(ridges, lower, upper)
        optimum = quadratic.optimum(task, quadratic.scaled(start))
        start = quadratic.restored(optimum.X, lower, upper)
        if optimum.errors.max() <= ROUGHEST and optimum.violations.max() <= OPTIMALITY_TOLERANCE:
            break
    violation = _checked(optimum.violations)
    if condition == np.inf:
        optimum = quadratic.refined(
            task, optimum, lambda X: gradient_of(rows, without_intercept(X)).products[:-1], SURE
        )
    X, squares = quadratic.restored(optimum.X, lower, upper), np.minimum(optimum.squares, ROUNDOFF**-2)
    size = np.maximum(column_norms(column_norms(factor.R)[:, None] * X), factor.spread())
    misfit = ratio(column_norms(factor.C - factor.R @ X), size)
    errors = 4 * ROUNDOFF * (np.sqrt(squares) + squares * misfit) + optimum.errors
    return Estimate.of(factor, X, min(float(errors.max()), 1.0), route, violation)


def _target_by_target(
    route: Route, factor: Factor, ridges: Floats, lower: Floats, upper: Floats, start: Floats
) -> Estimate:
    lengths = column_norms(factor.R)

    def solve(t: int) -> tuple[Floats, float, float]:
        own = replace(factor, C=factor.C[:, [t]], leftover=factor.leftover[[t]], mean_B=factor.mean_B[[t]])
        target = Target(own, lengths, float(ridges[t]), lower[:, t], upper[:, t])
        x, error = target.optimum(partial(_from_factor, route))
        return x, error, target.violations(x).max()

    X, errors, violations = map(
        np.array, zip(*(threaded_map if len(ridges) > 1 else map)(solve, range(len(ridges))), strict=True)
    )
    return Estimate.of(factor, X.T, float(errors.max()), route, _checked(violations))


def _checked(violations: Floats) -> float:
    if not violations.max() <= OPTIMALITY_TOLERANCE:
        raise ConvergenceError(
            f"the bounded fit of target {violations.argmax()} misses its optimality conditions by "
            f"{violations.max():.0e}: columns are all but dependent, or a bound is out of all proportion to "
            "the data. Add a ridge, or check the bounds"
        )
    return float(violations.max())
