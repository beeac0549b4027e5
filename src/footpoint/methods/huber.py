"""Huber's loss: minimise Σ w·ρ(r) + λ‖x‖², where ρ(r) is r² up to |r| = c and 2c|r| − c² beyond.

While no row changes side, the gradient is linear in both x and c, and the Hessian is the moments of the rows
inside. So Newton's method follows the optimum as c moves, and needs about one pass for each c that is tried.
The search ends at the c that is 1.345 robust scales of its own residuals. If most rows fit exactly, that is zero
to within rounding.

The first steps borrow the Hessian of least squares, and new moments are formed only if progress is slow. Rows
outside then keep a little curvature, in case they alone determine a direction. If a whole step fails, all later
ones are searched, and that curvature rises toward reweighted least squares, which always descends.
"""

from dataclasses import dataclass, replace
from functools import cache, partial
from math import inf, sqrt
from numbers import Real

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, column_norms, ratio
from footpoint.errors import ConvergenceError, InputError
from footpoint.factor.accumulate import Plan
from footpoint.factor.doubled import Doubled
from footpoint.factor.moments import Moments
from footpoint.factor.normal import NormalEquations
from footpoint.factor.record import Estimate
from footpoint.factor.tall import SMALL_VALUES, Tall
from footpoint.methods.bounded import bounded
from footpoint.methods.curvature import Curvature
from footpoint.methods.exact import exact
from footpoint.methods.survey import Passes, Point, Survey, least_magnitude, line_search, side_by_side
from footpoint.methods.threshold import GAUSSIAN_MEDIAN, MEDIANS, TUNING, Search
from footpoint.rows import Access, Rows

TOLERANCE = 1e-11
"""For the part of the clipped residuals that the columns could still fit, and for c itself, relative to c."""

LOOSEST_TOLERANCE = 1e-6
"""On a very close fit the tolerance rises to the rounding of the fitted values, but no further than this."""

ZERO_SCALE = 8 * ROUNDOFF
"""The least threshold, relative to the fitted values: it takes in the rounding of data that fit exactly."""

FOLLOWED = 1 / 4
"""The threshold moves on once the fit's remaining step is under this share of the threshold's own gap."""

SLOW, FAILED = 1 / 16, 2 / 3
"""Ratios of a step to the one before, which call for a new Hessian and for a line search."""

FIRST_DAMPING, LEAST_DAMPING = 1e-4, 1e-8
"""The curvature of rows outside, as a share of what reweighted least squares gives them."""

LEAST_CURVATURE = 1e-20
"""With less, a column that only far outliers determine could fall under the rank tolerance."""

ROUGHEST_FACTOR = 1e-3
"""A float64 factor with a larger relative error than this would slow Newton's method."""

MOST_STEPS = 1000
"""Ten are usual, and a hundred for rare columns or a scale near zero."""

