"""The moments of rows that are mostly zero, in double-double: one update for each pair of entries in a row."""

from typing import Any

import numpy as np

from footpoint.arrays import Floats, Integers, Matrix
from footpoint.kernels.compile import inline, kernel
from footpoint.kernels.doubled import Pair, accumulate_normalised, multiply, two_sum
from footpoint.kernels.lanes import WIDTH, get, load, prefetch, put, store
from footpoint.kernels.tile import aligned_zeros, padded

Compressed = tuple[Integers, Integers, Floats]
"""CSR's row starts, columns in increasing order, and values."""

CACHED_COLUMNS = 400
"""With more columns the sums outgrow the second-level cache, so each is requested `AHEAD` rows before its update."""

AHEAD = 2


def compress(A: Matrix) -> Compressed:
    """The entries of a dense or CSR matrix."""
    if not isinstance(A, np.ndarray):
        return A.indptr, A.indices, np.asarray(A.data, dtype=np.float64)
    # Only the pages that are written take memory.
    index: Any = np.int32  # as SciPy's usually are, so that one version of each kernel serves both
    compressed = np.zeros(len(A) + 1, index), np.empty(A.size + 1, index), np.empty(A.size + 1)
    _compress(A, *compressed)
    return compressed


def sparse_gram(A: Matrix, B: Floats, weights: Floats | None, shift: Floats, top: int) -> Floats:
    """Room for `top` rows of ZᵀZ, Z = √w·([A 0 B] − shift), with the upper triangle of the first n filled in."""
    n, columns = A.shape[1], len(shift)
    sums = np.zeros((2, top, columns))
    pairs = np.zeros(n * (n + 1))  # high beside low: a scattered update misses the cache once
    cross, targets = aligned_zeros(2, n, padded(columns - n)), aligned_zeros(2, padded(columns - n))
    weights = np.empty(0) if weights is None else weights
    scratch = np.empty(n, np.intp), np.empty((2, n)), targets
    _sparse_gram(*compress(A), B, weights, shift, np.flatnonzero(shift[:n]), pairs, cross, sums, *scratch)
    sums[:, :n, n:] = cross[:, :, : columns - n]
    return sums


@kernel(inputs=1)
def _compress(A: Matrix, starts: Integers, columns: Integers, values: Floats) -> None:
    count = 0
    for row in range(len(A)):
        for column in range(A.shape[1]):  # a branch on each value would be mispredicted
            value = get(A, (row, column))
            put(columns, (count,), column)
            put(values, (count,), value)
            count += value != 0
        starts[row + 1] = count


@kernel(inputs=6)
def _sparse_gram(
    starts: Integers,
    columns: Integers,
    values: Floats,
    B: Floats,
    weights: Floats,
    shift: Floats,
    shifted: Integers,
    pairs: Floats,
    cross: Floats,
    sums: Floats,
    at: Integers,
    z: Floats,
    targets: Floats,
) -> None:
    n = len(at)
    width = len(shift) - n
    ones = width - B.shape[1]
    for row in range(len(B)):
        if n > CACHED_COLUMNS and row + AHEAD < len(B):
            for p in range(starts[row + AHEAD], starts[row + AHEAD + 1]):
                for q in range(p + 1, starts[row + AHEAD + 1]):
                    prefetch(pairs, (2 * (row_start(get(columns, (p,)), n) + get(columns, (q,))),))
        count = _shifted_row(columns, values, starts[row], starts[row + 1], shift, shifted, at, z)
        for t in range(width):
            high, low = two_sum(get(B, (row, t - ones)) if t >= ones else 0.0, -get(shift, (n + t,)))
            put(targets, (0, t), high)
            put(targets, (1, t), low)
        for p in range(count):
            i, y, y_low = get(at, (p,)), get(z, (0, p)), get(z, (1, p))
            if len(weights):
                y, y_low = multiply(y, y_low, weights[row], 0.0)
            for q in range(p, count):
                place = 2 * (row_start(i, n) + get(at, (q,)))
                update(pairs, (place,), (place + 1,), (y, y_low), (get(z, (0, q)), get(z, (1, q))))
            if width <= 2:
                for t in range(width):
                    update(cross, (0, i, t), (1, i, t), (y, y_low), (get(targets, (0, t)), get(targets, (1, t))))
                continue
            for t in range(0, width, WIDTH):
                b, b_low = load(targets, (0, t)), load(targets, (1, t))
                total, lost = accumulate_normalised(load(cross, (0, i, t)), load(cross, (1, i, t)), y, y_low, b, b_low)
                store(cross, (0, i, t), total)
                store(cross, (1, i, t), lost)
    for i in range(n):
        for j in range(i, n):
            put(sums, (0, i, j), get(pairs, (2 * (row_start(i, n) + j),)))
            put(sums, (1, i, j), get(pairs, (2 * (row_start(i, n) + j) + 1,)))


@inline
def row_start(i: int, n: int) -> int:
    """Entry [i, j] of a packed upper triangle is at this place plus j."""
    return i * (2 * n - i - 1) >> 1


@inline
def update(sums: Floats, high_at: tuple[int, ...], low_at: tuple[int, ...], y: Pair, z: Pair) -> None:
    high, low = accumulate_normalised(get(sums, high_at), get(sums, low_at), y[0], y[1], z[0], z[1])
    put(sums, high_at, high)
    put(sums, low_at, low)


@inline
def _shifted_row(
    columns: Integers,
    values: Floats,
    entry: int,
    end: int,
    shift: Floats,
    shifted: Integers,
    at: Integers,
    z: Floats,
) -> int:
    """List the columns `at` and values `z` of a row minus the shift, by merging their entries; return how many."""
    n, count, other = len(at), 0, 0
    while entry < end or other < len(shifted):
        stored = get(columns, (entry,)) if entry < end else n
        moved = get(shifted, (other,)) if other < len(shifted) else n
        high, low = get(values, (entry,)) if stored <= moved else 0.0, 0.0
        if moved <= stored:
            high, low = two_sum(high, -shift[moved])
            other += 1
        entry += stored <= moved
        put(at, (count,), min(stored, moved))
        put(z, (0, count), high)
        put(z, (1, count), low)
        count += 1
    return count
