"""Delimited and space-aligned text, compressed or not.

The file is cut at line ends into pieces, and Polars parses each straight to numbers. A piece that it
refuses is read as text, and if need be by the `csv` module, which can say what is wrong and on which line.
"""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from functools import cache, partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from footpoint.errors import InputError
from footpoint.tables.header import HEAD_ROWS, Grid, below_units
from footpoint.tables.layout import GAPS, find_layout
from footpoint.tables.names import Names
from footpoint.tables.numbers import MISSING, decimal_mark
from footpoint.tables.reading import SPACES, Reading
from footpoint.tables.source import PIECES_PER_TASK, Cells, Piece, Source, damaged

PIECE_BYTES = 1 << 22

_COMPRESSED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}
_COMMENT = re.compile(rb'\n#(?: [^"\r\n]*)?(?=\r?\n)')
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


class TextFile(Source):
    def __init__(self, path: Path, label: str, wanted: Sequence[str], reading: Reading) -> None:
        self.path, self.label, self.reading = path, label, reading
        self.size = path.stat().st_size
        self.span: tuple[int, int] | None = None  # the bytes of one part, after `split`
        with self._open() as (stream, raw):
            self.compressed, start = stream is not raw, stream.read(1 << 16)
        marked = (encoding for mark, encoding in _BYTE_ORDER_MARKS.items() if start.startswith(mark))
        self.encoding = next(marked, reading.encoding or "utf-8")
        self.verbatim = self.encoding == "utf-8" and not re.search(rb"\r[^\n]", start)
        with self._open(self.encoding) as (stream, _):
            lines = list(_first_lines(stream, reading.skip))
        self._lay_out(lines, wanted)
        self.decimal = reading.decimal or self._decimal_mark()

    def pieces(self) -> Iterator[Piece]:
        line = 1 if self.span else self.skipped + 1
        for (data, progress), following in pairwise(chain(self._chunks(), [None])):  # type: ignore[misc]
            last = following is None and (self.span is None or self.span[1] == self.size)
            count = _count_lines(data) - 1
            yield Piece(partial(self._read, data, range(line, line + count), last), progress)
            line += count

    def where(self, line: int) -> str:
        if self.span:
            with self.path.open("rb") as stream:
                for start in range(0, self.span[0], PIECE_BYTES):
                    line += stream.read(min(PIECE_BYTES, self.span[0] - start)).count(b"\n")
        return f"{self.label}, line {line}"

    def split(self) -> list[Source]:
        """Ranges of bytes, unless the file must be read from its start to tell where rows begin."""
        step = PIECE_BYTES * PIECES_PER_TASK
        if self.compressed or self.multiline or not self.verbatim or self.size < 2 * step:
            return [self]
        with self.path.open("rb") as stream:
            edges = [sum(map(len, islice(stream, self.skipped)))]
            while edges[-1] + 2 * step <= self.size:
                edges.append(stream.seek(edges[-1] + step) + len(stream.readline()))
        parts: list[Source] = []
        for span in pairwise([*edges, self.size]):
            part = copy(self)
            part.span, part.head = span, self.head.clear()
            parts.append(part)
        return parts

    def _lay_out(self, lines: list[str], wanted: Sequence[str]) -> None:
        """Settle the separator, the names and where the data begins."""
        if lines and "\0" in lines[0]:
            raise InputError(
                f"{self.label} is not text, a workbook or Parquet; if it is UTF-16, give --encoding utf-16-le"
            )
        if (layout := find_layout(lines, wanted, self.reading.sep)) is None:
            raise InputError(f"{self.label} is empty" + " below the lines skipped" * bool(self.reading.skip))
        header, self.parting, grid = layout
        header = below_units(header, grid, self.reading.na)
        self.sep, self.notes = self.parting.replace(GAPS, "\t"), header.notes
        self.names, self.skipped = Names(header.names, self.label), self.reading.skip + header.body
        self.named = max((place + 1 for place, name in enumerate(self.names.all) if name), default=1)
        self.multiline = any(line.count('"') % 2 for line in lines[header.body :])
        self.head = self._frame([row for row in grid[header.body :] if not (row and row[0].startswith("# "))])
        self.labelled = 2 * self.head[:, 0].str.contains(r"^\W*\d").sum() <= self.head.height

    def _decimal_mark(self) -> str:
        def later() -> Iterator[pl.Series]:
            for data, _ in self._chunks():
                if b"," in data or (b"." in data and self.sep == ";"):
                    with suppress(pl.exceptions.PolarsError):  # the fit will say what is wrong
                        yield pl.concat(self._parse(self._tidied(data), {}).get_columns())

        head = [pl.concat(self.head.get_columns(), rechunk=True)]
        if self.sep == ",":
            return decimal_mark(head, ".,", self.label)
        return decimal_mark(chain(head, later()), "" if self.sep == ";" else ".", self.label)

    @contextmanager
    def _open(self, encoding: str | None = None) -> Iterator[tuple[IO[Any], IO[bytes]]]:
        """The bytes after decompression, or their text, and the file beneath them."""
        try:
            with self.path.open("rb") as raw:
                start = raw.peek(8)
                openers = (opener for magic, opener in _COMPRESSED.items() if start.startswith(magic))
                binary = next(openers, lambda stream: stream)(raw)
                with io.TextIOWrapper(binary, encoding) if encoding else binary as stream:
                    yield stream, raw
        except UnicodeError as error:
            raise self._undecodable(error) from None
        except (EOFError, OSError, zlib.error, lzma.LZMAError, csv.Error) as error:
            raise damaged(self.label, "table", error) from None

    def _undecodable(self, error: UnicodeError) -> InputError:
        return InputError(
            f"{self.label} is not {self.encoding.upper()} text ({getattr(error, 'reason', error)}): name its "
            "encoding, such as --encoding cp1252 for Western Windows or --encoding gbk for Chinese"
        )

    def _chunks(self) -> Iterator[tuple[bytes, float]]:
        """Whole rows in UTF-8, below a header of our own, which fixes the width that Polars expects."""
        header = self.sep.join(map(str, range(len(self.names)))).encode() + b"\n"
        with self._open(None if self.verbatim else self.encoding) as (stream, raw):
            if self.span:
                stream = io.BytesIO(stream.read(self.span[1] - stream.seek(self.span[0])))
            else:
                for _ in islice(stream, self.skipped):
                    pass
            parts = _whole_rows(stream)
            while True:
                following = _whole_rows(stream)
                if len(following[0]) < PIECE_BYTES // 4:  # so that a footer lies within the last piece
                    parts, following = parts + following, []
                ending = b"" if next(filter(None, reversed(parts)), b"\n").endswith(b"\n") else b"\n"
                yield b"".join([header, *parts, ending]), raw.tell() / self.size
                if not (parts := following):
                    return

    def _read(self, data: bytes, lines: range, last: bool, wanted: Mapping[int, bool]) -> Cells:
        data = self._tidied(data)
        footer = last * (self.reading.footer or 0)
        cells = self._read_quickly(data, lines, wanted) or self._read_carefully(data, lines, footer)
        filled = cells.without_empty_rows()
        if len(self.names) == 1:  # an empty line is a missing value, except at the end
            rows = len(filled.lines) + filled.empty if last else len(cells.lines)
            filled = Cells(cells.frame.head(rows), cells.lines[:rows])
        return self.without_footer(filled, self.reading.footer) if last else filled

    def _read_quickly(self, data: bytes, lines: range, wanted: Mapping[int, bool]) -> Cells | None:
        if b'"' in data and self.sep.encode() + b' "' in data:  # Polars would keep these quotes
            return None
        # Asked for decimal commas, Polars still takes 1.234 for a decimal.
        typed = self.decimal == "." or b"." not in data
        for numeric in [wanted, {}] if typed and any(wanted.values()) else [{}]:
            with suppress(pl.exceptions.PolarsError):
                frame = self._parse(data, numeric)
                cells = Cells(frame, np.arange(lines.start, lines.stop))
                if len(frame) != len(lines) or self._has_short_rows(data, frame):
                    return None
                if not numeric or cells.without_empty_rows() is cells:  # a row of NA is not an empty row
                    return cells
        return None

    def _has_short_rows(self, data: bytes, frame: pl.DataFrame) -> bool:
        """Polars pads them at the end, although the cell that is lacking may be any."""
        last = frame[:, self.named - 1]
        if not last.has_nulls():
            return False
        lines, sep = data.split(b"\n"), self.sep.encode()
        doubtful = (lines[row + 1] for row in last.is_null().arg_true())
        return any(line.count(sep) < self.named - 1 and line.strip(sep + b" \r") for line in doubtful)

    def _parse(self, data: bytes, numeric: Mapping[int, bool]) -> pl.DataFrame:
        return pl.read_csv(
            data,
            separator=self.sep,
            schema={str(p): pl.Float64 if numeric.get(p) else pl.String for p in range(len(self.names))},
            null_values=(numeric and _possible(self.reading.na or MISSING, data)) or None,
            decimal_comma=bool(numeric) and self.decimal == ",",
        )

    def _read_carefully(self, data: bytes, lines: range, footer: int) -> Cells:
        try:
            text = io.StringIO(data.decode().partition("\n")[2], newline=None)
        except UnicodeError as error:
            raise self._undecodable(error) from None
        reader = csv.reader(text, delimiter=self.sep, skipinitialspace=True, strict=True)
        rows, starts, width = [], [lines.start], len(self.names)
        try:
            for row in reader:
                rows.append(row)
                starts.append(lines.start + reader.line_num)
        except csv.Error as error:
            raise InputError(
                f'{self.where(starts[-1])} has a quote (") out of place ({error}): close or remove it'
            ) from None
        filled = [(line, row) for line, row in zip(starts, rows, strict=False) if any(map(str.strip, row))]
        for line, row in filled[: max(len(filled) - footer, 0)]:
            if any(map(str.strip, row[width:])) or len(row) < self.named:
                raise self._ragged(line, len(row))
        return Cells(self._frame(rows), np.array(starts[:-1], dtype=np.intp))

    def _ragged(self, line: int, count: int) -> InputError:
        if count > self.named:
            remedy = f"put quotes around cells that hold {self.sep!r}, or give the right --sep"
        else:
            remedy = "write NA for each empty cell, or leave out lines that are not data with --skip or --footer"
        return InputError(f"{self.where(line)} has {count} cells, but the table has {self.named} columns: {remedy}")

    def _frame(self, rows: Grid) -> pl.DataFrame:
        width = len(self.names)
        columns = zip(*((row + [""] * width)[:width] for row in rows), strict=True) if rows else [()] * width
        return pl.DataFrame([pl.Series(str(place), cells, pl.String) for place, cells in enumerate(columns)])

    def _tidied(self, data: bytes) -> bytes:
        """The same lines, with comments blanked and one separator between aligned cells."""
        if b"#" in data:
            data = _COMMENT.sub(lambda line: line[0] if self._may_be_data(line[0]) else b"\n", data)
        if self.parting == GAPS:
            return b"\n".join(re.sub(GAPS.encode(), b"\t", line.strip()) for line in data.split(b"\n"))
        if self.sep != SPACES or not any(gap in data for gap in (b"\t", b"  ", b"\n ", b" \n", b" \r")):
            return data
        return b"\n".join(b" ".join(line.split()) for line in data.split(b"\n"))

    def _may_be_data(self, line: bytes) -> bool:
        """Whether a line such as `# of sales,3,4` is as wide as a row, and its first cell could be a label."""
        return self.sep != SPACES and self.labelled and line.count(self.sep.encode()) >= self.named - 1


