"""The route for fewer rows than columns: the shortest solution is X = ÃᵀY, where (ÃÃᵀ + λI)Y = B̃.

Ã = S·H·A and B̃ = S·H·B, with S the roots of the weights and H the subtraction of the weighted mean. The pass
over the data is the tall one, on Aᵀ. S and H are applied to its m × m result, so A is never copied.

Centring gives ÃÃᵀ the null vector √w. Adding a multiple of √w√wᵀ removes it and changes no solution, because
B̃ is perpendicular to it.
"""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, Integers, column_norms, ratio
from footpoint.factor.accumulate import Plan, accumulate
from footpoint.factor.cholesky import RANK_MARGIN, Cholesky, cholesky
from footpoint.factor.dependence import INDEPENDENT, Dependence
from footpoint.factor.doubled import Doubled
from footpoint.factor.record import Estimate, Factor, Precision, Route
from footpoint.factor.refine import MOST_PASSES, residual_and_gradient, without_intercept
from footpoint.factor.scaling import require_representable
from footpoint.factor.tall import SMALL_VALUES
from footpoint.factor.tolerances import COEFFICIENT_TOLERANCE, RANK_TOLERANCE, STATISTIC_TOLERANCE
from footpoint.rows import ArrayRows, Block
from footpoint.rows.threads import tree_reduce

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
        self.weights = np.ones(len(block)) if block.weights is None else block.weights
        self.B = np.asarray(block.B, dtype=np.float64)
        self.transposed = block.A.T.tocsr() if block.sparse else block.A.T
        self.columns = ArrayRows(Block(self.transposed, np.empty((block.A.shape[1], 0))))
        self.norms, self.mean_A = self.columns.collect(partial(_norms_and_means, self.weights)).T
        if not np.isfinite(self.norms).all():
            whole.require_finite()
        largest = self.norms.max() or abs(block.A).max() or 1.0  # squares may have underflowed
        if not all(1 / EXTREME < size < EXTREME for size in (largest, self.weights.max())):
            raise UnitsTooUnequal
        self.rows_kept, self.scaled_condition = np.arange(len(block)), 1.0
        self.dependence = INDEPENDENT
        for self.extended in (False, True):
            self.gram, self.sizes, self.moment_noise = self._gram(None)
            self.cholesky = cholesky(self.gram, self.sizes, FINEST_TOLERANCE)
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
        R = self.cholesky.root() if independent else self.cholesky.forward(self.gram[self.rows_kept]).high
        weight = self.weights.sum()
        if self.centre:
            null = np.sqrt(self.weights / weight)
            R = R - np.outer(R @ null, null)
        targets = self._centre_and_weigh(Doubled.of(self.B, self.extended)).high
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
            mean_B=self.weights @ self.B / weight * self.centre,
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
        residual = Doubled.of(B, precise)
        for passes in range(MOST_PASSES):
            step = correction(self._centre_and_weigh(residual) - Y * ridge)
            previous, Y = X, Y + step
            X, fitted = self._add_rows(X, Doubled.of(step, precise))
            residual = -fitted + B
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
        intercept = self._mean(residual).high if self.centre else np.zeros(B.shape[1])
        require_representable(X, units, self.norms, size)
        lost = column_norms(possible(ridge * Y.high))
        X, intercept, lost = (Doubled.of(M).ldexp(units).high for M in (X, intercept, lost))
        return Estimate(X, intercept, np.hypot(lost, leftover), error, replace(self.route, refinements=passes))

    def _penalised(self, ridge: float) -> tuple[Cholesky, Integers, float]:
        """A factor of ÃÃᵀ + λI, the rows that it is over, and the error that refinement with it cannot remove."""
        kept, m = self.rows_kept, len(self.block)
        if not ridge:
            return self.cholesky, kept, 0.0
        factor = cholesky(self.gram.plus_diagonal(ridge), self.sizes + ridge, FINEST_TOLERANCE)
        # What dependent rows cannot fit enters Y divided by λ, and cancels in ÃᵀY only to double-double's precision.
        floor = (ROUNDOFF * factor.condition) ** 2 * self._inflation() ** 0.5 * (len(kept) < m)
        if factor.rank == m and floor <= COEFFICIENT_TOLERANCE / 2:
            return factor, np.arange(m), floor
        # Then the rows that are kept stand for the others, which turns λI into λ(I + MMᵀ)⁻¹.
        penalty = ridge * self.dependence.shortest(np.eye(m)[:, kept])[kept]
        return cholesky(self.gram[kept][:, kept] + penalty, self.sizes[kept] + ridge, FINEST_TOLERANCE), kept, 0.0

    def _gram(self, column_weights: Floats | None) -> tuple[Doubled, Floats, float]:
        """ÃÃᵀ made definite, the sizes that its rounding errors are relative to, and those errors."""
        m = len(self.block)
        plan = Plan(False, np.zeros(m), self.extended, compiled=self.transposed.size > SMALL_VALUES)
        moments = accumulate(ArrayRows(replace(self.columns.whole, weights=column_weights)), plan)
        gram = moments.scaled(0 * moments.exponents).gram.symmetric()
        squares = gram.high.diagonal()
        if self.centre or self.block.weights is not None:
            gram = self._centre_and_weigh(self._centre_and_weigh(gram).T)
        if not self.centre:
            return gram, squares * self.weights, moments.noise
        mean_square = self.weights @ squares / self.weights.sum()
        lift = max(np.trace(gram.high) / m / self.weights.sum(), RANK_TOLERANCE * mean_square) or 1.0
        roots = self._roots(self.extended)
        return gram + roots * roots.T * lift, (squares + mean_square) * self.weights, moments.noise

    def _full_rank(self) -> bool:
        """Whether σ_min(Ã) ≥ tolerance·‖A‖, which proves full rank however the columns are scaled."""
        least = np.sqrt(max(self.gram.high.diagonal().min(), 0.0)) / self.cholesky.condition
        return self.cholesky.rank == len(self.block) and least >= RANK_MARGIN * self.tolerance * self.norms.max()

    def _set_aside_dependent_rows(self) -> None:
        """Apply the definition of rank, which needs the columns scaled, and factor the rows that it keeps."""
        if ((self.norms > 0) & (self.norms < 1 / EXTREME**2)).any():
            raise UnitsTooUnequal
        gram, sizes, noise = self._gram(ratio(1.0, self.norms**2))
        scaled = cholesky(gram, np.ones(len(sizes)), self.tolerance)
        lengths = np.sqrt(np.abs(gram.high.diagonal()))
        exponents, inflation = np.zeros(len(sizes), np.intp), ratio(sizes, lengths**2)[scaled.kept].max(initial=1.0)
        error = float(noise * inflation * scaled.condition**2)
        self.dependence = Dependence.of(scaled, scaled.null_vectors(), lengths, np.sqrt(sizes), exponents, error)
        self.rows_kept = kept = np.sort(scaled.kept)
        self.scaled_condition = scaled.condition
        self.cholesky = cholesky(self.gram[kept][:, kept], self.sizes[kept], FINEST_TOLERANCE)
        if self.cholesky.rank < len(kept):
            raise UnitsTooUnequal

    def _contraction(self, factor: Cholesky) -> float:
        return self.moment_noise * self._inflation() * factor.condition**2

    def _drift(self) -> float:
        """What products with A in float64 leave in X, partly outside the rows' span, where no later pass sees it."""
        condition = self.cholesky.condition * self._inflation() ** 0.5
        units = self.norms.max() / self.norms[self.norms > 0].min(initial=np.inf)
        return float(16 * ROUNDOFF * condition * units)

    def _inflation(self) -> float:
        """How far the rows' squares about zero, which set the rounding errors, exceed those about the mean."""
        return float(ratio(self.sizes, self.gram.high.diagonal())[self.rows_kept].max(initial=1.0))

    def _roots(self, extended: bool) -> Doubled:
        return Doubled.of(self.weights[:, None], extended).sqrt()

    def _mean(self, M: Doubled) -> Doubled:
        weights = Doubled.of(self.weights[:, None], M.extended)
        return (weights * M).sum() / weights.sum()

    def _centre_and_weigh(self, M: Doubled) -> Doubled:
        """S·H·M."""
        return (M - self._mean(M) if self.centre else M) * self._roots(M.extended)

    def _add_rows(self, X: Floats, Y: Doubled) -> tuple[Floats, Doubled]:
        """X + ÃᵀY, and A times that: one pass, in which they are the residual and the gradient of Aᵀ."""
        V = Y * self._roots(Y.extended)
        if self.centre:
            weights = Doubled.of(self.weights[:, None], V.extended)
            V = V - weights * (V.sum() / weights.sum())
        V = without_intercept(-V)
        parts = ArrayRows(Block(self.transposed, X)).map(lambda block: residual_and_gradient(block.A, block.B, None, V))
        products = [product[:-1] for _, product in parts]
        return np.concatenate([rows for rows, _ in parts]), tree_reduce(Doubled.__add__, products)


def _norms_and_means(weights: Floats, columns: Block) -> Floats:
    """Of A's columns, which are the rows of this block."""
    Z = columns.A.astype(np.float64, copy=False)
    with np.errstate(all="ignore"):
        squares = Z.power(2) @ weights if columns.sparse else np.einsum("ji,ji,i->j", Z, Z, weights)
        return np.column_stack([np.sqrt(squares), Z @ weights / weights.sum()])
