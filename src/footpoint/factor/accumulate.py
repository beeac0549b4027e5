"""The pass that turns rows into their moments."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from footpoint.arrays import Floats, Integers
from footpoint.errors import require_memory
from footpoint.factor.doubled import Doubled
from footpoint.factor.moments import Moments
from footpoint.factor.products import products
from footpoint.factor.scaling import exponents_for, rescale
from footpoint.rows import Block, Rows
from footpoint.rows.threads import THREADS


@dataclass(frozen=True)
class Plan:
    """How to accumulate."""

    ones: bool
    shift: Floats
    """Over the columns of [A 1 B], or of [A B] without the ones."""
    extended: bool
    covariance: bool = False
    compiled: bool = True
    """False keeps a plain pass to BLAS, for problems too small to repay loading Numba."""


def accumulate(rows: Rows, plan: Plan) -> Moments:
    _require_room(rows.n, plan, 1)
    return rows.reduce(partial(block_moments, plan=plan))


def accumulate_parts(rows: Rows, plan: Plan, part_of: Callable[[Block], Integers], count: int) -> list[Moments]:
    """The moments of each of `count` parts of the rows, in one pass."""
    _require_room(rows.n, plan, count)

    def parts(block: Block) -> list[Moments]:
        labels = part_of(block)
        return [block_moments(block[labels == part], plan) for part in range(count)]

    return rows.reduce(parts, lambda left, right: [x + y for x, y in zip(left, right, strict=True)])


def block_moments(block: Block, plan: Plan) -> Moments:
    """The moments of one block. A NaN, an infinity or a square out of range shows on their diagonal."""
    moments = _moments(block, plan)
    exponents = exponents_for(block, moments)
    if exponents is None:
        return moments
    columns, weight = exponents
    if plan.ones:
        columns = np.insert(columns, moments.n, 0)
    scaled = _moments(rescale(block, *exponents), replace(plan, shift=np.ldexp(plan.shift, -columns)))
    return replace(scaled, shift=plan.shift, exponents=columns + weight)


def moments_size(top: int, columns: int, extended: bool = True) -> float:
    """The bytes that a pass needs for its sums."""
    return 8.0 * (1 + extended) * top * columns * (2 * THREADS + 2)


def _require_room(n: int, plan: Plan, copies: int) -> None:
    top, columns = _top(n, plan), len(plan.shift)
    size = copies * moments_size(top, columns, plan.extended)
    require_memory(size, f"a {top:,} × {columns:,} factor", "use fewer columns or fewer levels of a category")


def _top(n: int, plan: Plan) -> int:
    return len(plan.shift) if plan.covariance else n + plan.ones


def _moments(block: Block, plan: Plan) -> Moments:
    n, weights = block.A.shape[1], block.weights
    shift = plan.shift.copy()
    if plan.ones:
        shift[n] = -1.0  # 0 − (−1)
    gram, squares, terms = products(block, shift, _top(n, plan), plan.extended, plan.compiled)
    count = len(block) if weights is None else int(np.count_nonzero(weights))
    exponents = np.zeros(len(shift), np.intp)
    return Moments(n, plan.ones, count, plan.shift, exponents, Doubled(gram), Doubled(squares), terms)
