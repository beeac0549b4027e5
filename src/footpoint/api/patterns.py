"""Which targets share their weights and missing cells, and so one factor."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from footpoint.arrays import Integers
from footpoint.factor.moments import Moments
from footpoint.factor.tall import extended_moments
from footpoint.rows import ArrayRows, Block
from footpoint.rows.cells import Cells, own_rows
from footpoint.selection.keys import Keys, mix


@dataclass(frozen=True)
class Patterns:
    """What some rows show of each target. Those of consecutive rows add."""

    keys: Keys
    """(k,): a hash of the target's rows and weights."""
    counts: Integers
    """(k,): of its rows."""
    moments: tuple[Moments, ...] = ()
    """If kept: those of each pattern's rows and targets."""

    @staticmethod
    def of(cells: Cells) -> Patterns:
        hashes = mix(mix(cells.rows.astype(np.uint64) + np.uint64(1)) + cells.weights.view(np.uint64))
        totals = np.zeros(len(hashes) + 1, np.uint64)
        np.cumsum(hashes, out=totals[1:])
        return Patterns(np.diff(totals[cells.starts]), np.diff(cells.starts))

    @staticmethod
    def summarised(block: Block, drop: bool, covariance: bool) -> Patterns:
        """With their moments, so that one pass serves all patterns."""
        patterns = Patterns.of(Cells.of(block, drop))
        own = (ArrayRows(own_rows(block, targets)) for targets in patterns.groups)
        return replace(patterns, moments=tuple(extended_moments(rows, True, covariance) for rows in own))

    @cached_property
    def labels(self) -> Integers:
        """(k,): each target's pattern."""
        return np.unique(self.keys, return_inverse=True)[1]

    @cached_property
    def groups(self) -> list[Integers]:
        """Each pattern's targets."""
        return grouped(np.arange(len(self.keys)), self.labels)

    def __add__(self, other: Patterns) -> Patterns:
        both = Patterns(mix(self.keys) + other.keys, self.counts + other.counts)
        if not self.moments:
            return both
        return replace(both, moments=tuple(self._moments(targets) + other._moments(targets) for targets in both.groups))

    def _moments(self, targets: Integers) -> Moments:
        """Of some targets of one pattern."""
        label = int(self.labels[targets[0]])
        moments, places = self.moments[label], np.searchsorted(self.groups[label], targets)
        if len(places) == moments.k:
            return moments
        first = moments.targets.start
        columns = np.concatenate([np.arange(first), first + places])
        gram = moments.gram[columns if moments.has_covariance else slice(None)][:, columns]
        shift, exponents = moments.shift[columns], moments.exponents[columns]
        return replace(moments, shift=shift, exponents=exponents, gram=gram, squares=moments.squares[places])


def grouped(targets: Integers, labels: Integers) -> list[Integers]:
    """The targets, parted by their labels."""
    order = np.argsort(labels, kind="stable")
    return np.split(targets[order], np.flatnonzero(np.diff(labels[order])) + 1) if len(targets) else []
