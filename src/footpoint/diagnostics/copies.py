"""Counting copies of rows in bounded memory.

Copies share their hash, so the rows whose hash lies under a ceiling are a sample that keeps them together.
"""

from dataclasses import dataclass

import numpy as np

from footpoint.arrays import Matrix
from footpoint.rows import Block
from footpoint.selection.splits import Keys, mix, row_keys

KEYS = 1 << 16
"""Hashes to keep. Up to this many rows, the count is exact."""


@dataclass(frozen=True)
class Copies:
    share: float
    """Of all hashes, that lie under the ceiling."""
    rows: int
    """With a hash under the ceiling."""
    distinct: Keys

    @staticmethod
    def of(keys: Keys, share: float) -> "Copies":
        keys = keys[keys <= np.uint64(min(int(share * 2**64), 2**64 - 1))]
        return Copies(share, len(keys), _distinct(keys))

    def among(self, count: int) -> int:
        """How many of all `count` rows repeat an earlier one."""
        if abs(count - self.rows / self.share) > 5 * np.sqrt((1 - self.share) / self.share * count):
            # A few rows have so many copies that catching or missing them has changed the sample's size.
            return max(round(count - len(self.distinct) / self.share), 0)
        return round(count * (1 - len(self.distinct) / max(self.rows, 1)))

    def __add__(self, other: "Copies") -> "Copies":
        return Copies(self.share, self.rows + other.rows, _distinct(np.concatenate([self.distinct, other.distinct])))


def copies_in(block: Block, share: float, compiled: bool) -> tuple[Copies, Copies]:
    """Of the rows as they are, and with B shuffled against A."""
    keys_of = row_keys if compiled or block.sparse else _plain_keys
    left, right = keys_of(block.A), mix(keys_of(block.B))
    return Copies.of(left + right, share), Copies.of(left + np.random.default_rng(0).permutation(right), share)


def _plain_keys(matrix: Matrix) -> Keys:
    """Stands in for `row_keys` where loading its compiler would take longer than the whole fit."""
    bits = np.where(np.isnan(matrix), np.inf, np.add(matrix, 0.0, dtype=np.float64)).view(np.uint64)
    return mix(bits ^ mix(np.arange(1, bits.shape[1] + 1, dtype=np.uint64))).sum(axis=1)  # type: ignore[no-any-return]


def _distinct(keys: Keys) -> Keys:
    keys = np.sort(keys)
    return np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])
