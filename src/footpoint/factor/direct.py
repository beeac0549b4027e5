"""The tall route's first rung for a tiny, well-conditioned problem, in a dozen calls.

At this size the time is all Python's, so this skips the records and gives up at the first doubt.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import blas, lapack

from footpoint.arrays import Floats, transposed_product
from footpoint.factor.record import Estimate, Factor, Precision, Route
from footpoint.factor.scaling import SQUARE_RANGE
from footpoint.factor.tolerances import COEFFICIENT_TOLERANCE, PLAIN_NOISE
from footpoint.rows import Block
from footpoint.rows.threads import serial_blas

DIRECT_VALUES = 1 << 16
"""Beyond this many numbers the correction costs more than the general route's bookkeeping."""

DIRECT_COLUMNS = 32
"""With more columns the SVD, which gives the condition number here, is no longer cheap."""

UNTHREADED_VALUES = 1 << 12
"""Up to this many numbers BLAS starts no threads, so there is no setting to hold."""

UNEQUAL_SQUARES = 1e12
"""Columns whose sums of squares differ by more than this are left to the route that can warn of them."""

CLOSE = 1e-2
"""A residual or an intercept under this share of its terms has lost digits that are worth a second look."""

FARTHEST = 1e4
"""Deviations from zero up to which a float64 mean is good enough for the intercept."""


def is_tiny(m: int, n: int, k: int) -> bool:
    return m >= n > 0 and k > 0 and n <= DIRECT_COLUMNS and m * (n + k) <= DIRECT_VALUES


def direct(A: Floats, B: Floats) -> tuple[Floats, Floats, Floats, Floats, float] | None:
    """X, the residual sums, R, its singular values and a bound on the scaled condition number; or None."""
    if A.size + B.size <= UNTHREADED_VALUES:
        return _direct(A, B)
    with serial_blas():
        return _direct(A, B)


def _direct(A: Floats, B: Floats) -> tuple[Floats, Floats, Floats, Floats, float] | None:
    gram = blas.dsyrk(1.0, A.T)  # unlike NumPy's product, this is silent about NaN and overflow
    squares, flat = gram.diagonal().tolist(), B.ravel()
    least, most, targets = min(squares), max(squares), blas.ddot(flat, flat)
    if not (least > 1 / SQUARE_RANGE and sum(squares) + targets < SQUARE_RANGE and most < UNEQUAL_SQUARES * least):
        return None
    R, failed = lapack.dpotrf(gram)
    if failed:
        return None
    scaled = values = lapack.dgesdd(R, 0)[1]
    if not _well_conditioned(values):  # it may be only a matter of units
        scaled = lapack.dgesdd(R / np.sqrt(squares), 0)[1]
        if not _well_conditioned(scaled):
            return None
    X = lapack.dpotrs(R, A.T.dot(B))[0]
    residual = B - A.dot(X)
    sums = np.vecdot(residual.T, residual.T)
    if A.size * B.shape[1] <= UNTHREADED_VALUES and min(sums.tolist()) < CLOSE**2 * targets:
        residual = _long_residual(A, B, X)
    X += lapack.dpotrs(R, transposed_product(A, residual))[0]
    return X, sums, R, values, float(scaled[0] / scaled[-1])


def direct_fit(block: Block, centre: bool, ridge: float) -> tuple[Estimate, Factor] | None:
    """The same with weights, an intercept and a penalty, as the records of a solution."""
    n, weights = block.A.shape[1], block.weights
    count = len(block) if weights is None else int(np.count_nonzero(weights))
    if count <= n + centre:
        return None
    with np.errstate(all="ignore"):  # bad values fail the tests below
        Z = np.concatenate([block.A, block.B], axis=1, dtype=np.float64)
        means, weight = np.zeros(Z.shape[1]), 0.0
        if centre:
            shares = np.ones(count) if weights is None else weights
            weight = float(shares.sum())
            for _ in range(2):  # the second round removes what rounding left of a large mean
                mean = shares.dot(Z) / weight
                Z, means = Z - mean, means + mean
        Z = Z if weights is None else Z * np.sqrt(weights)[:, None]
        lengths, offsets = np.sqrt(np.vecdot(Z.T, Z.T)), np.abs(means) * weight**0.5
        safe = ((offsets <= FARTHEST * lengths) & (lengths > SQUARE_RANGE**-0.5)).all() and ridge < SQUARE_RANGE
    answer = direct(Z[:, :n], Z[:, n:]) if safe else None
    if answer is None:
        return None
    X, sums, R, _, condition = answer
    factor = Factor(
        R=R,
        C=R.dot(X),
        leftover=np.sqrt(sums),
        kept=np.arange(n),
        rank=n,
        count=count,
        root_weight=weight**0.5,
        mean_A=means[:n],
        mean_B=means[n:],
        norms=np.hypot(lengths[:n], offsets[:n]),
        identified=np.ones(n, dtype=bool),
    )
    route = Route(Precision.PLAIN, f"condition number {condition:.2g}", refinements=1)
    error = PLAIN_NOISE * condition**2
    if ridge:
        X = lapack.dposv(R.T.dot(R) + ridge * np.eye(n), R.T.dot(factor.C))[1]
        return Estimate.of(factor, X, error, replace(route, refinements=0)), factor
    intercept = factor.intercept(X)
    if centre and Z.size <= UNTHREADED_VALUES and (np.abs(intercept) < CLOSE * np.abs(means[:n]).dot(np.abs(X))).any():
        residual = _long_residual(block.A, block.B, X, intercept)
        level = shares.dot(residual) / weight
        step = lapack.dpotrs(R, Z[:, :n].T.dot((residual - level) * np.sqrt(shares)[:, None]))[0]
        X, intercept = X + step, intercept + (level - means[:n].dot(step))
    return Estimate(X, intercept, factor.leftover, error, route), factor


def _long_residual(A: Floats, B: Floats, X: Floats, intercept: Floats | float = 0.0) -> Floats:
    """With the digits that long double adds on most processors, which small coefficients of a close fit need."""
    return np.asarray(B - A.astype(np.longdouble).dot(X) - intercept, dtype=np.float64)


def _well_conditioned(values: Floats) -> bool:
    return bool(PLAIN_NOISE * values[0] ** 2 <= COEFFICIENT_TOLERANCE * values[-1] ** 2)
