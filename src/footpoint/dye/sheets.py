"""Tables as a dye house keeps them: a column for each dye and for each wavelength."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np
import polars as pl

from footpoint.arrays import Floats, Mask
from footpoint.errors import InputError
from footpoint.tables.batch import Batch, Parser
from footpoint.tables.batches import stream
from footpoint.tables.columns import Column, Kind, infer_kinds
from footpoint.tables.names import listing
from footpoint.tables.reading import Reading
from footpoint.tables.source import Source

DYES, READINGS = "D*", "LS*"

BRIGHTEST = 2.5
"""An optical brightener takes cloth to about 150%, and a fluorescent dye to about 200%."""

DARKEST = 0.005
"""The surface of the blackest cloth reflects more than this."""

HABIT = 0.1
"""A recipe leaves most dyes out. If blanks are fewer than this share of the doses, they are gaps in the records."""

SEEN = (440, 650)
"""Nanometres that a spectrum must span before it can be said to have a colour."""


class Unit(Enum):
    """Of reflectance. The value is that of a perfect white."""

    FRACTION = 1.0
    PERCENT = 100.0

    @staticmethod
    def named(name: str | None) -> Unit | None:
        if name not in (None, "percent", "fraction"):
            raise InputError(f'the unit is {name!r}: give "percent" or "fraction"')
        return None if name is None else Unit[name.upper()]


@dataclass(frozen=True)
class Sheet:
    """Some columns of a table, whole, and the way back from a row to its line."""

    batches: list[Batch]

    @staticmethod
    def read(
        sources: Sequence[Source],
        reading: Reading,
        numbers: Sequence[str],
        labels: Sequence[str] = (),
        keep: Sequence[str] = (),
    ) -> Sheet:
        columns = [*(Column(name, Kind.NUMBER) for name in numbers), *(Column(name, Kind.TEXT) for name in labels)]
        parser = Parser(tuple(columns), reading, verbatim=tuple(sources[0].names.select(keep)))
        sheet = Sheet(list(stream(sources, parser)))
        if not any(map(len, sheet.batches)):
            raise InputError(f"{sources[0].names.owner} has no rows below its header")
        return sheet

    def matrix(self, names: Sequence[str]) -> Floats:
        matrix = np.empty((sum(map(len, self.batches)), len(names)))
        return np.concatenate([batch.matrix(list(names)) for batch in self.batches], out=matrix)

    def labels(self, name: str) -> pl.Series:
        return pl.concat(batch.labels[name] for batch in self.batches)

    @property
    def kept(self) -> list[pl.Series]:
        return [pl.concat(parts) for parts in zip(*(batch.verbatim for batch in self.batches), strict=True)]

    def where(self, row: int) -> str:
        for batch in self.batches:
            if row < len(batch):
                break
            row -= len(batch)
        return batch.locate(int(batch.lines[row]))

    def refuse(self, cells: Mask, problem: Callable[[int, int], str]) -> None:
        """Raise for the first of these cells, if there is any. `problem` gets its row and column."""
        if cells.any():
            row, column = divmod(int(cells.argmax()), cells[0].size)
            raise InputError(f"{self.where(row)}: {problem(row, column)}")

    def doses(self, dyes: Sequence[str]) -> Floats:
        """A blank means that the dye was not used if that is the table's habit. Otherwise it is NaN."""
        doses = self.matrix(dyes)
        self.refuse(
            doses < 0,
            lambda i, j: (
                f"the dose of {dyes[j]!r} is {doses[i, j]:g}, but none can be negative: correct it, "
                f"or give --na {doses[i, j]:g} if it marks a missing value"
            ),
        )
        blank = np.isnan(doses)
        if blank.sum() > max(np.sum(doses == 0), HABIT * doses.size):
            doses[blank] = 0.0
        return doses

    def reflectances(self, names: Sequence[str], unit: Unit | None) -> tuple[Floats, Unit]:
        """Fractions, with NaN for a blank and for the 0 that an instrument writes where it did not measure."""
        values = self.matrix(names)
        values[values == 0] = np.nan
        if np.isnan(values).all():
            raise InputError(f"the columns {listing(names, 3)} hold no reading but blanks and zeros")
        unit = unit or self._unit(values)
        self.refuse(
            (values < 0) | (values > BRIGHTEST * unit.value),
            lambda i, j: (
                f"{names[j]!r} is {values[i, j]:g}, which as a {unit.name.lower()} is no reflectance: "
                f"correct it, or give --na {values[i, j]:g} if it marks a missing value"
            ),
        )
        values /= unit.value
        return values, unit

    def _unit(self, values: Floats) -> Unit:
        peaks = np.fmax.reduce(values, axis=1)
        percent = peaks > BRIGHTEST
        fraction = ~percent & ((peaks <= 1) | (np.fmin.reduce(values, axis=1) < DARKEST * 100))
        if not (percent.any() or fraction.any()):
            raise InputError(
                f"the readings lie between {np.nanmin(values):g} and {np.nanmax(values):g}, which is black in "
                "percent and white as a fraction: give --unit percent or --unit fraction"
            )
        unit, odd = (Unit.PERCENT, fraction) if percent.sum() >= fraction.sum() else (Unit.FRACTION, percent)
        self.refuse(
            odd,
            lambda i, _: (
                f"the readings run from {np.nanmin(values[i]):g} to {peaks[i]:g}, although most rows are "
                f"in {'percent' if unit is Unit.PERCENT else 'fractions'}: use one unit throughout, or give "
                f"--unit {unit.name.lower()} if the row is right"
            ),
        )
        return unit


