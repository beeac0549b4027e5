"""The route through the n × n moments: as little work as the promised accuracy allows.

    float64 moments          one pass                      κ up to about 10
    the same, refined        two passes                    κ up to about 300, few targets
    double-double moments    one pass, twice the time      κ up to about 1e8, dependent or sparse columns
    the same, refined        one or two passes more        the rest

A sample of the rows predicts which is needed. The answer's own error estimate decides.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from footpoint.arrays import Floats, Integers, column_norms
from footpoint.errors import InputError
from footpoint.factor.accumulate import Plan, accumulate
from footpoint.factor.cholesky import cholesky
from footpoint.factor.moments import Moments
from footpoint.factor.normal import Iterate, NormalEquations
from footpoint.factor.origin import FAR_EXTENDED, FAR_PLAIN, shift_for
from footpoint.factor.pilot import against_plain, flaw_of, refinable, values_in
from footpoint.factor.products import SMALL_VALUES
from footpoint.factor.record import Estimate, Factor, Precision, Route
from footpoint.factor.refine import refine, refined_dependence
from footpoint.factor.tolerances import RANK_TOLERANCE, STATISTIC_TOLERANCE
from footpoint.rows import Rows

TINY_VALUES = 1 << 14
"""Up to this many numbers, a correction costs next to nothing, so one is always made."""

MISPLACED = 1e8
"""If centring shrinks a sum of squares by more than this, the sample misplaced the origin."""


class Tall:
    """A problem reduced to its moments, with its rows at hand for refinement if they can be read again."""

    def __init__(
        self,
        moments: Moments,
        equations: NormalEquations,
        rows: Rows | None,
        reason: str,
        iterate: Iterate | None = None,
    ) -> None:
        self.moments, self.equations, self.rows, self.reason = moments, equations, rows, reason
        self.iterate = iterate or equations.first
        if rows is not None and equations.cholesky.rank < moments.n and equations.contraction > RANK_TOLERANCE:
            equations.dependence = refined_dependence(equations, rows)

    @staticmethod
    def from_moments(
        moments: Moments, centre: bool, reason: str, rows: Rows | None = None, tolerance: float = RANK_TOLERANCE
    ) -> Tall:
        return Tall(moments, NormalEquations.cheapest(_with_rows(moments), centre, tolerance=tolerance), rows, reason)

    @staticmethod
    def from_rows(rows: Rows, centre: bool, covariance: bool = False, tolerance: float = RANK_TOLERANCE) -> Tall:
        reason = "the targets' covariance is wanted" if covariance else against_plain(rows, centre)
        if reason is None:
            plain = _plain(rows, centre, tolerance)
            if isinstance(plain, Tall):
                return plain
            reason = plain
        return Tall.from_moments(extended_moments(rows, centre, covariance), centre, reason, rows, tolerance)

    @cached_property
    def factor(self) -> Factor:
        return self.equations.factor(self.iterate)

    @property
    def over_columns(self) -> Factor:
        """A factor whose R is over A's columns."""
        return self.factor

    @property
    def route(self) -> Route:
        precision = Precision.EXTENDED if self.moments.gram.extended else Precision.PLAIN
        return Route(precision, self.reason, self.iterate.refinements)

    @property
    def condition(self) -> float:
        """Of the independent columns, scaled to unit length."""
        return self.equations.cholesky.condition

    @property
    def noise(self) -> float:
        """The relative error that the factor has beyond its rounding to float64."""
        return self.equations.contraction

    def solve(self, ridge: float = 0.0, targets: Integers | slice = slice(None)) -> Estimate:
        """The least-squares or ridge solution for some of the targets."""
        equations, iterate = self.equations, self.iterate
        if ridge or not isinstance(targets, slice):
            equations = NormalEquations.cheapest(self.moments, equations.centre, ridge=ridge, targets=targets)
            iterate = equations.first
        iterate, n, rank = self._refined(equations, iterate), self.moments.n, self.factor.rank
        dependence, doubt = self.equations.dependence, 0.0
        if ridge and rank < n and not (equations.cholesky.rank == n and equations.accurate(iterate)):
            # The penalty is too small to part the dependent columns.
            within = NormalEquations(self.moments, equations.centre, ridge, targets, dependence=dependence)
            if within.cholesky.rank == rank:
                equations, iterate = within, self._refined(within, within.first)
            elif equations.cholesky.rank < n:
                doubt = 1.0  # the columns that were set aside have shed their penalty on the others
        X, intercept = equations.coefficients(iterate, dependence)
        residual = self.factor.leftover[targets]
        if ridge:
            residual = np.hypot(residual, column_norms(self.factor.C[:, targets] - self.factor.R @ X))
        error = float(iterate.error.max(initial=0.0)) + dependence.error * (equations.cholesky.rank < n) + doubt
        return Estimate(X, intercept, residual, error, replace(self.route, refinements=iterate.refinements))

    def root(self, of_A: bool) -> Floats:
        """S with SᵀS the moments of [A B], or of B alone, about their means if there is an intercept."""
        moments = self.moments
        if not moments.has_covariance and self.rows is not None:
            return self.rows.load().as_root(self.equations.centre, of_A)
        if not moments.has_covariance:
            raise InputError("this needs the covariance of the targets: summarize with target_covariance=True")
        gram = moments.centred()[0] if self.equations.centre else moments.shifted(0 * moments.shift).gram
        columns = np.arange(len(moments.shift))
        columns = np.concatenate([columns[: moments.n * of_A], columns[moments.targets]])
        gram = gram[columns][:, columns]
        # Sizes about the shift set the moments' rounding noise.
        sizes = np.maximum(moments.diagonal()[columns], gram.high.diagonal())
        return np.ldexp(cholesky(gram, sizes).root(), moments.exponents[columns])

    def _refined(self, equations: NormalEquations, iterate: Iterate) -> Iterate:
        if self.rows is None or equations.accurate(iterate):
            return iterate
        return refine(equations, self.rows, extended=True)


