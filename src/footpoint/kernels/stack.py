"""Many small least-squares problems at once, one in each lane. The last axis of every result is the problem.

Modified Gram-Schmidt in double-double gives [A B] = QU + [0 r], with orthogonal columns in Q and ones on the
diagonal of U. Lanes cannot branch, so columns are exchanged by selection, and a lane whose rank is reached goes
on with rows of zeros.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from footpoint.arrays import Floats, Integers
from footpoint.kernels.compile import inline, kernel
from footpoint.kernels.doubled import Pair, accumulate, divide, two_sum
from footpoint.kernels.lanes import WIDTH, Lanes, any_nonzero, fma, get, if_greater, load, put, spread, sqrt, store
from footpoint.kernels.tile import aligned_zeros, padded

ORTHOGONAL = 1e-9
"""Jacobi's method converges quadratically, so a sweep that meets no larger cosine leaves only rounding."""

MOST_SWEEPS = 30
"""Five are usual."""

_SQUARE, _PLACE, _LEFT, _SUM = range(4)
"""What is kept of each column: its sum of squares, its first place, the squares that are left, and Σ|a|."""


@dataclass(frozen=True)
class Triangles:
    """Factors of the columns of A in their pivot `order`, with whole lanes of problems."""

    U: Floats
    """(2, min(m, n), n + k, problems), as [high, low]."""
    lengths: Floats
    """(min(m, n), problems): of the columns of Q, and zero past the rank."""
    order: Integers
    norms: Floats
    """(n, problems): of A's columns, in that order."""
    leftover: Floats
    """(k, problems): the residual sums."""
    magnitudes: Floats
    """(n + k, problems): each column's sum of absolute values, which shows where squares are out of range."""


def triangularise(A: Floats, B: Floats, floor: float) -> Triangles:
    """Factor a stack. The pivot is the longest column that has more than `floor` of its own norm left."""
    (count, m, n), k = A.shape, B.shape[2]
    count = padded(count)
    U, lengths = aligned_zeros(2, min(m, n), n + k, count), aligned_zeros(min(m, n), count)
    notes = aligned_zeros(4, n + k, count)
    _triangularise(A, B, floor**2, U, lengths, notes, aligned_zeros(2, n + k, m, WIDTH))
    order = notes[_PLACE, :n].astype(np.intp)
    return Triangles(U, lengths, order, np.sqrt(notes[_SQUARE, :n]), notes[_LEFT, n:], notes[_SUM])


def back_substitute(U: Floats, first: int) -> Floats:
    """(min(m, n), n + k − first, problems): U's columns from `first` on, solved by its leading triangle."""
    Y = U[:, :, first:].copy()
    _back_substitute(U, Y)
    return Y[0]  # type: ignore[no-any-return]


def singular_values(R: Floats) -> Floats:
    """(rows, problems), in decreasing order, from R of shape (rows, columns, problems)."""
    values = np.empty((len(R), R.shape[2]))
    _singular_values(R, values, aligned_zeros(*R.shape[:2], WIDTH))
    return values


@kernel(inputs=2)
def _triangularise(A: Floats, B: Floats, floor: float, U: Floats, lengths: Floats, notes: Floats, Z: Floats) -> None:
    count, m, n = A.shape
    columns = Z.shape[1]
    for p in range(0, count, WIDTH):
        for lane in range(WIDTH):
            problem = min(p + lane, count - 1)
            for i in range(m):
                for c in range(n):
                    put(Z, (0, c, i, lane), get(A, (problem, i, c)))
                for c in range(n, columns):
                    put(Z, (0, c, i, lane), get(B, (problem, i, c - n)))
        for c in range(columns):
            _begin(Z, notes, c, p)
        for j in range(len(lengths)):
            for c in range(j + 1, n):
                _pivot(Z, U, notes, floor, j, c, p)
            square, square_low = _dot(Z, j, j)
            alive = if_greater(_worth(notes, floor, j, p), 0.0, 1.0, 0.0)
            store(lengths, (j, p), alive * sqrt(square))
            store(U, (0, j, j, p), alive)
            for c in range(j + 1, columns):
                high, low = _dot(Z, j, c)
                high, low = divide(alive * high, alive * low, square + (1.0 - alive), square_low)
                store(U, (0, j, c, p), high)
                store(U, (1, j, c, p), low)
                store(notes, (_LEFT, c, p), _subtract(Z, c, j, high, low))


@inline
def _begin(Z: Floats, notes: Floats, c: int, p: int) -> None:
    square = total = zero = spread(0.0)
    for i in range(Z.shape[2]):
        z = load(Z, (0, c, i, 0))
        square, total = fma(z, z, square), total + if_greater(z, 0.0, z, -z)
        store(Z, (1, c, i, 0), zero)
    store(notes, (_SQUARE, c, p), square)
    store(notes, (_PLACE, c, p), spread(c))
    store(notes, (_LEFT, c, p), square)
    store(notes, (_SUM, c, p), total)


