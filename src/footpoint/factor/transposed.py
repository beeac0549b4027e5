"""A wide matrix as the rows of its transpose: products with Ã = S·H·A, which is never formed.

S holds the roots of the weights, and H subtracts the weighted mean. The pass over the data is the tall one, on Aᵀ,
and S and H are applied to its small result. Centring gives ÃÃᵀ the null vector √w. Adding a multiple of √w√wᵀ
removes it and changes no solution, because centred targets are perpendicular to it.
"""

from dataclasses import dataclass, replace

import numpy as np

from footpoint.arrays import Floats, Integers, ratio
from footpoint.factor.accumulate import Plan, accumulate
from footpoint.factor.doubled import Doubled
from footpoint.factor.products import SMALL_VALUES
from footpoint.factor.refine import residual_and_gradient, without_intercept
from footpoint.factor.tolerances import RANK_TOLERANCE
from footpoint.rows import ArrayRows, Block
from footpoint.rows.threads import tree_reduce


@dataclass(frozen=True)
class RowGram:
    """ÃÃᵀ, made definite."""

    matrix: Doubled
    sizes: Floats
    """The rows' squares about zero."""
    noise: float
    """The error of an entry, relative to its two rows' sizes."""

    def inflation(self, rows: Integers) -> float:
        """How far the sizes of these rows, which set the rounding errors, exceed their squares about the mean."""
        return float(ratio(self.sizes, self.matrix.high.diagonal())[rows].max(initial=1.0))


class Transposed:
    """For rows of non-zero weight. Each product is in the precision of its operand."""

    def __init__(self, block: Block, centre: bool) -> None:
        self.centre, self.weighted = centre, block.weights is not None
        self.weights = np.ones(len(block)) if block.weights is None else block.weights
        self.columns = Block(block.A.T.tocsr() if block.sparse else block.A.T, np.empty((block.A.shape[1], 0)))

    def norms_and_means(self) -> Floats:
        """(2, n): of A's columns, weighted."""

        def each(columns: Block) -> Floats:
            Z, weights = columns.A.astype(np.float64, copy=False), self.weights
            with np.errstate(all="ignore"):
                squares = Z.power(2) @ weights if columns.sparse else np.einsum("ji,ji,i->j", Z, Z, weights)
                return np.column_stack([np.sqrt(squares), Z @ weights / weights.sum()])

        return ArrayRows(self.columns).collect(each).T

    def gram(self, extended: bool, column_weights: Floats | None = None) -> RowGram:
        m, weights = len(self.weights), self.weights
        plan = Plan(False, np.zeros(m), extended, compiled=self.columns.A.size > SMALL_VALUES)
        moments = accumulate(ArrayRows(replace(self.columns, weights=column_weights)), plan)
        gram = moments.scaled(0 * moments.exponents).gram.symmetric()
        squares = gram.high.diagonal()
        if self.centre or self.weighted:
            gram = self.centre_and_weigh(self.centre_and_weigh(gram).T)
        if not self.centre:
            return RowGram(gram, squares * weights, moments.noise)
        mean_square = weights @ squares / weights.sum()
        lift = max(np.trace(gram.high) / m / weights.sum(), RANK_TOLERANCE * mean_square) or 1.0
        roots = self._weights(extended).sqrt()
        return RowGram(gram + roots * roots.T * lift, (squares + mean_square) * weights, moments.noise)

    def mean(self, M: Doubled) -> Doubled:
        weights = self._weights(M.extended)
        return (weights * M).sum() / weights.sum()

    def centre_and_weigh(self, M: Doubled) -> Doubled:
        """S·H·M."""
        return (M - self.mean(M) if self.centre else M) * self._weights(M.extended).sqrt()

    def add_rows(self, X: Floats, Y: Doubled) -> tuple[Floats, Doubled]:
        """X + ÃᵀY, and A times that: one pass, in which they are the residual and the gradient of Aᵀ."""
        weights = self._weights(Y.extended)
        V = Y * weights.sqrt()
        V = without_intercept(weights * (V.sum() / weights.sum()) - V if self.centre else -V)
        parts = ArrayRows(replace(self.columns, B=X)).map(
            lambda block: residual_and_gradient(block.A, block.B, None, V)
        )
        products = [product[:-1] for _, product in parts]
        return np.concatenate([rows for rows, _ in parts]), tree_reduce(Doubled.__add__, products)

    def _weights(self, extended: bool) -> Doubled:
        return Doubled.of(self.weights[:, None], extended)
