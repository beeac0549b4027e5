"""Rows of a dense, memory-mapped or sparse matrix."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from footpoint.arrays import Integers
from footpoint.rows.base import Access, Rows
from footpoint.rows.block import Block
from footpoint.rows.threads import THREADS, threaded_reduce

BLOCK_VALUES = 1 << 20
"""Numbers in a block: enough to hide Python's share of the work, few enough that a copy of one is small."""

THREAD_VALUES = 1 << 17
"""Fewer numbers than this are done before another thread would have woken."""

VALUES_PER_MOMENT = 8
"""A block leaves an n × (n + k) result, so it should hold several times as many numbers as that."""


class ArrayRows(Rows):
    """Rows that are all at hand. Blocks are views, and their edges depend on the shape alone."""

    count: int

    def __init__(self, whole: Block) -> None:
        self.whole = whole
        self.count, self.n = whole.A.shape
        self.k = whole.B.shape[1]
        self.access = Access.MEMORY
        self.complex = "c" in (whole.A.dtype.kind, whole.B.dtype.kind)

    def reduce[T](self, function: Callable[[Block], T], combine: Callable[[T, T], T] = operator.add) -> T:
        blocks = self._block_count()
        if blocks == 1:
            return function(self.whole)
        edges = (self.count * block // blocks for block in range(blocks + 1))
        return threaded_reduce(lambda span: function(self._between(*span)), combine, list(pairwise(edges)))

    def sample(self, size: int) -> Block:
        if self.count <= size:
            return self.whole
        return self.whole[_spread(size, self.count)]

    def load(self) -> Block:
        return self.whole

    def _block_count(self) -> int:
        A, B = self.whole.A, self.whole.B
        values = A.size + B.size  # a sparse matrix's size is its stored entries
        values *= 4 if self.complex else 1  # as a real problem
        if values < 2 * THREAD_VALUES:
            return 1
        per_block = max(BLOCK_VALUES, VALUES_PER_MOMENT * self.n * (self.n + self.k))
        rounds = -(-values // (per_block * THREADS))
        return int(min(rounds * THREADS, values // THREAD_VALUES, self.count))

    def _between(self, start: int, stop: int) -> Block:
        if not self.whole.sparse:
            return self.whole[start:stop]
        # SciPy's slicing copies the entries; a matrix over the same buffers does not.
        A = self.whole.A
        part = type(A)((stop - start, self.n), dtype=A.dtype)
        entries = slice(A.indptr[start], A.indptr[stop])
        part.data, part.indices = A.data[entries], A.indices[entries]
        part.indptr = A.indptr[start : stop + 1] - A.indptr[start]
        return replace(replace(self.whole, A=self.whole.B)[start:stop], A=part)


@lru_cache(maxsize=16)
def _spread(size: int, count: int) -> Integers:
    """Multiples of the golden ratio spread evenly, and fall in step with no period of the data."""
    return np.unique((np.arange(size) * 0.6180339887498949 % 1 * count).astype(np.intp))
