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
from footpoint.tables.tally import Stretch, Tally
from footpoint.tables.totals import Label, Ledger, Totals, label_places, labels_of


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

    def __getitem__(self, rows: slice | Mask) -> Batch:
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

    def after(self, rows: int) -> Batch:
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
    totals: Mapping[str, Totals] | None = None
    """Those known so far, by table, which are left out. None does not look for any."""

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
        valued = {place for place, column in zip(places, self.columns, strict=True) if column.kind is not Kind.TEXT}
        labelling = {} if self.totals is None else {place: place in valued for place in label_places(source)}
        wanted = {place: bool(source.plainly_numeric[place]) for place in labelling} | wanted
        return lambda piece: self._parse(piece.read(wanted), places, labelling, source)

    def _parse(self, cells: Cells, places: list[int], labelling: dict[int, bool], source: Source) -> Batch:
        """`labelling` has the columns that may label a total, each with whether its values are used."""
        texts = {place: text for place in labelling if (text := cells.frame[str(place)]).dtype == pl.String}
        labels = np.zeros(len(cells.lines), np.int8)
        for place, text in texts.items():
            labels = np.maximum(labels, own := labels_of(text, first=place == 0))
            if labelling[place] and (worded := own >= Label.PARTLY).any():  # "Total" among years is no stray word
                cells = replace(cells, frame=cells.frame.with_columns(text.set(pl.Series(worded), None)))
                labels[worded] = Label.STRAY
        batch, owner = self._convert(cells, places, source), source.names.owner
        if self.totals and owner in self.totals:
            batch = batch[~self.totals[owner].among(batch.values, labels)]
        elif self.totals is not None and len(batch):
            ledger = Ledger.of(batch.values, labels, list(texts.values()), cells.lines, source)
            batch = replace(batch, tally=replace(batch.tally, ledgers={owner: ledger}))
        return self._screen(batch)

    def _convert(self, cells: Cells, places: list[int], source: Source) -> Batch:
        frame, types = cells.frame, dict(zip(cells.frame.columns, cells.frame.dtypes, strict=True))
        keys, converted, labels = [], [], {}
        for key, column in zip(map(str, places), self.columns, strict=True):
            if column.kind is Kind.TEXT:
                labels[column.name] = to_labels(frame[key], column.name, self.reading)
                continue
            keys.append(key)
            if column.kind is Kind.DATE or self.reading.na or not isinstance(types[key], pl.Float64):
                predictor = column.name in self.required and column.name != self.weights
                converted.append(to_values(frame[key], column, source, cells.lines, self.reading, predictor).alias(key))
        rows, numbers = len(cells.lines), frame.with_columns(converted) if converted else frame
        values = numbers[keys].to_numpy(order="fortran") if keys else np.empty((rows, 0))
        tally = Tally(rows, cells.empty, (Stretch.of(cells.lines, source.where),), cells.notes)
        verbatim = tuple(as_text(frame[str(source.names.place(name))], name).alias(name) for name in self.verbatim)
        return Batch(values, self.places, labels, np.arange(rows), cells.lines, source.where, tally, verbatim)

    def _screen(self, batch: Batch) -> Batch:
        low, high = batch.values.min(axis=0, initial=np.inf), batch.values.max(axis=0, initial=-np.inf)
        gaps = self._gaps(batch, doubtful=~(np.isfinite(low) & np.isfinite(high)))
        dropped, partial = self._incomplete(batch, gaps)
        unused = dropped | self._weightless(batch)
        if gaps or unused.any():
            batch = batch[~unused]
            low, high = np.fmin.reduce(batch.values, initial=np.inf), np.fmax.reduce(batch.values, initial=-np.inf)
        tally = replace(
            batch.tally,
            used=len(batch),
            dropped=int(dropped.sum()),
            gaps=Counter({name: int(gap.sum()) for name, gap in gaps.items()}),
            partial=bool((partial & ~unused).any()),
            low=low,
            high=high,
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
