"""A file or a data frame as pieces of raw cells, which can be parsed on any thread or machine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from footpoint.arrays import Integers, Mask
from footpoint.errors import InputError
from footpoint.tables.names import Names
from footpoint.tables.numbers import parse_numbers

type Wanted = Mapping[int, bool]
"""The places of some columns, each with whether it is numeric. Numbers may still come as text."""

PIECES_PER_TASK = 8
"""A cluster's scheduler spends about a millisecond on a task, so tasks are larger than pieces."""


@dataclass(frozen=True)
class Cells:
    """Some rows. The frame's columns are called "0", "1", ... after their places in the source."""

    frame: pl.DataFrame
    lines: Integers
    empty: int = 0
    """Empty rows that were taken out from above other rows."""
    notes: tuple[str, ...] = ()

    def without_empty_rows(self) -> Cells:
        empty = np.ones(len(self.lines), bool)
        for cells in self.frame:
            blank = cells.str.strip_chars().fill_null("") == "" if cells.dtype == pl.String else cells.is_null()
            empty &= blank.to_numpy()
            if not empty.any():
                return self
        kept = np.flatnonzero(~empty)
        above = int(kept.max(initial=-1)) + 1 - len(kept)
        return replace(self, frame=self.frame.filter(~empty), lines=self.lines[kept], empty=above)


@dataclass(frozen=True)
class Piece:
    read: Callable[[Wanted], Cells]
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
    def pieces(self, columns: int) -> Iterator[Piece]:
        """Pieces of a size that suits the reading of so many columns."""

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

    def split(self) -> list[Source]:
        """Parts that other machines can read for themselves."""
        return [self]


def damaged(owner: str, kind: str, error: BaseException) -> InputError:
    cause = str(error).partition("\n")[0]
    remedy = "if it was cut short, save it again" + "; if it is a ZIP archive, unpack it" * (kind == "workbook")
    return InputError(f"{owner} cannot be read as a {kind} ({cause}): {remedy}")
