"""The pass that turns rows into their moments."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations_with_replacement

import numpy as np

from footpoint.arrays import Floats, Integers, Matrix, transposed_product
from footpoint.errors import require_memory
from footpoint.factor.doubled import Doubled
from footpoint.factor.moments import Moments
from footpoint.factor.scaling import exponents_for, rescale
from footpoint.rows import Block, Rows
from footpoint.rows.threads import THREADS, tree_reduce

KERNEL_COLUMNS = 256
"""Beyond this many columns BLAS is as fast as the compiled plain kernel."""

KERNEL_TARGETS = 1024
"""Beyond this many targets BLAS is faster, if it can read them where they lie."""

SPARSE_DENSITY = 0.12
"""With fewer non-zero entries than this share, skipping zeros beats multiplying them."""

SLAB_VALUES = 1 << 16
"""Numbers copied for one call of BLAS, so that they are still in cache when it reads them."""

SHORT_ROW = 8
"""NumPy starts a loop for each row, so rows up to this long are copied to columns."""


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


def mostly_zero(A: Matrix) -> bool:
    """Whether skipping zeros would pay, judged by a few rows."""
    if not isinstance(A, np.ndarray):
        return True
    some = A[:: len(A) // 32 | 1]
    return bool(np.count_nonzero(some) < SPARSE_DENSITY * some.size)


def floating(A: Matrix) -> Matrix:
    """A in a type that the kernels read."""
    native = not isinstance(A, np.ndarray) or (A.dtype in (np.float64, np.float32) and A.flags.aligned)
    return A if native else A.astype(np.float64)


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
    top = _top(n, plan)
    in_place = block.B.shape[1] > KERNEL_TARGETS and weights is None and not plan.shift[top:].any()
    terms = 0
    if block.sparse or (plan.extended and mostly_zero(block.A)):
        gram, squares, terms = _by_entries(block, shift, top, plan.extended)
    elif plan.extended or (plan.compiled and top <= KERNEL_COLUMNS and not in_place):
        gram, squares = _by_panels(block, shift, top, plan.extended)
    else:
        gram, squares = _by_blas(block, shift, top)
    count = len(block) if weights is None else int(np.count_nonzero(weights))
    exponents = np.zeros(len(shift), np.intp)
    return Moments(n, plan.ones, count, plan.shift, exponents, Doubled(gram), Doubled(squares), terms)


def _by_panels(block: Block, shift: Floats, top: int, extended: bool) -> tuple[Floats, Floats]:
    from footpoint.kernels.gram import gram

    sums, squares = gram(floating(block.A), np.asarray(block.B, np.float64), block.weights, shift, top, extended)
    return sums[: 1 + extended], squares[: 1 + extended]


def _by_entries(block: Block, shift: Floats, top: int, extended: bool) -> tuple[Floats, Floats, int]:
    from footpoint.kernels.scatter import scattered_gram
    from footpoint.kernels.sparse import sparse_gram

    A, B, n = floating(block.A), np.asarray(block.B, np.float64), block.A.shape[1]
    if extended or shift[:n].any():
        sums, terms = sparse_gram(A, B, block.weights, shift, top)[: 1 + extended], 0
    else:
        high, terms = scattered_gram(A, B, block.weights, shift, top)
        sums = high[None]
    corner = Block(B[:, :0], B, block.weights), shift[n:], top - n
    sums[:, n:, n:], squares = _by_panels(*corner, extended) if extended else _by_blas(*corner)
    return sums, squares, terms


def _by_blas(block: Block, shift: Floats, top: int) -> tuple[Floats, Floats]:
    (m, n), columns, k = block.A.shape, len(shift), block.B.shape[1]
    spans = slice(0, n), slice(n, columns - k), slice(columns - k, columns)
    matrices = block.A, np.broadcast_to(0.0, (m, columns - k - n)), block.B
    pieces = [(span, M) for span, M in zip(spans, matrices, strict=True) if M.shape[1]]
    in_place = block.weights is None and not shift[:n].any() and block.A.dtype == np.float64
    height = max(SLAB_VALUES // max(columns, 1), (16 if in_place else 4) * top, 1)

    def products(start: int) -> tuple[Floats, Floats]:
        rows, gram = slice(start, start + height), np.zeros((top, columns))
        roots = None if block.weights is None else np.sqrt(block.weights[rows, None])
        parts = [(span, _weighed(M[rows], shift[span], roots)) for span, M in pieces]
        for (down, Y), (across, Z) in combinations_with_replacement(parts, 2):
            if down.start < top and 1 in (Y.shape[1], Z.shape[1]) and Y is not Z:
                gram[down, across] = transposed_product(Y, Z)
            elif down.start < top:
                np.matmul(Y.T, Z, out=gram[down, across])
        return gram, np.einsum("ij,ij->j", parts[-1][1], parts[-1][1]) if k else np.empty(0)

    with np.errstate(all="ignore"):
        slabs = map(products, range(0, max(m, 1), height))
        gram, squares = tree_reduce(lambda x, y: (x[0] + y[0], x[1] + y[1]), slabs)
    return gram[None], squares[None]


def _weighed(M: Matrix, shift: Floats, roots: Floats | None) -> Floats:
    """roots·(M − shift) for BLAS to read: M itself if that will do."""
    if roots is None and not shift.any() and M.dtype == np.float64 and M.flags.aligned and M.itemsize in M.strides:
        return M  # type: ignore[no-any-return]
    Z: Floats = np.subtract(M, shift, dtype=np.float64, order="F" if len(shift) <= SHORT_ROW else "K")
    return Z if roots is None else np.multiply(Z, roots, out=Z)
