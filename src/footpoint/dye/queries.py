"""What is asked of a fitted house: recipes to predict, and shades to match."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
import polars as pl

from footpoint.arrays import Floats
from footpoint.dye.dyeings import filled, resampling
from footpoint.dye.sheets import SEEN, Sheet, Unit, by_wavelength, select, spans
from footpoint.errors import InputError
from footpoint.tables.columns import Kind, infer_kinds
from footpoint.tables.inputs import Data, open_sources
from footpoint.tables.names import Names, listing
from footpoint.tables.reading import Reading


@dataclass(frozen=True)
class Query:
    values: Floats
    """Doses of the house's dyes, or reflectances at its wavelengths."""
    sheet: Sheet

    @property
    def labels(self) -> list[str]:
        """For each row, its cells that were kept, or else its number."""
        if kept := self.sheet.kept:
            return pl.select(pl.concat_str(kept, separator=" ", ignore_nulls=True)).to_series().to_list()
        return [str(row + 1) for row in range(len(self.values))]


def read_recipes(
    data: Data, dyes: Sequence[str], x: Sequence[str], y: Sequence[str], keep: Sequence[str], reading: Reading
) -> Query:
    """A dye that has no column was not used. `x` and `y` are the patterns that the house was fitted with."""
    known = Names(dyes)
    for name, dose in data.items() if _is_row(data) else ():
        if dose and not known.named(str(name)) and name not in keep:
            raise InputError(_unknown(name, dyes))
    sources = open_sources(_as_table(data), [*dyes, *keep], reading)
    names = sources[0].names
    present = [name for name in dyes if names.named(name)]
    for source in sources[1:]:
        if sorted(filter(None, source.names.all)) != sorted(filter(None, names.all)):
            raise InputError(f"{source.names.owner} and {names.owner} differ in their columns: give one at a time")
    aside = {names.all[place] for pattern in [*y, *keep] for place in names.matching(pattern)}
    others = [name for name in names.all if name and name not in aside and not known.named(name)]
    if len(present) == len(dyes):  # a full table, as was fitted: only what looks like a dye can be one
        others = [name for name in others if any(names.place(name) in names.matching(pattern) for pattern in x)]
    strangers = [name for name, kind in infer_kinds(sources, others, reading).items() if kind is Kind.NUMBER]
    if not present and not strangers:
        raise InputError(f"{names.owner} has a column for none of the model's dyes, which are {listing(dyes)}")
    sheet = Sheet.read(sources, reading, [*present, *strangers], keep=keep)
    sheet.refuse(
        np.nan_to_num(sheet.matrix(strangers)) != 0,
        lambda _, j: f"{_unknown(strangers[j], dyes)}; if it is no dye, give --keep {strangers[j]!r}",
    )
    given = sheet.doses(present)
    sheet.refuse(
        np.isnan(given),
        lambda _, j: f"the dose of {present[j]!r} is blank: fill it in, with 0 if the dye is not used",
    )
    doses = np.zeros((len(given), len(dyes)))
    doses[:, [known.place(name) for name in present]] = given
    return Query(doses, sheet)


def read_targets(
    data: Data, wavelengths: Floats, y: Sequence[str], unit: Unit | None, keep: Sequence[str], reading: Reading
) -> Query:
    """The targets may have been measured at other wavelengths than the house's, and in another unit."""
    sources = open_sources(_as_table(data), [*y, *keep], reading)
    names, measured_at = by_wavelength(select(sources, y, reading))
    sheet = Sheet.read(sources, reading, names, keep=keep)
    reflectances, _ = sheet.reflectances(names, unit)
    sheet.refuse(
        ~spans(measured_at, reflectances),
        lambda *_: f"too few readings between {SEEN[0]} and {SEEN[1]} nm are above zero: measure the target again",
    )
    return Query(filled(measured_at, reflectances) @ resampling(measured_at, wavelengths), sheet)


def _unknown(name: str, dyes: Sequence[str]) -> str:
    return (
        f"{name!r} is in no past dyeing, so its colour is unknown: correct the name (the dyes are "
        f"{listing(dyes, 6)}), or fit again with dyeings of it"
    )


def _is_row(data: Data) -> bool:
    return isinstance(data, Mapping) and all(isinstance(value, Real) for value in data.values())


def _as_table(data: Data) -> Data:
    return {name: [float(value)] for name, value in data.items()} if _is_row(data) else data
