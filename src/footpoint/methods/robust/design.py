"""The matrix that the absolute loss works on: some of A's columns, scaled, and never copied whole."""

from dataclasses import dataclass, replace

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, Integers, Mask, Matrix
from footpoint.rows import ArrayRows, Block

SHORT_ROW = 16
"""NumPy and BLAS are slow along rows shorter than this, so such a matrix is stored by columns."""


@dataclass(frozen=True)
class Design:
    """Z = [A[:, columns]·scales 1], which is formed for a few rows at a time. Its columns have unit mean square."""

    A: Matrix
    columns: Integers
    scales: Floats
    ones: bool
    weights: Floats
    """Their mean is about one."""
    leverage: Floats
    """Each row's length, over the usual one: how far an error in the fit moves its residual."""

    @property
    def width(self) -> int:
        return len(self.columns) + self.ones

    @staticmethod
    def of(A: Matrix, columns: Integers, scales: Floats, ones: bool, weights: Floats) -> Design:
        factors = np.zeros(A.shape[1])
        factors[columns] = scales

        def squares(block: Block) -> Floats:
            if block.sparse:
                return np.asarray(block.A.multiply(factors).power(2).sum(axis=1))
            return np.einsum("ij,ij,j->i", block.A, block.A, factors**2)  # type: ignore[no-any-return]

        lengths = np.sqrt((_as_rows(A).collect(squares) + ones) / max(len(columns) + ones, 1))
        return Design(A, columns, scales, ones, weights, np.maximum(lengths, ROUNDOFF))

    def sample(self) -> tuple[Design, Integers]:
        """A quarter of the rows or fewer, drawn by their influence on the fit and weighted to stand for all."""
        influence = self.weights * self.leverage
        chances = np.minimum(influence / (4 * influence.mean()), 1.0)
        rows = np.flatnonzero(np.random.default_rng(len(chances)).random(len(chances)) < chances)
        weights = self.weights[rows] / chances[rows]
        return replace(self, A=self.A[rows], weights=weights / weights.mean(), leverage=self.leverage[rows]), rows

    def times(self, z: Floats) -> Floats:
        x = np.zeros(self.A.shape[1])
        x[self.columns] = z[: len(self.columns)] * self.scales
        return _as_rows(self.A).collect(lambda block: block.A.dot(x) + (z[-1] if self.ones else 0.0))

    def sums(self, V: Floats | Mask) -> Floats:
        """V·W·Z, for V of shape (count, m)."""
        V = V * self.weights
        sums = ArrayRows(Block(self.A, V.T)).reduce(lambda block: block.B.T @ block.A)[:, self.columns] * self.scales
        return np.column_stack([sums, V.sum(axis=1)]) if self.ones else sums

    def matrix(self, rows: Mask, extra: Floats) -> Matrix:
        """These rows of Z, and the extra ones under them."""
        part, count = self.A[rows], len(self.columns)
        part = part if np.array_equal(self.columns, np.arange(part.shape[1])) else part[:, self.columns]
        if not isinstance(part, np.ndarray):
            from scipy import sparse

            part = sparse.hstack([part.multiply(self.scales), np.ones((part.shape[0], int(self.ones)))])
            return sparse.vstack([part, sparse.csr_array(extra)], format="csr")
        Z = np.empty((len(part) + len(extra), self.width), order="F" if self.width < SHORT_ROW else "C")
        np.multiply(part, self.scales, out=Z[: len(part), :count])
        Z[:, count:], Z[len(part) :] = 1.0, extra
        return Z


def _as_rows(A: Matrix) -> ArrayRows:
    return ArrayRows(Block(A, np.empty((A.shape[0], 0))))
