"""From spectra to what an eye sees: CIELAB for the CIE 1964 10° observer, CIEDE2000 and sRGB.

The CIE's tables and CIEDE2000 come from colour-science. Importing it takes many times as long as a prediction,
so a house keeps its daylight, and the two short conversions that a prediction needs are written out.
"""

import sys
import warnings
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from footpoint.arrays import Floats
from footpoint.dye.dyeings import resampling
from footpoint.errors import InputError, MissingExtraError, require

DAYLIGHT, TUNGSTEN = "D65", "A"

VISIBLE = np.arange(360.0, 781.0)

_OPPONENTS = np.array([[0.0, 116, 0], [500, -500, 0], [0, 200, -200]])
_PRIMARIES = np.array([[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]])
_SCREEN_WHITE = np.array([0.9505, 1.0, 1.0890])


@dataclass(frozen=True, eq=False)
class Light:
    """An illuminant, for spectra at given wavelengths. Past their ends spectra are taken to stay level."""

    name: str
    weights: Floats
    """(k, 3): takes reflectances to X, Y and Z, with Y = 1 for white."""

    @staticmethod
    def of(name: str, wavelengths: Floats) -> Light:
        colour = _colour()
        known = {key.casefold(): key for key in colour.SDS_ILLUMINANTS}
        if (key := known.get(name.casefold()) or known.get("fl" + name.casefold().removeprefix("f"))) is None:
            raise InputError(
                f"the illuminant {name!r} is unknown: give a CIE name, such as D65, D50, A, F2 (cool white), "
                "F11 (as TL84) or LED-B3"
            )
        source, observer = colour.SDS_ILLUMINANTS[key], colour.MSDS_CMFS["CIE 1964 10 Degree Standard Observer"]
        power = np.interp(VISIBLE, source.wavelengths, source.values)
        seen = power[:, None] * observer.values[np.isin(observer.wavelengths, VISIBLE)]
        return Light(key, resampling(wavelengths, VISIBLE) @ seen / seen[:, 1].sum())

    def lab(self, reflectances: Floats) -> Floats:
        """(..., 3): L*, a* and b*."""
        shares = self._relative(reflectances)
        roots = np.where(shares > (6 / 29) ** 3, np.cbrt(shares), shares * (29 / 6) ** 2 / 3 + 4 / 29)
        return np.asarray(roots @ _OPPONENTS.T - [16, 0, 0])

    def difference(self, first: Floats, second: Floats) -> Floats:
        """CIEDE2000 between spectra. About 1 is just visible."""
        return np.asarray(_colour().difference.delta_E_CIE2000(self.lab(first), self.lab(second)))

    def codes(self, reflectances: Floats) -> list[str]:
        """The nearest sRGB colour to each row, such as "#1a2b3c"."""
        linear = np.clip(self._relative(reflectances) * _SCREEN_WHITE @ _PRIMARIES.T, 0, 1)
        channels = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)
        packed = np.rint(255 * channels).astype(int) @ [1 << 16, 1 << 8, 1]
        return [f"#{code:06x}" for code in packed.tolist()]

    def _relative(self, reflectances: Floats) -> Floats:
        """X, Y and Z as shares of a perfect white's."""
        return np.asarray(reflectances @ (self.weights / self.weights.sum(axis=0)))


@cache
def _colour() -> Any:
    """colour-science, without the changes that importing it makes to NumPy's printing and to warnings."""
    if sys.version_info >= (3, 15) and find_spec("colour") is None:
        raise MissingExtraError(
            "colours need colour-science, which has no release for Python 3.15 yet: use Python 3.14"
        )
    with warnings.catch_warnings(), np.printoptions():
        warnings.simplefilter("ignore")
        return require("colour", "dye")
