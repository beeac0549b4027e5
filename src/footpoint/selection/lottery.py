"""The draw that decides which side of a split each row is on.

Rows with the same key stay together. The key is a row's group if it has one, and otherwise its content, so that
copies of a row never lie on both sides. A few keys are shuffled with NumPy's default generator, which
makes the sides' sizes exact. Of many, only the common ones are, and a seeded hash places the others, so blocks can
be split one by one, on any machine.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from footpoint.arrays import Floats, Integers
from footpoint.rows import Access, Block, Rows
from footpoint.selection.keys import Keys, mix, row_keys

type Census = tuple[Keys, Integers] | None
"""The groups in the order of their first rows, and their sizes. None if they are more than `MOST_GROUPS`."""

MOST_GROUPS = 1 << 20
"""Of streamed rows, that are counted: their keys and sizes then take 16 MB."""

RANKED_ROWS = 1 << 14
"""With more distinct rows than this, chance alone brings each side within about a percent of its share."""

SAMPLE_ROWS, COMMON = 2048, 3
"""A key that comes this often in a sample of this many rows is too heavy to be left to chance."""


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
