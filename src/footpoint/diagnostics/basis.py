"""An orthonormal basis of what the fit can reach, row by row: Q = √w·[A 1]·M. Leverage is a row's squared length.

The factor gives M at once. Rounding it and the product turns Q out of A's column space by about u·κ, as
Householder QR would. Where that shows, the product is taken in double-double, which keeps Q in the space
whatever M is, and one pass measures QᵀQ to make it orthonormal again.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, Matrix, column_norms
from footpoint.factor.accumulate import SLAB_VALUES
from footpoint.factor.doubled import Doubled
from footpoint.factor.record import Factor
from footpoint.factor.refine import residual_and_gradient
from footpoint.factor.tolerances import STATISTIC_TOLERANCE


@dataclass(frozen=True)
class Basis:
    """The coordinates of a row a are (a − origin)·P and, with an intercept, `constant`."""

    origin: Floats
    P: Floats
    constant: float
    """One over the root of the sum of the weights; zero without an intercept."""
    correction: Floats | None = None
    """If given, the coordinates are computed in double-double and then multiplied by this."""

    @staticmethod
    def of(factor: Factor) -> "Basis":
        """The factor must be triangular."""
        return Basis(factor.mean_A, factor.inverse, 1 / factor.root_weight if factor.centred else 0.0)

    @property
    def size(self) -> int:
        return self.P.shape[1] + (self.constant > 0)

    @property
    def M(self) -> Floats:
        """(n + 1, size): from coordinates to the coefficients and the intercept."""
        M = np.zeros((len(self.P) + 1, self.P.shape[1] + 1))
        M[:-1, :-1], M[-1, :-1], M[-1, -1] = self.P, -self.origin @ self.P, self.constant
        return M[:, : self.size] if self.correction is None else M[:, : self.size] @ self.correction

    def coordinates(self, A: Matrix) -> Floats:
        """(rows, size), not weighted."""
        if self.correction is not None:
            M = replace(self, correction=None).M
            zeros = np.zeros((A.shape[0], self.size))
            return residual_and_gradient(A, zeros, None, Doubled.of(-M, True))[0] @ self.correction
        Q = centred_product(A, self.origin, self.P)
        return np.column_stack([Q, np.full(len(Q), self.constant)]) if self.constant else Q

    def squares(self, A: Matrix) -> Floats:
        """(rows,): the squared length of each row's coordinates."""
        squares = np.empty(A.shape[0])
        for rows in slabs(*A.shape):
            plain = self.correction is None
            Q = centred_product(A[rows], self.origin, self.P) if plain else self.coordinates(A[rows])
            squares[rows] = np.vecdot(Q, Q) + plain * self.constant**2
        return squares


def coarse(factor: Factor) -> bool:
    """Whether plain coordinates would fall short of the accuracy promised for statistics."""
    growth = column_norms(factor.norms @ np.abs(factor.inverse))
    return bool(16 * ROUNDOFF * growth > STATISTIC_TOLERANCE)


def centred_product(A: Matrix, origin: Floats, X: Floats) -> Floats:
    """(A − origin)·X. Subtracting first keeps the digits of dense columns that lie far from zero."""
    with np.errstate(invalid="ignore"):  # missing cells pass through as NaN
        product: Floats = (A - origin) @ X if isinstance(A, np.ndarray) else A @ X - origin @ X
    return product


def slabs(m: int, width: int) -> Iterator[slice]:
    """Runs of rows whose products stay in cache, and at least one."""
    height = max(SLAB_VALUES // max(width, 1), 512)
    return (slice(start, start + height) for start in range(0, max(m, 1), height))
