"""A fitted dye house: its predictions, its proposals and its file."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from footpoint.arrays import Floats
from footpoint.dye import plots, text
from footpoint.dye.colorimetry import TUNGSTEN, Light
from footpoint.dye.matching import Match, Matcher, Proposal
from footpoint.dye.models import Models, Score
from footpoint.dye.palette import Palette
from footpoint.dye.queries import read_recipes, read_targets
from footpoint.dye.sheets import Unit
from footpoint.errors import ExtrapolationWarning, InputError, warn
from footpoint.model import archive
from footpoint.model.record import joined
from footpoint.selection.keys import row_keys
from footpoint.selection.splits import Holdout
from footpoint.tables.choice import Patterns
from footpoint.tables.inputs import Data
from footpoint.tables.output import PathLike, atomic, check_outputs
from footpoint.tables.reading import Reading

DISPUTED = 15.0
"""CIELAB units between the two models. Of Song and Zhang's dyeings, held out, one in 25 is past this, and there both
miss by four or five times as much as usual."""


@dataclass(frozen=True, eq=False)
class Prediction:
    """Of some recipes. Colours are for daylight (D65) and the 10° observer."""

    labels: list[str]
    reflectances: Floats
    """(rows, k), in the unit of the past dyeings."""
    lab: Floats
    """(rows, 3): L*, a* and b*."""
    colours: list[str]
    """The nearest that a screen can show, such as "#1a2b3c"."""
    cautions: list[str | None]
    table: pl.DataFrame = field(repr=False)
    """All of this, after the columns that were kept."""


@dataclass(frozen=True, repr=False, eq=False)
class DyeHouse:
    """What `dye.fit` returns and `dye.load` reads. It holds every distinct past recipe and spectrum."""

    palette: Palette
    readings: tuple[str, ...]
    """The names of the columns of reflectance."""
    wavelengths: Floats
    daylight: Light
    unit: Unit
    models: Models
    rows: int
    x: tuple[str, ...]
    y: tuple[str, ...]
    """The patterns that named the dyes and the readings."""
    notes: tuple[str, ...]
    """Choices made in reading the table."""
    holdout: Holdout | None
    scores: dict[str, Score]
    """For "paper", "lookup", "physical" and "kernel", if rows were held out."""
    sources: tuple[str, ...] = field(default=(), metadata={"saved": False})
    """The files it was fitted on, which it refuses to write over."""

    @property
    def test_error(self) -> dict[str, float]:
        """Each model's relative error on held-out reflectances, as a mean over the splits."""
        return {name: float(score.errors.mean()) for name, score in self.scores.items()}

    @property
    def delta_e(self) -> dict[str, float]:
        """Each model's median CIEDE2000 on them, likewise."""
        return {name: float(score.differences.mean()) for name, score in self.scores.items()}

    def spectra(self) -> pl.DataFrame:
        """The physical model: the cloth's K/S, then the K/S that a unit of each dye adds."""
        values = np.vstack([self.models.physical.cloth, self.models.physical.spectra])
        before = [
            pl.Series("dye", ["(cloth)", *self.palette.names]),
            pl.Series("recipes", [None, *self.palette.uses.tolist()]),
        ]
        return joined(self._columns(values), before)

    def predict(self, data: Data, *, using: str = "kernel", keep: Patterns = (), **reading: Any) -> Prediction:
        """The spectrum and the colour of each recipe in a table, or of one such as {"D100": 0.5, "D120": 0.1}.

        Args:
            using: "kernel" or "physical". `scores` says which does better on this house's dyeings.
            keep: Columns to copy, such as a recipe's number.

        Raises:
            InputError: A dose is negative, or belongs to a dye that is in no past dyeing.

        Warns:
            ExtrapolationWarning: A recipe holds a rarely used dye or far more of a dye than any past one, or the two
                models disagree widely about it.
        """
        if using not in ("kernel", "physical"):
            raise InputError(f'the model to use is {using!r}: give "kernel" or "physical"')
        query = read_recipes(data, self.palette.names, self.x, self.y, _listed(keep), Reading(**reading))
        kernel, physical = self.models.kernel.predict(query.values), self.models.physical.predict(query.values)
        spectra = physical if using == "physical" else kernel
        cautions = self.palette.cautions(query.values, using == "physical")
        for row, gap in self._disputed(query.values, kernel, physical):
            dispute = f"the kernel and the physical model differ by {gap:.0f} CIELAB units, so trust neither"
            cautions[row] = cautions[row] or dispute
        if doubted := [row for row, caution in enumerate(cautions) if caution]:
            place = f"{len(doubted):,} of the recipes are doubtful; first, {query.sheet.where(doubted[0])}: "
            warn(ExtrapolationWarning(place * (len(cautions) > 1) + str(cautions[doubted[0]])))
        lab, colours, spectra = self.daylight.lab(spectra), self.daylight.codes(spectra), self.unit.value * spectra
        columns = [*map(pl.Series, "Lab", lab.T, strict=True), pl.Series("colour", colours), *self._columns(spectra)]
        table = joined([*columns, pl.Series("caution", cautions, pl.String)], query.sheet.kept)
        return Prediction(query.labels, spectra, lab, colours, cautions, table)

    def match(
        self,
        data: Data,
        y: Patterns = (),
        *,
        max_dyes: int | None = None,
        count: int = 3,
        illuminant: str = TUNGSTEN,
        unit: str | None = None,
        keep: Patterns = (),
        **reading: Any,
    ) -> list[Match]:
        """Up to `count` recipes for each target spectrum in a table, or for one such as {"LS400": 12.5, ...}.

        They are corrections of past recipes by the physical model, scored by the kernel model. None has been
        dyed: each is a first trial for the laboratory.

        Args:
            y: The columns of reflectance, if they are not named as the house's are. The wavelengths may differ.
            max_dyes: The most dyes in a recipe; by default as many as the past recipe had.
            illuminant: The second light under which to score: a CIE name such as "A", "F11" or "LED-B3".
            unit, keep: As for `dye.fit` and `predict`.

        Raises:
            InputError: A target is no spectrum, or an option cannot be used.
        """
        for name, number in (("the most dyes", 1 if max_dyes is None else max_dyes), ("the count", count)):
            if not isinstance(number, Integral) or number < 1:
                raise InputError(f"{name} must be a whole number, at least 1, not {number!r}")
        lights = self.daylight, Light.of(illuminant, self.wavelengths)
        patterns = _listed(y) or self.y
        query = read_targets(data, self.wavelengths, patterns, Unit.named(unit), _listed(keep), Reading(**reading))
        matcher = Matcher(self.models, self.palette, lights[0], max_dyes or len(self.palette.names))
        targets = zip(query.labels, query.values, lights[0].codes(query.values), strict=True)
        return [
            Match(label, self.unit.value * target, colour, lights[1].name, self._judged(matcher, target, count, lights))
            for label, target, colour in targets
        ]

    def plot(self, path: PathLike) -> None:
        """Draw each dye's spectrum, in a .png, .svg or .pdf file."""
        check_outputs([path], self.sources)
        plots.save(path, lambda: plots.dyes(self.palette, self.models.physical, self.wavelengths, self.daylight))

    def save(self, path: PathLike) -> None:
        """Write the house for `dye.load`. If that fails, an earlier file of this name is left as it was."""
        check_outputs([path], self.sources)
        with atomic(path) as stream:
            archive.write(self, stream, archive.DYE_HOUSE)

    def __repr__(self) -> str:
        return text.describe_house(self)

    def _disputed(self, doses: Floats, first: Floats, second: Floats) -> list[tuple[int, float]]:
        """The new recipes whose predicted colours lie far apart, unless a brightener explains that."""
        gaps = np.linalg.norm(self.daylight.lab(first) - self.daylight.lab(second), axis=1)
        rows = np.flatnonzero((gaps > DISPUTED) & ~doses[:, self.palette.brighteners].any(axis=1))
        rows = rows[~np.isin(row_keys(doses[rows]), row_keys(self.models.past.doses))] if len(rows) else rows
        return [(row, gaps[row]) for row in rows.tolist()]

    def _judged(
        self, matcher: Matcher, target: Floats, count: int, lights: tuple[Light, Light]
    ) -> tuple[Proposal, ...]:
        recipes, rows = matcher.propose(target, count)
        spectra, origins = self.models.kernel.predict(recipes), self.models.past[rows]
        first, second = (light.difference(spectra, target) for light in lights)
        before, colours = lights[0].difference(origins.reflectances, target), lights[0].codes(spectra)
        cautions = self.palette.cautions(recipes)
        return tuple(
            Proposal(
                self.palette.recipe(recipes[i]),
                self.unit.value * spectra[i],
                colours[i],
                float(first[i]),
                float(second[i]),
                self.palette.recipe(origins.doses[i]),
                float(before[i]),
                cautions[i],
            )
            for i in np.argsort(first, kind="stable")
        )

    def _columns(self, spectra: Floats) -> list[pl.Series]:
        return [*map(pl.Series, self.readings, spectra.T, strict=True)]


