"""Delimited and space-aligned text, compressed or not, cut at line ends into pieces."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import IO, Any

import polars as pl

from footpoint.errors import InputError
from footpoint.tables.delimited import REFUSALS, Dialect, as_frame, count
from footpoint.tables.footer import NOTE_ROWS, is_labelled, table_end
from footpoint.tables.header import HEAD_ROWS, below_units
from footpoint.tables.layout import find_layout, to_grid
from footpoint.tables.names import Names
from footpoint.tables.numbers import MISSING, decimal_mark
from footpoint.tables.reading import Reading
from footpoint.tables.source import PIECES_PER_TASK, Cells, Piece, Source, Wanted, damaged

PIECE_BYTES = 1 << 23
"""Enough to hide the cost of a call for each column, and little beside the rows that are held."""

_COMPRESSED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}


class TextFile(Source):
    def __init__(self, path: Path, label: str, wanted: Sequence[str], reading: Reading) -> None:
        self.path, self.label, self.reading = path, label, reading
        self.size = path.stat().st_size
        self.span: tuple[int, int] | None = None  # the bytes of one part, after `split`
        with self._open() as (stream, raw):
            self.compressed, start = stream is not raw, stream.read(1 << 16)
        marked = json.detect_encoding(start)  # the standard library's reading of a byte-order mark
        self.encoding = marked if marked in ("utf-8-sig", "utf-16", "utf-32") else reading.encoding or "utf-8"
        self.verbatim = self.encoding.startswith("utf-8") and not re.search(rb"\r[^\n]", start)
        with self._open(self.encoding) as (stream, _):
            lines = list(_first_lines(stream, reading.skip))
        self.dialect = self._lay_out(lines, wanted)
        self.decimal = reading.decimal or self._decimal_mark()
        self.dialect = self.dialect.with_numbers(self.head, self.decimal, reading.na or MISSING)

    def pieces(self, columns: int) -> Iterator[Piece]:
        line = 1 if self.span else self.skipped + 1
        for data, progress in self._chunks():
            last = progress is None and (self.span is None or self.span[1] == self.size)
            lines = range(line, line + count(data, "\n"))
            yield Piece(partial(self._read, data, lines, last), progress or 1.0)
            line = lines.stop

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
            parts.append(part := copy(self))
            part.span = span
        return parts

    def _lay_out(self, lines: list[str], wanted: Sequence[str]) -> Dialect:
        """Settle the separator, the names and where the data begins."""
        if lines and "\0" in lines[0]:
            raise InputError(
                f"{self.label} is not text, a workbook or Parquet; if it is UTF-16, give --encoding utf-16-le"
            )
        if (layout := find_layout(lines, wanted, self.reading.sep)) is None:
            raise InputError(f"{self.label} is empty" + " below the lines skipped" * bool(self.reading.skip))
        header = below_units(layout.header, layout.grid, self.reading.na)
        self.names, self.skipped = Names(header.names, self.label), self.reading.skip + header.body
        self.notes, self.multiline = header.notes, any(line.count('"') % 2 for line in lines[header.body :])
        named = max((place + 1 for place, name in enumerate(self.names.all) if name), default=1)
        rows = [row for row in layout.grid[header.body :] if any(row) and not row[0].startswith("# ")]
        head = as_frame(rows, len(self.names))
        dialect = Dialect(layout.sep, len(self.names), named, is_labelled(head[:, 0]))
        self.head = head.head(table_end(rows, named, dialect.labelled, 0)[0])
        return dialect

    def _decimal_mark(self) -> str:
        def later() -> Iterator[pl.Series]:
            for data, _ in self._chunks():
                if b"," in data or (b"." in data and sep == ";"):
                    with suppress(*REFUSALS):  # the fit will say what is wrong
                        cells = self.dialect.parse(self.dialect.tidied(data), range(len(self.names)))
                        yield pl.concat(cells.get_columns())

        sep, head = self.dialect.sep, [pl.concat(self.head.get_columns(), rechunk=True)]
        if sep == ",":
            return decimal_mark(head, ".,", self.label)
        return decimal_mark(chain(head, later()), "" if sep == ";" else ".", self.label)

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

    def _chunks(self) -> Iterator[tuple[bytes, float | None]]:
        """Whole rows in UTF-8, and the share of the file that has been read, or None with the last."""
        with self._open(None if self.verbatim else self.encoding) as (stream, raw):
            if self.span:
                stream = io.BytesIO(stream.read(self.span[1] - stream.seek(self.span[0])))
            else:
                for _ in islice(stream, self.skipped):
                    pass
            data = _whole_rows(stream)
            while len(following := _whole_rows(stream)) >= PIECE_BYTES // 4:
                yield data, raw.tell() / self.size
                data = following
            data += following  # so that a footer lies within the last piece
            yield data if data[-1:] in b"\n" else data + b"\n", None

    def _read(self, data: bytes, lines: range, last: bool, wanted: Wanted) -> Cells:
        data = self.dialect.tidied(data)
        notes: tuple[str, ...] = ()
        try:
            if last:
                data, notes = self._without_footer(data)
                lines = lines[: count(data, "\n")]
            cells = replace(self.dialect.read(data, lines, wanted, self.where), notes=notes)
        except UnicodeError as error:
            raise self._undecodable(error) from None
        return cells if len(self.names) == 1 else cells.without_empty_rows()  # in one column they are gaps

    def _without_footer(self, data: bytes) -> tuple[bytes, tuple[str, ...]]:
        dialect, footer = self.dialect, self.reading.footer
        above, *tail = (b"\n" + data)[:-1].rsplit(b"\n", NOTE_ROWS + 2 * footer)
        while self.multiline and tail and above.count(b'"') % 2:  # begin outside quotes
            above += b"\n" + tail.pop(0)
        grid = to_grid([line.decode("utf-8-sig").replace("\r", "") + "\n" for line in tail], dialect.sep)
        kept, notes = table_end(grid, dialect.named, dialect.labelled, footer)
        return b"\n".join([above, *tail[:kept], b""])[1:], notes


def _first_lines(text: IO[str], skip: int) -> Iterator[str]:
    size = 0
    for number, line in enumerate(islice(text, skip, skip + HEAD_ROWS)):
        yield line.removeprefix("\ufeff")
        size += len(line)
        if size > PIECE_BYTES // 32 and number > 8:
            return


def _whole_rows(stream: IO[Any]) -> bytes:
    """About a piece of text, up to a line end that is outside quotes."""

    def utf8(text: str | bytes) -> bytes:
        return text.encode() if isinstance(text, str) else text

    if isinstance(stream, io.BufferedReader):  # look ahead for the line end: joining would copy the piece
        start = stream.seek(PIECE_BYTES, io.SEEK_CUR) - PIECE_BYTES
        size = PIECE_BYTES + len(stream.readline())
        stream.seek(start)
        rows = stream.read(size)
    else:
        rows = utf8(stream.read(PIECE_BYTES)) + utf8(stream.readline())
    quotes, rest = count(rows, '"') if b'"' in rows else 0, bytearray()
    # A stray quote, as in 5" nails, never closes, so the search must end somewhere.
    while quotes % 2 and len(rest) < PIECE_BYTES and (line := utf8(stream.readline())):
        quotes += line.count(b'"')
        rest += line
    return rows + rest if rest else rows
