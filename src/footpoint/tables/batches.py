"""Passes over the batches of a table, on this machine."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TypeAlias, TypeVar

from footpoint.rows.threads import threaded_map, tree_reduce
from footpoint.tables.batch import Batch, Parser, Tally
from footpoint.tables.source import Source

T = TypeVar("T")

Progress: TypeAlias = Callable[[int, float], None]
"""Told the number of a pass over the files, from 1, and the share of it that is done."""

_Job: TypeAlias = tuple[Callable[[], Batch], float]

HELD_BYTES = 350_000_000
"""A table that is no larger when parsed is kept in memory. With the libraries and the pieces in
flight, that leaves the process under 600 MB."""


class Batches(ABC):
    """The batches of a table, in order. There is at least one."""

    held: list[Batch]
    """The first batches, which are in memory."""
    whole: bool
    """Whether those are all."""

    @abstractmethod
    def reduce(self, function: Callable[[Batch], T], combine: Callable[[T, T], T] = operator.add) -> T:
        """One pass: `function` of every batch, combined in order as a tree."""

    @property
    @abstractmethod
    def tally(self) -> Tally:
        """Of all rows. This costs a pass unless one has been made."""


class LocalBatches(Batches):
    """Parses a table once if it fits in memory, and for every pass if it does not."""

    def __init__(self, sources: Sequence[Source], parser: Parser, progress: Progress | None = None) -> None:
        self._sources, self._parser, self._progress = sources, parser, progress
        self._passes = 0
        self._tally: Tally | None = None
        self.held, self.whole = [], True
        jobs = self._jobs()
        for batch in _parse(self._while_they_fit(jobs), 0):
            self.held.append(batch)
        self._rest: Iterator[_Job] | None = jobs  # the first pass goes on where this one stopped

    def __iter__(self) -> Iterator[Batch]:
        yield from self.held
        if self.whole:
            return
        rest, self._rest = self._rest or islice(self._jobs(), len(self.held), None), None
        yield from _parse(rest, sum(batch.tally.read for batch in self.held))

    def reduce(self, function: Callable[[Batch], T], combine: Callable[[T, T], T] = operator.add) -> T:
        if self.whole and len(self.held) == 1:
            return function(self.held[0])
        result, self._tally = tree_reduce(
            lambda left, right: (combine(left[0], right[0]), left[1] + right[1]),
            threaded_map(lambda batch: (function(batch), batch.tally), self),
        )
        return result

    @property
    def tally(self) -> Tally:
        if self._tally is None:
            self._tally = tree_reduce(operator.add, (batch.tally for batch in self))
        return self._tally

    def _jobs(self) -> Iterator[_Job]:
        self._passes += 1
        for job in jobs(self._sources, self._parser):
            if self._progress:
                self._progress(self._passes, job[1])
            yield job

    def _while_they_fit(self, jobs: Iterator[_Job]) -> Iterator[_Job]:
        """Jobs until the size of those that are done, scaled up to the whole table, is too great."""
        shares, size, counted = [], 0, 0
        for job in jobs:
            shares.append(job[1])
            yield job
            size, counted = size + sum(batch.size for batch in self.held[counted:]), len(self.held)
            if counted and size > HELD_BYTES * shares[counted - 1]:
                self.whole = False
                return


def jobs(sources: Sequence[Source], parser: Parser) -> Iterator[_Job]:
    """For each piece, the call that parses it and the share of the table that ends with it."""
    total, done = sum(source.size for source in sources) or 1, 0
    for source in sources:
        parse = parser.bind(source)
        for piece in source.pieces():
            yield partial(parse, piece), (done + piece.progress * source.size) / total
        done += source.size


def stream(sources: Sequence[Source], parser: Parser, first: int = 0) -> Iterator[Batch]:
    """One pass that holds nothing back. Rows are numbered from `first`."""
    return _parse(jobs(sources, parser), first)


def _parse(jobs: Iterable[_Job], first: int) -> Iterator[Batch]:
    for batch in threaded_map(lambda job: job[0](), jobs):
        yield batch.after(first)
        first += batch.tally.read
