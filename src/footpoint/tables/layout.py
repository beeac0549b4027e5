"""How the first lines of a text part into cells: each separator is tried, and the best header settles it."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from footpoint.tables.header import Grid, Header, find_header
from footpoint.tables.reading import SPACES

SEPARATORS = ("\t", ";", ",", "|", SPACES)
"""In order of preference: a file with semicolons often has commas too, but seldom the other way round."""

GAPS = r"\s{2,}|\t"
"""The separator of aligned text whose names or cells hold single spaces."""


class Layout(NamedTuple):
    header: Header
    sep: str
    grid: Grid


def find_layout(lines: list[str], wanted: Sequence[str], given: str | None) -> Layout | None:
    """The best layout under the `given` separator, or under any; None if the lines are empty."""
    text = "".join(lines)
    present = [given] if given else [sep for sep in SEPARATORS if sep in text] or [SPACES]
    layouts: list[Layout] = []
    for layout in filter(None, (_layout(lines, wanted, sep) for sep in present)):
        layouts.append(layout)
        if wanted and layout.header.merit == (len(wanted), True, 2):  # none can be better
            break
    if (best := max(layouts, key=lambda layout: layout.header.merit, default=None)) is None:
        return None
    if given in (None, SPACES) and best.sep in (SPACES, "\t") and ("  " in text or "\t\t" in text):
        gapped = _layout(lines, wanted, GAPS)
        best = gapped if gapped and _fit(gapped) > _fit(best) else best
    if len(best.header.names) == 1 and not given:  # a lone column, whose cells may hold spaces and decimal commas
        return Layout(best.header, "\t", [_cells_of(line, "\t") for line in lines])
    return best


def to_grid(lines: list[str], sep: str) -> Grid:
    """A row for each line. They are read one by one, so that a stray quote in a title cannot swallow the header."""
    grid = [_cells_of(line, sep) for line in lines]
    if sep != GAPS and any('"' in line for line in lines):
        _join_quoted_lines(grid, lines, sep)
    return grid


def _fit(layout: Layout) -> tuple[int, bool, bool]:
    """A merit without regard to words in the header, which numbers that run together would pass for."""
    header, _, grid = layout
    return *header.merit[:2], all(len(row) == len(header.names) for row in grid[header.body :] if any(row))


def _layout(lines: list[str], wanted: Sequence[str], sep: str) -> Layout | None:
    grid = to_grid(lines, sep)
    from_r = sep in (SPACES, "\t") and all(line.startswith('"') for line in lines)
    header = find_header(grid, wanted, labelled=from_r)
    return None if header is None else Layout(header, sep, grid)


def _cells_of(line: str, sep: str) -> list[str]:
    if sep == GAPS:
        line, sep = re.sub(GAPS, "\t", line.strip()), "\t"
    line = " ".join(line.split()) if sep == SPACES else line.rstrip("\n")
    if '"' not in line:
        return line.split(sep)
    return next(csv.reader([line], delimiter=sep, skipinitialspace=True))


def _join_quoted_lines(grid: Grid, lines: list[str], sep: str) -> None:
    """Put a row whose quoted cell spans lines on the last of those lines, and blank the others."""
    odd = [index for index, line in enumerate(lines) if line.count('"') % 2]
    for first, last in zip(odd[::2], odd[1::2], strict=False):
        with suppress(csv.Error, ValueError):
            (row,) = csv.reader(lines[first : last + 1], delimiter=sep, skipinitialspace=True, strict=True)
            grid[first : last + 1] = [[]] * (last - first) + [row]
