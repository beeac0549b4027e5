"""Dyeings in memory, as every model here takes them."""

from dataclasses import dataclass, replace

import numpy as np

from footpoint.arrays import Floats, Integers, Mask
from footpoint.selection.keys import row_keys


@dataclass(frozen=True, eq=False)
class Dyeings:
    """m recipes of n dyes, and the spectra that they gave at k wavelengths."""

    doses: Floats
    """(m, n), none negative, in any one unit."""
    reflectances: Floats
    """(m, k), as fractions; NaN where nothing was measured."""
    weights: Floats
    """(m,), all positive."""

    def __len__(self) -> int:
        return len(self.doses)

    def __getitem__(self, rows: Mask | Integers) -> Dyeings:
        return Dyeings(self.doses[rows], self.reflectances[rows], self.weights[rows])

    def distinct(self) -> Dyeings:
        """One of each set of identical rows, weighing as many average rows as the set did."""
        keys = row_keys(np.hstack([self.doses, np.nan_to_num(self.reflectances)]))
        _, first, of_row = np.unique(keys, return_index=True, return_inverse=True)
        return replace(self[first], weights=np.bincount(of_row, self.weights) / self.weights.mean())

    @property
    def uses(self) -> Integers:
        """(n,): how many rows hold each dye."""
        return np.asarray(np.count_nonzero(self.doses, axis=0))

    @property
    def depth(self) -> float:
        """The median total dose. The models measure doses by it, and so do not depend on their unit."""
        totals = self.doses.sum(axis=1)
        return float(np.median(totals[totals > 0])) if totals.any() else 1.0


def filled(wavelengths: Floats, curves: Floats) -> Floats:
    """The curves with straight lines across their NaNs, and level lines past their ends."""
    curves = curves.copy()
    for row in np.flatnonzero(np.isnan(curves).any(axis=1)):
        known = ~np.isnan(curves[row])
        curves[row] = np.interp(wavelengths, wavelengths[known], curves[row, known])
    return curves


def resampling(old: Floats, new: Floats) -> Floats:
    """The matrix that takes rows of values at the `old` wavelengths to the `new` ones, as `filled` would."""
    return np.array([np.interp(new, old, unit) for unit in np.eye(len(old))])
