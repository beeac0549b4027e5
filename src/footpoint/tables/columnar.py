"""Tables whose columns have types: data frames and Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from footpoint.tables.header import HEAD_ROWS
from footpoint.tables.names import Names
from footpoint.tables.numbers import decimal_mark
from footpoint.tables.reading import Reading
from footpoint.tables.source import PIECES_PER_TASK, Cells, Piece, Source, Wanted, damaged

PIECE_VALUES = 1 << 20
"""Cells in a piece: enough to hide the cost of a call, few enough to stay near the processor's cache."""

PARQUET_PIECES = 3
"""A slice of Parquet also costs a walk through the row group that holds it, so it is this many times larger."""

COLUMNS_AT_ONCE = 4
"""For any slice of a file that is not cached, Polars copies whole columns of a row group, often a million rows."""


class Frame(Source):
    def __init__(self, frame: pl.DataFrame, names: list[str], owner: str, reading: Reading) -> None:
        self.frame, self.size = frame, 8 * frame.width * frame.height
        self._begin(frame.height, names, owner, reading)

    @property
    def count(self) -> int | None:
        return len(self.rows)

    def pieces(self, columns: int) -> Iterator[Piece]:
        for rows in self._ranges(PIECE_VALUES // columns):
            yield Piece(partial(self._read, rows), rows.stop / max(self.rows.stop, 1))

    def where(self, line: int) -> str:
        return f"{self.names.owner}, row {line}"

    def _begin(self, height: int, names: list[str], owner: str, reading: Reading) -> None:
        # Arrow and Parquet keep pandas' row labels in a column, which has no name of the user's.
        self.names = Names(("" if name.startswith("__index_level_") else name for name in names), owner)
        self.rows = range(height - reading.footer)
        self.head = self._read(self.rows[:HEAD_ROWS], dict.fromkeys(range(len(names)), False)).frame
        text = self.head.select(pl.col(pl.String)).get_columns()
        self.decimal = reading.decimal or decimal_mark([pl.concat(text)] if text else [], ".,", owner)

    def _ranges(self, step: int) -> list[range]:
        step = max(step, 64)
        return [self.rows[start : start + step] for start in range(0, len(self.rows) or 1, step)]

    def _read(self, rows: range, wanted: Wanted) -> Cells:
        frame = self._slice(rows, list(wanted))
        frame.columns = [str(place) for place in wanted]
        return Cells(frame, np.arange(rows.start, rows.stop))

    def _slice(self, rows: range, places: list[int]) -> pl.DataFrame:
        return self.frame[rows.start : rows.stop, places]


class Parquet(Frame):
    """A frame that stays in its file."""

    def __init__(self, path: Path, label: str, reading: Reading) -> None:
        self.path, self.label, self.size = path, label, path.stat().st_size
        with self._scan() as scan:
            height, names = scan.select(pl.len()).collect().item(), scan.collect_schema().names()
        self._begin(height, names, label, reading)

    def pieces(self, columns: int) -> Iterator[Piece]:
        return super().pieces(max(columns // PARQUET_PIECES, 1))

    def where(self, line: int) -> str:
        return super().where(line + 1)

    def split(self) -> list[Source]:
        parts: list[Source] = []
        for rows in self._ranges(PIECES_PER_TASK * PIECE_VALUES // len(self.names)):
            parts.append(part := copy(self))
            part.rows = rows
        return parts

    def _slice(self, rows: range, places: list[int]) -> pl.DataFrame:
        step = max(COLUMNS_AT_ONCE, len(places) // 10)
        with self._scan() as scan:
            some = (pl.nth(places[start : start + step]) for start in range(0, len(places), step))
            parts = [scan.slice(rows.start, len(rows)).select(columns).collect() for columns in some]
        return pl.DataFrame([column for part in parts for column in part])

    @contextmanager
    def _scan(self) -> Iterator[pl.LazyFrame]:
        try:
            yield pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise damaged(self.label, "Parquet file", error) from None
