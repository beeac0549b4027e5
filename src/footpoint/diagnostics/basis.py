"""An orthonormal basis of what the fit can reach, row by row: Q = √w·[A 1]·M. Leverage is a row's squared length.

The factor gives M at once. Rounding it and the product turns Q out of A's column space by about u·κ, as
Householder QR would. Where that shows, the product is taken in double-double, which keeps Q in the space
whatever M is, and one pass measures QᵀQ to make it orthonormal again.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, Integers, Matrix, column_norms, ratio
from footpoint.factor.doubled import Doubled
from footpoint.factor.products import KERNEL_COLUMNS, SLAB_VALUES, SMALL_VALUES, floating
from footpoint.factor.record import Factor
from footpoint.factor.refine import fitted
from footpoint.factor.tolerances import STATISTIC_TOLERANCE

GREATEST_GROWTH = STATISTIC_TOLERANCE / (16 * ROUNDOFF)
"""How far rounding errors may be magnified before a statistic falls short of its promise."""


@dataclass(frozen=True)
class Basis:
    """The coordinates of a row a are (a − origin)·P and, with an intercept, `constant`."""

    origin: Floats
    P: Floats
    kept: Integers
    constant: float
    """One over the root of the sum of the weights; zero without an intercept."""
    growth: float
    """How far the product magnifies rounding errors: the condition number of the uncentred columns, roughly."""
    compiled: bool
    """Whether there are rows enough to repay loading Numba."""
    correction: Floats | None = None
    """If given, the coordinates are computed in double-double and then multiplied by this."""

    @staticmethod
    def of(factor: Factor, all_rows: bool = False) -> Basis:
        """Of a triangular factor, for a few rows or for `all_rows` of the fit."""
        return Basis(
            factor.mean_A,
            factor.inverse,
            factor.kept,
            1 / factor.root_weight if factor.centred else 0.0,
            float(column_norms(factor.norms @ np.abs(factor.inverse))),
            all_rows and factor.count * len(factor.norms) > SMALL_VALUES,
        )

    @property
    def size(self) -> int:
        return len(self.kept) + (self.constant > 0)

    @cached_property
    def M(self) -> Floats:
        """(n + 1, size): from coordinates to the coefficients and the intercept."""
        M = np.zeros((len(self.P) + 1, len(self.kept) + 1))
        M[:-1, :-1], M[-1, :-1], M[-1, -1] = self.P, -self.origin @ self.P, self.constant
        return M[:, : self.size] if self.correction is None else M[:, : self.size] @ self.correction

    def coordinates(self, A: Matrix) -> Floats:
        """(rows, size), not weighted."""
        if self.correction is not None:
            return fitted(A, Doubled.of(replace(self, correction=None).M, True)) @ self.correction
        Q = centred_product(A, self.origin, self.P)
        return np.column_stack([Q, np.full(len(Q), self.constant)]) if self.constant else Q

    def followed_by(self, N: Floats) -> Callable[[Matrix], Floats]:
        """The function from rows to their coordinates times N, in one product where that is accurate enough."""
        if self.correction is not None:
            return lambda A: self.coordinates(A) @ N
        PN, level = self.P @ N[: len(self.kept)], self.constant * N[len(self.kept) :].sum(axis=0)
        return lambda A: centred_product(A, self.origin, PN) + level

    def squares(self, A: Matrix) -> Floats:
        """(rows,): the squared length of each row's coordinates."""
        if self.correction is None:
            return self.offsets(A) + self.constant**2
        return np.concatenate([_row_squares(self.coordinates(A[rows])) for rows in slabs(*A.shape)])

    def offsets(self, A: Matrix) -> Floats:
        """(rows,): ‖(a − origin)·P‖²."""
        dense = isinstance(A, np.ndarray)
        if self.compiled and (len(self.kept) <= KERNEL_COLUMNS if dense else self._covariance is not None):
            from footpoint.kernels.leverage import dense_squares, sparse_squares

            if dense:
                return dense_squares(floating(A), self.origin, self.P, self.kept)
            return sparse_squares(A, self.origin, self._covariance)  # type: ignore[arg-type]
        return np.concatenate([_row_squares(centred_product(A[rows], self.origin, self.P)) for rows in slabs(*A.shape)])

    @cached_property
    def _covariance(self) -> Floats | None:
        """PPᵀ, unless squaring would cost too many digits or leave the range of floats."""
        sizes = column_norms(self.P[self.kept].T)
        usable = self.growth**2 <= GREATEST_GROWTH and ((sizes > 1e-140) & (sizes < 1e140)).all()
        return self.P @ self.P.T if usable else None


@dataclass(frozen=True)
class Ruler:
    """Measures how far rows lie from the centre of a factor's own, in the standard deviations of those."""

    origin: Floats
    weight: float
    """The sum of the weights, taken to be the number of rows if there is no intercept."""
    metric: Basis | Floats
    """Without a factor of the columns, the reciprocal of each one's deviation."""

    @staticmethod
    def of(factor: Factor, all_rows: bool = False) -> Ruler:
        weight = factor.root_weight**2 or float(factor.count)
        if factor.triangular:
            return Ruler(factor.mean_A, weight, Basis.of(factor, all_rows))
        sizes = factor.norms / np.sqrt(weight)
        deviations = sizes * np.sqrt(np.maximum(1 - ratio(factor.mean_A, sizes) ** 2, 64 * ROUNDOFF))
        return Ruler(factor.mean_A, weight, ratio(1.0, deviations))

    def squares(self, A: Matrix) -> Floats:
        """(rows,): the squared distances."""
        if isinstance(self.metric, Basis):
            return self.weight * self.metric.offsets(A)
        if isinstance(A, np.ndarray):
            return np.concatenate([_row_squares((A[rows] - self.origin) * self.metric) for rows in slabs(*A.shape)])
        Z, centre = A.multiply(self.metric).tocsr(), self.origin * self.metric
        return np.asarray(np.maximum(Z.power(2).sum(axis=1) - 2 * (Z @ centre) + centre @ centre, 0.0))


def centred_product(A: Matrix, origin: Floats, X: Floats) -> Floats:
    """(A − origin)·X. Subtracting first keeps the digits of dense columns that lie far from zero."""
    if not origin.any():
        return np.asarray(A @ X)
    return np.asarray((A - origin) @ X if isinstance(A, np.ndarray) else A @ X - origin @ X)


def slabs(m: int, width: int) -> Iterator[slice]:
    """Runs of rows whose products stay in cache, and at least one."""
    height = max(SLAB_VALUES // max(width, 1), 512)
    return (slice(start, start + height) for start in range(0, max(m, 1), height))


def _row_squares(Q: Floats) -> Floats:
    return np.einsum("ij,ij->i", Q, Q)  # type: ignore[no-any-return]