PASS_BYTES = 1 << 25
"""Targets share a pass for as long as their moments and histograms fit in this."""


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
    weight = rows.reduce(lambda block: len(block) if block.weights is None else block.weights.sum())

    @cache
    def least_squares(ridge: float) -> Curvature:
        centre = problem.equations.centre
        return Curvature(NormalEquations.cheapest(problem.moments, centre, ridge=ridge) if ridge else problem.equations)

    def fit(t: int) -> Passes[_Fit]:
        bounds = None if limits is None else (limits[0][:, t, None], limits[1][:, t, None])
        target = _Target(problem, least_squares(float(ridges[t])), sqrt(weight), bounds, loss.threshold)
        x = Doubled.of(np.append(start.X[:, t], start.intercept[t])[:, None])
        eager = rows.access is not Access.MEMORY and rows.k == 1
        return _Newton(target, t, x, start.residual[t] / sqrt(weight), eager).run()

    together = max(PASS_BYTES // (16 * rows.n**2 + (1 << 18)), 1)
    groups = (range(first, min(first + together, rows.k)) for first in range(0, rows.k, together))
    fits = [each for group in groups for each in side_by_side(rows, [fit(t) for t in group])]
    x, residual, error, optimality, scales, steps = map(np.array, zip(*fits, strict=True))
    route = start.route.then(f"Huber's loss in {steps.max()} step{'s' * int(steps.max() > 1)}")
    X = np.ascontiguousarray(x[:, :-1].T)
    return Estimate(X, x[:, -1].copy(), residual, float(error.max()), route, float(optimality.max())), scales


_Fit = tuple[Floats, float, float, float, float, int]
"""x with its intercept, the residual norm, the error, the optimality, the scale and the number of steps."""


@dataclass(frozen=True)
class _Target:
    """What stays fixed during one target's iteration. Lengths are root mean squares over the rows."""

    problem: Tall
    least_squares: Curvature
    root_weight: float
    limits: tuple[Floats, Floats] | None
    threshold: float | None

    def step(self, curvature: Curvature, point: Point, pull: Doubled) -> tuple[Doubled, float]:
        """The step for the rows' pull with the penalty and the bounds, and its length, in the units of x and B."""
        x, c = point.x, point.threshold
        with np.errstate(over="ignore"):
            room = self.limits and (_room(x, self.limits[0]) / c, _room(x, self.limits[1]) / c)
        if self.ridge:
            pull = pull - x * self.penalties / c
        step, length = curvature.step(pull, room)
        return step * c, length / self.root_weight * c

    def moved(self, x: Doubled, step: Doubled) -> Doubled:
        """x + step, exactly on each bound that it has come to."""
        x = Doubled((x + step).parts[: len(x.parts)].copy())
        for limit, outward in zip(self.limits or (), (-1, 1), strict=False):
            met = outward * _room(x, limit) <= 8 * ROUNDOFF * np.abs(step.high[:-1])
            x.parts[0, :-1][met], x.parts[1:, :-1][:, met] = limit[met], 0.0
        return x

    def sizes(self, x: Doubled) -> tuple[float, float]:
        """Of the fitted values, and of the rounding error that float64 passes would leave in the residuals."""
        factor, slopes, intercept = self.problem.factor, x.high[:-1, 0], x.high[-1, 0]
        fitted = column_norms(factor.R @ slopes) / self.root_weight + abs(factor.mean_A @ slopes + intercept)
        terms = column_norms(factor.norms * slopes) / self.root_weight + abs(intercept)
        return float(fitted), float(4 * ROUNDOFF * terms)

    def error(self, point: Point, step: Doubled) -> float:
        """The remaining step, in the measure of the accuracy promise."""
        lengths = column_norms(self.problem.factor.R)[:, None]
        size = max(column_norms(lengths * point.x.high[:-1])[0], self.problem.factor.spread()[point.target])
        return float(ratio(2 * column_norms(lengths * step.high[:-1])[0], size)) + 4 * ZERO_SCALE

    @property
    def ridge(self) -> float:
        return self.least_squares.equations.ridge

    @property
    def penalties(self) -> Floats:
        return np.append(np.full(self.problem.moments.n, self.ridge), 0.0)[:, None]

    @property
    def amplification(self) -> float:
        """How much the columns' offsets and near dependence enlarge a rounding error in the gradient."""
        equations = self.least_squares.equations
        offset = ratio(equations.norms, equations.lengths)[equations.cholesky.kept].max(initial=1.0)
        return float(offset * equations.cholesky.condition)


def _room(x: Doubled, limit: Floats) -> Floats:
    """limit − x, for a limit that may be infinite."""
    return np.asarray(limit - x.high[:-1] - x.parts[1:, :-1].sum(axis=0))


class _Newton:
    """One target's iteration."""

    def __init__(self, target: _Target, index: int, x: Doubled, spread: float, eager: bool) -> None:
        self.target, self.search, self.eager = target, Search(), eager
        self.least_b, self.median = 0.0, spread * GAUSSIAN_MEDIAN
        self.point = Point(index, x, max(TUNING * spread, target.threshold or 0.0))
        self.curvature: Curvature | None = None
        self.extended = target.least_squares.equations.extended
        self.damping, self.least_curvature = FIRST_DAMPING, LEAST_CURVATURE
        self.slow = self.careful = False

    def run(self) -> Passes[_Fit]:
        target, before, taken = self.target, None, inf
        if self.point.threshold == 0 or self.median == 0:
            return self.point.x.high[:, 0], 0.0, 2 * ROUNDOFF, 0.0, 0.0, 0
        first = self.point.threshold
        for steps in range(1, MOST_STEPS + 1):
            floor, slack = self._prepare()
            point, c = self.point, self.point.threshold
            survey, curvature = yield from self._survey()
            step, length = target.step(curvature, point, survey.pull)
            self.median, doubt = survey.sizes.median()
            gap = (target.threshold or max(MEDIANS * self.median, floor)) - c
            if abs(gap) <= slack and doubt <= max(min(slack, TOLERANCE * self.median), floor):
                misfit = target.step(target.least_squares, point, survey.pull)[1]
                if misfit <= slack:
                    scale = self.median / GAUSSIAN_MEDIAN * (MEDIANS * self.median > floor)
                    return point.x.high[:, 0], survey.norm, target.error(point, step), misfit / c, scale, steps

            self.slow = length > max(SLOW * taken, slack)
            if before is not None and not self.careful and length > max(FAILED * taken, slack):
                self.careful, self.point = True, replace(point, x=before)
                continue
            if abs(gap) > slack / 2 and length <= FOLLOWED * min(abs(gap), c):
                new = max(self.search.next(c, gap), target.threshold or floor)
                step, length = target.step(curvature, point, survey.pull + survey.push * (new / c - 1))
                self.point = replace(point, threshold=new)
            else:
                self.search.slow_down()
            if self.careful:
                step = yield from self._searched(step)
            before, taken = point.x, length
            self.point = replace(self.point, x=target.moved(point.x, step))
            if not self.least_b and c < ZERO_SCALE * first:  # the fitted values may be vanishing too
                self.least_b = min((yield partial(least_magnitude, point.target)))
        raise ConvergenceError(
            f"Huber's fit of target {point.target} is still moving by {max(length, abs(gap)) / c:.0e} of its "
            f"threshold after {MOST_STEPS} steps: the threshold may be far under the noise, or columns all but "
            'dependent. Use loss="absolute", a larger fp.Huber(threshold=...) or a ridge'
        )

    def _prepare(self) -> tuple[float, float]:
        """Choose the precision of the next pass. Return the least threshold and the tolerance, in B's units."""
        point = self.point
        fitted, rounding = self.target.sizes(point.x)
        floor = ZERO_SCALE * max(fitted, self.least_b)
        c = point.threshold if self.target.threshold else max(point.threshold, floor)
        slack = min(max(TOLERANCE * c, ROUNDOFF * fitted), LOOSEST_TOLERANCE * c)
        rough = 4 * (rounding + ROUNDOFF * c * self.target.amplification) > slack
        self.point = Point(point.target, Doubled.of(point.x, rough), c)
        return floor, slack

    def _survey(self) -> Passes[tuple[Survey, Curvature]]:
        guess = max(self.median, ROUNDOFF * self.point.threshold)
        guess = guess if self.target.threshold else self.point.threshold / MEDIANS
        while True:
            plan = self._plan() if self.slow or self.careful or self.eager else None
            survey = yield partial(self.point.survey, guess, plan, self.damping, self.least_curvature)
            if survey.moments is None or self._factor(survey.moments):
                share = max(survey.inside / self.target.root_weight**2, SLOW)
                return survey, self.curvature or replace(self.target.least_squares, share=share)

    def _plan(self) -> Plan:
        moments = self.target.problem.moments
        large = moments.count * moments.n > SMALL_VALUES
        return Plan(moments.ones, moments.shift[: moments.n + moments.ones], self.extended, compiled=large)

    def _factor(self, moments: Moments) -> bool:
        """Take these moments as the Hessian, or see to it that the next ones will serve."""
        whole = self.target.least_squares.equations
        equations = NormalEquations(moments, whole.centre, whole.ridge)
        if not self.extended and not equations.contraction <= ROUGHEST_FACTOR:
            self.extended = True
        elif equations.cholesky.rank < whole.cholesky.rank and self.least_curvature < 1:
            self.least_curvature = min(1e4 * self.least_curvature, 1.0)
        else:
            self.curvature = Curvature(equations)
            return True
        return False

    def _searched(self, step: Doubled) -> Passes[Doubled]:
        """As much of the step as lowers the loss most. The less that is, the more the next one is damped."""
        share = yield from line_search(self.point, Doubled.of(step, self.point.x.extended), self.target.penalties)
        self.damping *= 1 / 8 if share > 0.9 else 1 / max(share, 1 / 64)
        self.damping = min(max(self.damping, LEAST_DAMPING), 1.0)
        return step * share
