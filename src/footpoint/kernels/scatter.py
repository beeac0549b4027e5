"""The moments of sparse rows in float64: one scattered update for each pair of entries in a row.

A compensated update would cost several times as much. So these sums lose up to u/2 a term, and come with the most
terms that any may have, for the error estimate to decide whether that will do.

The loops are separate and their arrays flat, so that all addresses stay in registers: one that is reloaded from
the stack waits for the scattered stores before it, which triples the time.
"""

import numpy as np

from footpoint.arrays import Floats, Integers, Matrix
from footpoint.kernels.compile import inline, kernel
from footpoint.kernels.lanes import fma, get, put
from footpoint.kernels.sparse import compress

ROWS_PER_COLUMN = 4
"""The diagonal and the products with B have the most terms, so they are summed in runs of this many rows a column."""


def scattered_gram(A: Matrix, B: Floats, weights: Floats | None, shift: Floats, top: int) -> tuple[Floats, int]:
    """The high part of `sparse_gram` for an A that is not shifted, and the most terms in any sum."""
    (m, n), rows = A.shape, (*compress(A), np.empty(0) if weights is None else weights)
    sums, run = np.zeros((top, len(shift))), ROWS_PER_COLUMN * n
    _pairs(*rows, len(shift), sums.reshape(-1))
    ones = [np.empty(0)] * (len(shift) - n - B.shape[1])
    for j, b in enumerate([*ones, *B.T] or [np.empty(0)], n):  # with no target, the diagonal still needs its pass
        totals = np.zeros(3 * n)
        _singles(*rows, b, shift[j : j + 1].sum(), run, np.zeros(3 * n), totals)
        counts, sums[range(n), range(n)] = totals[0::3], totals[1::3]
        sums[:n, j : j + 1] = totals[2::3, None]
    second, first = np.sort(np.append(counts, 0))[-2:]
    return sums, int(max(second, min(first, run + m // run)))


@kernel(inputs=4)
def _pairs(starts: Integers, columns: Integers, values: Floats, weights: Floats, width: int, sums: Floats) -> None:
    """The moments above the diagonal."""
    for row in range(len(starts) - 1):
        first, weight = get(starts, (row,)), get(weights, (row,)) if len(weights) else 1.0
        for p in range(first + 1, get(starts, (row + 1,))):
            j, a, q = get(columns, (p,)), weight * get(values, (p,)), first
            while get(columns, (q,)) < j:  # a counted loop would be unrolled, which costs more than it saves
                _add(sums, get(columns, (q,)) * width + j, a, get(values, (q,)))
                q += 1


@kernel(inputs=5)
def _singles(
    starts: Integers,
    columns: Integers,
    values: Floats,
    weights: Floats,
    b: Floats,
    shift: float,
    run: int,
    recent: Floats,
    totals: Floats,
) -> None:
    """Each column's number of entries, its square and its product with b − shift. An empty b is zero."""
    for start in range(0, len(starts) - 1, run):
        for row in range(start, min(start + run, len(starts) - 1)):
            weight, target = get(weights, (row,)) if len(weights) else 1.0, (get(b, (row,)) if len(b) else 0.0) - shift
            for p in range(get(starts, (row,)), get(starts, (row + 1,))):
                place, a = 3 * get(columns, (p,)), get(values, (p,))
                _add(recent, place, 1.0, 1.0)
                _add(recent, place + 1, weight * a, a)
                _add(recent, place + 2, weight * a, target)
        for place in range(len(recent)):
            totals[place] += recent[place]
            recent[place] = 0.0


@inline
def _add(sums: Floats, place: int, y: float, z: float) -> None:
    put(sums, (place,), fma(y, z, get(sums, (place,))))
