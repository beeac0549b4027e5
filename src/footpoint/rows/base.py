"""The one operation that every kind of data offers: map over blocks of rows, and combine."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from footpoint.rows.block import Block


class Access(Enum):
    """What another pass over the rows costs."""

    MEMORY = "in memory"
    REREAD = "read or computed again for each pass"


class Rows(ABC):
    """The rows of A (n columns) and B (k columns).

    Functions given to these methods run on other threads or machines, so they must be pure and picklable
    by cloudpickle. A block may be empty, but there is always at least one.
    """

    n: int
    k: int
    count: int | None
    """How many rows there are at most, if that is known before reading them."""
    access: Access
    complex: bool = False

    @abstractmethod
    def reduce[T](self, function: Callable[[Block], T], combine: Callable[[T, T], T] = operator.add) -> T:
        """One pass: `function` of every block, combined in row order as a tree with a fixed shape."""

    @abstractmethod
    def sample(self, size: int) -> Block:
        """At most about `size` rows, always the same, at far less than the cost of a pass."""

    def map[T](self, function: Callable[[Block], T]) -> list[T]:
        """One pass: `function` of every block, in row order."""
        return self.reduce(lambda block: [function(block)])

    def collect(self, function: Callable[[Block], NDArray[Any]]) -> NDArray[Any]:
        """One pass: a result for every row, in row order."""
        return np.concatenate(self.map(function))

    def load(self) -> Block:
        """All rows in memory, for the methods that need them there."""
        return Block.join(self.map(lambda block: block))

    def transform(self, function: Callable[[Block], Block], n: int | None = None, k: int | None = None) -> Rows:
        """These rows as `function` leaves them, block by block. Give n or k if it changes them."""
        return _Transformed(self, function, self.n if n is None else n, self.k if k is None else k)


class _Transformed(Rows):
    def __init__(self, source: Rows, change: Callable[[Block], Block], n: int, k: int) -> None:
        self.source, self.change, self.complex = source, change, source.complex
        self.n, self.k, self.count, self.access = n, k, source.count, source.access

    def reduce[T](self, function: Callable[[Block], T], combine: Callable[[T, T], T] = operator.add) -> T:
        change = self.change  # a closure over self would send the source to every worker
        return self.source.reduce(lambda block: function(change(block)), combine)

    def sample(self, size: int) -> Block:
        return self.change(self.source.sample(size))
