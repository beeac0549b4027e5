"""Splits of the rows for validation.

A row's side follows from a seeded hash of its key, so blocks can be split one by one, in any place, with the
same result. The key is the row's group if it has one, and otherwise its content, so that copies of a row never
lie on both sides. Where the rows are in memory, keys are ranked, which makes the sides' sizes exact.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from footpoint.arrays import Floats, Integers, Matrix
from footpoint.errors import InputError
from footpoint.rows import Access, Block, Rows

Keys: TypeAlias = NDArray[np.uint64]


@dataclass(frozen=True, eq=False)
class Folds:
    """How "auto" validates: each of `count` folds is held out in turn.

    Identical rows always share a fold. So do rows with the same label in `groups`, which is (m,) or, for labels
    made of several values, (m, columns).

    >>> import numpy as np, footpoint as fp
    >>> A = np.random.default_rng(0).normal(size=(60, 3))
    >>> fp.solve(A, A[:, 0], ridge="auto", cv=fp.Folds(3, groups=np.arange(60) // 10)).coef.round(2) + 0
    array([1., 0., 0.])
    """

    count: int = 5
    groups: Any = field(default=None, repr=False)
    seed: int = 0

    def __post_init__(self) -> None:
        if isinstance(self.count, bool) or not isinstance(self.count, Integral) or self.count < 2:
            raise InputError(f"cv must be a whole number of folds, at least 2, or a Folds, not {self.count!r}")
        _check_seed(self.seed)


@dataclass(frozen=True)
class Holdout:
    """`repeats` splits that each hold out a `share` of the rows. `random` ignores copies and groups."""

    share: float = 0.2
    repeats: int = 1
    seed: int = 0
    random: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.share < 1:
            raise InputError(f"holdout is a share of the rows, so it must lie strictly between 0 and 1: {self.share}")
        if not isinstance(self.repeats, Integral) or self.repeats < 1:
            raise InputError(f"repeats must be a whole number, at least 1, not {self.repeats!r}")
        _check_seed(self.seed)


class Lottery:
    """Gives each row a place in [0, 1), anew for each draw. Rows that belong together get the same place."""

    def __init__(self, rows: Rows, seed: int, random: bool = False) -> None:
        self.seed, self.random = seed, random
        self.units: int | None = None
        """How many sets of rows can be placed apart, if that is known."""
        self._ranked: tuple[Integers, Integers, Keys, Integers] | None = None
        if rows.access is Access.MEMORY:
            numbers = rows.collect(lambda block: block.row_numbers)
            keys = _linked(rows) if not random and rows.sample(1).groups is not None else None
            keys = rows.collect(partial(_keys, random=random)) if keys is None else keys
            distinct, unit, sizes = np.unique(keys, return_inverse=True, return_counts=True)
            self.units, self._ranked = len(distinct), (numbers, unit, distinct, sizes)

    def draw(self, repeat: int = 0) -> Callable[[Block], Floats]:
        """A function from a block to its rows' places."""
        salt, random = (
            _mix(np.array([(self.seed * 1_000_003 + repeat + 1) % 2**64], dtype=np.uint64)),
            self.random,
        )
        if self._ranked is None:
            return lambda block: (_mix(_keys(block, random) ^ salt) >> np.uint64(11)) * 2.0**-53
        numbers, unit, distinct, sizes = self._ranked
        order = np.argsort(_mix(distinct ^ salt))
        middles = np.empty(len(order))
        middles[order] = (np.cumsum(sizes[order]) - sizes[order] / 2) / len(numbers)
        places = np.empty(numbers.max(initial=-1) + 1)
        places[numbers] = middles[unit]
        return lambda block: places[block.row_numbers]


def splits(rows: Rows, holdout: Holdout) -> Iterator[tuple[Rows, Rows]]:
    """The training rows and the held-out rows of each repeat."""
    lottery = Lottery(rows, holdout.seed, holdout.random)
    for repeat in range(holdout.repeats):
        places = lottery.draw(repeat)
        if rows.access is Access.MEMORY:
            held = rows.collect(places) < holdout.share
            if held.all() or not held.any():
                raise InputError(
                    f"holding out {holdout.share:g} of {len(held)} rows, in {lottery.units} sets that stay together, "
                    "leaves one side empty: use another share, more rows or smaller groups"
                )
        yield between(rows, places, holdout.share, 1.0), between(rows, places, 0.0, holdout.share)


def between(rows: Rows, places: Callable[[Block], Floats], low: float, high: float) -> Rows:
    """The rows placed in [low, high)."""

    def select(block: Block) -> Block:
        place = places(block)
        return block[(low <= place) & (place < high)]

    return rows.transform(select)


def row_keys(matrix: Matrix) -> Keys:
    """A 64-bit hash of each row of a dense or CSR matrix: equal rows get equal keys, however they are stored."""
    from footpoint.kernels.hashing import hash_rows

    return hash_rows(matrix)


def label_keys(labels: Any) -> Keys | None:
    """Keys for the user's group labels: numbers, text or anything else that can be sorted."""
    if labels is None:
        return None
    array = np.asarray(labels)
    if array.ndim not in (1, 2):
        raise InputError(f"groups must hold one label, or one row of labels, for each row; its shape is {array.shape}")
    columns = (array if array.dtype != object else array.astype(str)).reshape(len(array), -1).T
    return row_keys(np.column_stack([np.unique(column, return_inverse=True)[1] for column in columns]))


def _keys(block: Block, random: bool) -> Keys:
    if random:
        return _mix(block.row_numbers.astype(np.uint64) + np.uint64(1))
    return _content(block) if block.groups is None else block.groups


def _content(block: Block) -> Keys:
    return _mix(row_keys(block.A)) ^ row_keys(block.B)


def _linked(rows: Rows) -> Keys | None:
    """Keys under which groups that share a copy of a row count as one, or None if no two do."""
    groups, contents = rows.collect(lambda block: np.column_stack([_keys(block, False), _content(block)])).T
    labels, group = np.unique(groups, return_inverse=True)
    _, first, content = np.unique(contents, return_index=True, return_inverse=True)
    if np.array_equal(group[first][content], group):
        return None
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(group)), (group[first][content], group)), shape=(len(labels), len(labels)))
    return _mix(csgraph.connected_components(links, directed=False)[1][group].astype(np.uint64) + np.uint64(1))


def _mix(keys: Keys) -> Keys:
    """A bijection in which every bit of the result depends on every bit of the key."""
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        keys = (keys ^ (keys >> np.uint64(31))) * np.uint64(multiplier)
    return keys ^ (keys >> np.uint64(31))


def _check_seed(seed: Any) -> None:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"seed must be a whole number that is not negative, not {seed!r}")
