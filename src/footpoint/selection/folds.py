"""The moments of each fold, from one pass over the rows."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from footpoint.arrays import Floats, Integers
from footpoint.errors import InputError
from footpoint.factor.accumulate import accumulate_parts
from footpoint.factor.moments import Moments
from footpoint.factor.reduction import reduce
from footpoint.factor.tall import Tall, extended_plan
from footpoint.factor.wide import Wide
from footpoint.rows import Access, ArrayRows, Block, Rows
from footpoint.rows.threads import threaded_map
from footpoint.selection.curves import Fold
from footpoint.selection.splits import Folds, Lottery


@dataclass(frozen=True, eq=False, kw_only=True)
class GivenFolds(Folds):
    """Folds that the caller has drawn, and that are used as they are."""

    of_row: Integers


def fold_labels(rows: Rows, folds: Folds) -> Callable[[Block], Integers]:
    """A function from a block to each row's fold."""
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


def part_moments(
    rows: Rows, part_of: Callable[[Block], Integers], count: int, centre: bool, covariance: bool
) -> list[Moments]:
    """The moments of those of the parts that have rows; there must be two at least."""
    parts = accumulate_parts(rows, extended_plan(rows, centre, covariance), part_of, count)
    parts = [part for part in parts if part.count]
    if len(parts) < 2:
        raise InputError("there are too few distinct rows to hold some out: they all fell on one side")
    return parts


def leave_each_out(parts: list[Moments], centre: bool) -> tuple[list[Fold], Moments]:
    """A fold for each part, trained on the others; and the moments of all.

    Training moments are sums, never differences: a difference would leave noise where a column is all zero.
    """
    before = list(accumulate(parts, operator.add))
    after = list(accumulate(reversed(parts[1:]), operator.add))[::-1]
    others = [after[0], *map(operator.add, before, after[1:]), before[-2]]
    return list(threaded_map(lambda pair: fold(*pair, centre), zip(others, parts, strict=True))), before[-1]


def fold(train: Moments, test: Moments, centre: bool) -> Fold:
    problem = Tall.from_moments(train, centre, "for validation")
    _ = problem.factor.svd  # every path needs it, and here it runs beside the other folds
    return Fold(problem, Tall.from_moments(test, centre, "for validation").factor)


def narrowed(rows: Rows, centre: bool, covariance: bool) -> Rows:
    """Rows with no more columns than rows, on which ridge and components make the same errors.

    Both are indifferent to a rotation of A's columns or of B's, and a rotation turns a wide matrix into the
    triangular factor of its rows.
    """
    if rows.access is Access.ONCE or rows.count is None or rows.count >= max(rows.n, rows.k * covariance):
        return rows
    block = rows.load().weighted_rows()
    block.require_finite()
    A, B = _rotated(block.A, centre), _rotated(block.B, False) if covariance else block.B
    return ArrayRows(replace(block, A=A, B=B))


def _rotated(matrix: Floats, centre: bool) -> Floats:
    m, n = matrix.shape
    problem = reduce(ArrayRows(Block(matrix, np.zeros((m, 1)))), centre) if m < n else None
    if not isinstance(problem, Wide):
        return matrix
    return np.ascontiguousarray(problem.factor.R.T) if problem.factor.rank else np.zeros((m, 1))
