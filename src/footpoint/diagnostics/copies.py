"""Counting copies of rows in bounded memory.

Copies share their hash, so the rows whose hash lies under a ceiling are a sample that keeps them together.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from footpoint.rows import Block
from footpoint.selection.keys import Keys, row_keys

KEYS = 1 << 16
"""Hashes to keep. Up to this many rows, the count is exact."""


@dataclass(frozen=True)
class Copies:
    share: float
    """Of all hashes, that lie under the ceiling."""
    rows: int
    """With a hash under the ceiling."""
    keys: Keys
    """Their hashes, of which `join` keeps each once."""

    @staticmethod
    def of(keys: Keys, share: float) -> Copies:
        keys = keys[keys <= ceiling(share)]
        return Copies(share, len(keys), keys)

    @staticmethod
    def join(parts: Sequence[Copies]) -> Copies:
        keys = np.sort(np.concatenate([part.keys for part in parts]))  # several times as fast as np.unique
        distinct = np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])
        return Copies(parts[0].share, sum(part.rows for part in parts), distinct)

    def among(self, count: int) -> int:
        """How many of all `count` rows repeat an earlier one."""
        if abs(count - self.rows / self.share) > 5 * np.sqrt((1 - self.share) / self.share * count):
            # A few rows have so many copies that catching or missing them has changed the sample's size.
            return max(round(count - len(self.keys) / self.share), 0)
        return round(count * (1 - len(self.keys) / max(self.rows, 1)))


def copies_in(block: Block, share: float) -> tuple[Copies, Copies]:
    """Of the rows as they are, and with B shuffled against A."""
    left = row_keys(block.A)
    right = row_keys(block.B) * np.uint64(0xBF58476D1CE4E5B9)  # or a value could move from A to B unseen
    return Copies.of(left + right, share), Copies.of(left + np.random.default_rng(0).permutation(right), share)


def ceiling(share: float) -> np.uint64:
    """The hash under which this share of all hashes lie."""
    return np.uint64(min(int(share * 2**64), 2**64 - 1))
