"""A hash of each row of a matrix. It is a sum over the non-zero entries, so dense and sparse rows agree."""

import numpy as np
from numpy.typing import NDArray

from footpoint.arrays import Floats, Integers, Matrix
from footpoint.kernels.compile import inline, kernel
from footpoint.kernels.lanes import get
from footpoint.kernels.sparse import compress


def hash_rows(matrix: Matrix) -> NDArray[np.uint64]:
    keys = np.empty(matrix.shape[0], dtype=np.uint64)
    if isinstance(matrix, np.ndarray):
        _dense(np.asarray(matrix, dtype=np.float64), keys)
    else:
        _sparse(*compress(matrix), keys)
    return keys


@kernel(inputs=1)
def _dense(matrix: Floats, keys: NDArray[np.uint64]) -> None:
    for row in range(len(keys)):
        key = np.uint64(0)
        for column in range(matrix.shape[1]):
            key += _entry(get(matrix, (row, column)), column)
        keys[row] = key


@kernel(inputs=3)
def _sparse(starts: Integers, columns: Integers, values: Floats, keys: NDArray[np.uint64]) -> None:
    for row in range(len(keys)):
        key = np.uint64(0)
        for entry in range(starts[row], starts[row + 1]):
            key += _entry(values[entry], columns[entry])
        keys[row] = key


@inline
def _entry(value: float, column: int) -> np.uint64:
    """Zero for either zero, one thing for every NaN, and otherwise the value's bits stirred with the column."""
    bits = np.float64(value if value == value else np.inf).view(np.uint64)
    bits = (bits ^ (bits >> np.uint64(32))) * (np.uint64(2 * column + 1) * np.uint64(0x9E3779B97F4A7C15))
    bits = (bits ^ (bits >> np.uint64(29))) * np.uint64(0xD6E8FEB86659FD93)
    return (bits ^ (bits >> np.uint64(32))) * np.uint64(value != 0)
