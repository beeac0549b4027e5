"""Rows of Dask arrays. Each chunk is worked on where it lies, and only the results travel, merged in a tree."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from footpoint.errors import InputError, require
from footpoint.rows.base import Access, Rows
from footpoint.rows.block import Block
from footpoint.rows.inputs import as_matrix, as_weights, check_shapes, is_dask
from footpoint.rows.memory import ArrayRows
from footpoint.rows.threads import serial_blas, tree_reduce

SAMPLE_VALUES = 1 << 18
"""Numbers fetched for a sample: enough that the first chunk is computed for it only once."""


class DaskRows(Rows):
    """The scheduler is Dask's current one: a distributed client if there is one, and otherwise its threads."""

    count: int

    def __init__(self, A: Any, B: Any, weights: Any, groups: Any) -> None:
        self.count, self.n = A.shape
        self.k, self.access, self.complex = B.shape[1], Access.REREAD, "c" in (A.dtype.kind, B.dtype.kind)
        heights = A.chunks[0]
        starts = np.cumsum([0, *heights[:-1]]).tolist()
        columns = [_chunks(array, heights) for array in (A, B, weights, groups)]
        self._chunks = [
            chunk for *chunk, height in zip(starts, *columns, heights, strict=True) if height or not self.count
        ]
        self._sample: ArrayRows | None = None

    def reduce[T](self, function: Callable[[Block], T], combine: Callable[[T, T], T] = operator.add) -> T:
        work = task(partial(_on_chunk, function, combine))
        return tree_reduce(task(combine), (work(*chunk) for chunk in self._chunks)).compute()  # type: ignore[no-any-return]

    def sample(self, size: int) -> Block:
        """From the first chunk alone."""
        if self._sample is None:
            rows = max(SAMPLE_VALUES // (self.n + self.k), 8 * self.n)
            self._sample = ArrayRows(task(partial(_sample, rows))(*self._chunks[0]).compute())
        return self._sample.sample(size)


def dask_rows(A: Any, B: Any, weights: Any, groups: Any) -> tuple[Rows, bool]:
    """As `as_rows`, where one of the arrays at least is Dask's."""
    arrays = {"A": A, "B": B, "weights": weights, "groups": groups}
    A, B, weights, groups = (None if array is None else _as_dask(array, name) for name, array in arrays.items())
    check_shapes(A, B, weights, groups)
    if not is_dask(arrays["A"]):
        A = A.rechunk({0: (B if is_dask(arrays["B"]) else weights).chunks[0]})
    return DaskRows(A, B[:, None] if B.ndim == 1 else B, weights, groups), B.ndim == 1


def task(function: Callable[..., Any]) -> Any:
    """The function, delayed, without the cost of hashing what it holds."""
    return require("dask", "dask").delayed(function, pure=False, traverse=False)


def _as_dask(value: Any, name: str) -> Any:
    if not is_dask(value):
        return require("dask.array", "dask").from_array(as_matrix(value, name), chunks=-1, name=False, asarray=False)
    array = value.to_dask_array(lengths=True) if hasattr(value, "to_dask_array") else value
    if array.dtype.kind not in "fiubc":
        raise InputError(f"{name} holds {array.dtype}, not numbers")
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def _chunks(array: Any, heights: tuple[int, ...]) -> list[Any]:
    if array is None:
        return [None] * len(heights)
    return list(array.rechunk((heights, *array.shape[1:])).to_delayed().ravel())


def _rows(start: int, A: Any, B: Any, weights: Any, groups: Any) -> ArrayRows:
    weights = None if weights is None else as_weights(weights, start)
    return ArrayRows(Block(as_matrix(A, "A"), as_matrix(B, "B"), weights, range(start, start + len(B)), groups))


def _on_chunk[T](function: Callable[[Block], T], combine: Callable[[T, T], T], *chunk: Any) -> T:
    with serial_blas():
        return _rows(*chunk).reduce(function, combine)


def _sample(size: int, *chunk: Any) -> Block:
    return _rows(*chunk).sample(size)
