"""A table as the rows of a problem, with names."""

import operator
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np

from footpoint.arrays import Mask
from footpoint.errors import InputError, require_memory
from footpoint.factor.products import SPARSE_DENSITY
from footpoint.rows import Access, ArrayRows, Block, Rows
from footpoint.rows.threads import tree_reduce
from footpoint.selection.keys import Keys, row_keys
from footpoint.selection.splits import Holdout, draws, splits
from footpoint.tables.batch import Batch
from footpoint.tables.batches import Batches, LocalBatches, Progress
from footpoint.tables.choice import Choice, plan
from footpoint.tables.cluster import ClusterBatches
from footpoint.tables.design import Design
from footpoint.tables.inputs import Data, input_paths, open_sources
from footpoint.tables.learn import learn_levels, learn_transforms, require_factor_memory
from footpoint.tables.reading import Reading
from footpoint.tables.source import Source
from footpoint.tables.tally import Tally

LARGE_BYTES = 1 << 25
"""A pass over a smaller table takes less time than loading the compiler."""

NEEDED_LATER = ("footpoint.kernels.compile", "scipy.special")
"""The fit of a large table needs these. Loading them takes one core, so the others parse meanwhile."""

JOINED_VALUES = 1 << 22
"""A and B are built once if they have no more numbers than this, and otherwise anew for each pass."""


@dataclass(frozen=True)
class Assembly:
    """How a batch becomes a block. It is small, and travels to workers."""

    design: Design
    weights: str | None
    group: tuple[str, ...]
    sparse: bool

    def block(self, batch: Batch) -> Block:
        weights = None if self.weights is None else batch.column(self.weights)
        groups = self._keys(batch) if self.group else None
        return Block(self.design.A(batch, self.sparse), self.design.B(batch), weights, batch.numbers, groups)

    def _keys(self, batch: Batch) -> Keys:
        columns = [
            batch.column(name) if name in batch.places else batch.labels[name].hash().to_numpy() >> 11
            for name in self.group
        ]
        return row_keys(np.column_stack(columns))


class TableRows(Rows):
    def __init__(self, batches: Batches, assembly: Assembly, chosen: Callable[[Batch], Mask] | None = None) -> None:
        self.batches, self.assembly, self.chosen = batches, assembly, chosen
        self.n, self.k = assembly.design.n, len(assembly.design.targets)
        # Few rows are split exactly, also on a cluster, and that needs their count.
        self.count = batches.tally.used if batches.whole or not _is_large(batches.sources) else None
        self.access = Access.MEMORY if batches.whole else Access.REREAD

    def reduce[T](self, function: Callable[[Block], T], combine: Callable[[T, T], T] = operator.add) -> T:
        assembly, chosen = self.assembly, self.chosen

        def each(batch: Batch) -> T:
            parts = (part[chosen(part)] if chosen else part for part in assembly.design.slices(batch, assembly.sparse))
            return tree_reduce(combine, (function(assembly.block(part)) for part in parts))

        return self.batches.reduce(each, combine)

    def sample(self, size: int) -> Block:
        held = self.batches.held
        step = sum(map(len, held)) // max(size, 1) + 1 | 1
        parts = (batch[place % step :: step] for place, batch in enumerate(held))
        return Block.join([self.assembly.block(part[self.chosen(part)] if self.chosen else part) for part in parts])

    def load(self) -> Block:
        if isinstance(self.batches, ClusterBatches) and self.count is None:
            raise InputError("this method needs all rows on one machine: fit without --scheduler")
        rows, width = self.batches.tally.used, 2 * self.assembly.design.stored if self.assembly.sparse else self.n
        purpose = f"this method holds all {rows:,} rows at once, and so"
        require_memory(16.0 * rows * (width + self.k), purpose, "use fewer rows, or squared or Huber loss")
        return super().load()


