"""Moments: all that least squares needs to know about some rows, in a size that does not depend on their number."""

from dataclasses import dataclass, replace

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, Integers, Mask
from footpoint.factor.doubled import Doubled
from footpoint.factor.tolerances import EXTENDED_NOISE, PLAIN_NOISE


@dataclass(frozen=True)
class Moments:
    """The leading rows of ZᵀZ, where Z = √w·([A 1 B] − shift) / 2**exponents.

    The shift keeps digits that data far from the origin would lose, and the exponents keep squares in range.
    Without a column of ones the shift is zero.
    """

    n: int
    ones: bool
    count: int
    """Rows of non-zero weight."""
    shift: Floats
    exponents: Integers
    gram: Doubled
    """The rows of A and the ones, and those of B only if its covariance is wanted. Valid from the diagonal on."""
    squares: Doubled
    """The part of the diagonal that belongs to B."""
    terms: int = 0
    """The most terms in a float64 sum, where these were not added in short runs."""

    @property
    def k(self) -> int:
        return len(self.squares.high)

    @property
    def targets(self) -> slice:
        """Where B is among the columns."""
        return slice(self.n + self.ones, None)

    @property
    def has_covariance(self) -> bool:
        return len(self.gram.high) == len(self.shift)

    @property
    def noise(self) -> float:
        """The error of a moment, relative to its two columns' norms about the shift."""
        return EXTENDED_NOISE if self.gram.extended else max(PLAIN_NOISE, self.terms * ROUNDOFF / 2)

    def diagonal(self) -> Floats:
        return np.concatenate([self.gram.high.diagonal()[: self.n + self.ones], self.squares.high])

    def sums(self) -> Doubled:
        """Each column's product with the ones."""
        return Doubled.join([self.gram[: self.n, self.n], self.gram[self.n, self.n :]])

    def offsets(self) -> Doubled:
        """Each column's weighted mean less its shift, in multiples of the scaled column of ones."""
        sums = self.sums()
        return sums / sums[self.n]

    def means(self, extended: bool = False) -> Doubled:
        shift: Floats = np.ldexp(self.shift, self.exponents[self.n] - self.exponents)
        return Doubled.of(self.offsets(), extended) + shift

    def centred(self) -> tuple[Doubled, Doubled]:
        """`gram` and `squares` about the means."""
        sums, offsets = self.sums(), self.offsets()
        gram = self.gram - sums[: len(self.gram.high), None] * offsets
        return gram, self.squares - sums[self.targets] * offsets[self.targets]

    def rounded(self) -> Moments:
        return replace(self, gram=Doubled.of(self.gram.high), squares=Doubled.of(self.squares.high))

    def shifted(self, shift: Floats) -> Moments:
        """About another origin: Z + 1δᵀ has the moments ZᵀZ + sδᵀ + δs′ᵀ, s and s′ being the old and new sums."""
        if np.array_equal(shift, self.shift):
            return self
        step = (Doubled.of(self.shift, self.gram.extended) - shift).ldexp(self.exponents[self.n] - self.exponents)
        old = self.sums()
        new = old + step * old[self.n]
        top = slice(len(self.gram.high))
        gram = self.gram + old[top, None] * step + step[top, None] * new
        return replace(self, shift=shift, gram=gram, squares=self.squares + ((old + new) * step)[self.targets])

    def scaled(self, exponents: Integers) -> Moments:
        change = self.exponents - exponents
        if not change.any():
            return self
        gram = self.gram.ldexp(change[: len(self.gram.high), None] + change)
        return replace(self, exponents=exponents, gram=gram, squares=self.squares.ldexp(2 * change[self.targets]))

    def __add__(self, other: Moments) -> Moments:
        if not (self.count and other.count):
            return self if self.count else other
        left, right = self, other
        if not np.array_equal(left.exponents, right.exponents):
            exponents = np.where(left._blank(), right.exponents, left.exponents)
            exponents = np.where(right._blank(), exponents, np.maximum(exponents, right.exponents))
            left, right = left.scaled(exponents), right.scaled(exponents)
        if not np.array_equal(left.shift, right.shift):
            # The heavier side's origin is never far from the joint mean, measured by the joint spread.
            shift = max(left, right, key=lambda side: side.gram.high[side.n, side.n]).shift
            left, right = left.shifted(shift), right.shifted(shift)
        top = slice(min(len(left.gram.high), len(right.gram.high)))
        gram, squares = left.gram[top] + right.gram[top], left.squares + right.squares
        count, terms = left.count + right.count, max(left.terms, right.terms)
        return replace(left, count=count, gram=gram, squares=squares, terms=terms)

    def _blank(self) -> Mask:
        """Columns of zeros, whose exponents mean nothing."""
        return (self.diagonal() == 0) & (self.shift == 0)  # type: ignore[no-any-return]