def extended_plan(rows: Rows, ones: bool, covariance: bool) -> Plan:
    return Plan(ones, shift_for(rows, ones, FAR_EXTENDED), extended=True, covariance=covariance)


def extended_moments(rows: Rows, ones: bool, covariance: bool = False) -> Moments:
    """Double-double moments, which serve every method and merge without loss."""
    plan = extended_plan(rows, ones, covariance)
    moments = accumulate(rows, plan)
    if ones and moments.count:
        diagonal, sums, n = moments.diagonal(), moments.sums().high, moments.n
        misplaced = diagonal - sums * (sums / sums[n]) < diagonal / MISPLACED
        misplaced[n] = False
        if misplaced.any():
            means = np.ldexp(moments.means().high, moments.exponents - moments.exponents[n])
            return accumulate(rows, replace(plan, shift=np.where(misplaced, means, plan.shift)))
    return moments


def _plain(rows: Rows, centre: bool, tolerance: float) -> Tall | str:
    """The problem by float64 moments, or the reason why they are not enough."""
    values = values_in(rows)
    plan = Plan(centre, shift_for(rows, centre, FAR_PLAIN), extended=False, compiled=values > SMALL_VALUES)
    moments = _with_rows(accumulate(rows, plan))
    equations = NormalEquations(moments, centre, tolerance=tolerance)
    flaw = flaw_of(equations)
    if flaw is not None and equations.contraction > STATISTIC_TOLERANCE:
        return flaw
    reason = f"condition number {equations.cholesky.condition:.2g}"
    if values <= (TINY_VALUES if flaw is None else SMALL_VALUES):
        corrected = refine(equations, rows, extended=False)
        if equations.accurate(corrected):
            return Tall(moments, equations, rows, reason, corrected)
    if flaw is None:
        return Tall(moments, equations, rows, reason)
    if not refinable(rows, 2):  # half of the work is already done
        return flaw
    return Tall(moments, equations, rows, reason, refine(equations, rows, extended=True))


def _with_rows(moments: Moments) -> Moments:
    if moments.count == 0:
        raise InputError("there is nothing to fit: there are no rows, or all have weight zero")
    return moments
