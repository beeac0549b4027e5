"""Newton's method for one target under Huber's loss.

The first steps borrow the Hessian of least squares, and new moments are formed only if progress is slow. Rows
outside the threshold then keep a little curvature, in case they alone determine a direction. If a whole step
fails, all later ones are searched, and that curvature rises toward reweighted least squares, which always descends.
"""

from dataclasses import dataclass, replace
from functools import partial
from math import inf

from footpoint.arrays import ROUNDOFF, Floats
from footpoint.errors import ConvergenceError
from footpoint.factor.accumulate import Plan
from footpoint.factor.doubled import Doubled
from footpoint.factor.moments import Moments
from footpoint.factor.products import SMALL_VALUES
from footpoint.methods.robust.curvature import Curvature, Objective
from footpoint.methods.robust.survey import Passes, Point, Survey, least_magnitude, line_search
from footpoint.methods.robust.threshold import GAUSSIAN_MEDIAN, MEDIANS, Search

TOLERANCE = 1e-11
"""For the part of the clipped residuals that the columns could still fit, and for c itself, relative to c."""

LOOSEST_TOLERANCE = 1e-6
"""On a very close fit the tolerance rises to the rounding of the fitted values, but no further than this."""

ZERO_SCALE = 8 * ROUNDOFF
"""The least threshold, relative to the fitted values: it takes in the rounding of data that fit exactly."""

FOLLOWED = 1 / 4
"""The threshold moves on once the fit's remaining step is under this share of it, and of its gap."""

SLOW, FAILED = 1 / 16, 2 / 3
"""Ratios of a step to the one before, which call for a new Hessian and for a line search."""

DAMPING, LEAST_DAMPING = 1e-4, 1e-14
"""The curvature of rows outside, as a share of that in reweighted least squares.

With less than the first, rounding makes x drift where the loss is level. Less is taken only while progress is slow,
which it is where the loss is all but level.
"""

LEAST_CURVATURE = 1e-20
"""With less, a column that only far outliers determine could fall under the rank tolerance."""

ROUGHEST_FACTOR = 1e-3
"""A float64 factor with a larger relative error than this would slow Newton's method."""

MOST_STEPS = 1000
"""Ten are usual, and up to a hundred where the threshold is far under the noise."""


@dataclass(frozen=True)
class Fit:
    x: Floats
    """With the intercept last."""
    residual: float = 0.0
    error: float = 2 * ROUNDOFF
    optimality: float = 0.0
    scale: float = 0.0
    steps: int = 0