@dataclass(frozen=True)
class Dataset:
    """The rows of A and B from a table, and what is known about their columns."""

    batches: Batches
    assembly: Assembly
    choices: tuple[str, ...]
    """The notes that the top of the table gave rise to."""

    @property
    def design(self) -> Design:
        return self.assembly.design

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of A's columns."""
        return self.design.names

    @property
    def targets(self) -> tuple[str, ...]:
        return self.design.target_names

    @property
    def tally(self) -> Tally:
        """Rows used and dropped. Ask after the fit: before it, a streamed table must be read to tell."""
        return self.batches.tally

    @property
    def notes(self) -> tuple[str, ...]:
        """Choices made in reading, for the user to see. Like the tally, they are known after a pass."""
        below, totals = self.tally.notes, self.batches.parser.totals or {}
        left = (
            f"Left out, as a total of other rows: {own}. Give --totals keep if it is data." for own in totals.values()
        )
        return (*self.choices, *below, *left)

    @cached_property
    def rows(self) -> Rows:
        """B holds NaN only where a row lacks some of several targets: see `tally.partial`."""
        rows = TableRows(self.batches, self.assembly)
        if self.batches.whole and self.tally.used * (rows.n + rows.k) <= JOINED_VALUES:
            return ArrayRows(rows.load())
        return rows

    def where(self, number: int) -> str:
        """The line of the row with this number, and its file if there are several."""
        place, (first, *others) = self.tally.where(number), self.batches.sources
        return place if others else place.removeprefix(f"{first.names.owner}, ")

    def splits(self, holdout: Holdout) -> Iterator[tuple[Rows, Rows]]:
        """Training and held-out rows, in columns whose knots and centres come from the training rows alone."""
        if not self.design.states:
            return splits(self.rows, holdout)
        return (self._relearnt(places, holdout.share) for places in draws(self.rows, holdout))

    def _relearnt(self, places: Callable[[Block], Any], share: float) -> tuple[Rows, Rows]:
        assembly = self.assembly

        def training(batch: Batch) -> Mask:
            return np.concatenate(
                [places(assembly.block(part)) >= share for part in assembly.design.slices(batch, assembly.sparse)]
            )

        learnt = replace(assembly, design=learn_transforms(self.design, self.batches, training))
        return TableRows(self.batches, learnt, training), TableRows(self.batches, learnt, lambda b: ~training(b))


def read_dataset(
    data: Data, choice: Choice, reading: Reading | None = None, progress: Progress | None = None, client: Any = None
) -> Dataset:
    """The chosen columns of files or a data frame, as rows with names.

    A table that fits in `HELD_BYTES` is parsed once, here. A larger one is parsed for each pass over its
    rows, by the workers of a Dask `client` if one is given.

    >>> dataset = read_dataset({"t": [0, 1, 2], "shop": ["a", "b", "a"], "y": [1, 2, 2]}, Choice("y", "*"))
    >>> dataset.terms, dataset.targets, dataset.rows.count
    (('t', 'shop[b]'), ('y',), 3)
    """
    reading = reading or Reading()
    if client is not None and not ((paths := input_paths(data)) and all(path.is_file() for path in paths)):
        raise InputError("workers read the data for themselves, so a cluster needs files that they all can see")
    sources = open_sources(data, choice.wanted(), reading)
    chosen = plan(sources, choice, reading)
    with ThreadPoolExecutor(1) as loader:
        if _is_large(sources):
            loader.map(import_module, NEEDED_LATER)
        batches = (
            LocalBatches(sources, chosen.parser, progress)
            if client is None
            else ClusterBatches(sources, chosen.parser, client)
        )
    if batches.whole or not any(map(len, batches.held)):
        _require_rows(batches.tally, sources[0].names.owner)
    design = learn_transforms(learn_levels(chosen.design, batches, chosen.declared), batches)
    _require_size(design, batches)
    small = batches.whole and batches.tally.used * (design.n + len(design.targets)) <= JOINED_VALUES
    sparse = not small and design.stored < SPARSE_DENSITY * design.n
    return Dataset(batches, Assembly(design, chosen.parser.weights, chosen.group, sparse), chosen.notes)


def _is_large(sources: Sequence[Source]) -> bool:
    return sum(source.size for source in sources) > LARGE_BYTES


def _require_rows(tally: Tally, owner: str) -> None:
    if tally.read == 0:
        raise InputError(f"{owner} has no rows below its header")
    if tally.used == 0 and tally.dropped:
        name, count = tally.gaps.most_common(1)[0]
        raise InputError(
            f"no row is complete: column {name!r} has no value in {count:,} of {tally.read:,} rows; "
            "fill it in or leave it out"
        )
    if tally.used == 0:
        raise InputError("every row has weight zero, so there is nothing to fit")


def _require_size(design: Design, batches: Batches) -> None:
    n, remedy = design.n, "use fewer columns, categories or interactions"
    if n == 0:
        raise InputError("every predictor is a category with a single level, which says nothing: name others")
    if batches.whole and (rows := batches.tally.used) < n:
        require_memory(16.0 * rows * n, f"the {rows:,} × {n:,} matrix of these terms", remedy)
    else:
        require_factor_memory(n, f"the terms have {n:,} columns", remedy)
