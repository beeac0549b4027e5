"""One sheet of a workbook."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from footpoint.errors import InputError, require
from footpoint.tables.header import HEAD_ROWS, Header, below_units, find_header
from footpoint.tables.names import Names, listing
from footpoint.tables.numbers import is_missing
from footpoint.tables.reading import Reading
from footpoint.tables.source import Cells, Columnar, Piece, Source, damaged


class Workbook(Columnar):
    """The sheet is read whole: it has a million rows at most."""

    def __init__(self, path: Path, label: str, wanted: Sequence[str], reading: Reading) -> None:
        fastexcel = require("fastexcel", "tables")
        try:
            book = fastexcel.read_excel(path.read_bytes())
            sheet, header, text = _choose_sheet(book, label, wanted, reading)
            numbers = _load(book, sheet, "float")
        except (fastexcel.FastExcelError, pl.exceptions.PanicException) as error:
            raise damaged(label, "workbook", error) from None
        self.skipped, self.footer = reading.skip + header.body, reading.footer
        self.notes = header.notes
        pairs = zip(text[self.skipped :], numbers[self.skipped :], strict=True)
        frame = pl.DataFrame([_merge(*pair, reading) for pair in pairs])
        names = (header.names + [""] * frame.width)[: frame.width]
        super().__init__(frame, Names(names, f"{label}, sheet {sheet!r}"), reading)

    def pieces(self) -> Iterator[Piece]:
        yield Piece(self._whole, 1.0)

    def where(self, line: int) -> str:
        return f"{self.names.owner}, row {self.skipped + line + 1}"

    @property
    def count(self) -> None:
        return None

    def split(self) -> list[Source]:
        return [self]

    def _whole(self, _: Mapping[int, bool]) -> Cells:
        cells = self._slice(self.rows, dict.fromkeys(range(len(self.names)), False))
        return self.without_footer(cells.without_empty_rows(), self.footer)


def _choose_sheet(book: Any, label: str, wanted: Sequence[str], reading: Reading) -> tuple[str, Header, pl.DataFrame]:
    sheets = book.sheet_names
    if reading.sheet is not None:
        if not (places := Names(sheets).named(reading.sheet)):
            raise InputError(f"{label} has no sheet {reading.sheet!r}; its sheets are {listing(sheets)}")
        sheets = [sheets[places[0]]]
    found = []
    for sheet in sheets:
        text = _load(book, sheet, "string")
        grid = [[cell or "" for cell in row] for row in text.slice(reading.skip, HEAD_ROWS).rows()]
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
