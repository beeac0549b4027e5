"""What a pass over the rows leaves for the methods: a factor, and the route that led to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular

from footpoint.arrays import Floats, Integers, Mask, column_norms
from footpoint.factor.tolerances import PLAIN_NOISE, STATISTIC_TOLERANCE

GRADED = 1e-5
"""LAPACK's usual SVD is right to u·σ₁. Under this ratio that is too coarse, and Jacobi's method takes over."""

SQUARED_FROM = 64
"""From this size on, the eigenvalues of RRᵀ take about half of the time of an SVD."""

EVEN_ROWS = 10.0
"""If the rows of R differ in length by more than this, it is likely too ill-conditioned to be squared."""

OBEYS = 1e-10
"""A dependence holds in a row if it is met this closely, relative to its terms."""


class Precision(Enum):
    PLAIN = "float64 moments"
    EXTENDED = "double-double moments"
    ITERATIVE = "preconditioned iteration"


@dataclass(frozen=True)
class Route:
    """How an answer was computed, and why."""

    precision: Precision
    reason: str
    refinements: int = 0
    """Further passes over the rows to correct the coefficients."""
    steps: tuple[str, ...] = ()
    """What was done beyond ordinary least squares, in order."""

    def then(self, step: str) -> Route:
        return replace(self, steps=(*self.steps, step))

    def __str__(self) -> str:
        refined = [f"{self.refinements} refinement{'s' * (self.refinements > 1)}"] if self.refinements else []
        return ", then ".join([f"{self.precision.value} ({self.reason})", *refined, *self.steps])


@dataclass(frozen=True)
class Factor:
    """The problem in few numbers: ‖√w·(B − AX)‖² = ‖C − RX‖² + leftover², target by target.

    With an intercept, A and B are taken about their weighted means. Everything is in the user's units.
    """

    R: Floats
    """(rank, n). R[:, kept] is upper triangular."""
    C: Floats
    """(rank, k)."""
    leftover: Floats
    """(k,): the norm of what no combination of columns can fit."""
    kept: Integers
    """A largest set of independent columns. Empty if the factor is not `triangular`."""
    rank: int
    count: int
    """Rows of non-zero weight."""
    root_weight: float
    """The root of the sum of the weights; zero without an intercept."""
    mean_A: Floats
    mean_B: Floats
    """Both zero without an intercept."""
    norms: Floats
    """(n,): A's weighted, uncentred column norms."""
    identified: Mask
    """(n,): the columns that take part in no dependence."""
    triangular: bool = True
    """False for a wide or iterative solve: R then has A's singular values, or no rows, but is not over its columns."""

    @property
    def centred(self) -> bool:
        return self.root_weight > 0

    @cached_property
    def singular_values(self) -> Floats:
        """min(count, n) of them, with zeros past the rank; NaN after an iterative solve."""
        values = np.zeros(min(self.count, len(self.norms)))
        values[: self.rank] = singular_values(self.R)[: self.rank] if len(self.R) else np.nan
        return values

    @cached_property
    def svd(self) -> tuple[Floats, Floats, Floats]:
        """U, σ and Vᵀ of R, up to the rank."""
        U, values, Vt = svd(self.R, self.rank)
        return U[:, : self.rank], values[: self.rank], Vt[: self.rank]

    @cached_property
    def inverse(self) -> Floats:
        """(n, rank): P with orthonormal √w·A·P. Where coefficients are identified, PPᵀ is their covariance / σ²."""
        P = np.zeros((len(self.norms), self.rank))
        P[self.kept] = solve_triangular(self.R[:, self.kept], np.eye(self.rank), check_finite=False)
        return P

    def unit_errors(self) -> Floats:
        """(n + 1,): the standard errors of the coefficients and the intercept for noise of deviation one."""
        errors = np.append(np.where(self.identified, column_norms(self.inverse.T), np.nan), np.nan)
        if self.centred and self.estimable(np.zeros((1, len(self.norms))))[0]:
            errors[-1] = np.hypot(1 / self.root_weight, column_norms(self.mean_A @ self.inverse))
        return errors

    def estimable(self, A: Floats) -> Mask:
        """Which of these rows obey the columns' dependences, so that every solution predicts the same for them."""
        free = np.setdiff1d(np.arange(len(self.norms)), self.kept)
        M, centred = self.inverse @ self.R[:, free], A - self.mean_A
        reach = np.abs(A) + np.abs(self.mean_A) + self.norms / np.sqrt(self.count)
        misfit = np.abs(centred[:, free] - centred @ M)
        return np.asarray((misfit <= OBEYS * (reach[:, free] + reach @ np.abs(M))).all(axis=1))

    def intercept(self, X: Floats) -> Floats:
        """The best intercept for these coefficients."""
        return self.mean_B - self.mean_A @ X

    def residual(self, X: Floats) -> Floats:
        """Each target's weighted residual norm for these coefficients and their best intercept."""
        return np.hypot(self.leftover, column_norms(self.C - self.R @ X))

    def target_norms(self) -> Floats:
        """Each target's weighted norm about zero."""
        return np.hypot(self.spread(), self.root_weight * self.mean_B)

    def spread(self) -> Floats:
        """Each target's weighted norm, about its mean if there is an intercept."""
        return np.hypot(self.leftover, column_norms(self.C))


