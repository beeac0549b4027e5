"""64-bit keys that tell equal rows, and equal labels, from others."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from footpoint.arrays import Matrix
from footpoint.errors import InputError
from footpoint.factor.products import SMALL_VALUES
from footpoint.kernels.stir import stir

type Keys = NDArray[np.uint64]


def row_keys(matrix: Matrix) -> Keys:
    """A 64-bit hash of each row of a dense or CSR matrix: equal rows get equal keys, however they are stored."""
    if isinstance(matrix, np.ndarray) and matrix.size <= SMALL_VALUES and "numba" not in sys.modules:
        # The same keys, in less time than the compiler takes to load.
        bits = np.where(np.isnan(matrix), np.inf, np.add(matrix, 0.0, dtype=np.float64)).view(np.uint64)
        return np.asarray(stir(bits, np.arange(matrix.shape[1], dtype=np.uint64)).sum(axis=1))
    from footpoint.kernels.hashing import hash_rows

    return hash_rows(matrix)


def label_keys(labels: Any) -> Keys | None:
    """Keys for the user's group labels: numbers, text or anything else that can be sorted."""
    if labels is None:
        return None
    array = np.asarray(labels)
    if array.ndim not in (1, 2):
        raise InputError(f"groups must hold one label, or one row of labels, for each row; its shape is {array.shape}")
    columns = np.atleast_2d((array if array.dtype != object else array.astype(str)).T)
    return row_keys(np.column_stack([np.unique(column, return_inverse=True)[1] for column in columns]))


def mix(keys: Keys) -> Keys:
    """A bijection in which every bit of the result depends on every bit of the key."""
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        keys = (keys ^ (keys >> np.uint64(31))) * np.uint64(multiplier)
    return keys ^ (keys >> np.uint64(31))