def load(path: PathLike) -> DyeHouse:
    """The house that `DyeHouse.save` or `footpoint dye fit -o` wrote. Nothing in the file is run.

    Raises:
        InputError: The file is missing, truncated, damaged, of a later version, or not a dye house's.
    """
    return archive.read(DyeHouse, path, _check, archive.DYE_HOUSE)


def _check(house: DyeHouse) -> None:
    """Raise a ValueError unless the parts agree."""
    palette, past, physical, kernel = house.palette, house.models.past, house.models.physical, house.models.kernel
    m, n, k, landmarks = len(past), len(palette.names), len(house.readings), len(kernel.X)
    expected = [
        *((array, (n,)) for array in (palette.uses, palette.usual, palette.most, palette.separable)),
        *((array, (k,)) for array in (house.wavelengths, physical.cloth, kernel.mean)),
        (palette.brighteners, (n,)),
        (house.daylight.weights, (k, 3)),
        (past.doses, (m, n)),
        (past.reflectances, (m, k)),
        (past.weights, (m,)),
        (physical.spectra, (n, k)),
        (kernel.landmarks, (landmarks, n)),
        (kernel.X, (landmarks, k)),
    ]
    for array, shape in expected:
        if array.shape != shape or not array.size or not np.isfinite(array).all():
            raise ValueError(f"an array of shape {array.shape} stands where {shape} finite numbers belong")
    if not kernel.depth > 0 or min(array.min() for array, _ in expected[:-1]) < 0:
        raise ValueError("a dose or a reading is negative")
    repr(house)


def _listed(patterns: Patterns) -> list[str]:
    return [patterns] if isinstance(patterns, str) else list(patterns)
