"""The origin about which moments are taken, so that columns far from zero keep their digits."""

import numpy as np

from footpoint.arrays import Floats
from footpoint.rows import Block, Rows

ORIGIN_ROWS = 64
"""Rows that place the origin. It need only be within a few deviations of the mean."""

FAR_PLAIN, FAR_EXTENDED = 0.5, 20.0
"""Deviations from zero beyond which a column is shifted. Far out, subtraction is exact and needs no low part."""

LONG_ROW = 1 << 14
"""Of rows as long as this, an eighth as many are looked at."""


def glance_at(rows: Rows) -> Block:
    """A few rows."""
    return rows.sample(ORIGIN_ROWS if rows.n + rows.k < LONG_ROW else ORIGIN_ROWS // 8)


def shift_for(rows: Rows, ones: bool, far: float) -> Floats:
    """`origin` for these rows; without a column of ones there can be no shift."""
    return origin(glance_at(rows), far) if ones else np.zeros(rows.n + rows.k)


def origin(sample: Block, far: float) -> Floats:
    """A shift for [A 1 B]: the value nearest to its column's mean, if that is over `far` deviations from zero.

    A value from the data turns a constant column into exact zeros, and leaves whole numbers whole.
    """
    sample = sample.weighted_rows()
    n = sample.A.shape[1]
    if len(sample) == 0:
        return np.zeros(n + 1 + sample.B.shape[1])
    Z = np.concatenate([sample.dense(), np.zeros((len(sample), 1)), sample.B], axis=1)
    with np.errstate(all="ignore"):  # bad values are reported by the pass itself
        shares = np.ones(len(Z)) if sample.weights is None else sample.weights / sample.weights.max()
        shares /= shares.sum()
        distance = np.abs(Z - shares @ Z)
        nearest = Z[distance.argmin(axis=0), np.arange(Z.shape[1])]
        return np.where(np.abs(nearest) > far * (shares @ distance), nearest, 0.0)
