"""Residuals and the gradient of Huber's loss in one reading of a dense matrix, where BLAS would take two."""

import numpy as np

from footpoint.arrays import Floats, Matrix
from footpoint.kernels.compile import kernel
from footpoint.kernels.lanes import WIDTH, fma, get, load, prefetch, put, spread, store, sum_of
from footpoint.kernels.tile import TILE, aligned_zeros, padded

AHEAD = 16
"""Rows are requested from memory this far before their turn."""


def clipped_products(A: Matrix, b: Floats, weights: Floats | None, x: Floats, c: float) -> tuple[Floats, Floats]:
    """r = b − [A 1]x, and [A 1]ᵀW·clip(r/c, −1, 1) in two rows: from |r| ≤ c and from |r| > c."""
    n = A.shape[1]
    r, sums, work = np.empty(len(b)), np.zeros((2, n + 1)), aligned_zeros(3, padded(n + 1))
    work[2, : n + 1] = x
    _clipped(A, b, np.empty(0) if weights is None else weights, float(c), r, sums, work)
    return r, sums


@kernel(inputs=3)
def _clipped(A: Matrix, b: Floats, weights: Floats, c: float, r: Floats, sums: Floats, work: Floats) -> None:
    n = A.shape[1]
    whole = n - n % WIDTH if A.strides[1] == A.itemsize else 0
    for start in range(0, len(A), TILE):
        rows = range(start, min(start + TILE, len(A)))
        for row in rows:
            lanes, fit = spread(0.0), get(work, (2, n))
            for j in range(0, whole, WIDTH):
                prefetch(A, (row + AHEAD, j))
                prefetch(A, (row + AHEAD, j + WIDTH // 2))
                lanes = fma(load(A, (row, j)), load(work, (2, j)), lanes)
            for j in range(whole, n):
                fit = fma(get(A, (row, j)), get(work, (2, j)), fit)
            put(r, (row,), get(b, (row,)) - (fit + sum_of(lanes)))
        for row in rows:
            side = int(abs(get(r, (row,))) > c)
            force = min(max(get(r, (row,)) / c, -1.0), 1.0) * (get(weights, (row,)) if len(weights) else 1.0)
            for j in range(0, whole, WIDTH):
                store(work, (side, j), fma(force, load(A, (row, j)), load(work, (side, j))))
            for j in range(whole, n):
                put(work, (side, j), fma(force, get(A, (row, j)), get(work, (side, j))))
            put(work, (side, n), get(work, (side, n)) + force)
        for side in range(2):  # short sums keep the rounding small
            for j in range(n + 1):
                sums[side, j] += work[side, j]
                work[side, j] = 0.0
