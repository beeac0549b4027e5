"""A piece of a table after parsing: float64 values and labels, without the rows that cannot be used."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from footpoint.arrays import Floats, Integers, Mask
from footpoint.errors import InputError
from footpoint.tables.columns import Column, Kind, as_text, to_labels, to_values
from footpoint.tables.reading import Reading
from footpoint.tables.source import Cells, Piece, Source

MOST_JUMPS = 256
"""Breaks in a piece's line numbers that are remembered, so that the memory does not grow with the rows."""


@dataclass(frozen=True)
class Stretch:
    """Where the rows of one piece lay."""

    count: int
    locate: Callable[[int], str]
    jumps: Integers
    """The rows that are not on the line after the row before."""
    lines: Integers
    """Their lines."""

    @staticmethod
    def of(lines: Integers, locate: Callable[[int], str]) -> "Stretch":
        jumps = np.flatnonzero(np.diff(lines, prepend=-2) != 1)[:MOST_JUMPS].copy()
        return Stretch(len(lines), locate, jumps, lines[jumps])

    def where(self, row: int) -> str | None:
        jump = int(np.searchsorted(self.jumps, row, side="right")) - 1
        return None if jump == MOST_JUMPS - 1 else self.locate(int(self.lines[jump] + row - self.jumps[jump]))


@dataclass(frozen=True)
class Tally:
    """What reading has shown. Tallies of pieces add up."""

    read: int
    """Rows that are not empty."""
    empty: int
    """Those that are, apart from any at the end."""
    used: int
    dropped: int
    """Rows with a missing value. The rest of those not used have weight zero."""
    gaps: Counter[str]
    """Missing cells, by column."""
    partial: bool
    """Whether a row that is used lacks some of its targets."""
    low: Floats
    high: Floats
    """The range of each column of values, over the rows used."""
    stretches: tuple[Stretch, ...]

    def where(self, number: int) -> str:
        """The place of the row with this number, for the user to find."""
        row = number
        for stretch in self.stretches:
            if row < stretch.count:
                break
            row -= stretch.count
        return stretch.where(row) or f"row {number + 1:,} of those that are not empty"

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.read + other.read,
            self.empty + other.empty,
            self.used + other.used,
            self.dropped + other.dropped,
            self.gaps + other.gaps,
            self.partial or other.partial,
            np.fmin(self.low, other.low),
            np.fmax(self.high, other.high),
            self.stretches + other.stretches,
        )


