"""From rows and their labels to folds, by the cheapest way that is accurate."""

import operator
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from footpoint.arrays import Integers, Mask, column_norms
from footpoint.errors import InputError
from footpoint.factor.accumulate import accumulate_parts
from footpoint.factor.moments import Moments
from footpoint.factor.reduction import Reduction, reduce
from footpoint.factor.tall import Tall, extended_plan
from footpoint.factor.tolerances import RANK_TOLERANCE
from footpoint.factor.wide import Wide
from footpoint.rows import Access, ArrayRows, Block, Rows
from footpoint.rows.threads import threaded_map
from footpoint.selection.curves import Fold, Judge, Training
from footpoint.selection.direct import Doubt, Parts
from footpoint.selection.lottery import Lottery
from footpoint.selection.splits import Folds

type Labels = Callable[[Block], Integers]
"""From a block to the part that each of its rows belongs to."""

DIRECT_VALUES, DIRECT_HEIGHT = 1 << 21, 64
"""The direct way reads all rows for each fold. It pays up to this many numbers in all, or rows for each column."""

THREAD_COLUMNS = 64
"""With fewer columns a fold's time is Python's, which threads only lengthen."""


@dataclass(frozen=True, eq=False, kw_only=True)
class GivenFolds(Folds):
    """Folds that the caller has drawn, and that are used as they are."""

    of_row: Integers


def fold_labels(rows: Rows, folds: Folds) -> Labels:
    if isinstance(folds, GivenFolds):
        return lambda block: folds.of_row[block.row_numbers]
    lottery, count = Lottery(rows), folds.count
    if lottery.units is not None and lottery.units < count:
        raise InputError(
            f"there are too few rows for {count} folds: {lottery.units}, counting copies of a row and the rows of a "
            'group as one, and those of weight zero as none. Use fewer folds, or give a number in place of "auto"'
        )
    places = lottery.draw(folds.seed, count)
    return lambda block: (places(block) * count).astype(np.intp)


@dataclass(frozen=True)
class Validator:
    """Rows to be parted. `covariance` is for `target_components`."""

    rows: Rows
    centre: bool
    covariance: bool

    def narrowed(self, problem: Reduction | None, targets_too: bool) -> Validator:
        """With no more columns than rows. `problem` is the reduction of the rows, if they are wide.

        Ridge and components are indifferent to a rotation of A's columns or of B's, and a rotation turns a wide
        matrix into the triangular factor of its rows.
        """
        rows = self.rows
        targets_too &= self.covariance and rows.count is not None and rows.count < rows.k
        if not (isinstance(problem, Wide) or targets_too):
            return self
        block = problem.block if isinstance(problem, Wide) else rows.load().weighted_rows()
        if isinstance(problem, Wide):
            A = problem.factor.R.T if problem.factor.rank else np.zeros((len(block), 1))
            A = A * (np.abs(A) > RANK_TOLERANCE * column_norms(A))  # in some fold, noise would be all of a column
            block = replace(block, A=A if block.weights is None else A / np.sqrt(block.weights)[:, None])
        if targets_too:
            block.require_finite()
            block = replace(block, B=np.transpose(np.linalg.qr(block.B.T.astype(np.float64), mode="r")))
        return replace(self, rows=ArrayRows(block))

    def folds(self, label: Labels, count: int, held: slice = slice(None)) -> tuple[list[Fold], Moments | None]:
        """A fold for each part that has rows and is `held`; and the moments of all rows, if those were formed."""
        rows = self.rows
        wide = rows.count is not None and rows.count < rows.n
        if wide or self._small(count):
            block = rows.load().weighted_rows()
            labels = label(block)
            names = parts_of(labels)[held]
            if wide:
                return self._each(lambda name: self._refitted(block, labels == name), names), None
            with suppress(Doubt):
                return self._each(Parts(block, labels, self.centre).fold, names), None
        parts = accumulate_parts(rows, extended_plan(rows, self.centre, self.covariance), label, count)
        parts = _two_or_more([part for part in parts if part.count])
        # Training moments are sums, never differences: a difference would leave noise where a column is all zero.
        before = list(accumulate(parts, operator.add))
        after = list(accumulate(reversed(parts[1:]), operator.add))[::-1]
        others = [after[0], *map(operator.add, before[:-2], after[1:], strict=True), before[-2]]
        return self._each(lambda i: self._summarised(others[i], parts[i]), range(len(parts))[held]), before[-1]

    def _small(self, count: int) -> bool:
        rows = self.rows
        if rows.access is not Access.MEMORY or rows.count is None:
            return False
        height = max(count, Folds.count) * rows.count  # sorting the rows costs as much as a few folds
        if height * (rows.n + rows.k) <= DIRECT_VALUES:
            return True
        return height <= DIRECT_HEIGHT * rows.n and not rows.sample(1).sparse

    def _each(self, fold: Callable[[int], Fold], parts: Iterable[int]) -> list[Fold]:
        return list(threaded_map(fold, parts) if self.rows.n >= THREAD_COLUMNS else map(fold, parts))

    def _summarised(self, train: Moments, test: Moments) -> Fold:
        known, judging = (Tall.from_moments(side, self.centre, "for validation") for side in (train, test))
        return Fold(Training.of(known), Judge.of(judging.factor, known.factor))

    def _refitted(self, block: Block, held: Mask) -> Fold:
        known, test = reduce(ArrayRows(block[~held]), self.centre, self.covariance), block[held]
        factor, roots = (
            known.over_columns,
            np.sqrt(np.ones(len(test)) if test.weights is None else test.weights)[:, None],
        )
        size = float(column_norms((test.B * roots).ravel()))
        judge = Judge((test.dense() - factor.mean_A) * roots, (test.B - factor.mean_B) * roots, 0.0, size)
        return Fold(Training.of(known), judge)


def parts_of(labels: Integers) -> list[int]:
    """The parts that have rows."""
    return _two_or_more(np.flatnonzero(np.bincount(labels)).tolist())


def _two_or_more[T](parts: list[T]) -> list[T]:
    if len(parts) < 2:
        raise InputError("there are too few distinct rows to hold some out: they all fell on one side")
    return parts
