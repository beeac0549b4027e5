"""A file or a data frame as pieces of raw cells, which can be parsed on any thread or machine."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from footpoint.arrays import Integers, Mask
from footpoint.errors import InputError
from footpoint.tables.header import HEAD_ROWS
from footpoint.tables.names import Names
from footpoint.tables.numbers import decimal_mark, parse_numbers
from footpoint.tables.reading import Reading

PIECE_VALUES = 1 << 19
"""Cells in a piece: enough to hide the cost of a call, few enough to stay near the processor's cache."""

PARQUET_PIECES = 4
"""A slice of Parquet also costs a walk through the row group that holds it, so it is this many times larger."""

PIECES_PER_TASK = 16
"""A cluster's scheduler spends about a millisecond on a task, so tasks are larger than pieces."""

FOOTER_ROWS = 5
"""How far from the end a total is looked for: averages and notes may follow it."""

_TOTAL = re.compile(r"(?i)((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|合计|总计):?")
_MEAN = re.compile(r"(?i)(mean|average):?")  # also a grade, so it counts only in the very last row


@dataclass(frozen=True)
class Cells:
    """Some rows. The frame's columns are called "0", "1", ... after their places in the source."""

    frame: pl.DataFrame
    lines: Integers
    empty: int = 0
    """Empty rows that were taken out from above other rows."""

    def without_empty_rows(self) -> "Cells":
        if sum(column.has_nulls() or column.dtype == pl.String for column in self.frame) < self.frame.width:
            return self
        empty = pl.all().cast(pl.String).str.strip_chars().fill_null("") == ""
        filled = ~self.frame.select(pl.all_horizontal(empty)).to_series()
        if filled.all():
            return self
        kept = np.flatnonzero(filled.to_numpy())
        return Cells(self.frame.filter(filled), self.lines[kept], int(kept.max(initial=-1)) + 1 - len(kept))


@dataclass(frozen=True)
class Piece:
    read: Callable[[Mapping[int, bool]], Cells]
    """Given the places wanted, each with whether it is numeric. Numbers may still come as text."""
    progress: float
    """The share of the source that has been read with this piece."""


class Source(ABC):
    """One table. It has at least one piece, which may be empty."""

    names: Names
    head: pl.DataFrame
    """The first rows."""
    decimal: str
    """The decimal mark of numbers that come as text."""
    size: int
    """Bytes, roughly, to weigh its progress against that of other sources."""
    notes: tuple[str, ...] = ()
    """Choices made in reading, for the user to see."""

    @abstractmethod
    def pieces(self) -> Iterator[Piece]: ...

    @abstractmethod
    def where(self, line: int) -> str:
        """A place that the user can find, such as "sales.csv, line 12"."""

    @cached_property
    def plainly_numeric(self) -> Mask:
        """The columns whose first rows are mostly numbers. They are judged together, as they may be thousands."""
        types = self.head.dtypes
        numeric = np.zeros(len(types), bool)
        for kind in {kind for kind in types if kind.is_numeric() or kind == pl.String}:
            places = [place for place, own in enumerate(types) if own == kind]
            cells = pl.concat(self.head[:, places].get_columns(), rechunk=True)
            values = parse_numbers(cells, self.decimal) if kind == pl.String else cells.cast(pl.Float64)
            finite = np.isfinite(values.to_numpy()).reshape(len(places), self.head.height)
            numeric[places] = 2 * finite.sum(axis=1) > self.head.height
        return numeric

    @property
    def count(self) -> int | None:
        """How many rows reading will give, if that is known beforehand."""
        return None

    def split(self) -> list["Source"]:
        """Parts that other machines can read for themselves."""
        return [self]

    def without_footer(self, cells: Cells, footer: int | None) -> Cells:
        """The last piece without the rows that are not data."""
        if footer is not None:
            rows = max(len(cells.lines) - footer, 0)
            return Cells(cells.frame.head(rows), cells.lines[:rows], cells.empty)
        texts = cells.frame.select(pl.col(pl.String)).get_columns()
        for rows, column in product(range(min(FOOTER_ROWS, len(cells.lines)), 0, -1), texts):
            label = (column[-rows] or "").strip()
            summary = _TOTAL.fullmatch(label) or (rows == 1 and _MEAN.fullmatch(label))
            if summary and (column == column[-rows]).sum() == 1:
                raise InputError(
                    f"{self.where(cells.lines[-rows])} is labelled {label!r}, so it looks like a summary of "
                    f"the other rows: end the table above it with --footer {rows}, or keep it with --footer 0"
                )
        return cells


class Columnar(Source):
    """A table whose columns have types: a data frame, a Parquet file or a sheet."""

    def __init__(self, frame: pl.DataFrame | Path, names: Names, reading: Reading) -> None:
        self.frame, self.names = frame, names
        self.size = frame.stat().st_size if isinstance(frame, Path) else 8 * frame.width * frame.height
        self.rows = range(self._collect(self._scan().select(pl.len())).item())
        text = self._collect(self._scan().select(pl.col(pl.String)).head(HEAD_ROWS)).get_columns()
        self.decimal = reading.decimal or decimal_mark([pl.concat(text)] if text else [], ".,", names.owner)

    @cached_property
    def head(self) -> pl.DataFrame:  # type: ignore[override]
        return self._slice(self.rows[:HEAD_ROWS], dict.fromkeys(range(len(self.names)), False)).frame

    @property
    def count(self) -> int | None:
        return len(self.rows)

    def pieces(self) -> Iterator[Piece]:
        for rows in self._ranges(PARQUET_PIECES if isinstance(self.frame, Path) else 1):
            yield Piece(partial(self._slice, rows), rows.stop / max(self.rows.stop, 1))

    def where(self, line: int) -> str:
        if isinstance(self.frame, Path):
            return f"{self.names.owner}, row {line + 1}"
        return f"{self.names.owner}, row {line}"

    def split(self) -> list[Source]:
        parts: list[Source] = []
        for rows in self._ranges(PIECES_PER_TASK):
            part = copy(self)
            part.rows, part.head = rows, self.head.clear()
            parts.append(part)
        return parts

    def _ranges(self, pieces: int) -> list[range]:
        step = max(pieces * PIECE_VALUES // max(len(self.names), 1), 64)
        return [self.rows[start : start + step] for start in range(0, len(self.rows) or 1, step)]

    def _slice(self, rows: range, wanted: Mapping[int, bool]) -> Cells:
        if isinstance(self.frame, Path):
            frame = self._collect(self._scan().slice(rows.start, len(rows)).select(pl.nth(list(wanted))))
        else:
            frame = self.frame[rows.start : rows.stop, list(wanted)]
        frame.columns = [str(place) for place in wanted]
        return Cells(frame, np.arange(rows.start, rows.stop))

    def _scan(self) -> pl.LazyFrame:
        return scan_parquet(self.frame) if isinstance(self.frame, Path) else self.frame.lazy()

    def _collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        try:
            return query.collect()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise damaged(self.names.owner, "Parquet file", error) from None


def scan_parquet(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def damaged(owner: str, kind: str, error: BaseException) -> InputError:
    cause = str(error).partition("\n")[0]
    remedy = "if it was cut short, save it again" + "; if it is a ZIP archive, unpack it" * (kind == "workbook")
    return InputError(f"{owner} cannot be read as a {kind} ({cause}): {remedy}")
