"""Passes over the batches of a table, on a Dask cluster. Each worker reads its own parts of the files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from typing import Any

from footpoint.errors import InputError, require
from footpoint.rows.cluster import task
from footpoint.rows.threads import tree_reduce
from footpoint.tables.batch import Batch, Parser
from footpoint.tables.batches import Batches, jobs, stream
from footpoint.tables.source import Source

CONNECT_SECONDS = 10


@contextmanager
def connect(scheduler: Any) -> Iterator[Any]:
    """A client for the scheduler at this address. A client or None is passed through."""
    if scheduler is None or hasattr(scheduler, "submit"):
        yield scheduler
        return
    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler} ({error}): check the address") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(f"the scheduler has no workers: start some with dask worker {scheduler}") from None
        yield client


class ClusterBatches(Batches):
    """A task reads one part and returns only its result, so the scheduler can redo a lost worker's share."""

    def __init__(self, sources: Sequence[Source], parser: Parser, client: Any) -> None:
        self._client = client
        self._parts = [part for source in sources for part in source.split()]
        counts = [
            task(partial(_count, part, parser))() if part.count is None else part.count for part in self._parts[:-1]
        ]
        self._firsts = [0, *accumulate(self._compute(counts))]
        super().__init__(sources, parser)

    def _start(self) -> None:
        self.held, self.whole = [next(jobs(self.sources, self.parser))[0]()], False

    def _pass[T](self, function: Callable[[Batch], T], combine: Callable[[T, T], T]) -> T:
        def read(part: Source, parser: Parser, first: int) -> T:
            return tree_reduce(combine, map(function, stream([part], parser, first)))

        places = zip(self._parts, self._firsts, strict=True)
        tasks = (task(partial(read, part, self.parser, first))() for part, first in places)
        result: T = self._compute([tree_reduce(task(combine), tasks)])[0]
        return result

    def _compute(self, tasks: list[Any]) -> Any:
        try:
            return require("dask", "dask").compute(*tasks, scheduler=self._client)
        except require("distributed", "dask").KilledWorker as error:
            raise InputError(f"workers keep dying, perhaps for lack of memory: {error}") from None


def _count(part: Source, parser: Parser) -> int:
    """Text does not say how many rows it has, and a part must know how many come before it."""
    return sum(batch.tally.read for batch in stream([part], parser))
