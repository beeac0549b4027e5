"""The tall route's first rung for a tiny, well-conditioned problem, in a dozen calls.

At this size the time is all Python's, so this skips the records and stops at the first doubt.
"""

import numpy as np
from scipy.linalg import blas, lapack

from footpoint.arrays import Floats
from footpoint.factor.scaling import SQUARE_RANGE
from footpoint.factor.tolerances import COEFFICIENT_TOLERANCE, PLAIN_NOISE

DIRECT_VALUES = 1 << 13
"""Up to this many numbers BLAS starts no threads, so there is no setting to hold."""

UNEQUAL_SQUARES = 1e12
"""Columns whose sums of squares differ by more than this are left to the route that can warn of them."""


def direct(A: Floats, B: Floats) -> tuple[Floats, Floats, Floats] | None:
    """X, the residual sums and the singular values, for a tall A and a matrix B; or None."""
    gram = blas.dsyrk(1.0, A.T)  # unlike NumPy's product, this is silent about NaN and overflow
    squares = gram.diagonal().tolist()
    least, most, total = min(squares), max(squares), sum(squares) + blas.ddot(B.ravel(), B.ravel())
    if not (least > 1 / SQUARE_RANGE and total < SQUARE_RANGE and most < UNEQUAL_SQUARES * least):
        return None
    R, failed = lapack.dpotrf(gram)
    if failed:
        return None
    values = lapack.dgesdd(R, 0)[1]
    # Scaling the columns can only be needed if the unscaled bound fails.
    if PLAIN_NOISE * values[0] ** 2 > COEFFICIENT_TOLERANCE * values[-1] ** 2:
        scaled = lapack.dgesdd(R / np.sqrt(squares), 0)[1]
        if PLAIN_NOISE * scaled[0] ** 2 > COEFFICIENT_TOLERANCE * scaled[-1] ** 2:
            return None
    X = lapack.dpotrs(R, A.T.dot(B))[0]
    residual = B - A.dot(X)
    X += lapack.dpotrs(R, A.T.dot(residual))[0]
    return X, np.vecdot(residual, residual, axis=0), values
