"""Which line is the header, and under which separator.

Every line near the top is tried as the header under every separator, and so is having no header. The best
holds the most of the names asked for, and then is as wide as the rows below it. Titles, comments and export
details lose on one count or the other.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from footpoint.tables.names import Names, listing
from footpoint.tables.numbers import NO_NUMBER

Grid = list[list[str]]

HEAD_ROWS = 300
"""How far down the header is looked for."""

_NEIGHBOURS = 20
_TABLE_ROWS = 3
_UNIT_ROWS = 2
_FIGURE = re.compile(r"(\W*|\w*\$\s*)\d(?!/[^\d])")  # anything that starts like a number, except a unit such as 1/s
_NUMBER = re.compile(r"(\W{0,3}|[A-Z]{1,2}\$ ?)\d[\d.,\s'’]*([eEdD][-+]?\d+)?\W{0,3}")


@dataclass(frozen=True)
class Header:
    names: list[str]
    body: int
    """The first row of the grid that is below the header."""
    merit: tuple[int, bool, int]
    """Names found; whether the rows below agree in width; 2 for words, 1 for no header, 0 for numbers."""
    notes: tuple[str, ...] = ()


def find_header(grid: Grid, wanted: Sequence[str], labelled: bool = False) -> Header | None:
    """The best header for these rows of cells, or None if they are all empty.

    In a `labelled` table, a cell more than the header has is the row's label, whatever it holds.
    """
    candidates = list(_candidates(grid, wanted, labelled))
    best = max((header.merit for header in candidates), default=None)
    return max((h for h in candidates if h.merit == best), key=lambda header: _words(header.names), default=None)


def below_units(header: Header, grid: Grid, na: Sequence[str]) -> Header:
    """Pass over rows under the header that have no number, and words above several columns of numbers."""
    rows = [[cell.strip() for cell in row] for row in grid[header.body : header.body + _NEIGHBOURS]]
    first = next((index for index, row in enumerate(rows) if any(map(_FIGURE.match, row))), 0)
    for row in rows[: min(first, _UNIT_ROWS)]:
        units = [cell for cell, below in zip(row, rows[first], strict=False) if cell and is_number(below)]
        if len(units) < 2 or all(re.match(NO_NUMBER, cell) or cell in na for cell in units):
            break
        note = f"Passed over, as no data: the row below the header with {listing(units, 4)}."
        header = replace(header, body=header.body + 1, notes=(*header.notes, note))
    return header


def _candidates(grid: Grid, wanted: Sequence[str], labelled: bool) -> Iterator[Header]:
    filled = [(index, row, width) for index, row in enumerate(grid) if (width := _width(row))]
    run = 0  # rows in succession that look like data
    for position, (index, row, _) in enumerate(filled):
        below = filled[position + 1 : position + 1 + _NEIGHBOURS]
        rows = [cells for _, cells, _ in below]
        names = _with_row_labels(_uncommented(row, rows), rows, labelled)
        if names and names[0].startswith(("#", "'")):  # these may be part of a name, or not
            names = max(names, [name.strip("#' ") for name in names], key=lambda names: _found(names, wanted))
        last = position > 0 and not any(is_number(cell) for cells in rows for cell in cells)  # as notes are
        agrees = not last and _agrees(names, below)
        numbers = any(map(is_number, row))
        found = _found(names, wanted)
        if found == len(wanted) > 0 and not numbers and _heads_a_table(names, rows):
            yield Header(names, index + 1, (found, True, 2))
            return  # a later header is another table's, and must not hide this one
        yield Header(names, index + 1, (found, agrees, 0 if numbers else 2))
        is_data = numbers and _agrees(row, below) and not row[0].startswith("#")
        run = run + 1 if is_data else 0
        if run == 1:
            width = max([_width(row)] + [width for _, cells, width in below if len(cells) == len(row)])
            names = [f"c{place + 1}" for place in range(width)]
            # Rows of mere numbers just above are data of the wrong width, and must not pass for a title.
            above = takewhile(lambda entry: not _words(entry[1]), reversed(filled[:position]))
            yield Header(names, min([index, *(entry[0] for entry in above)]), (_found(names, wanted), True, 1))
        if run > _NEIGHBOURS and len(row) > 2 and not _words(row):  # well into the table: no header follows
            return


def _found(names: list[str], wanted: Sequence[str]) -> int:
    """How many columns answer to a wanted name. A line that was not split answers to one at most."""
    index = Names(names)
    return len({places[0] for pattern in wanted if (places := index.matching(pattern))})


def _width(row: list[str]) -> int:
    return next((place for place in range(len(row), 0, -1) if row[place - 1].strip()), 0)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def _words(row: list[str]) -> int:
    return sum(bool(cell.strip()) and not is_number(cell) for cell in row)


def _agrees(names: list[str], below: list[tuple[int, list[str], int]]) -> bool:
    named = _width(names)
    fitting = sum(width <= len(names) and len(row) >= named for _, row, width in below)
    return 2 * fitting >= len(below) and (len(names) > 1 or not any(_words(row) for _, row, _ in below))


def _heads_a_table(names: list[str], below: Grid) -> bool:
    full = [len(row) == len(names) and sum(map(is_number, row)) > 1 for row in below[:_TABLE_ROWS]]
    return sum(full) == _TABLE_ROWS


def _uncommented(row: list[str], below: Grid) -> list[str]:
    """`# x y`, as NumPy writes a header, or `Data: x y`. A column that is really called # keeps its place."""
    first = row[0].strip()
    if first in ("#", "##", "%") or first.endswith(":"):
        return row[1:] if below and len(row) > len(below[0]) else row
    return [first[2:], *row[1:]] if first.startswith(("# ", "% ")) else row


def _with_row_labels(names: list[str], below: Grid, labelled: bool) -> list[str]:
    """R and pandas label the rows, and leave that column out of the header."""
    if len(below) < 3 or any(_width(row) != len(names) + 1 for row in below):
        return names
    counts = [str(count) for count in range(len(below) + 1)]
    return ["", *names] if labelled or [row[0] for row in below] in (counts[:-1], counts[1:]) else names
