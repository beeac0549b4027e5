"""Splits of the rows for validation.

Rows with the same key stay together. The key is a row's group if it has one, and otherwise its content, so that
copies of a row never lie on both sides. A few keys are shuffled with NumPy's default generator, which
makes the sides' sizes exact. Of many, only the common ones are, and a seeded hash places the others, so blocks can
be split one by one, on any machine.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from math import ceil
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from footpoint.arrays import Floats, Integers, Matrix
from footpoint.errors import InputError
from footpoint.factor.tall import SMALL_VALUES
from footpoint.kernels.stir import stir
from footpoint.rows import Access, Block, Rows

Keys: TypeAlias = NDArray[np.uint64]
Census: TypeAlias = tuple[Keys, Integers] | None
"""The groups in the order of their first rows, and their sizes. None if they are more than `MOST_GROUPS`."""

MOST_GROUPS = 1 << 20

RANKED_ROWS = 1 << 14
"""With more distinct rows than this, chance alone brings each side within about a percent of its share."""

SAMPLE_ROWS, COMMON = 2048, 3
"""A key that comes this often in a sample of this many rows is too heavy to be left to chance."""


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
        if not isinstance(self.share, Real) or not 0 < self.share < 1:
            raise InputError(f"holdout is a share of the rows, so it must lie strictly between 0 and 1: {self.share}")
        if not isinstance(self.repeats, Integral) or self.repeats < 1:
            raise InputError(f"repeats must be a whole number, at least 1, not {self.repeats!r}")
        _check_seed(self.seed)

    @staticmethod
    def of(share: float, repeats: int, seed: int, split: str, has_groups: bool) -> "Holdout":
        """From the options as users give them."""
        if split not in ("grouped", "random"):
            raise InputError(f'split must be "grouped" or "random", not {split!r}')
        if split == "random" and has_groups:
            raise InputError("a random split ignores groups: leave out one or the other")
        return Holdout(share, repeats, seed, split == "random")


class Lottery:
    """Gives each row a place in [0, 1), anew for each draw. Rows that belong together get the same place."""

    def __init__(self, rows: Rows, random: bool = False) -> None:
        self.random, self.numbers = random, np.empty(0, np.intp)
        self.common, self.sizes = np.empty(0, np.uint64), np.empty(0, np.intp)
        self.units: int | None = None
        """How many sets of rows can be placed apart, if they have been counted."""
        memory = rows.access is Access.MEMORY
        grouped = not random and rows.sample(1).groups is not None
        if rows.count is not None and (rows.count <= RANKED_ROWS or (memory and grouped)):
            self._count(rows.transform(Block.weighted_rows))  # rows of weight zero are as good as absent
        elif grouped:  # the same order and sizes, in memory that does not grow with the rows
            self.common, self.sizes = rows.reduce(_block_census, _joint_census) or (self.common, self.sizes)
        elif memory and not random:
            keys, sizes = np.unique(_keys(rows.sample(SAMPLE_ROWS).weighted_rows(), random), return_counts=True)
            self.common, self.sizes = keys[sizes >= COMMON], sizes[sizes >= COMMON]

    def draw(self, seed: int, parts: int | None = None) -> Callable[[Block], Floats]:
        """A function from a block to its rows' places. None of `parts` equal intervals is left needlessly empty."""
        order = np.random.default_rng(seed).permutation(len(self.sizes))
        sizes, middles = self.sizes[order], np.empty(len(order))
        if parts is not None and sizes.max(initial=0) * parts > sizes.sum():
            sizes = np.ones_like(sizes)
        middles[order] = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
        if self.units is None:
            salt = np.random.default_rng(seed).integers(2**64, dtype=np.uint64)
            rising = self.common.argsort()
            return partial(_hashed_places, self.random, salt, self.common[rising], middles[rising])
        places = np.zeros(self.numbers.max(initial=-1) + 2)  # the last is for every later row, of weight zero
        places[self.numbers] = middles[self.unit_of_row]
        return lambda block: places.take(block.row_numbers, mode="clip")

    def _count(self, rows: Rows) -> None:
        """Number the sets of rows that stay together, in the order of their first rows."""
        grouped = not self.random and rows.sample(1).groups is not None
        keys = _linked(rows) if grouped else rows.collect(partial(_keys, random=self.random))
        self.numbers, self.unit_of_row = rows.collect(lambda block: block.row_numbers), np.arange(len(keys))
        if not np.diff(np.sort(keys)).all():
            _, first, of_key = np.unique(keys, return_index=True, return_inverse=True)
            self.unit_of_row = np.argsort(np.argsort(first))[of_key]
        self.sizes = np.bincount(self.unit_of_row)
        self.units = len(self.sizes)


