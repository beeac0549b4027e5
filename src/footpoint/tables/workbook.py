"""One sheet of a workbook."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from footpoint.errors import InputError, require
from footpoint.tables.columnar import Frame
from footpoint.tables.footer import NOTE_ROWS, is_labelled, table_end
from footpoint.tables.header import HEAD_ROWS, Grid, Header, below_units, find_header
from footpoint.tables.names import Names, listing
from footpoint.tables.numbers import is_missing
from footpoint.tables.reading import Reading
from footpoint.tables.source import Piece, damaged


class Workbook(Frame):
    """The sheet is read whole: it has a million rows at most."""

    def __init__(self, path: Path, label: str, wanted: Sequence[str], reading: Reading) -> None:
        fastexcel = require("fastexcel", "tables")
        try:
            book = fastexcel.read_excel(path.read_bytes())
            sheet, header, text = _choose_sheet(book, label, wanted, reading)
            numbers = _load(book, sheet, "float")
        except (fastexcel.FastExcelError, pl.exceptions.PanicException) as error:
            raise damaged(label, "workbook", error) from None
        self.skipped, names = reading.skip + header.body, (header.names + [""] * text.width)[: text.width]
        text, tail = text[self.skipped :], _grid(text[self.skipped :].tail(NOTE_ROWS + reading.footer))
        kept, notes = table_end(tail, text.width, is_labelled(text[:HEAD_ROWS, 0]), reading.footer)
        self.notes, text = header.notes + notes, text.head(len(text) - len(tail) + kept)
        pairs = zip(text, numbers.slice(self.skipped, len(text)), strict=True)
        frame = pl.DataFrame([_merge(*pair, reading) for pair in pairs])
        super().__init__(frame, names, f"{label}, sheet {sheet!r}", replace(reading, footer=0))

    def pieces(self, columns: int) -> Iterator[Piece]:
        every = dict.fromkeys(range(len(self.names)), False)
        yield Piece(lambda _: self._read(self.rows, every).without_empty_rows(), 1.0)

    def where(self, line: int) -> str:
        return super().where(self.skipped + line + 1)

    @property
    def count(self) -> None:
        return None


def _grid(text: pl.DataFrame) -> Grid:
    return [[cell or "" for cell in row] for row in text.rows()]


def _choose_sheet(book: Any, label: str, wanted: Sequence[str], reading: Reading) -> tuple[str, Header, pl.DataFrame]:
    sheets = book.sheet_names
    if reading.sheet is not None:
        if not (places := Names(sheets).named(reading.sheet)):
            raise InputError(f"{label} has no sheet {reading.sheet!r}; its sheets are {listing(sheets)}")
        sheets = [sheets[places[0]]]
    found = []
    for sheet in sheets:
        text = _load(book, sheet, "string")
        grid = _grid(text.slice(reading.skip, HEAD_ROWS))
        if header := find_header(grid, wanted):
            found.append((sheet, below_units(header, grid, reading.na), text))
            if header.merit[0] == len(wanted):
                break
    if not found:
        raise InputError(f"{label} is empty")
    return max(found, key=lambda choice: choice[1].merit[0])


def _load(book: Any, sheet: str, dtype: str) -> pl.DataFrame:
    return pl.DataFrame(book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype))


def _merge(text: pl.Series, numbers: pl.Series, reading: Reading) -> pl.Series:
    """A column's numbers with all their digits, which their text lacks, and its other cells as text."""
    numeric = text.cast(pl.Float64, strict=False).is_not_null() & numbers.is_not_null()
    if numeric.any() and (numeric | is_missing(text, reading.na)).all():
        return numbers.set(~numeric, None)
    return numbers.cast(pl.String).zip_with(numeric & text.str.contains(r"[.e]|^-?0$"), text)
