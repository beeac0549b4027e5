"""`dye.fit`: a table of past dyeings in, a `DyeHouse` out."""

from typing import Any

import numpy as np

from footpoint.arrays import Floats, Mask
from footpoint.diagnostics.findings import counted
from footpoint.dye.colorimetry import DAYLIGHT, Light
from footpoint.dye.dyeings import Dyeings
from footpoint.dye.house import DyeHouse
from footpoint.dye.models import Models, validate
from footpoint.dye.palette import Palette
from footpoint.dye.sheets import DYES, READINGS, SEEN, Sheet, Unit, by_wavelength, numbered, select, spans
from footpoint.errors import InputError
from footpoint.model.fitting import as_holdout
from footpoint.selection.keys import Keys, row_keys
from footpoint.tables.choice import Choice, Patterns
from footpoint.tables.inputs import Data, input_paths, open_sources
from footpoint.tables.names import listing
from footpoint.tables.reading import Reading


def fit(
    data: Data,
    y: Patterns = (),
    x: Patterns = (),
    *,
    unit: str | None = None,
    weights: str | None = None,
    missing: str = "drop",
    holdout: float | None = 0.2,
    repeats: int = 1,
    split: str = "grouped",
    group: Patterns = (),
    seed: int = 0,
    **reading: Any,
) -> DyeHouse:
    """Fit the physical and the kernel model to past dyeings, and score them on dyeings held out.

    The table is held in memory. Time and memory are linear in its rows.

    Args:
        data: A table as for `footpoint.fit`, with a row for each dyeing.
        y: The columns of reflectance, "LS*" by default. Each name holds its wavelength in nanometres. A zero
            or a blank was not measured.
        x: The columns of doses, "D*" by default, in any one unit.
        unit: "percent" or "fraction", if the readings do not show which they are.
        weights: The column that holds each row's weight.
        missing: "drop" leaves out and counts the rows that lack a dose or too many readings; "error" names one.
        holdout: The share of rows on which to score each of `repeats` splits; None or 0 for no scores. The
            models are then fitted on all rows.
        split: "grouped" keeps rows on one side if they have the same recipe, or agree in the columns `group`,
            by default the spectrum. "random" does not, and flatters every model that remembers rows.
        **reading: As for `footpoint.fit`: sep, skip, footer, encoding, na, decimal, dates, sheet.

    Raises:
        InputError: A dose is negative, a reading is no reflectance, or a column or an option cannot be used.

    >>> from footpoint import dye
    >>> past = {"D1": [0.1, 0.2, 0.4], "LS400": [64.2, 53.7, 42.0], "LS700": [86.8, 81.9, 75.4]}
    >>> house = dye.fit(past, holdout=None)
    >>> house.spectra().row(1)[0], house.models.physical.spectra.round(2)
    ('D1', array([[1. , 0.1]]))
    """
    choice = Choice(y or READINGS, x or DYES, weights=weights, group=group, missing=missing)
    splitting = as_holdout(holdout or None, repeats, seed, split, bool(choice.group))
    notes: list[str] = []
    dyeings, dyes, readings, known_unit, groups = _read(
        data, choice, Unit.named(unit), Reading(**reading), not x, notes
    )
    wavelengths = by_wavelength(readings)[1]
    scores = validate(dyeings, wavelengths, groups, splitting) if splitting else {}
    models = Models.fit(dyeings, wavelengths)
    return DyeHouse(
        Palette.of(tuple(dyes), models.past),
        tuple(readings),
        wavelengths,
        Light.of(DAYLIGHT, wavelengths),
        known_unit,
        models,
        len(dyeings),
        tuple(choice.x),
        tuple(choice.y),
        tuple(notes),
        splitting,
        scores,
        tuple(str(path.absolute()) for path in input_paths(data)),
    )


