"""The caller's arrays, checked and viewed as rows. Values are checked by the pass that reads them."""

import sys
from typing import Any

import numpy as np

from footpoint.arrays import Floats, Matrix
from footpoint.errors import InputError
from footpoint.rows.base import Rows
from footpoint.rows.block import Block
from footpoint.rows.memory import ArrayRows


def as_rows(A: Any, B: Any, weights: Any = None, groups: Any = None) -> tuple[Rows, bool]:
    """The rows of a problem, and whether B is a vector. `groups` are keys, as in `Block`."""
    if any(is_dask(array) for array in (A, B, weights)):
        from footpoint.rows.cluster import dask_rows

        return dask_rows(A, B, weights, groups)
    A, B = as_matrix(A, "A"), as_matrix(B, "B")
    B = B if isinstance(B, np.ndarray) else B.toarray()
    weights = None if weights is None else as_weights(weights)
    check_shapes(A, B, weights, groups)
    return ArrayRows(Block(A, B[:, None] if B.ndim == 1 else B, weights, None, groups)), B.ndim == 1


def check_shapes(A: Any, B: Any, weights: Any, groups: Any) -> None:
    if A.ndim != 2:
        hint = ": for one column, use A[:, None]" if A.ndim == 1 else ""
        raise InputError(f"A must be a matrix, but its shape is {A.shape}{hint}")
    m = A.shape[0]
    if B.ndim not in (1, 2):
        raise InputError(f"B must be a vector or a matrix, but its shape is {B.shape}")
    if B.shape[0] != m:
        hint = "; B may need transposing" if B.shape[-1] == m else ""
        raise InputError(f"A has {m} rows but B has {B.shape[0]} (shapes {A.shape} and {B.shape}){hint}")
    if weights is not None and weights.shape not in ((m,), B.shape):
        raise InputError(f"weights has shape {weights.shape}, but needs {(m,)} for rows or B's {B.shape} for cells")
    if groups is not None and len(groups) != m:
        raise InputError(f"groups has {len(groups)} entries, but there are {m} rows")


def as_matrix(value: Any, name: str) -> Matrix:
    """A numeric array, not copied if it is one already, or CSR with sorted, distinct entries."""
    if type(value) is np.ndarray and value.dtype.kind in "fiubc":
        return value
    sparse = sys.modules.get("scipy.sparse")  # a sparse matrix cannot exist before its module is loaded
    if sparse is not None and sparse.issparse(value):
        return _compressed(sparse, value)
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        value = np.where(value.mask, np.nan, value.data) if value.dtype.kind in "fiubc" else value.tolist()
    if _is_mixed_frame(value):
        return value.to_numpy(np.float64, na_value=np.nan)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InputError(f"{name} is not a rectangular array: its rows differ in length") from error
    return array if array.dtype.kind in "fiubc" else _numbers(array if array.dtype.kind not in "US" else value, name)


def as_weights(value: Any, first_row: int = 0) -> Floats:
    weights = as_matrix(value, "weights")
    if not isinstance(weights, np.ndarray):
        weights = weights.toarray()
    if weights.dtype.kind == "c":
        raise InputError("weights must be real")
    weights = np.asarray(weights, dtype=np.float64)
    if weights.ndim and weights.size and not 0 <= weights.min() <= weights.max() < np.inf:
        cell = np.argwhere(~((weights >= 0) & (weights < np.inf)))[0]
        place = ", ".join(map(str, [cell[0] + first_row, *cell[1:]]))
        raise InputError(f"weights[{place}] is {weights[tuple(cell)]}, but weights must be finite and not negative")
    return weights


def is_dask(value: Any) -> bool:
    return hasattr(value, "__dask_graph__")


def _is_mixed_frame(value: Any) -> bool:
    """Numbers beside booleans, or with pandas' own missing value, which NumPy would turn into objects."""
    types = set(value.dtypes) if hasattr(value, "iloc") and value.ndim == 2 else set()
    mixed = len(types) > 1 or not all(isinstance(kind, np.dtype) for kind in types)
    return mixed and all(kind.kind in "fiub" for kind in types)


def _compressed(sparse: Any, value: Any) -> Matrix:
    if value.ndim != 2:
        return value.toarray()
    matrix = sparse.csr_array(value if value.dtype.kind in "fc" else value.astype(np.float64))
    if not (value.format == "csr" and value.has_canonical_format) and not matrix.has_canonical_format:
        matrix = matrix.copy()  # sorting in place would change the caller's buffers
        matrix.sum_duplicates()
    return matrix


def _numbers(value: Any, name: str) -> Matrix:
    """Objects as numbers. Text is refused even where it looks like a number, and None is a missing value."""
    if getattr(value, "dtype", np.dtype(object)).kind in "mMV":
        raise InputError(f"{name} holds {value.dtype}, not numbers: convert it, such as to days since some date")
    objects = np.asarray(value, dtype=object)
    numbers = np.empty(objects.shape, dtype=np.complex128)
    for cell, item in np.ndenumerate(objects):
        try:
            if isinstance(item, str | bytes):
                raise TypeError
            numbers[cell] = np.nan if item is None or type(item).__name__ == "NAType" else complex(item)
        except TypeError, ValueError, OverflowError:
            place = f"{name}[{', '.join(map(str, cell))}]" if cell else name
            raise InputError(f"{place} is {item!r:.60}, which is not a number") from None
    return numbers if numbers.imag.any() else numbers.real.copy()
