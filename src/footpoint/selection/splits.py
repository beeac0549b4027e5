"""Splits of the rows for validation: into folds, or into training and held-out rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from math import ceil
from numbers import Integral, Real
from typing import Any

from footpoint.arrays import Floats
from footpoint.errors import InputError
from footpoint.rows import Block, Rows
from footpoint.selection.lottery import Lottery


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
    def of(share: float, repeats: int, seed: int, split: str, has_groups: bool) -> Holdout:
        """From the options as users give them."""
        if split not in ("grouped", "random"):
            raise InputError(f'split must be "grouped" or "random", not {split!r}')
        if split == "random" and has_groups:
            raise InputError("a random split ignores groups: leave out one or the other")
        return Holdout(share, repeats, seed, split == "random")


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


def _check_seed(seed: Any) -> None:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"seed must be a whole number that is not negative, not {seed!r}")
