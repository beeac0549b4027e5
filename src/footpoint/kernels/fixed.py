"""The moments of sparse rows to float64's precision, summed as 64-bit integers.

A float64 sum of many scattered terms loses up to u a term, and a compensated one costs several times as much. But
with the columns scaled to unit length no sum can exceed one, so each fits a fixed-point number whose terms lose
only 2⁻⁶³ = u/1024, and whose additions are exact.
"""

import numpy as np

from footpoint.arrays import Floats, Integers, Matrix
from footpoint.kernels.compile import inline, kernel
from footpoint.kernels.lanes import get, nearest, put
from footpoint.kernels.sparse import compress, row_start

UNIT = 2.0**31
"""The scaled length of a column, so that one is 2⁶² in a sum."""

MOST_TERMS = 1 << 16
"""Entries in a column up to which the loss stays under 64 u, even if all round the same way."""


def fixed_gram(A: Matrix, B: Floats, weights: Floats | None, shift: Floats, top: int) -> Floats | None:
    """The high part of `sparse_gram`; or None if a column is shifted, too full or out of range."""
    n, columns = A.shape[1], len(shift)
    entries, roots = compress(A), np.empty(0) if weights is None else np.sqrt(weights)
    tally = np.zeros((n, 2))
    _tally(*entries, roots, tally)
    with np.errstate(all="ignore"):
        right = np.hstack([np.zeros((len(B), columns - n - B.shape[1])), B]) - shift[n:] if shift.any() else B
        right = right if weights is None else right * roots[:, None]
        lengths = np.sqrt(np.concatenate([tally[:, 0], np.einsum("ij,ij->j", right, right)]))
    in_range = lengths[lengths != 0].min(initial=1.0) > 1e-100 and lengths.max() < 1e100
    if shift[:n].any() or tally[:, 1].max() > MOST_TERMS or not in_range:
        return None
    sums, table = np.zeros((top, columns)), np.zeros(columns * (columns + 1) // 2, np.int64)
    scale = UNIT / np.where(lengths > 0, lengths, 1.0)
    _fixed_gram(*entries, right, roots, scale, table, np.zeros(columns + 3, np.intp), np.empty(columns), sums)
    return sums


@kernel(inputs=4)
def _tally(starts: Integers, columns: Integers, values: Floats, roots: Floats, tally: Floats) -> None:
    """Each column's sum of squares and number of entries."""
    for row in range(len(starts) - 1):
        root = get(roots, (row,)) if len(roots) else 1.0
        for entry in range(get(starts, (row,)), get(starts, (row + 1,))):
            j, z = get(columns, (entry,)), get(values, (entry,)) * root
            put(tally, (j, 0), get(tally, (j, 0)) + z * z)
            put(tally, (j, 1), get(tally, (j, 1)) + 1.0)


@kernel(inputs=5)
def _fixed_gram(
    starts: Integers,
    columns: Integers,
    values: Floats,
    right: Floats,
    roots: Floats,
    scale: Floats,
    table: Integers,
    at: Integers,
    z: Floats,
    sums: Floats,
) -> None:
    size, width = len(scale), right.shape[1]
    n = size - width
    for row in range(len(right)):
        root, first = get(roots, (row,)) if len(roots) else 1.0, get(starts, (row,))
        count = get(starts, (row + 1,)) - first
        for p in range(count):
            j = get(columns, (first + p,))
            put(at, (p,), j)
            put(z, (p,), get(values, (first + p,)) * root * get(scale, (j,)))
        for t in range(width):
            put(at, (count + t,), n + t)
            put(z, (count + t,), get(right, (row, t)) * get(scale, (n + t,)))
        for p in range(count):
            start, y, end = row_start(get(at, (p,)), size), get(z, (p,)), count + width
            for q in range(p, end, 4):
                # Read four places at once: many processors hold a load back until earlier stores have addresses.
                a, b, c, d = get(at, (q,)), get(at, (q + 1,)), get(at, (q + 2,)), get(at, (q + 3,))
                _add(table, start + a, y, z, q, end)
                _add(table, start + b, y, z, q + 1, end)
                _add(table, start + c, y, z, q + 2, end)
                _add(table, start + d, y, z, q + 3, end)
    for i in range(n):
        for j in range(i, size):
            put(sums, (i, j), get(table, (row_start(i, size) + j,)) / (get(scale, (i,)) * get(scale, (j,))))


@inline
def _add(table: Integers, place: int, y: float, z: Floats, q: int, end: int) -> None:
    if q < end:
        put(table, (place,), get(table, (place,)) + nearest(y * get(z, (q,))))
