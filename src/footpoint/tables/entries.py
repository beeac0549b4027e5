"""Columns of a design, stored so that a category takes one entry a row however many levels it has."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from footpoint.arrays import Floats, Integers, Matrix


@dataclass(frozen=True)
class Entries:
    """A matrix of `width` columns with the same number of entries in each row."""

    values: Floats
    places: Integers
    """The column of each value, rising along a row."""
    width: int

    @staticmethod
    def of(matrix: Floats) -> Entries:
        return Entries(matrix, np.broadcast_to(np.arange(matrix.shape[1]), matrix.shape), matrix.shape[1])

    @staticmethod
    def indicators(levels: Floats, width: int) -> Entries:
        """A one in the column of each row's level. The level −1 has no column, and a missing one gives NaN."""
        levels = levels[:, None][:, :width]
        return Entries(np.minimum(levels + 1, 1), np.fmax(levels, 0).astype(np.intp), width)

    @staticmethod
    def beside(parts: Sequence[Entries]) -> Entries:
        *starts, width = accumulate((part.width for part in parts), initial=0)
        places = np.hstack([part.places + start for part, start in zip(parts, starts, strict=True)])
        return Entries(np.hstack([part.values for part in parts]), places, width)

    def __mul__(self, other: Entries) -> Entries:
        """Every product of a column from each: their interaction."""
        shape = len(self.values), self.values.shape[1] * other.values.shape[1]
        values = self.values[:, :, None] * other.values[:, None, :]
        places = self.places[:, :, None] * other.width + other.places[:, None, :]
        return Entries(values.reshape(shape), places.reshape(shape), self.width * other.width)

    def dense(self) -> Floats:
        if self.values.shape[1] == self.width:
            return self.values
        matrix = np.zeros((len(self.values), self.width))
        np.put_along_axis(matrix, self.places, self.values, axis=1)
        return matrix

    def sparse(self) -> Matrix:
        from scipy.sparse import csr_array

        kept = self.values != 0
        starts = np.concatenate([[0], kept.sum(axis=1).cumsum()])
        return csr_array((self.values[kept], self.places[kept], starts), shape=(len(kept), self.width))
