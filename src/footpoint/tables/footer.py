"""Where a table ends, and the notes under it begin."""

import re

import polars as pl

from footpoint.tables.header import Grid, is_number
from footpoint.tables.names import listing
from footpoint.tables.numbers import NO_NUMBER

NOTE_ROWS = 100
"""How far from the end notes are looked for."""

_CAPTION = re.compile(r"[^\W\d][^\d:：]{0,30}(:(\s|$)|：)|([*†‡©#]+|[(\[]\w[)\]])\s*[^\W\d_]|©|(?i:sources?|notes?)\b")
_PROSE = re.compile(r"[^\W\d]{2,}\W.*[^\W\d]{2,}")


def table_end(grid: Grid, width: int, labelled: bool, footer: int) -> tuple[int, tuple[str, ...]]:
    """How many of these last rows lie above the `footer` and the notes, and a word on the notes for the user.

    The table has `width` columns, and is `labelled` if the first holds text.
    """
    filled = [index for index, row in enumerate(grid) if any(map(str.strip, row))]
    filled, notes = filled[: max(len(filled) - footer, 0)], []
    # Where rows with numbers are labelled like captions, as in "Site: A", a caption says nothing.
    captioned = sum(_is_measured(row, width) and bool(_CAPTION.match(row[0])) for row in grid) > len(filled) / 3
    while filled and not (captioned and _fits(grid[filled[-1]], width)):
        if not _is_note(row := grid[filled[-1]], width, labelled):
            break
        notes.append(" ".join(" ".join(row).split()))
        filled.pop()
    said = [f"Passed over, as no data: {listing(reversed(notes), 3)} under the table."] if notes else []
    return max(filled, default=-1) + 1, tuple(said)


def is_labelled(first: pl.Series) -> bool:
    """Whether a table's first column holds text."""
    return 2 * int(first.str.contains(r"^\W*\d").sum()) <= first.count()


def _is_note(row: list[str], width: int, labelled: bool) -> bool:
    """A caption such as "Source:", prose without a number, or a rule. What has the form of a row must show both."""
    cells = [cell for cell in map(str.strip, row) if not re.match(NO_NUMBER, cell)]
    text, numberless = " ".join(dict.fromkeys(cells)), not any(map(is_number, cells))
    fits = _fits(row, width)
    if _is_measured(row, width) and (width > 2 or numberless or ":" not in text):  # unlike "Source: us, 2024"
        return False
    if fits and (labelled or cells[:1] != [row[0].strip()]):
        return bool(_CAPTION.match(text)) and numberless and len(cells) < width and (len(cells) == 1 or ":" in text)
    rule = not fits and not any(map(str.isalnum, "".join(row)))
    return bool(rule or _CAPTION.match(text) or (numberless and _PROSE.search(text)))


def _fits(row: list[str], width: int) -> bool:
    return len(row) >= width and not any(map(str.strip, row[width:]))


def _is_measured(row: list[str], width: int) -> bool:
    """Whether a whole row has numbers or NA after its label, and no words."""
    cells = [cell for cell in map(str.strip, row[1:]) if cell]
    return _fits(row, width) and bool(cells) and all(is_number(cell) or re.match(NO_NUMBER, cell) for cell in cells)