def _first_lines(text: IO[str], skip: int) -> Iterator[str]:
    size = 0
    for count, line in enumerate(islice(text, skip, skip + HEAD_ROWS)):
        yield line.removeprefix("\ufeff")
        size += len(line)
        if size > PIECE_BYTES // 16 and count > 8:
            return


def _count_lines(data: bytes) -> int:
    """In slices that stay in the cache, which is several times faster than `bytes.count`."""
    codes, step = np.frombuffer(data, np.uint8), 1 << 18
    return sum(int(np.count_nonzero(codes[start : start + step] == 10)) for start in range(0, len(codes), step))


def _possible(words: Sequence[str], data: bytes) -> list[str]:
    """The words whose letters all occur. Comparing every cell with every word would slow Polars by a third."""
    occurs = cache(data.__contains__)
    return [word for word in words if all(map(occurs, word.encode()))]


def _whole_rows(stream: IO[Any]) -> list[bytes]:
    """About a piece of text, up to a line end that is outside quotes."""

    def utf8(text: str | bytes) -> bytes:
        return text.encode() if isinstance(text, str) else text

    parts = [utf8(stream.read(PIECE_BYTES)), utf8(stream.readline())]
    quotes, extra = sum(part.count(b'"') for part in parts if b'"' in part), 0
    # A stray quote, as in 5" nails, never closes, so the search must end somewhere.
    while quotes % 2 and extra < PIECE_BYTES and (line := utf8(stream.readline())):
        parts.append(line)
        quotes, extra = quotes + line.count(b'"'), extra + len(line)
    return parts