def select(sources: Sequence[Source], patterns: Sequence[str], reading: Reading) -> list[str]:
    """The columns that the patterns stand for, without those of words, such as Date, that a glob caught by accident."""
    names = sources[0].names
    chosen = names.select(patterns)
    for source in sources[1:]:
        if extra := [name for name in source.names.select(patterns) if not names.named(name)]:
            raise InputError(
                f"{source.names.owner} has {listing(extra)}, which {names.owner} lacks: "
                "give every file the same columns"
            )
    kinds = infer_kinds(sources, [name for name in chosen if name not in patterns and not numbered(name)], reading)
    return [name for name in chosen if kinds.get(name) not in (Kind.TEXT, Kind.DATE)]


def numbered(name: str) -> bool:
    return any(map(str.isdigit, name))


def by_wavelength(names: Sequence[str]) -> tuple[list[str], Floats]:
    """The names in the order of the wavelengths that they hold, and those in nanometres."""
    found: dict[float, str] = {}
    for name in names:
        numbers = [float(text) for text in re.findall(r"\d+(?:\.\d+)?", name) if 200 <= float(text) <= 2500]
        if not numbers:
            raise InputError(
                f"the column {name!r} names no wavelength in nanometres, as LS450 or 450nm does: rename it, "
                "or leave it out of -y"
            )
        if found.setdefault(numbers[-1], name) != name:
            raise InputError(f"{found[numbers[-1]]!r} and {name!r} both name {numbers[-1]:g} nm: leave one out of -y")
    if not spans(wavelengths := np.array(sorted(found)), np.ones((1, len(found))))[0]:
        raise InputError(
            f"the columns {listing(names, 4)} do not span {SEEN[0]} to {SEEN[1]} nm, so they have no colour: "
            "name all the readings with -y"
        )
    return [found[wavelength] for wavelength in wavelengths], wavelengths


def spans(wavelengths: Floats, reflectances: Floats) -> Mask:
    """The rows with readings at both ends of the visible range, and at half of the wavelengths within it."""
    measured = ~np.isnan(reflectances)
    blue, red = wavelengths <= SEEN[0], wavelengths >= SEEN[1]
    within = measured[:, ~(blue | red)]
    return np.asarray(
        measured[:, blue].any(axis=1) & measured[:, red].any(axis=1) & (2 * within.sum(1) >= len(within.T))
    )
