"""Tiles: the few rows at a time that a kernel keeps in cache."""

import math

import numpy as np

from footpoint.arrays import Floats, Matrix
from footpoint.kernels.compile import inline
from footpoint.kernels.lanes import WIDTH, gather, get, load, prefetch, put, store

TILE = 128
"""Rows in a tile. Rounding errors grow with it; the cost of adding a tile's sums to the total shrinks."""

PREFETCH_COLUMNS = 512
"""A tile with more columns than this would be out of the cache again before its turn came."""


def padded(size: int) -> int:
    """The size, rounded up to whole lanes."""
    return -(-size // WIDTH) * WIDTH


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no load of lanes straddles two."""
    size = math.prod(shape)
    buffer = np.zeros(size + 7)
    start = -buffer.__array_interface__["data"][0] % 64 // 8
    return buffer[start : start + size].reshape(shape)


@inline
def copy_column(matrix: Matrix, start: int, rows: int, column: int, origin: float, lines: Floats, line: int) -> None:
    """Lay a column of the tile at `start`, less `origin`, along lines[line]. Zeros fill the last lanes."""
    whole = rows - rows % WIDTH
    if matrix.strides[0] == matrix.itemsize:
        for row in range(0, whole, WIDTH):
            store(lines, (line, row), load(matrix, (start + row, column)) - origin)
    else:
        for row in range(0, whole, WIDTH):
            store(lines, (line, row), gather(matrix, (start + row, column), matrix.strides[0]) - origin)
    for row in range(whole, whole + WIDTH * (whole < rows)):
        put(lines, (line, row), get(matrix, (start + row, column)) - origin if row < rows else 0.0)


@inline
def prefetch_share(matrix: Matrix, start: int, begin: float, end: float) -> None:
    """Request a share of the tile at `start`. Spread over the arithmetic before it, loading takes no time."""
    columns, line = matrix.shape[1], 64 // matrix.itemsize
    if columns > PREFETCH_COLUMNS:
        return
    if matrix.strides[0] == columns * matrix.itemsize and matrix.strides[1] == matrix.itemsize:
        for value in range(int(begin * TILE * columns), int(end * TILE * columns), line):
            prefetch(matrix, (start, value))
    elif matrix.strides[0] > matrix.strides[1]:
        for row in range(int(begin * TILE), int(end * TILE)):
            for column in range(0, columns, line):
                prefetch(matrix, (start + row, column))
    else:
        for column in range(int(begin * columns), int(end * columns)):
            for row in range(0, TILE, line):
                prefetch(matrix, (start + row, column))
