"""The cells of B that count, when weights or missing values differ from target to target."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from footpoint.arrays import Floats, Integers, Mask
from footpoint.rows.base import Rows
from footpoint.rows.block import Block, non_finite
from footpoint.rows.memory import ArrayRows


@dataclass(frozen=True)
class Cells:
    """The cells of a block that have a value and a weight that is not zero, target after target."""

    starts: Integers
    """(targets + 1,): where each target's cells begin."""
    rows: Integers
    values: Floats
    weights: Floats

    @staticmethod
    def of(block: Block, drop: bool, targets: slice = slice(None)) -> Cells:
        """With `drop`, NaN marks what is missing. Otherwise it is an error, as infinity always is."""
        own = _narrowed(block, targets)
        if not (drop or (np.isfinite(own.B).all() and len(_incomplete(block)) == 0)):
            block.require_finite()
        (m, k), places = own.B.shape, np.flatnonzero(_counting(own).T)
        starts = np.searchsorted(places, np.arange(k + 1) * m)
        owners = np.repeat(np.arange(k), np.diff(starts))
        rows = places - owners * m
        values = own.B[rows, owners]
        if (infinite := np.isinf(values)).any():
            first = infinite.argmax()
            target = range(block.B.shape[1])[targets][owners[first]]
            raise non_finite("B", (block.row_numbers[rows[first]], target), values[first])
        weights = np.ones(len(rows)) if own.weights is None else own.weights[(rows, owners)[: own.weights.ndim]]
        return Cells(starts, rows, values, weights)


def has_cell_weights(rows: Rows) -> bool:
    weights = (rows.whole if isinstance(rows, ArrayRows) else rows.sample(1)).weights
    return weights is not None and weights.ndim == 2


def for_targets(rows: Rows, targets: Integers, count: int | None) -> Rows:
    """The problem of some targets that share their weights and missing cells. It has at most `count` rows."""
    own = rows.transform(partial(own_rows, targets=targets), k=len(targets))
    own.count = count
    return own


def own_rows(block: Block, targets: Integers) -> Block:
    """The rows that count for these targets, with one weight for each."""
    first = _narrowed(block, slice(targets[0], targets[0] + 1))
    counting = _counting(first)[:, 0]
    B = block.B if len(targets) == block.B.shape[1] else block.B[:, targets]
    block = replace(block, B=B, weights=None if first.weights is None else first.weights.reshape(len(block)))
    return block if counting.all() else block[np.flatnonzero(counting)]


def _narrowed(block: Block, targets: slice) -> Block:
    weights = block.weights if block.weights is None or block.weights.ndim == 1 else block.weights[:, targets]
    return replace(block, B=block.B[:, targets], weights=weights)


def _counting(block: Block) -> Mask:
    mask: Mask = np.equal(block.B, block.B)
    if block.weights is not None:
        mask &= (block.weights if block.weights.ndim == 2 else block.weights[:, None]) != 0
    mask[_incomplete(block)] = False
    return mask


def _incomplete(block: Block) -> Integers:
    """The rows with a NaN in A."""
    if block.sparse:
        return np.searchsorted(block.A.indptr, np.flatnonzero(np.isnan(block.A.data)), side="right") - 1
    return np.flatnonzero(np.isnan(block.A)) // max(block.A.shape[1], 1)
