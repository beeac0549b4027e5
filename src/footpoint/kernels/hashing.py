"""A hash of each row of a matrix. It is a sum over the non-zero entries, so dense and sparse rows agree."""

import numpy as np
from numpy.typing import NDArray

from footpoint.arrays import Floats, Integers, Matrix
from footpoint.kernels.compile import inline, kernel
from footpoint.kernels.lanes import get, put
from footpoint.kernels.sparse import compress
from footpoint.kernels.stir import stir
from footpoint.kernels.tile import TILE, copy_column, prefetch_share

_stir = inline(stir)


def hash_rows(matrix: Matrix) -> NDArray[np.uint64]:
    keys = np.zeros(matrix.shape[0], dtype=np.uint64)
    if isinstance(matrix, np.ndarray):
        _dense(np.asarray(matrix, dtype=np.float64), keys, np.empty((1, TILE)))
    else:
        _sparse(*compress(matrix), keys)
    return keys


@kernel(inputs=1)
def _dense(matrix: Floats, keys: NDArray[np.uint64], line: Floats) -> None:
    # A column of a tile at a time, because LLVM vectorises the loop over its rows.
    m, n = matrix.shape
    for start in range(0, m, TILE):
        rows = min(TILE, m - start)
        for column in range(n):
            prefetch_share(matrix, start + TILE, column / n, (column + 1) / n)
            copy_column(matrix, start, rows, column, 0.0, line, 0)
            for row in range(rows):
                put(keys, (start + row,), get(keys, (start + row,)) + _entry(get(line, (0, row)), column))


@kernel(inputs=3)
def _sparse(starts: Integers, columns: Integers, values: Floats, keys: NDArray[np.uint64]) -> None:
    for row in range(len(keys)):
        key = np.uint64(0)
        for entry in range(starts[row], starts[row + 1]):
            key += _entry(values[entry], columns[entry])
        keys[row] = key


@inline
def _entry(value: float, column: int) -> np.uint64:
    """Both zeros count as one value, and so do all NaNs."""
    return _stir(np.float64(value + 0.0 if value == value else np.inf).view(np.uint64), np.uint64(column))  # type: ignore[no-any-return]