def splits(rows: Rows, holdout: Holdout) -> Iterator[tuple[Rows, Rows]]:
    """The training rows and the held-out rows of each repeat."""
    for places in draws(rows, holdout):
        yield between(rows, places, holdout.share, 1.0), between(rows, places, 0.0, holdout.share)


def draws(rows: Rows, holdout: Holdout) -> Iterator[Callable[[Block], Floats]]:
    """The places of each repeat. Rows placed under the share are held out."""
    lottery = Lottery(rows, holdout.random)
    for repeat in range(holdout.repeats):
        places = lottery.draw(
            holdout.seed * holdout.repeats + repeat, ceil(0.5 / min(holdout.share, 1 - holdout.share))
        )
        if lottery.units is not None:
            held = rows.transform(Block.weighted_rows).collect(places) < holdout.share
            if held.all() or not held.any():
                raise InputError(
                    f"holding out {holdout.share:g} of {len(held)} rows, in {lottery.units} sets that stay together, "
                    "leaves one side empty: use another share, more rows or smaller groups"
                )
        yield places


def between(rows: Rows, places: Callable[[Block], Floats], low: float, high: float) -> Rows:
    """The rows placed in [low, high)."""

    def select(block: Block) -> Block:
        place = places(block)
        return block[(low <= place) & (place < high)]

    return rows.transform(select)


def row_keys(matrix: Matrix) -> Keys:
    """A 64-bit hash of each row of a dense or CSR matrix: equal rows get equal keys, however they are stored."""
    if isinstance(matrix, np.ndarray) and matrix.size <= SMALL_VALUES and "numba" not in sys.modules:
        # The same keys, in less time than the compiler takes to load.
        bits = np.where(np.isnan(matrix), np.inf, np.add(matrix, 0.0, dtype=np.float64)).view(np.uint64)
        return np.asarray(stir(bits, np.arange(matrix.shape[1], dtype=np.uint64)).sum(axis=1))
    from footpoint.kernels.hashing import hash_rows

    return hash_rows(matrix)


def label_keys(labels: Any) -> Keys | None:
    """Keys for the user's group labels: numbers, text or anything else that can be sorted."""
    if labels is None:
        return None
    array = np.asarray(labels)
    if array.ndim not in (1, 2):
        raise InputError(f"groups must hold one label, or one row of labels, for each row; its shape is {array.shape}")
    columns = np.atleast_2d((array if array.dtype != object else array.astype(str)).T)
    return row_keys(np.column_stack([np.unique(column, return_inverse=True)[1] for column in columns]))


def _keys(block: Block, random: bool) -> Keys:
    if random:
        return mix(block.row_numbers.astype(np.uint64) + np.uint64(1))
    return _content(block) if block.groups is None else block.groups


def _content(block: Block) -> Keys:
    return mix(row_keys(block.A)) ^ row_keys(block.B)


def _hashed_places(random: bool, salt: np.uint64, common: Keys, middles: Floats, block: Block) -> Floats:
    """By chance, but for the `common` keys, which are sorted and have these places."""
    keys = _keys(block, random)
    places = (mix(keys ^ salt) >> np.uint64(11)) * 2.0**-53
    if len(common) == 0:
        return places
    nearest = np.minimum(common.searchsorted(keys), len(common) - 1)
    return np.where(common[nearest] == keys, middles[nearest], places)


def _census(keys: Keys, sizes: Integers) -> Census:
    distinct, first, of_key = np.unique(keys, return_index=True, return_inverse=True)
    order = first.argsort()
    return (distinct[order], np.bincount(of_key, sizes)[order].astype(np.intp)) if len(order) <= MOST_GROUPS else None


def _block_census(block: Block) -> Census:
    keys = _keys(block.weighted_rows(), random=False)
    return _census(keys, np.ones(len(keys), np.intp))


def _joint_census(left: Census, right: Census) -> Census:
    return left and right and _census(np.r_[left[0], right[0]], np.r_[left[1], right[1]])


def _linked(rows: Rows) -> Keys:
    """Keys under which groups that share a copy of a row count as one."""
    groups, contents = rows.collect(lambda block: np.column_stack([_keys(block, False), _content(block)])).T
    labels, group = np.unique(groups, return_inverse=True)
    _, first, content = np.unique(contents, return_index=True, return_inverse=True)
    if np.array_equal(group[first][content], group):
        return np.asarray(groups)
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(group)), (group[first][content], group)), shape=(len(labels), len(labels)))
    return np.asarray(csgraph.connected_components(links, directed=False)[1][group], dtype=np.uint64)


def mix(keys: Keys) -> Keys:
    """A bijection in which every bit of the result depends on every bit of the key."""
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        keys = (keys ^ (keys >> np.uint64(31))) * np.uint64(multiplier)
    return keys ^ (keys >> np.uint64(31))


def _check_seed(seed: Any) -> None:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"seed must be a whole number that is not negative, not {seed!r}")
