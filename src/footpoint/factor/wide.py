"""The route for fewer rows than columns: the shortest solution is X = ÃᵀY, where (ÃÃᵀ + λI)Y = B̃.

Ã and B̃ are A and B, weighted and, with an intercept, centred.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, Integers, column_norms, ratio
from footpoint.factor.cholesky import RANK_MARGIN, Cholesky, cholesky
from footpoint.factor.dependence import INDEPENDENT, Dependence
from footpoint.factor.doubled import Doubled
from footpoint.factor.record import Estimate, Factor, Precision, Route
from footpoint.factor.refine import MOST_PASSES
from footpoint.factor.scaling import require_representable
from footpoint.factor.tolerances import COEFFICIENT_TOLERANCE, RANK_TOLERANCE, STATISTIC_TOLERANCE
from footpoint.factor.transposed import Transposed
from footpoint.rows import Block

EXTREME = 1e60
"""Values beyond this or its reciprocal are left to the tall route, which scales each column."""

FINEST_TOLERANCE = 1e-14
"""The least singular value, with rows scaled to unit length, at which refinement still converges."""


class UnitsTooUnequal(Exception):
    """The columns' units hide some of them from ÃÃᵀ."""


class Wide:
    """A problem reduced to ÃÃᵀ. It answers the same questions as `Tall`."""

    condition = np.inf
    """Of the scaled columns, which are dependent."""

    def __init__(self, whole: Block, centre: bool, tolerance: float = RANK_TOLERANCE) -> None:
        self.block = block = whole.weighted_rows()
        if block is not whole or not np.isfinite(block.B).all():
            whole.require_finite()
        self.centre, self.tolerance = centre, tolerance
        self.A, self.B = Transposed(block, centre), np.asarray(block.B, dtype=np.float64)
        self.norms, self.mean_A = self.A.norms_and_means()
        if not np.isfinite(self.norms).all():
            whole.require_finite()
        largest = self.norms.max() or abs(block.A).max() or 1.0  # squares may have underflowed
        if not all(1 / EXTREME < size < EXTREME for size in (largest, self.A.weights.max())):
            raise UnitsTooUnequal
        self.rows_kept, self.scaled_condition = np.arange(len(block)), 1.0
        self.dependence = INDEPENDENT
        for self.extended in (False, True):
            self.gram = self.A.gram(self.extended)
            self.cholesky = cholesky(self.gram.matrix, self.gram.sizes, FINEST_TOLERANCE)
            if self._full_rank() and (self.extended or self.noise <= STATISTIC_TOLERANCE):
                return
        self._set_aside_dependent_rows()

    @property
    def noise(self) -> float:
        return self._contraction(self.cholesky)

    @property
    def route(self) -> Route:
        precision = Precision.EXTENDED if self.extended else Precision.PLAIN
        return Route(precision, f"of the rows of a wide matrix, condition number {self.cholesky.condition:.2g}")

    @cached_property
    def factor(self) -> Factor:
        independent = len(self.rows_kept) == len(self.block)
        R = self.cholesky.root() if independent else self.cholesky.forward(self.gram.matrix[self.rows_kept]).high
        weight = self.A.weights.sum()
        if self.centre:
            null = np.sqrt(self.A.weights / weight)
            R = R - np.outer(R @ null, null)
        targets = self.A.centre_and_weigh(Doubled.of(self.B, self.extended)).high
        C = self.dependence.shortest(targets)
        return Factor(
            R=R,
            C=C,
            leftover=column_norms(targets - C),
            kept=self.rows_kept[:0],
            rank=len(self.rows_kept) - self.centre,
            count=len(self.block),
            root_weight=float(np.sqrt(weight)) * self.centre,
            mean_A=self.mean_A * self.centre,
            mean_B=self.A.weights @ self.B / weight * self.centre,
            norms=self.norms,
            identified=np.zeros(len(self.norms), dtype=bool),
            triangular=False,
        )

    @cached_property
    def over_columns(self) -> Factor:
        """Ã itself as the factor."""
        R = replace(self.block, B=self.B[:, :0]).as_root(self.centre, of_A=True)
        return replace(self.factor, R=R)

    def root(self, of_A: bool) -> Floats:
        return self.block.as_root(self.centre, of_A)

    def solve(self, ridge: float = 0.0, targets: Integers | slice = slice(None)) -> Estimate:
        factor, kept, floor = self._penalised(ridge)
        units = np.frexp(np.abs(self.B[:, targets]).max(axis=0))[1]  # Y may be far out of the range of B and X
        B, spread = np.ldexp(self.B[:, targets], -units), np.ldexp(self.factor.spread()[targets], -units)
        # The rows that are kept fit what the others leave possible. That projection is rounded to float64.
        projects = len(kept) < len(B)
        possible = self.dependence.shortest if projects else np.asarray
        leftover = self.factor.leftover[targets] * projects
        contraction = min(self._contraction(factor) + 4 * ROUNDOFF * factor.condition * projects, 1.0)

        def correction(gap: Doubled) -> Doubled:
            solved = factor.solve((gap - (gap.high - possible(gap.high)))[kept]).parts
            step = np.zeros((len(solved), *B.shape))
            step[:, kept] = solved
            return Doubled(step)

        drift = min(self._drift(), self.noise)
        precise = self.extended or drift > COEFFICIENT_TOLERANCE / 2
        floor += drift * (not precise)
        X, Y, last = np.zeros((len(self.norms), B.shape[1])), Doubled.of(0 * B, precise), np.inf
        level = self.A.mean(Doubled.of(B)).high * self.centre  # left in, it would round each residual
        residual = levelled = Doubled.of(B, precise) - level
        for passes in range(MOST_PASSES):
            step = Doubled.of(correction(self.A.centre_and_weigh(residual) - Y * ridge), precise)
            previous, Y = X, Y + step
            X, fitted = self.A.add_rows(X, step)
            residual = levelled - fitted
            # The step's error is relative to its length in the user's units, and may fall on the largest column.
            size = np.maximum(column_norms(self.norms[:, None] * X), spread)
            length = column_norms(X - previous if passes else X)
            moved = float(ratio(self.norms.max() * length, size).max(initial=0.0))
            if contraction * moved <= COEFFICIENT_TOLERANCE / 2 or moved > last / 2:
                break
            last = moved
        misfit = float(ratio(np.ldexp(leftover, -units), size).max(initial=0.0))
        error = contraction * moved + floor + 4 * ROUNDOFF * (1 + self.scaled_condition * misfit)
        error += self.dependence.error * projects
        intercept = (self.A.mean(residual) + level).high if self.centre else np.zeros(B.shape[1])
        require_representable(X, units, self.norms, size)
        lost = column_norms(possible(ridge * Y.high))
        X, intercept, lost = (Doubled.of(M).ldexp(units).high for M in (X, intercept, lost))
        return Estimate(X, intercept, np.hypot(lost, leftover), error, replace(self.route, refinements=passes))

    def _penalised(self, ridge: float) -> tuple[Cholesky, Integers, float]:
        """A factor of ÃÃᵀ + λI, the rows that it is over, and the error that refinement with it cannot remove."""
        kept, m = self.rows_kept, len(self.block)
        if not ridge:
            return self.cholesky, kept, 0.0
        factor = cholesky(self.gram.matrix.plus_diagonal(ridge), self.gram.sizes + ridge, FINEST_TOLERANCE)
        # What dependent rows cannot fit enters Y divided by λ, and cancels in ÃᵀY only to double-double's precision.
        floor = (ROUNDOFF * factor.condition) ** 2 * self.gram.inflation(self.rows_kept) ** 0.5 * (len(kept) < m)
        if factor.rank == m and floor <= COEFFICIENT_TOLERANCE / 2:
            return factor, np.arange(m), floor
        # Then the rows that are kept stand for the others, which turns λI into λ(I + MMᵀ)⁻¹.
        penalty = ridge * self.dependence.shortest(np.eye(m)[:, kept])[kept]
        return (
            cholesky(self.gram.matrix[kept][:, kept] + penalty, self.gram.sizes[kept] + ridge, FINEST_TOLERANCE),
            kept,
            0.0,
        )

    def _full_rank(self) -> bool:
        """Whether σ_min(Ã) ≥ tolerance·‖A‖, which proves full rank however the columns are scaled."""
        least = np.sqrt(max(self.gram.matrix.high.diagonal().min(), 0.0)) / self.cholesky.condition
        return self.cholesky.rank == len(self.block) and least >= RANK_MARGIN * self.tolerance * self.norms.max()

    def _set_aside_dependent_rows(self) -> None:
        """Apply the definition of rank, which needs the columns scaled, and factor the rows that it keeps."""
        if ((self.norms > 0) & (self.norms < 1 / EXTREME**2)).any():
            raise UnitsTooUnequal
        gram = self.A.gram(True, ratio(1.0, self.norms**2))
        scaled = cholesky(gram.matrix, np.ones(len(self.block)), self.tolerance)
        lengths, norms = np.sqrt(np.abs(gram.matrix.high.diagonal())), np.sqrt(gram.sizes)
        error = gram.noise * gram.inflation(scaled.kept) * scaled.condition**2
        self.dependence = Dependence.of(scaled, scaled.null_vectors(), lengths, norms, np.zeros(len(norms), int), error)
        self.rows_kept = kept = np.sort(scaled.kept)
        self.scaled_condition = scaled.condition
        self.cholesky = cholesky(self.gram.matrix[kept][:, kept], self.gram.sizes[kept], FINEST_TOLERANCE)
        if self.cholesky.rank < len(kept):
            raise UnitsTooUnequal

    def _contraction(self, factor: Cholesky) -> float:
        return self.gram.noise * self.gram.inflation(self.rows_kept) * factor.condition**2

    def _drift(self) -> float:
        """What products with A in float64 leave in X, partly outside the rows' span, where no later pass sees it."""
        condition = self.cholesky.condition * self.gram.inflation(self.rows_kept) ** 0.5
        units = self.norms.max() / self.norms[self.norms > 0].min(initial=np.inf)
        return float(16 * ROUNDOFF * condition * units)
