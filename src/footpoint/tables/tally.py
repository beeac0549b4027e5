"""What reading a table has shown: how many rows were used, their range, and where each lay."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from footpoint.arrays import Floats, Integers
from footpoint.tables.totals import Ledger

MOST_JUMPS = 256
"""Breaks in a piece's line numbers that are remembered, so that the memory does not grow with the rows."""


@dataclass(frozen=True)
class Stretch:
    """Where the rows of one piece lay."""

    count: int
    locate: Callable[[int], str]
    jumps: Integers
    """The rows that are not on the line after the row before."""
    lines: Integers
    """Their lines."""

    @staticmethod
    def of(lines: Integers, locate: Callable[[int], str]) -> Stretch:
        jumps = np.flatnonzero(np.diff(lines, prepend=-2) != 1)[:MOST_JUMPS].copy()
        return Stretch(len(lines), locate, jumps, lines[jumps])

    def where(self, row: int) -> str | None:
        jump = int(np.searchsorted(self.jumps, row, side="right")) - 1
        return None if jump == MOST_JUMPS - 1 else self.locate(int(self.lines[jump] + row - self.jumps[jump]))


@dataclass(frozen=True)
class Tally:
    """Tallies of neighbouring pieces add up."""

    read: int
    """Rows that are not empty."""
    empty: int
    """Those that are, apart from any at the end."""
    stretches: tuple[Stretch, ...]
    notes: tuple[str, ...]
    ledgers: Mapping[str, Ledger] = field(default_factory=dict)
    """For each table, if totals are looked for."""
    used: int = 0
    dropped: int = 0
    """Rows with a missing value. The rest of those not used are totals, or have weight zero."""
    gaps: Counter[str] = field(default_factory=Counter)
    """Missing cells, by column."""
    partial: bool = False
    """Whether a row that is used lacks some of its targets."""
    low: Floats = field(default_factory=lambda: np.empty(0))
    high: Floats = field(default_factory=lambda: np.empty(0))
    """The range of each column of values, over the rows used."""

    def where(self, number: int) -> str:
        """The place of the row with this number, for the user to find."""
        row = number
        for stretch in self.stretches:
            if row < stretch.count:
                break
            row -= stretch.count
        return stretch.where(row) or f"row {number + 1:,} of those that are not empty"

    def __add__(self, other: Tally) -> Tally:
        shared = {owner: self.ledgers[owner] + other.ledgers[owner] for owner in self.ledgers.keys() & other.ledgers}
        return Tally(
            self.read + other.read,
            self.empty + other.empty,
            self.stretches + other.stretches,
            self.notes + other.notes,
            {**self.ledgers, **other.ledgers, **shared},
            self.used + other.used,
            self.dropped + other.dropped,
            self.gaps + other.gaps,
            self.partial or other.partial,
            np.fmin(self.low, other.low),
            np.fmax(self.high, other.high),
        )