def _read(
    data: Data, choice: Choice, unit: Unit | None, reading: Reading, by_default: bool, notes: list[str]
) -> tuple[Dyeings, list[str], list[str], Unit, Keys]:
    """The usable rows; the names of the dyes and readings that they hold; their unit; and their groups."""
    sources = open_sources(data, choice.wanted(), reading)
    names = sources[0].names
    notes += sources[0].notes
    readings, wavelengths = by_wavelength(select(sources, choice.y, reading))
    weights = [] if choice.weights is None else [names.all[names.place(choice.weights)]]
    group = names.select(choice.group)
    dyes = _dyes(select(sources, choice.x, reading), [*readings, *weights], group, by_default)
    numbers = [*dyes, *readings, *weights]
    if others := [name for name in names.all if name and name not in (*numbers, *group)]:
        notes.append(f"Left out, as neither doses nor readings: {listing(others)}. Name any dyes among them with -x.")
    sheet = Sheet.read(sources, reading, numbers, [name for name in group if name not in numbers])
    reflectances, unit = sheet.reflectances(readings, unit)
    everything = Dyeings(sheet.doses(dyes), reflectances, _weights(sheet, weights, len(reflectances)))
    usable = _usable(sheet, everything, wavelengths, choice.missing, notes)
    dyeings = everything if usable.all() else everything[usable]
    keys = [_keys(sheet, name, numbers) for name in group]
    groups = row_keys(np.nan_to_num(np.column_stack(keys) if keys else reflectances))[usable]

    used, measured = dyeings.uses > 0, np.asarray(~np.isnan(dyeings.reflectances).all(axis=0))
    if not used.any():
        raise InputError(f"every dose in {listing(dyes, 4)} is zero: name the columns of doses with -x")
    dyes, readings = _only(dyes, used, "never used", notes), _only(readings, measured, "never measured", notes)
    dyeings = Dyeings(dyeings.doses.compress(used, axis=1), dyeings.reflectances.compress(measured, 1), dyeings.weights)
    if gaps := int(np.isnan(dyeings.reflectances).any(axis=1).sum()):
        notes.append(f"Taken as not measured: the zero or blank readings in {counted(gaps, 'row')}.")
    return dyeings, dyes, readings, unit, groups


def _dyes(matched: list[str], taken: list[str], group: list[str], by_default: bool) -> list[str]:
    """The default pattern is trusted less than the user's own."""
    dyes = [name for name in matched if name not in taken]
    if by_default:
        dyes = [name for name in dyes if numbered(name) or name not in group]
        if 0 < len(plain := [name for name in dyes if not numbered(name)]) < len(dyes):
            raise InputError(
                f"{DYES} takes in {listing(plain)}, which unlike the other columns has no number and may be no dye: "
                f"give -x 'D*[0-9]*' to leave it out, or -x '{DYES}' to keep it"
            )
    if not dyes:
        raise InputError("no column holds doses: name them with -x")
    return dyes


def _weights(sheet: Sheet, names: list[str], rows: int) -> Floats:
    weights = sheet.matrix(names)[:, 0] if names else np.ones(rows)
    sheet.refuse(weights < 0, lambda i, _: f"the weight is {weights[i]:g}, but none may be negative: use 0 instead")
    return weights


def _usable(sheet: Sheet, rows: Dyeings, wavelengths: Floats, missing: str, notes: list[str]) -> Mask:
    faults = {
        "a blank dose (write 0 if the dye was not used)": np.isnan(rows.doses).any(axis=1),
        f"too few readings between {SEEN[0]} and {SEEN[1]} nm": ~spans(wavelengths, rows.reflectances),
        "no weight": np.isnan(rows.weights),
    }
    usable = rows.weights != 0
    for fault, found in faults.items():
        if (found := found & usable).any():
            first = sheet.where(int(found.argmax()))
            if missing == "error":
                raise InputError(f'{first} has {fault}: fill it in, or use missing="drop"')
            notes.append(f"Dropped: {counted(int(found.sum()), 'row')} with {fault}; first, {first}.")
            usable &= ~found
    if not usable.any():
        raise InputError(" ".join(["no row can be used.", *notes]) if notes else "every row has weight zero")
    return np.asarray(usable)


def _keys(sheet: Sheet, name: str, numbers: list[str]) -> Floats:
    if name in numbers:
        return sheet.matrix([name])
    return np.asarray(sheet.labels(name).rank("dense").fill_null(0), dtype=np.float64)


def _only(names: list[str], kept: Mask, fault: str, notes: list[str]) -> list[str]:
    if not kept.all():
        notes.append(f"Left out, as {fault}: {listing(names[place] for place in np.flatnonzero(~kept))}.")
    return [names[place] for place in np.flatnonzero(kept)]
