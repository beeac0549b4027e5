"""Huber's loss: minimise Σ w·ρ(r) + λ‖x‖², where ρ(r) is r² up to |r| = c and 2c|r| − c² beyond.

While no row changes side, the gradient is linear in both x and c, and the Hessian is the moments of the rows
inside. So Newton's method follows the optimum as c moves, and needs about one pass for each c that is tried.
The search ends at the c that is 1.345 robust scales of its own residuals. If most rows fit exactly, that is zero
to within rounding.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import inf, sqrt
from numbers import Real

import numpy as np

from footpoint.arrays import Floats
from footpoint.errors import InputError
from footpoint.factor.doubled import Doubled
from footpoint.factor.normal import NormalEquations
from footpoint.factor.record import Estimate
from footpoint.factor.tall import Tall
from footpoint.methods.bounded import OPTIMALITY_TOLERANCE, bounded
from footpoint.methods.exact import exact
from footpoint.methods.robust.curvature import Curvature, Objective
from footpoint.methods.robust.newton import Fit, Newton
from footpoint.methods.robust.survey import Passes, side_by_side
from footpoint.rows import Access, Rows

PASS_BYTES, HISTOGRAM_BYTES = 1 << 25, 1 << 18
"""Targets share a pass for as long as their moments and histograms fit in the first."""


@dataclass(frozen=True)
class Huber:
    """Huber's loss: r² up to |r| = threshold, and growing linearly beyond it.

    Args:
        threshold: In B's units. None, like `loss="huber"`, takes 1.345 robust scales of the residuals.

    >>> import footpoint as fp
    >>> fp.solve([[1], [1], [1]], [0, 0, 100], loss=fp.Huber(threshold=1)).coef
    array([0.5])
    """

    threshold: float | None = None

    def __post_init__(self) -> None:
        value = self.threshold
        if value is not None and (isinstance(value, bool) or not isinstance(value, Real) or not 0 < value < inf):
            raise InputError(
                f"Huber's threshold must be a finite positive number in B's units, not {value!r}; "
                'the limit at zero is loss="absolute"'
            )


def huber(
    problem: Tall, rows: Rows, loss: Huber, ridges: Floats, limits: tuple[Floats, Floats] | None
) -> tuple[Estimate, Floats]:
    """The fit, and each target's robust scale. `problem` is the reduction of `rows`.

    Raises:
        ConvergenceError: The optimality conditions were not met.
    """
    start = exact(problem, ridges) if limits is None else bounded(problem, ridges, *limits)
    root_weight = _root_weight(problem, rows)
    fixed = None if loss.threshold is None else float(loss.threshold)
    eager = rows.access is not Access.MEMORY and rows.k == 1

    @lru_cache(maxsize=1)
    def least_squares(ridge: float) -> Curvature:
        centre = problem.equations.centre
        equations = NormalEquations.cheapest(problem.moments, centre, ridge=ridge) if ridge else problem.equations
        return Curvature(equations, OPTIMALITY_TOLERANCE * root_weight * (equations.cholesky.rank < rows.n))

    def fit(t: int) -> Passes[Fit]:
        bounds = None if limits is None else (limits[0][:, t, None], limits[1][:, t, None])
        objective = Objective(problem, least_squares(float(ridges[t])), root_weight, bounds)
        x = Doubled.of(np.append(start.X[:, t], start.intercept[t])[:, None])
        return Newton(objective, t, x, float(start.residual[t]) / root_weight, fixed, eager).run()

    together = max(PASS_BYTES // (16 * rows.n**2 + HISTOGRAM_BYTES), 1)
    groups = (range(first, min(first + together, rows.k)) for first in range(0, rows.k, together))
    fits = [each for group in groups for each in side_by_side(rows, [fit(t) for t in group])]
    X, steps = np.column_stack([each.x for each in fits]), max(each.steps for each in fits)
    residual, error, optimality, scales = np.transpose([(f.residual, f.error, f.optimality, f.scale) for f in fits])
    route = start.route.then(f"Huber's loss in {steps} step{'s' * (steps != 1)}")
    return Estimate(X[:-1], X[-1], residual, float(error.max()), route, float(optimality.max())), scales


def _root_weight(problem: Tall, rows: Rows) -> float:
    if problem.factor.centred:
        return problem.factor.root_weight
    if rows.sample(1).weights is None:
        return sqrt(problem.factor.count)
    return sqrt(rows.reduce(lambda block: float(np.asarray(block.weights).sum())))