@dataclass(frozen=True)
class Estimate:
    """Coefficients, with what is known of their quality."""

    X: Floats
    """(n, k)."""
    intercept: Floats
    residual: Floats
    """(k,): weighted residual norms."""
    error: float
    """Estimated rounding error of X, for the worst target, in the measure of the accuracy promise."""
    route: Route
    optimality: float | None = None
    """For an iterative method, the largest relative violation of its optimality conditions."""

    @staticmethod
    def of(factor: Factor, X: Floats, error: float, route: Route, optimality: float | None = None) -> Estimate:
        """These coefficients with their best intercept. The factor must be over A's columns."""
        return Estimate(X, factor.intercept(X), factor.residual(X), error, route, optimality)

    @staticmethod
    def join(parts: Sequence[Estimate], targets: Sequence[Integers]) -> Estimate:
        """One estimate from several, each for its own targets."""
        order = np.argsort(np.concatenate(targets))
        return Estimate(
            np.hstack([part.X for part in parts])[:, order],
            np.concatenate([part.intercept for part in parts])[order],
            np.concatenate([part.residual for part in parts])[order],
            max(part.error for part in parts),
            max((part.route for part in parts), key=lambda route: route.refinements),
            max((part.optimality for part in parts if part.optimality is not None), default=None),
        )


def singular_values(R: Floats) -> Floats:
    """In decreasing order."""
    lengths = column_norms(R.T)
    if SQUARED_FROM <= len(R) <= R.shape[1] and 0 < lengths.max() <= EVEN_ROWS * lengths.min():
        scaled = R / lengths.max()
        squares = np.linalg.eigvalsh(scaled @ scaled.T)[::-1]
        if PLAIN_NOISE * squares[0] <= STATISTIC_TOLERANCE * squares[-1]:
            return np.asarray(np.sqrt(squares) * lengths.max())
    return np.asarray(np.linalg.svd(R[:, np.argsort(-column_norms(R), kind="stable")], compute_uv=False))


def svd(R: Floats, rank: int) -> tuple[Floats, Floats, Floats]:
    """A thin SVD whose first `rank` triplets keep their digits when R's columns or rows differ widely in size."""
    U, values, Vt = np.linalg.svd(R, full_matrices=False)
    if rank == 0 or values[rank - 1] >= GRADED * values[0]:
        return U, values, Vt
    if len(R) >= R.shape[1]:
        return _jacobi(R)
    Q, T, order = qr(R, mode="economic", pivoting=True)  # Jacobi's method needs the grading in its columns, Tᵀ's
    V, values, Ut = _jacobi(T.T)
    return Q @ Ut.T, values, V[np.argsort(order)].T


def _jacobi(M: Floats) -> tuple[Floats, Floats, Floats]:
    values, U, V, scale, _, failed = lapack.dgejsv(M, joba=2)  # pivot rows and columns
    if failed:
        raise np.linalg.LinAlgError("the singular value decomposition did not converge")
    return U, values * (scale[0] / scale[1]), V.T
