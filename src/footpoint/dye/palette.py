"""A house's dyes, and how far the past dyeings vouch for each."""

from dataclasses import dataclass

import numpy as np

from footpoint.api.options import Options
from footpoint.api.solve import solve_quietly
from footpoint.arrays import Floats, Integers, Mask
from footpoint.diagnostics.findings import counted
from footpoint.dye.dyeings import Dyeings
from footpoint.model.prediction import FAR
from footpoint.rows import ArrayRows, Block
from footpoint.selection.keys import row_keys

RARE = 5
"""A dye in no more recipes than this has a spectrum that one faulty record can decide."""


@dataclass(frozen=True, eq=False)
class Palette:
    """Each array has an entry for each dye."""

    names: tuple[str, ...]
    uses: Integers
    """Distinct recipes that hold it."""
    usual: Floats
    """Its median dose, where it is used."""
    most: Floats
    separable: Mask
    """False if it only occurs in fixed proportion to others, so that its share of their colour is a guess."""
    brighteners: Mask
    """Whether it takes cloth over 100%."""

    @staticmethod
    def of(names: tuple[str, ...], past: Dyeings) -> Palette:
        """Every dye must have been used."""
        recipes = past.doses[np.unique(row_keys(past.doses), return_index=True)[1]]
        rows = ArrayRows(Block(recipes, np.zeros((len(recipes), 1))))
        glowing = past[past.reflectances.max(axis=1) > 1]
        return Palette(
            names,
            np.count_nonzero(recipes, axis=0),
            np.array([np.median(doses[doses > 0]) for doses in recipes.T]),
            recipes.max(axis=0),
            solve_quietly(rows, Options(intercept=True)).identified,
            _brighteners(past, glowing),
        )

    @property
    def rare(self) -> Mask:
        return self.uses <= RARE

    def among(self, chosen: Mask) -> list[str]:
        return [self.names[place] for place in np.flatnonzero(chosen)]

    def recipe(self, doses: Floats) -> dict[str, float]:
        """The dyes that are used, with their doses."""
        return {self.names[place]: float(doses[place]) for place in np.flatnonzero(doses)}

    def cautions(self, doses: Floats, physical: bool = False) -> list[str | None]:
        """For each recipe, why its predicted colour deserves less trust than the scores suggest, if it does."""
        suspects = self.rare | ~self.separable | (self.brighteners & physical)
        doubtful = (doses > (1 + FAR) * self.most) | ((doses > 0) & suspects)
        cautions: list[str | None] = [None] * len(doses)
        for row in np.flatnonzero(doubtful.any(axis=1)):
            cautions[row] = "; ".join(
                self._caution(dye, doses[row, dye]) for dye in np.flatnonzero(doubtful[row]).tolist()
            )
        return cautions

    def _caution(self, dye: int, dose: float) -> str:
        if self.rare[dye]:
            return f"{self.names[dye]} is rarely used ({counted(int(self.uses[dye]), 'past recipe')})"
        if dose > (1 + FAR) * self.most[dye]:
            return f"{self.names[dye]} is at {dose:g}, but was never used above {self.most[dye]:g}"
        if not self.separable[dye]:
            return f"{self.names[dye]} has only been used in fixed proportion to other dyes"
        return f"{self.names[dye]} is a brightener, whose glow the physical model cannot show"


def _brighteners(past: Dyeings, glowing: Dyeings) -> Mask:
    """The fewest dyes that account for the readings over 100%: a tint that goes with a brightener is not one."""
    found = np.zeros(past.doses.shape[1], bool)
    suspects = 2 * glowing.uses > past.uses
    while (counts := glowing.uses * suspects).any():
        found[dye := counts.argmax()] = True
        glowing = glowing[glowing.doses[:, dye] == 0]
    return found
