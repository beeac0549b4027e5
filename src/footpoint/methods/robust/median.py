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

FEW_VALUES = 2048
"""Up to this many values are sorted sooner than binned."""

EVEN_SPLIT = 1e-12
"""Weights that part in halves to within this share do so exactly, but for the rounding of their sums."""

_FIRST, _LAST = (np.array([NEAREST, FARTHEST]).view(np.int64) >> DROPPED_BITS).tolist()
_BINS = 2 * (_LAST - _FIRST + 1)


@dataclass(frozen=True)
class Histogram:
    """Bins, in order, of values that are not negative. While those are few, each is a bin.

    Histograms about the same guess add.
    """

    weights: Floats
    least: Floats
    greatest: Floats
    guess: float
    binned: bool = False

    @staticmethod
    def of(values: Floats, weights: Floats | None, guess: float) -> Histogram:
        """The weights must be positive."""
        if len(values) > FEW_VALUES:
            return _binned(weights, values, values, guess)
        if weights is None:
            weights, values = np.ones(len(values)), np.sort(values)
        else:
            weights, values = weights[order := values.argsort()], values[order]
        return Histogram(weights, values, values, guess)

    def __add__(self, other: Histogram) -> Histogram:
        pairs = (self.weights, other.weights), (self.least, other.least), (self.greatest, other.greatest)
        weights, least, greatest = map(np.concatenate, pairs)
        if self.binned or other.binned:
            return _binned(weights, least, greatest, self.guess)
        return Histogram.of(least, weights, self.guess)

    def median(self) -> tuple[float, float]:
        """The median, as if each value were repeated by its weight, and a bound on its error."""
        totals = self.weights.cumsum()
        half = totals[-1] / 2
        lower, upper = totals.searchsorted([half * (1 - EVEN_SPLIT), half * (1 + EVEN_SPLIT)]).tolist()
        if lower != upper:
            return float(self.greatest[lower] + self.least[upper]) / 2, 0.0
        width = self.greatest[lower] - self.least[lower]
        return float(self.greatest[lower] - width * ((totals[lower] - half) / self.weights[lower])), float(width)


def _binned(weights: Floats | None, least: Floats, greatest: Floats, guess: float) -> Histogram:
    offsets = least / guess - 1
    bins = np.abs(offsets).clip(NEAREST, FARTHEST).view(np.int64)
    bins >>= DROPPED_BITS
    bins -= _FIRST
    bins ^= offsets.view(np.int64) >> 63  # below the guess, count down from −1
    bins += _BINS // 2
    totals, lows, highs = np.bincount(bins, weights, _BINS), np.full(_BINS, np.inf), np.zeros(_BINS)
    np.minimum.at(lows, bins, least)
    np.maximum.at(highs, bins, greatest)
    filled = np.flatnonzero(totals > 0)
    return Histogram(totals[filled].astype(np.float64), lows[filled], highs[filled], guess, binned=True)


def middle(values: Floats) -> float:
    """One of the values, near their median."""
    some = np.sort(values[:: len(values) // FEW_VALUES + 1])
    return float(some[(len(some) - 1) // 2])
