"""Passes over the batches of a table, on this machine."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from footpoint.rows.threads import threaded_map, tree_reduce
from footpoint.tables.batch import Batch, Parser
from footpoint.tables.source import Source
from footpoint.tables.tally import Tally
from footpoint.tables.totals import find_totals

type Progress = Callable[[int, float], None]
"""Told the number of a pass over the files, from 1, and the share of it that is done."""

type _Job = tuple[Callable[[], Batch], float]

HELD_BYTES = 350_000_000
"""A table that is no larger when parsed is kept in memory. With the libraries and the pieces in
flight, that leaves the process under 600 MB."""


class Batches(ABC):
    """The batches of a table, in order. There is at least one."""

    held: list[Batch]
    """The first batches, which are in memory."""
    whole: bool
    """Whether those are all."""

    def __init__(self, sources: Sequence[Source], parser: Parser) -> None:
        self.sources, self.parser = sources, parser
        self._tally: Tally | None = None
        self._start()

    def reduce[T](self, function: Callable[[Batch], T], combine: Callable[[T, T], T] = operator.add) -> T:
        """One pass: `function` of every batch, combined in order as a tree.

        Totals show only when all rows have been added up. If the first pass finds any, it is made again without them.
        """
        result, tally = self._pass(
            lambda batch: (function(batch), batch.tally),
            lambda left, right: (combine(left[0], right[0]), left[1] + right[1]),
        )
        if self._tally is None and (totals := find_totals(tally.ledgers, self.parser.reading.totals == "drop")):
            self.parser = replace(self.parser, totals=totals)
            self._start()
            return self.reduce(function, combine)
        self._tally = tally
        return result

    @property
    def tally(self) -> Tally:
        """Of all rows. This costs a pass unless one has been made."""
        if self._tally is None:
            self.reduce(len)
        assert self._tally is not None
        return self._tally

    @abstractmethod
    def _start(self) -> None:
        """Read the batches that are to be held."""

    @abstractmethod
    def _pass[T](self, function: Callable[[Batch], T], combine: Callable[[T, T], T]) -> T: ...


class LocalBatches(Batches):
    """Parses a table once if it fits in memory, and for every pass if it does not."""

    def __init__(self, sources: Sequence[Source], parser: Parser, progress: Progress | None = None) -> None:
        self._progress, self._passes = progress, 0
        super().__init__(sources, parser)

    def _start(self) -> None:
        self.held, self.whole = [], True
        jobs = self._jobs()
        for batch in _parse(self._while_they_fit(jobs), 0):
            self.held.append(batch)
        self._rest: Iterator[_Job] | None = jobs  # the first pass goes on where this one stopped

    def _pass[T](self, function: Callable[[Batch], T], combine: Callable[[T, T], T]) -> T:
        if self.whole and len(self.held) == 1:
            return function(self.held[0])
        return tree_reduce(combine, threaded_map(function, chain(self.held, () if self.whole else self._unheld())))

    def _unheld(self) -> Iterator[Batch]:
        rest, self._rest = self._rest or islice(self._jobs(), len(self.held), None), None
        return _parse(rest, sum(batch.tally.read for batch in self.held))

    def _jobs(self) -> Iterator[_Job]:
        self._passes += 1
        for job in jobs(self.sources, self.parser):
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
        for piece in source.pieces(len(parser.columns) + len(parser.verbatim)):
            yield partial(parse, piece), (done + piece.progress * source.size) / total
        done += source.size


def stream(sources: Sequence[Source], parser: Parser, first: int = 0) -> Iterator[Batch]:
    """One pass that holds nothing back. Rows are numbered from `first`."""
    return _parse(jobs(sources, parser), first)


def _parse(jobs: Iterable[_Job], first: int) -> Iterator[Batch]:
    for batch in threaded_map(lambda job: job[0](), jobs):
        yield batch.after(first)
        first += batch.tally.read
