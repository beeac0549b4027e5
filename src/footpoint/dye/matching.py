"""Recipes for a target shade, by correcting the past recipes that came nearest to it.

A free search over all dyes finds the recipes on which its model is most wrong. So, as a colourist would, this
starts from a recipe c₀ whose spectrum R₀ was measured, keeps to its dyes, and asks the physical model P only
for the effect of a change: R(c) = R₀·P(c)/P(c₀). Gauss-Newton steps, each a bounded least-squares problem, bring
R(c) to the target's colour in daylight and, less strictly, to its spectrum, which keeps the match in other light.

The kernel model has no part in this. It is left to judge the result.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from footpoint.api.solve import solve
from footpoint.arrays import Floats, Integers
from footpoint.dye.colorimetry import Light
from footpoint.dye.models import Models
from footpoint.dye.palette import Palette

SPECTRAL = 0.5
"""What a unit of lightness between the two spectra counts, beside a unit between their colours."""

DAMPING = 1.0
"""What it counts to double a dose. Six dyes can give one colour in many ways, and the least change is safest."""

DISTRUST = 0.3
"""The share of a correction by which it is expected to miss, which favours starts near the target."""

STEPS, SETTLED, LENGTHS = 12, 1e-3, 0.5 ** np.arange(6)
"""At most so many steps, until one gains less than this share, each the best of these lengths."""

NUDGE = 1e-6
"""Of a dose, for the Jacobian's differences."""

STARTS = 6
"""Past recipes that are tried beyond those asked for."""


@dataclass(frozen=True, eq=False)
class Proposal:
    """A recipe that has not been dyed. Its spectrum and its scores are the kernel model's."""

    recipe: dict[str, float]
    reflectance: Floats
    colour: str
    delta_e: float
    """CIEDE2000 from the target, in daylight."""
    second_delta_e: float
    """The same under the second illuminant. Much more than `delta_e` means that the match is metameric."""
    origin: dict[str, float]
    """The past recipe that was corrected."""
    origin_delta_e: float
    """From the target to that recipe's measured spectrum."""
    caution: str | None


@dataclass(frozen=True, eq=False)
class Match:
    """A target, and the proposals for it in the order of their `delta_e`."""

    label: str
    reflectance: Floats
    colour: str
    illuminant: str
    """The second one."""
    proposals: tuple[Proposal, ...]


class Matcher:
    """What the searches for several targets share."""

    def __init__(self, models: Models, palette: Palette, daylight: Light, most_dyes: int) -> None:
        self.models, self.palette, self.daylight, self.most_dyes = models, palette, daylight, most_dyes
        visibility = np.sqrt(daylight.weights.sum(axis=1))
        self.emphasis = SPECTRAL * visibility / np.linalg.norm(visibility)
        self.appearances = self._appearance(models.past.reflectances)
        self.sizes = np.count_nonzero(models.past.doses, axis=1)

    def propose(self, target: Floats, count: int) -> tuple[Floats, Integers]:
        """Up to `count` recipes, each of other dyes, and the rows of the past dyeings that they come from."""
        aim = self._appearance(target)
        order = np.argsort(np.linalg.norm(self.appearances - aim, axis=1), kind="stable")
        whole = self._starts(order[self.sizes[order] <= self.most_dyes], count + STARTS)
        thinned = self._starts(order[self.sizes[order] > self.most_dyes], count)
        best: dict[bytes, tuple[Floats, int]] = {}
        results = [(*self._corrected(row, aim), row) for row in [*whole, *thinned]]
        for _, doses, row in sorted(results, key=lambda result: result[0]):
            best.setdefault((doses > 0).tobytes(), (doses, row))
        recipes, rows = zip(*list(best.values())[:count], strict=True)
        return np.array(recipes), np.array(rows)

    def _starts(self, rows: Integers, count: int) -> Iterator[int]:
        """The first row of each of the first `count` sets of dyes."""
        seen: set[bytes] = set()
        for row in rows:
            if len(seen) < count and (dyes := (self.models.past.doses[row] > 0).tobytes()) not in seen:
                seen.add(dyes)
                yield int(row)
            if len(seen) == count:
                return

    def _corrected(self, row: int, aim: Floats) -> tuple[float, Floats]:
        """The expected squared miss of the best recipe near a past one, and its doses."""
        physical, past = self.models.physical, self.models.past
        calibration = past.reflectances[row] / physical.predict(past.doses[row])
        start = self._thinned(past.doses[row])
        free = (start > 0) & ~self.palette.brighteners  # the model cannot tell what a brightener's dose does
        units = np.diag(start)[free]

        def misses(changes: Floats) -> Floats:
            """For rows of relative changes to the free doses."""
            seen = self._appearance(calibration * physical.predict(start + changes @ units))
            return np.hstack([seen - aim, DAMPING * np.log1p(np.abs(changes)) * np.sign(changes)])

        x, limit = np.zeros(len(units)), self.palette.most[free] / start[free] - 1
        cost = first = float(np.sum(misses(x[None]) ** 2))
        for _ in range(STEPS * bool(free.any())):
            here, *nudged = misses(np.vstack([x, x + NUDGE * np.eye(len(x))]))
            step = solve((np.transpose(nudged) - here[:, None]) / NUDGE, -here, bounds=(-1 - x, limit - x)).coef
            trials = np.clip(x + LENGTHS[:, None] * step, -1, limit)
            costs, before = np.sum(misses(trials) ** 2, axis=1), cost
            if costs.min() < cost:
                x, cost = trials[costs.argmin()], float(costs.min())
            if cost >= (1 - SETTLED) * before:
                break
        return cost + DISTRUST**2 * first, _weighable(start + x @ units)

    def _thinned(self, doses: Floats) -> Floats:
        """Without the dyes that matter least, until few enough are left."""
        doses = doses.copy()
        while len(used := np.flatnonzero(doses)) > self.most_dyes:
            seen = self._appearance(self.models.physical.predict(np.vstack([doses, doses - np.diag(doses)[used]])))
            effects = np.where(self.palette.brighteners[used], np.inf, np.linalg.norm(seen[1:] - seen[0], axis=1))
            doses[used[effects.argmin()]] = 0
        return doses

    def _appearance(self, reflectances: Floats) -> Floats:
        """CIELAB, and the lightness at each wavelength."""
        return np.concatenate([self.daylight.lab(reflectances), self.emphasis * 116 * np.cbrt(reflectances)], axis=-1)


def _weighable(doses: Floats) -> Floats:
    """To four digits, so that what is scored is what is printed."""
    return np.array([float(f"{dose:.4g}") if dose > NUDGE * doses.max() else 0.0 for dose in doses])
