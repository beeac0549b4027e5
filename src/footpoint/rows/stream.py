"""Rows that arrive in batches, as from files or a pipe."""

import operator
from collections.abc import Callable, Iterator
from itertools import chain
from typing import TypeVar

from footpoint.errors import InputError
from footpoint.rows.base import Access, Rows
from footpoint.rows.block import Block
from footpoint.rows.memory import ArrayRows
from footpoint.rows.threads import threaded_map, tree_reduce

T = TypeVar("T")


class StreamRows(Rows):
    """Rows from `read`, which starts a pass and yields at least one block, each with its row numbers.

    The first block is read at once: it tells the shape, serves as the sample, and is not read again for
    the first pass.
    """

    def __init__(self, read: Callable[[], Iterator[Block]], access: Access = Access.REREAD) -> None:
        self._read = read
        self._rest: Iterator[Block] | None = read()
        self._first = ArrayRows(next(self._rest))
        self.n, self.k, self.count, self.access = self._first.n, self._first.k, None, access

    def reduce(self, function: Callable[[Block], T], combine: Callable[[T, T], T] = operator.add) -> T:
        rest, self._rest = self._rest, None
        if rest is None and self.access is Access.ONCE:
            raise InputError("this needs a second pass over rows that can be read only once: save them to a file")
        blocks = self._read() if rest is None else chain([self._first.whole], rest)
        return tree_reduce(combine, threaded_map(function, blocks))

    def sample(self, size: int) -> Block:
        return self._first.sample(size)