@inline
def _worth(notes: Floats, floor: float, c: int, p: int) -> Lanes:
    """A column's claim to be the pivot."""
    left = load(notes, (_LEFT, c, p))
    return if_greater(left, floor * load(notes, (_SQUARE, c, p)), left, 0.0)


@inline
def _pivot(Z: Floats, U: Floats, notes: Floats, floor: float, j: int, c: int, p: int) -> None:
    """Exchange columns j and c in the lanes where c has the better claim."""
    better = _worth(notes, floor, c, p) - _worth(notes, floor, j, p)
    for note in range(_SUM):
        _exchange(notes, (note, j, p), (note, c, p), better)
    for part in range(2):
        for i in range(Z.shape[2] if j or not part else 0):  # the low parts start as zeros
            _exchange(Z, (part, j, i, 0), (part, c, i, 0), better)
        for i in range(j):
            _exchange(U, (part, i, j, p), (part, i, c, p), better)


@inline
def _exchange(array: Floats, here: Any, there: Any, where_positive: Lanes) -> None:
    x, y = load(array, here), load(array, there)
    store(array, here, if_greater(where_positive, 0.0, y, x))
    store(array, there, if_greater(where_positive, 0.0, x, y))


@inline
def _at(array: Floats, row: int, column: int, p: int) -> Pair:
    return load(array, (0, row, column, p)), load(array, (1, row, column, p))


@inline
def _dot(Z: Floats, j: int, c: int) -> Pair:
    high = low = spread(0.0)
    for i in range(Z.shape[2]):
        (y, y_low), (z, z_low) = _at(Z, j, i, 0), _at(Z, c, i, 0)
        high, low = accumulate(high, low, y, y_low, z, z_low)
    return two_sum(high, low)


@inline
def _subtract(Z: Floats, c: int, j: int, times: Lanes, times_low: Lanes) -> Lanes:
    """Take a multiple of column j from column c, and return the squares that are left."""
    square = spread(0.0)
    for i in range(Z.shape[2]):
        (y, y_low), (z, z_low) = _at(Z, j, i, 0), _at(Z, c, i, 0)
        z, z_low = two_sum(*accumulate(z, z_low, -times, -times_low, y, y_low))
        store(Z, (0, c, i, 0), z)
        store(Z, (1, c, i, 0), z_low)
        square = fma(z, z, square)
    return square


@kernel()
def _back_substitute(U: Floats, Y: Floats) -> None:
    for p in range(0, Y.shape[3], WIDTH):
        for c in range(Y.shape[2]):
            for j in range(Y.shape[1] - 2, -1, -1):
                high, low = _at(Y, j, c, p)
                for i in range(j + 1, Y.shape[1]):
                    (u, u_low), (y, y_low) = _at(U, j, i, p), _at(Y, i, c, p)
                    high, low = accumulate(high, low, -u, -u_low, y, y_low)
                high, low = two_sum(high, low)
                store(Y, (0, j, c, p), high)
                store(Y, (1, j, c, p), low)


@kernel()
def _singular_values(R: Floats, values: Floats, rows: Floats) -> None:
    """Jacobi's rotations make the rows orthogonal, and keep the digits of the short ones."""
    for p in range(0, R.shape[2], WIDTH):
        for i in range(len(R)):
            for c in range(R.shape[1]):
                store(rows, (i, c, 0), load(R, (i, c, p)))
        for _ in range(MOST_SWEEPS):
            turned = False
            for i in range(len(R)):
                for j in range(i):
                    turned |= _rotate(rows, j, i)
            if not turned:
                break
        for i in range(len(R)):
            store(values, (i, p), sqrt(_products(rows, i, i)[0]))
            for j in range(i, 0, -1):
                _exchange(values, (j - 1, p), (j, p), load(values, (j, p)) - load(values, (j - 1, p)))


@inline
def _products(rows: Floats, i: int, j: int) -> tuple[Lanes, Lanes, Lanes]:
    first = second = mixed = spread(0.0)
    for c in range(rows.shape[1]):
        x, y = load(rows, (i, c, 0)), load(rows, (j, c, 0))
        first, second, mixed = fma(x, x, first), fma(y, y, second), fma(x, y, mixed)
    return first, second, mixed


@inline
def _rotate(rows: Floats, i: int, j: int) -> bool:
    """Make two rows orthogonal, and say whether they were far from it in any lane."""
    first, second, mixed = _products(rows, i, j)
    half = 0.5 * (second - first)
    root = sqrt(fma(half, half, mixed * mixed))
    tangent = if_greater(root, 0.0, mixed / if_greater(half, 0.0, half + root, half - root), 0.0)
    cosine = 1.0 / sqrt(fma(tangent, tangent, 1.0))
    for c in range(rows.shape[1]):
        x, y = load(rows, (i, c, 0)), load(rows, (j, c, 0))
        store(rows, (i, c, 0), cosine * fma(-tangent, y, x))
        store(rows, (j, c, 0), cosine * fma(tangent, x, y))
    return any_nonzero(if_greater(mixed * mixed, ORTHOGONAL**2 * first * second, 1.0, 0.0))  # type: ignore[no-any-return]
