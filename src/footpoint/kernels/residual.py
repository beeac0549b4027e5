"""The residual r = B − [A 1]·X and the gradient [A 1]ᵀ(w·r), in double-double throughout."""

import numpy as np

from footpoint.arrays import Floats, Integers, Matrix
from footpoint.kernels.compile import inline, kernel
from footpoint.kernels.doubled import accumulate, add, add_into, multiply, two_sum
from footpoint.kernels.lanes import WIDTH, get, load, put, spread, store
from footpoint.kernels.sparse import compress, update
from footpoint.kernels.tile import TILE, aligned_zeros, copy_column, prefetch_share

TARGETS = 32
"""Targets handled in one call: enough to share the cost of copying a tile, few enough to stay in cache."""


def residual_and_gradient(A: Matrix, B: Floats, weights: Floats | None, X: Floats) -> tuple[Floats, Floats]:
    """r, rounded, and the gradient as [high, low]. X is [high, low], and has the intercept as its last row."""
    n, k = A.shape[1], B.shape[1]
    r, gradient = np.empty(B.shape), np.zeros((2, n + 1, k))
    weights = np.empty(0) if weights is None else weights
    if not isinstance(A, np.ndarray):
        entries, paired = compress(A), np.zeros((k, n + 1, 2))  # high beside low: an entry misses the cache once
        for t in range(k):
            _sparse(*entries, B[:, t], weights, X[:, :, t].T.ravel(), t, r, paired[t].reshape(-1))
        return r, paired.T
    tile = aligned_zeros(n + 5, TILE)
    for first in range(0, k, TARGETS):
        lanes = aligned_zeros(2, min(TARGETS, k - first) * (n + 1), WIDTH)
        _dense(A, B, weights, X, first, r, gradient, tile, lanes)
    return r, gradient


@kernel(inputs=4)
def _dense(
    A: Matrix,
    B: Floats,
    weights: Floats,
    X: Floats,
    first: int,
    r: Floats,
    gradient: Floats,
    tile: Floats,
    lanes: Floats,
) -> None:
    # The tile is transposed, so that lanes are rows. After A's columns it holds ones, w, r and w·r in two parts.
    n = A.shape[1]
    weight, rounded, weighted = n + 1, n + 2, n + 3
    targets = lanes.shape[1] // (n + 1)
    for start in range(0, len(A), TILE):
        rows = min(TILE, len(A) - start)
        for j in range(n):
            copy_column(A, start, rows, j, 0.0, tile, j)
        for row in range(TILE):
            tile[n, row] = 1.0
            tile[weight, row] = 0.0 if row >= rows else weights[start + row] if len(weights) else 1.0
        for t in range(targets):
            copy_column(B, start, rows, first + t, 0.0, tile, rounded)
            for row in range(0, rows, WIDTH):
                if t == 0:
                    prefetch_share(A, start + TILE, row / TILE, (row + WIDTH) / TILE)
                _residual(tile, row, X, first + t)
            for row in range(rows):
                put(r, (start + row, first + t), get(tile, (rounded, row)))
            for j in range(n + 1):
                high = low = spread(0.0)
                for row in range(0, rows, WIDTH):
                    v, v_low = load(tile, (weighted, row)), load(tile, (weighted + 1, row))
                    high, low = accumulate(high, low, load(tile, (j, row)), 0.0, v, v_low)
                add_into(lanes, t * (n + 1) + j, 0, high, low)
    for t in range(targets):
        for j in range(n + 1):
            total = lost = 0.0
            for lane in range(WIDTH):
                total, lost = add(total, lost, lanes[0, t * (n + 1) + j, lane], lanes[1, t * (n + 1) + j, lane])
            gradient[0, j, first + t], gradient[1, j, first + t] = total, lost


@inline
def _residual(tile: Floats, row: int, X: Floats, target: int) -> None:
    """Replace b by r in the lanes from `row` on, and fill in w·r."""
    n = X.shape[1] - 1
    high, low = load(tile, (n + 2, row)), spread(0.0)
    for j in range(n + 1):
        high, low = accumulate(high, low, load(tile, (j, row)), 0.0, -get(X, (0, j, target)), -get(X, (1, j, target)))
    high, low = two_sum(high, low)
    store(tile, (n + 2, row), high)
    high, low = multiply(high, low, load(tile, (n + 1, row)), 0.0)
    store(tile, (n + 3, row), high)
    store(tile, (n + 4, row), low)


@kernel(inputs=6)
def _sparse(
    starts: Integers,
    columns: Integers,
    values: Floats,
    b: Floats,
    weights: Floats,
    x: Floats,
    target: int,
    r: Floats,
    gradient: Floats,
) -> None:
    total = lost = 0.0
    for row in range(len(b)):
        first, end = get(starts, (row,)), get(starts, (row + 1,))
        high, low = add(get(b, (row,)), 0.0, -x[-2], -x[-1])
        for entry in range(first, end):
            at = 2 * get(columns, (entry,))
            high, low = accumulate(high, low, -get(values, (entry,)), 0.0, get(x, (at,)), get(x, (at + 1,)))
        high, low = two_sum(high, low)
        put(r, (row, target), high)
        if len(weights):
            high, low = multiply(high, low, get(weights, (row,)), 0.0)
        total, lost = add(total, lost, high, low)
        for entry in range(first, end):
            at = 2 * get(columns, (entry,))
            update(gradient, (at,), (at + 1,), (get(values, (entry,)), 0.0), (high, low))
    gradient[-2], gradient[-1] = total, lost
