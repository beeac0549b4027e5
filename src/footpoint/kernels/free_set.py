"""The linear algebra of the active-set method, in float64 or, if `extended`, in double-double.

The free columns' part of G = AᵀA is kept as L·D·Lᵀ. A column that depends on them has no pivot, and stays held.
"""

from typing import NamedTuple

from footpoint.arrays import Floats, Integers, Mask
from footpoint.kernels.compile import inline, kernel
from footpoint.kernels.doubled import Pair, accumulate, add, divide, multiply, two_sum
from footpoint.kernels.lanes import WIDTH, fma, get, load, put, spread, store
from footpoint.kernels.tile import aligned_zeros, padded

PLAIN_PIVOT = 1e-13
"""In float64, a pivot under this share of its diagonal entry is rounding noise."""


class Matrices(NamedTuple):
    """What all targets share."""

    G: Floats
    """Each row is [high] or [high, low], padded to whole lanes."""
    lengths: Floats
    """Of A's columns."""
    units: Floats
    """The reciprocal of the length that each column's gradient is measured against."""
    floors: Floats
    """A column whose pivot is no larger depends on the free ones."""

    @staticmethod
    def of(G: Floats, lengths: Floats, units: Floats, floors: Floats) -> Matrices:
        """From the upper triangle of a G that is [high] or [high, low]."""
        rows = aligned_zeros(len(lengths), len(G), padded(len(lengths)))
        _mirror(G, rows)
        return Matrices(rows, lengths, units, floors)


class Search(NamedTuple):
    """One target's state. Vectors are [high, low]; those after `order` run over its places, not over columns."""

    lower: Floats
    upper: Floats
    penalty: Floats
    free: Mask
    x: Floats
    cross: Floats
    """Aᵀb."""
    gradient: Floats
    """Aᵀ(b − Ax) − penalty·x: the way downhill."""
    U: Floats
    """D·Lᵀ, continued over all columns."""
    order: Integers
    """The free columns, as they were eliminated."""
    L: Floats
    reciprocals: Floats
    """Of D."""
    step: Floats


@kernel(inputs=1)
def _mirror(G: Floats, rows: Floats) -> None:
    for part in range(len(G)):
        for i in range(len(rows)):
            for j in range(len(rows)):
                put(rows, (i, part, j), get(G, (part, min(i, j), max(i, j))))


@inline
def set_free(q: Matrices, s: Search, j: int, place: int, extended: bool) -> bool:
    """Give column j this place in the factor, unless it depends on the columns before it."""
    if place == len(s.U):
        return False
    multiples, row = s.L[place], s.U[place]
    for i in range(place):
        put_pair(multiples, i, product(get_pair(s.U[i], j), get_pair(s.reciprocals, i), extended))
    subtract(row, q.G[j], multiples, s.U, 0, place, len(q.G), extended)
    pivot = add(*get_pair(row, j), s.penalty[j], 0.0) if extended else (row[0, j] + s.penalty[j], 0.0)
    if not pivot[0] > max(q.floors[j], 0.0 if extended else PLAIN_PIVOT * q.lengths[j] ** 2):
        return False
    put_pair(s.reciprocals, place, divide(1.0, 0.0, *pivot) if extended else (1 / pivot[0], 0.0))
    put_pair(row, j, pivot)
    s.order[place], s.free[j] = j, True
    return True


@inline
def eliminate(s: Search, place: int, extended: bool) -> None:
    """One step of forward substitution. It leaves the gradient as it will be once this column has moved."""
    put_pair(s.step, place, product(get_pair(s.gradient, s.order[place]), get_pair(s.reciprocals, place), extended))
    subtract(s.gradient, s.gradient, s.step, s.U, place, place + 1, len(s.free), extended)


@inline
def refactor(q: Matrices, s: Search, count: int, extended: bool) -> int:
    """Close the gaps that newly held columns left in the factor. Its rows before the first gap stand."""
    kept = 0
    for place in range(count):
        j = s.order[place]
        if s.free[j] and kept < place:
            s.free[j] = False
            set_free(q, s, j, kept, extended)
        kept += s.free[j]
    return kept


@inline
def renew_gradient(q: Matrices, s: Search, extended: bool) -> None:
    n = len(q.G)
    subtract(s.gradient, s.cross, s.x, q.G, 0, n, n, extended)
    for j in range(n):
        if s.penalty[j]:
            put_pair(s.gradient, j, add(*get_pair(s.gradient, j), *multiply(*get_pair(s.x, j), -s.penalty[j], 0.0)))


@inline
def subtract(
    out: Floats, base: Floats, factors: Floats, M: Floats, begin: int, end: int, width: int, extended: bool
) -> None:
    """out = base − Σ factors[i]·M[i] over begin ≤ i < end, in the lanes that cover `width` columns."""
    for first in range(0, width, WIDTH):
        high = load(base, (0, first))
        if extended:
            low = load(base, (1, first))
            for i in range(begin, end):
                a, a_low = get_pair(factors, i)
                high, low = accumulate(high, low, -a, -a_low, load(M, (i, 0, first)), load(M, (i, 1, first)))
            high, low = two_sum(high, low)
            store(out, (1, first), low)
        else:
            other = spread(0.0)  # two sums, so that neither waits for its last addition
            for i in range(begin + 1, end, 2):
                high = fma(-get(factors, (0, i - 1)), load(M, (i - 1, 0, first)), high)
                other = fma(get(factors, (0, i)), load(M, (i, 0, first)), other)
            if (end - begin) & 1:
                other = fma(get(factors, (0, end - 1)), load(M, (end - 1, 0, first)), other)
            high = high - other
        store(out, (0, first), high)


@inline
def product(a: Pair, b: Pair, extended: bool) -> Pair:
    return multiply(*a, *b) if extended else (a[0] * b[0], 0.0)


@inline
def get_pair(vector: Floats, j: int) -> Pair:
    return get(vector, (0, j)), get(vector, (1, j))


@inline
def put_pair(vector: Floats, j: int, value: Pair) -> None:
    put(vector, (0, j), value[0])
    put(vector, (1, j), value[1])


@inline
def clear(vector: Floats) -> None:
    for first in range(0, vector.shape[1], WIDTH):
        store(vector, (0, first), spread(0.0))
        store(vector, (1, first), spread(0.0))
