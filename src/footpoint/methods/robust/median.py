"""A weighted median in bounded memory, from a histogram whose bins narrow toward a guess.

Bins are spaced like floating-point numbers in their distance from the guess, and each remembers its least and
greatest value. So the median is known to 1/64 of the guess's own error, and an iteration whose guesses converge
ends with the exact median, however the rows were divided.
"""

from dataclasses import dataclass

import numpy as np

from footpoint.arrays import Floats

NEAREST, FARTHEST = 2.0**-44, 2.0**8
"""The range of distances that bins tell apart, as multiples of the guess."""

DROPPED_BITS = 52 - 6
"""Six bits of a distance's fraction make 64 bins for each power of two."""

EVEN_SPLIT = 1e-12
"""Weights that part in halves to within this share do so exactly, but for the rounding of their sums."""

_FIRST, _LAST = (np.array([NEAREST, FARTHEST]).view(np.int64) >> DROPPED_BITS).tolist()
_BINS = 2 * (_LAST - _FIRST + 1)


@dataclass(frozen=True)
class Histogram:
    """Of values that are not negative. Histograms about the same guess add."""

    weights: Floats
    least: Floats
    greatest: Floats

    @staticmethod
    def of(values: Floats, weights: Floats | None, guess: float) -> "Histogram":
        """The weights must be positive."""
        offsets = values / guess - 1
        bins = np.abs(offsets).clip(NEAREST, FARTHEST).view(np.int64)
        bins >>= DROPPED_BITS
        bins -= _FIRST
        bins ^= offsets.view(np.int64) >> 63  # below the guess, count down from −1
        bins += _BINS // 2
        least, greatest = np.full(_BINS, np.inf), np.zeros(_BINS)
        np.minimum.at(least, bins, values)
        np.maximum.at(greatest, bins, values)
        return Histogram(np.bincount(bins, weights, _BINS).astype(np.float64), least, greatest)

    def __add__(self, other: "Histogram") -> "Histogram":
        return Histogram(
            self.weights + other.weights,
            np.minimum(self.least, other.least),
            np.maximum(self.greatest, other.greatest),
        )

    def median(self) -> tuple[float, float]:
        """The median, as if each value were repeated by its weight, and a bound on its error."""
        filled = np.flatnonzero(self.weights > 0)
        totals = np.cumsum(self.weights[filled])
        half = totals[-1] / 2
        places = totals.searchsorted([half * (1 - EVEN_SPLIT), half * (1 + EVEN_SPLIT)])
        lower, upper = filled[places]
        if lower != upper:
            return float(self.greatest[lower] + self.least[upper]) / 2, 0.0
        width = self.greatest[lower] - self.least[lower]
        return float(self.greatest[lower] - width * ((totals[places[0]] - half) / self.weights[lower])), float(width)