@dataclass(frozen=True)
class Batch:
    values: Floats
    """Numbers and dates, in Fortran order."""
    places: Mapping[str, int]
    """Which column of `values` has each name."""
    labels: Mapping[str, pl.Series]
    numbers: Integers
    """Each row's place among the rows read."""
    lines: Integers
    locate: Callable[[int], str]
    tally: Tally
    """Of the piece as it was read."""
    verbatim: tuple[pl.Series, ...] = ()
    """Columns that are only carried along."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | Mask) -> "Batch":
        def some(cells: pl.Series) -> pl.Series:
            return cells[rows] if isinstance(rows, slice) else cells.filter(rows)

        return replace(
            self,
            values=self.values[rows] if isinstance(rows, slice) else self.values.T.compress(rows, axis=1).T,
            labels={name: some(cells) for name, cells in self.labels.items()},
            numbers=self.numbers[rows],
            lines=self.lines[rows],
            verbatim=tuple(map(some, self.verbatim)),
        )

    @property
    def size(self) -> int:
        """Bytes held. Polars keeps 16 for each string, beside the text of the long ones."""
        labels = sum(int(cells.estimated_size()) + 16 * len(cells) for cells in self.labels.values())
        return self.values.nbytes + self.numbers.nbytes + self.lines.nbytes + labels

    def after(self, rows: int) -> "Batch":
        """This batch, numbered as coming after so many rows."""
        return replace(self, numbers=self.numbers + rows)

    def column(self, name: str) -> Floats:
        return self.values[:, self.places[name]]

    def matrix(self, names: list[str]) -> Floats:
        """Several columns, as a view if they are neighbours."""
        places = [self.places[name] for name in names]
        if places and places == list(range(places[0], places[0] + len(places))):
            return self.values[:, places[0] : places[-1] + 1]
        return self.values[:, places]

    def refusal(self, rows: Mask, problem: str) -> InputError:
        """An error that names the first of these rows."""
        return InputError(f"{self.locate(int(self.lines[rows.argmax()]))}: {problem}")


@dataclass(frozen=True)
class Parser:
    """Which columns to take from each piece, and which rows to keep."""

    columns: tuple[Column, ...]
    reading: Reading
    required: tuple[str, ...] = ()
    """A row without one of these is dropped."""
    targets: tuple[str, ...] = ()
    """A row without any of these is dropped."""
    weights: str | None = None
    missing: str = "drop"
    verbatim: tuple[str, ...] = ()

    @cached_property
    def places(self) -> dict[str, int]:
        numeric = (column.name for column in self.columns if column.kind is not Kind.TEXT)
        return {name: place for place, name in enumerate(numeric)}

    def bind(self, source: Source) -> Callable[[Piece], Batch]:
        """The function that parses the pieces of this source, whose columns may stand in any order."""
        source.names.require([column.name for column in self.columns])
        places = [source.names.place(column.name) for column in self.columns]
        wanted = {source.names.place(name): False for name in self.verbatim}
        for place, column in zip(places, self.columns, strict=True):
            wanted[place] = wanted.get(place, True) and column.kind is Kind.NUMBER
        return lambda piece: self._screen(self._convert(piece.read(wanted), places, source))

    def _convert(self, cells: Cells, places: list[int], source: Source) -> Batch:
        found = cells.frame.to_dict()
        values, labels = [], {}
        for place, column in zip(places, self.columns, strict=True):
            series = found[str(place)]
            if column.kind is Kind.TEXT:
                labels[column.name] = to_labels(series, column.name, self.reading)
            elif series.dtype == pl.Float64 and column.kind is Kind.NUMBER and not self.reading.na:
                values.append(series)
            else:
                predictor = column.name in self.required and column.name != self.weights
                series = to_values(series, column, source, cells.lines, self.reading, predictor)
                values.append(series.alias(str(place)))
        rows = len(cells.lines)
        matrix = pl.DataFrame(values).to_numpy(order="fortran") if values else np.empty((rows, 0))
        low, high = matrix.min(axis=0, initial=np.inf), matrix.max(axis=0, initial=-np.inf)
        tally = Tally(rows, cells.empty, rows, 0, Counter(), False, low, high, (Stretch.of(cells.lines, source.where),))
        verbatim = tuple(as_text(found[str(source.names.place(name))], name).alias(name) for name in self.verbatim)
        return Batch(matrix, self.places, labels, np.arange(rows), cells.lines, source.where, tally, verbatim)

    def _screen(self, batch: Batch) -> Batch:
        gaps = self._gaps(batch, doubtful=~(np.isfinite(batch.tally.low) & np.isfinite(batch.tally.high)))
        dropped, partial = self._incomplete(batch, gaps)
        unused = dropped | self._weightless(batch)
        if not (gaps or unused.any()):
            return batch
        batch = batch[~unused]
        tally = Tally(
            batch.tally.read,
            batch.tally.empty,
            len(batch),
            int(dropped.sum()),
            Counter({name: int(gap.sum()) for name, gap in gaps.items()}),
            bool((partial & ~unused).any()),
            np.fmin.reduce(batch.values, axis=0, initial=np.inf),
            np.fmax.reduce(batch.values, axis=0, initial=-np.inf),
            batch.tally.stretches,
        )
        return replace(batch, tally=tally)

    def _gaps(self, batch: Batch, doubtful: Mask) -> dict[str, Mask]:
        """Where cells are missing, for the columns that have any. Infinity is refused."""
        gaps = {
            name: cells.is_null().to_numpy()
            for name, cells in batch.labels.items()
            if cells.has_nulls() and name in self.required
        }
        for name, place in self.places.items() if len(batch) and doubtful.any() else ():
            if doubtful[place]:
                if (infinite := np.isinf(batch.column(name))).any():
                    raise batch.refusal(infinite, f"column {name!r} is infinite: correct or empty that cell")
                gaps[name] = np.isnan(batch.column(name))
        return gaps

    def _incomplete(self, batch: Batch, gaps: dict[str, Mask]) -> tuple[Mask, Mask]:
        """The rows to drop, and those that lack a target."""
        dropped, absent = np.zeros(len(batch), bool), np.zeros(len(batch), int)
        for name, gap in gaps.items():
            if self.missing == "error":
                raise batch.refusal(gap, f'column {name!r} has no value: fill it in, or use missing="drop"')
            if name in self.required:
                dropped |= gap
            if name in self.targets:
                absent += gap
        return dropped | (absent == max(len(self.targets), 1)), absent > 0

    def _weightless(self, batch: Batch) -> Mask:
        if self.weights is None:
            return np.zeros(len(batch), bool)
        weights = batch.column(self.weights)
        if (negative := weights < 0).any():
            problem = f"the weight in {self.weights!r} is {weights[negative][0]:g}, but none may be negative"
            raise batch.refusal(negative, f"{problem}: use 0 to leave a row out")
        return np.asarray(weights == 0)
