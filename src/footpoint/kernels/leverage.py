"""‖(a − origin)·P‖² for every row a of a matrix, without forming the product."""

import numpy as np

from footpoint.arrays import Floats, Integers, Matrix
from footpoint.kernels.compile import inline, kernel
from footpoint.kernels.lanes import WIDTH, Lanes, fma, get, load, spread, store
from footpoint.kernels.sparse import compress
from footpoint.kernels.tile import TILE, aligned_zeros, copy_column, prefetch_share

STRIP = 6
"""Columns of P multiplied at once: their twelve registers of sums keep the multipliers busy."""


def dense_squares(A: Matrix, origin: Floats, P: Floats, kept: Integers) -> Floats:
    """P[kept] is upper triangular, and P's other rows are zero."""
    rank = len(kept)
    spare = -rank % STRIP  # columns of zeros go first, where a strip is shortest
    columns = np.zeros((spare + rank, rank))
    columns[spare:] = P[kept].T
    squares = np.empty(len(A) + TILE)
    _dense(A, origin, np.asarray(kept, np.intp), columns, squares, aligned_zeros(rank, TILE))
    return squares[: len(A)]


def sparse_squares(A: Matrix, origin: Floats, covariance: Floats) -> Floats:
    """From the `covariance` PPᵀ: one term for each pair of entries, at the price of squaring κ."""
    squares, pull = np.empty(A.shape[0]), covariance @ origin
    _sparse(*compress(A), covariance, pull, squares)
    return np.maximum(squares + origin @ pull, 0.0)


@kernel(inputs=3)
def _dense(A: Matrix, origin: Floats, kept: Integers, columns: Floats, squares: Floats, tile: Floats) -> None:
    # The tile is transposed, so that lanes are rows.
    spare = len(columns) - len(kept)
    for start in range(0, len(A), TILE):
        rows = min(TILE, len(A) - start)
        for place in range(len(kept)):
            copy_column(A, start, rows, kept[place], origin[kept[place]], tile, place)
        for row in range(0, rows, WIDTH):
            total = spread(0.0)
            for first in range(0, len(columns), STRIP):
                done = (row + WIDTH * first / len(columns)) / TILE
                prefetch_share(A, start + TILE, done, done + WIDTH * STRIP / len(columns) / TILE)
                total += _strip(tile, row, columns, first, first + STRIP - spare)
            store(squares, (start + row,), total)


@inline
def _strip(tile: Floats, row: int, columns: Floats, first: int, depth: int) -> Lanes:
    s0 = s1 = s2 = s3 = s4 = s5 = spread(0.0)
    for j in range(depth):
        z = load(tile, (j, row))
        s0 = fma(get(columns, (first, j)), z, s0)
        s1 = fma(get(columns, (first + 1, j)), z, s1)
        s2 = fma(get(columns, (first + 2, j)), z, s2)
        s3 = fma(get(columns, (first + 3, j)), z, s3)
        s4 = fma(get(columns, (first + 4, j)), z, s4)
        s5 = fma(get(columns, (first + 5, j)), z, s5)
    return fma(s0, s0, fma(s1, s1, s2 * s2)) + fma(s3, s3, fma(s4, s4, s5 * s5))


@kernel(inputs=5)
def _sparse(
    starts: Integers, columns: Integers, values: Floats, covariance: Floats, pull: Floats, squares: Floats
) -> None:
    for row in range(len(squares)):
        total = 0.0
        for entry in range(starts[row], starts[row + 1]):
            i = columns[entry]
            half = get(covariance, (i, i)) * values[entry] / 2 - get(pull, (i,))
            for earlier in range(starts[row], entry):
                half += get(covariance, (i, columns[earlier])) * values[earlier]
            total += 2 * half * values[entry]
        squares[row] = total