class Newton:
    """From the least-squares x, whose residuals have the root mean square `spread`.

    `fixed` is the user's threshold, if any. `eager` forms moments in every pass, for rows that are dear to read.
    """

    def __init__(
        self, objective: Objective, target: int, x: Doubled, spread: float, fixed: float | None, eager: bool
    ) -> None:
        self.objective, self.fixed, self.eager, self.search = objective, fixed, eager, Search()
        self.median = self.guess = GAUSSIAN_MEDIAN * spread
        self.first, self.least_b = max(MEDIANS * self.median, fixed or 0.0), 0.0
        moments = objective.problem.moments
        self.point = Point(target, x, self.first, compiled=moments.count * moments.n > SMALL_VALUES)
        self.curvature: Curvature | None = None
        self.extended = objective.least_squares.equations.extended
        self.damping, self.least_curvature = DAMPING, LEAST_CURVATURE
        self.before, self.taken, self.slow, self.careful = x, inf, False, False

    def run(self) -> Passes[Fit]:
        if self.median == 0:
            return Fit(self.point.x.high[:, 0])
        for steps in range(1, MOST_STEPS + 1):
            floor, slack = yield from self._tolerances()
            survey, curvature, share = yield from self._survey()
            point, c = self.point, self.point.threshold
            step, length = self.objective.step(curvature, point, survey.pull, share)
            self.median, doubt = survey.sizes.median()
            if self.search.closed and not self.fixed:
                self.median, doubt = c / MEDIANS, 0.0
            gap = max(self.fixed or MEDIANS * self.median, floor) - c
            if abs(gap) <= slack and doubt <= max(min(slack, TOLERANCE * self.median), floor):
                # The step is the longer of the two, unless a column stands at the very edge of the rank.
                misfit = min(self._misfit(point, survey), length)
                if misfit <= slack:
                    error = self.objective.error(point, step) + 4 * ZERO_SCALE
                    scale = self.median / GAUSSIAN_MEDIAN * (MEDIANS * self.median > floor)
                    return Fit(self.objective.shortest(point.x), survey.norm, error, misfit / c, scale, steps)
            if self._turned_back(length, slack):
                continue
            followed = abs(gap) > slack / 2 and length <= FOLLOWED * min(abs(gap), c)
            if followed and not (self.search.misled and self._misfit(point, survey) > slack):
                new = max(self.search.next(c, gap), self.fixed or 0.0, floor)
                step, length = self.objective.step(curvature, point, survey.pull + survey.push * (new / c - 1), share)
                self.point = replace(point, threshold=new)
            else:
                self.search.slow_down()
            yield from self._move(step, length)
        raise ConvergenceError(
            f"Huber's fit of target {point.target} is still moving by {max(length, abs(gap)) / c:.0e} of its "
            f"threshold after {MOST_STEPS} steps: the threshold may be far under the noise, or columns all but "
            'dependent. Use loss="absolute", a larger fp.Huber(threshold=...) or a ridge'
        )

    def _misfit(self, point: Point, survey: Survey) -> float:
        """What the columns could still fit of the clipped residuals."""
        return self.objective.step(self.objective.least_squares, point, survey.pull)[1]

    def _tolerances(self) -> Passes[tuple[float, float]]:
        """The least threshold and the tolerance, in B's units. The next pass gets the precision that they need."""
        point = self.point
        if not self.least_b and point.threshold < ZERO_SCALE * self.first:  # the fitted values may be vanishing too
            self.least_b = min((yield partial(least_magnitude, point.target)))
        spread, level, terms = self.objective.sizes(point.x)
        floor = ZERO_SCALE * max(spread + level, self.least_b, ROUNDOFF * terms / LOOSEST_TOLERANCE)
        c = max(point.threshold, floor)
        slack = min(max(TOLERANCE * c, ROUNDOFF * spread), LOOSEST_TOLERANCE * c)
        rough = 16 * ROUNDOFF * (terms + c * self.objective.amplification) > slack
        self.point = replace(point, x=Doubled.of(point.x, rough), threshold=c)
        return floor, slack

    def _survey(self) -> Passes[tuple[Survey, Curvature, float]]:
        """With the Hessian to use, and the share of it that the rows inside provide."""
        self.guess = (self.median or self.guess) if self.fixed else self.point.threshold / MEDIANS
        while True:
            plan = self._plan() if self.slow or self.careful or self.eager else None
            survey = yield partial(self.point.survey, self.guess, plan, self.damping, self.least_curvature)
            if survey.moments is None or self._factor(survey.moments):
                if self.curvature:
                    return survey, self.curvature, 1.0
                return survey, self.objective.least_squares, max(survey.inside / self.objective.root_weight**2, SLOW)

    def _plan(self) -> Plan:
        moments = self.objective.problem.moments
        shift = moments.shift[: moments.n + moments.ones]
        return Plan(moments.ones, shift, self.extended, compiled=self.point.compiled)

    def _factor(self, moments: Moments) -> bool:
        """Take these moments as the Hessian, or see to it that the next ones will serve."""
        whole, equations = self.objective.least_squares.equations, self.objective.hessian(moments)
        if not self.extended and not equations.contraction <= ROUGHEST_FACTOR:
            self.extended = True
        elif equations.cholesky.rank < whole.cholesky.rank and self.least_curvature < 1:
            self.least_curvature = min(1e4 * self.least_curvature, 1.0)
        else:
            self.curvature = replace(self.objective.least_squares, equations=equations)
            return True
        return False

    def _turned_back(self, length: float, slack: float) -> bool:
        """Judge the last step by the length of the next, and undo the first one that fails."""
        self.slow = length > max(SLOW * self.taken, slack)
        if self.careful or length <= max(FAILED * self.taken, slack):
            return False
        self.careful, self.point = True, replace(self.point, x=self.before)
        return True

    def _move(self, step: Doubled, length: float) -> Passes[None]:
        """Take the step. The less of it a line search accepts, the more the next one is damped."""
        point = self.point
        if self.careful:
            step, bounded = Doubled.of(step, point.x.extended), self.objective.limits is not None
            share = yield from line_search(point, step, self.objective.penalties, bounded)
            self.damping *= 1 / 8 if share > 0.9 else 1 / max(share, 1 / 64)
            self.damping = min(max(self.damping, LEAST_DAMPING if self.slow else DAMPING), 1.0)
            step = step * share
        self.before, self.taken = point.x, length
        self.point = replace(point, x=self.objective.moved(point.x, step))
