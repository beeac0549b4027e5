"""Whole rows of delimited text, parted into cells.

Polars parses the wanted columns straight to numbers. A piece that it refuses is read as text, and if need be by
the `csv` module, which can say what is wrong and on which line.
"""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import polars as pl

from footpoint.errors import InputError
from footpoint.tables.header import Grid
from footpoint.tables.layout import GAPS
from footpoint.tables.numbers import is_dressed
from footpoint.tables.reading import SPACES
from footpoint.tables.source import Cells, Wanted

REFUSALS = (pl.exceptions.PolarsError, OSError)
"""The latter if the first cell begins with x^, which Polars takes for the mark of compressed data."""

_UNTIDY = (b"\t", b"  ", b"\n ", b" \n", b" \r")
_COMMENT = re.compile(rb'\n#(?: [^"\r\n]*)?(?=\r?\n)')


@dataclass(frozen=True)
class Dialect:
    """How a file writes its rows. Its methods take whole lines in UTF-8."""

    parting: str
    """What stands between cells."""
    width: int
    named: int
    """The width without the unnamed columns at the end, which a row need not have."""
    labelled: bool
    """Whether the first column holds text."""
    decimal: str = "."
    na: tuple[str, ...] = ()
    dressed: frozenset[int] = frozenset()
    """The columns whose first rows hold what Polars takes for no number, such as $5."""

    @cached_property
    def sep(self) -> str:
        return self.parting.replace(GAPS, "\t")

    def with_numbers(self, head: pl.DataFrame, decimal: str, na: tuple[str, ...]) -> Dialect:
        """This dialect, with the way of writing numbers that the first rows show."""
        dressed = is_dressed(pl.concat(head.get_columns(), rechunk=True), decimal, na).to_numpy()
        places = np.flatnonzero(dressed.reshape(head.width, head.height).any(axis=1))
        return replace(self, decimal=decimal, na=na, dressed=frozenset(places.tolist()))

    def tidied(self, data: bytes) -> bytes:
        """The same lines, with comments blanked and one separator between aligned cells."""
        if b"#" in data:
            data = _COMMENT.sub(lambda line: line[0] if self._may_be_data(line[0]) else b"\n", b"\n" + data)[1:]
        if self.parting == GAPS:
            return b"\n".join(re.sub(GAPS.encode(), b"\t", line.strip()) for line in data.split(b"\n"))
        if self.sep != SPACES or not (data[:1] == b" " or any(gap in data for gap in _UNTIDY)):
            return data
        return b"\n".join(b" ".join(line.split()) for line in data.split(b"\n"))

    def read(self, data: bytes, lines: range, wanted: Wanted, where: Callable[[int], str]) -> Cells:
        """The cells of tidied text, with its empty rows."""
        if not (b'"' in data and self._has_padded_quotes(data)):
            for attempt in self._attempts(data, len(lines), wanted):
                with suppress(*REFUSALS):
                    cells = Cells(attempt(), np.arange(lines.start, lines.stop))
                    if len(cells.frame) != len(lines) or self._has_short_rows(data, cells.frame):
                        break
                    # A row of NA is not an empty row, nor is one with cells in other columns.
                    if cells.without_empty_rows() is cells or cells.frame.dtypes == [pl.String] * self.width:
                        return cells
        return self._read_carefully(data, lines.start, where)

    def parse(
        self, data: bytes, places: Collection[int], numeric: Collection[int] = (), na: Sequence[str] = ()
    ) -> pl.DataFrame:
        return pl.read_csv(
            data,
            columns=sorted(places) if len(places) < self.width else None,
            has_header=False,
            missing_columns="insert",
            separator=self.sep,
            quote_char='"' if b'"' in data else None,
            schema={str(place): pl.Float64 if place in numeric else pl.String for place in range(self.width)},
            null_values=list(na) or None,
            decimal_comma=bool(numeric) and self.decimal == ",",
        )

    def _attempts(self, data: bytes, rows: int, wanted: Wanted) -> Iterator[Callable[[], pl.DataFrame]]:
        """Ways to parse, from the fastest to the most forgiving."""
        everything, places = set(range(self.width)), {*wanted, self.named - 1}
        # Told to skip columns, Polars does not notice a row that is too long.
        if places != everything and (b'"' in data or count(data, self.sep) != rows * (self.width - 1)):
            places = everything
        numeric = {place for place in wanted if wanted[place]} - self.dressed
        # Asked for decimal commas, Polars would still take 1.234 for a decimal.
        figures = data.replace(b".", b"_") if self.decimal == "," and numeric and self.sep not in "._" else data

        def apart(na: Sequence[str]) -> pl.DataFrame:
            """Text is read by itself, so that it keeps its points and such words as NA."""
            frame = self.parse(figures, places, numeric, na)
            return frame.with_columns(self.parse(data, places - numeric)) if places - numeric else frame

        if numeric or places != everything:
            yield (lambda: self.parse(data, places, numeric)) if figures is data else (lambda: apart(()))
        if numeric and (na := _possible(self.na, data)):
            yield lambda: apart(na)
        yield lambda: self.parse(data, everything)

    def _has_padded_quotes(self, data: bytes) -> bool:
        """As in `1, "a"`, whose quotes Polars would keep."""
        codes = np.frombuffer(data, np.uint8)
        quotes = np.flatnonzero(codes[2:] == ord('"'))
        return bool(((codes[quotes] == ord(self.sep)) & (codes[quotes + 1] == ord(" "))).any())

    def _has_short_rows(self, data: bytes, frame: pl.DataFrame) -> bool:
        """Polars pads them at the end, although the cell that is lacking may be any."""
        last = frame[str(self.named - 1)]
        if not last.has_nulls():
            return False
        lines, sep = data.split(b"\n"), self.sep.encode()
        doubtful = (lines[row] for row in last.is_null().arg_true())
        return any(_separators(line, sep) < self.named - 1 and line.strip(sep + b" \r") for line in doubtful)

    def _read_carefully(self, data: bytes, first: int, where: Callable[[int], str]) -> Cells:
        text = io.StringIO(data.decode("utf-8-sig"), newline=None)
        reader = csv.reader(text, delimiter=self.sep, skipinitialspace=True, strict=True)
        rows, starts = [], [first]
        try:
            for row in reader:
                if any(map(str.strip, row[self.width :])) or (len(row) < self.named and any(map(str.strip, row))):
                    raise self._ragged(where(starts[-1]), len(row))
                rows.append(row)
                starts.append(first + reader.line_num)
        except csv.Error as error:
            raise InputError(
                f'{where(starts[-1])} has a quote (") out of place ({error}): close or remove it'
            ) from None
        return Cells(as_frame(rows, self.width), np.array(starts[:-1], dtype=np.intp))

    def _ragged(self, place: str, cells: int) -> InputError:
        if cells > self.named:
            remedy = f"put quotes around cells that hold {self.sep!r}, or give the right --sep"
        else:
            remedy = "write NA for each empty cell, or leave out lines that are not data with --skip or --footer"
        return InputError(f"{place} has {cells} cells, but the table has {self.named} columns: {remedy}")

    def _may_be_data(self, line: bytes) -> bool:
        """Whether a line such as `# of sales,3,4` is as wide as a row, and its first cell could be a label."""
        return self.sep != SPACES and self.labelled and line.count(self.sep.encode()) >= self.named - 1


def as_frame(rows: Grid, width: int) -> pl.DataFrame:
    columns = zip(*((row + [""] * width)[:width] for row in rows), strict=True) if rows else [()] * width
    return pl.DataFrame([pl.Series(str(place), cells, pl.String) for place, cells in enumerate(columns)])


def count(data: bytes, character: str) -> int:
    """In slices that stay in the cache, which is several times faster than `bytes.count`."""
    codes, code, step = np.frombuffer(data, np.uint8), ord(character), 1 << 20
    return sum(int(np.count_nonzero(codes[start : start + step] == code)) for start in range(0, len(codes), step))


def _separators(line: bytes, sep: bytes) -> int:
    return b"".join(line.split(b'"')[::2]).count(sep)


def _possible(words: Sequence[str], data: bytes) -> list[str]:
    """The words whose letters all occur. Comparing every cell with every word would slow Polars by a third."""
    occurs = cache(data.__contains__)
    return [word for word in words if all(map(occurs, word.encode()))]
