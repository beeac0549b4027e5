"""Many small problems that share A, each with its own rows and weights, by double-double normal equations.

The columns are Z = [1 A b], or [A b]. A pivoted Cholesky factorisation of ZᵀWZ that takes the ones first and
never takes b leaves the means in its first row, the factor of the centred A under them, and Qᵀb beside that.
"""

from typing import NamedTuple

import numpy as np

from footpoint.arrays import Floats, Integers
from footpoint.kernels.compile import inline, kernel
from footpoint.kernels.doubled import accumulate, add, add_into, divide, multiply, two_sum
from footpoint.kernels.lanes import WIDTH, get, if_greater, load, put, spread, store
from footpoint.kernels.tile import TILE, aligned_zeros, padded
from footpoint.kernels.triangular import factor_band

FLOOR = 1e-20
"""A column with a smaller share of its squares left ends the factor, well before noise could pass for a pivot."""


class Solved(NamedTuple):
    """The first axis is the target, and the last runs over Z's columns. b is taken about its `origin`."""

    R: Floats
    """Without the penalty, and with zeros past the rank."""
    order: Integers
    rank: Integers
    leftover: Floats
    squares: Floats
    magnitudes: Floats
    """Sums of absolute values, which tell zeros from squares that underflowed."""
    origin: Floats
    x: Floats
    """With the penalty. The entry of the ones is the intercept, about zero."""
    growth: Floats
    """(targets, 2): about the squared condition number, without and with the penalty. Infinite if x is not unique."""


class _Work(NamedTuple):
    Z: Floats
    WZ: Floats
    gram: Floats
    S: Floats
    left: Floats
    y: Floats
    magnitudes: Floats
    sizes: Floats
    order: Integers


def solve_separately(
    A: Floats, starts: Integers, rows: Integers, b: Floats, weights: Floats, ridges: Floats, centre: bool
) -> Solved:
    """Target t has the cells from starts[t] to starts[t + 1], each with its row of A, its b and its weight."""
    k, size = len(ridges), A.shape[1] + centre + 1
    width, vector = padded(size), (k, size)
    solved = Solved(
        *(np.zeros((k, size - 1, size)), np.empty(vector, np.intp), np.empty(k, np.intp), np.empty(k)),
        *(np.empty(vector), np.empty(vector), np.empty(k), np.zeros(vector), np.empty((k, 2))),
    )
    work = _Work(
        *(aligned_zeros(2, TILE, width), aligned_zeros(2, TILE, width)),
        *(aligned_zeros(2, size, width), aligned_zeros(2, size, width)),
        *(np.empty((2, size)), np.empty((2, size)), aligned_zeros(width), np.empty(size), np.empty(size, np.intp)),
    )
    _solve(A, starts, rows, b, weights, ridges, int(centre), work, solved)
    return solved


@kernel(inputs=6)
def _solve(
    A: Floats, starts: Integers, rows: Integers, b: Floats, w: Floats, ridges: Floats, ones: int, s: _Work, out: Solved
) -> None:
    size = len(s.sizes)
    for t in range(len(ridges)):
        out.origin[t] = b[starts[t]] if ones and starts[t] < starts[t + 1] else 0.0
        _zero(s)
        for start in range(starts[t], starts[t + 1], TILE):
            count = min(TILE, starts[t + 1] - start)
            for row in range(count):
                _gather(A, rows[start + row], b[start + row], out.origin[t], w[start + row], ones, s, row)
            _multiply(s, count)
        for j in range(size):
            out.squares[t, j], out.magnitudes[t, j] = s.gram[0, j, j], s.magnitudes[j]
        for stage in range(1 + (ridges[t] > 0)):
            rank, live = _factor(s, ridges[t] * stage, ones)
            out.growth[t, stage] = _growth(s, rank)
            if stage == 0:
                out.rank[t], out.leftover[t] = rank, np.sqrt(max(s.left[0, size - 1], 0.0))
                for j in range(size):
                    out.order[t, j] = s.order[j]
                    for i in range(min(j + 1, rank)):
                        put(out.R, (t, i, s.order[j]), get(s.S, (0, i, j)))
        out.growth[t, 1] = out.growth[t, stage] if rank == live else np.inf
        _back_substitute(s, rank)
        if ones:
            s.y[0, 0] = add(s.y[0, 0], s.y[1, 0], out.origin[t], 0.0)[0]
        for i in range(rank):
            out.x[t, s.order[i]] = s.y[0, i]


@inline
def _zero(s: _Work) -> None:
    for first in range(0, len(s.magnitudes), WIDTH):
        store(s.magnitudes, (first,), spread(0.0))
        for i in range(len(s.sizes)):
            store(s.gram, (0, i, first), spread(0.0))
            store(s.gram, (1, i, first), spread(0.0))


@inline
def _gather(A: Floats, source: int, b: float, origin: float, weight: float, ones: int, s: _Work, row: int) -> None:
    s.Z[0, row, 0], last = 1.0, len(s.sizes) - 1
    for j in range(A.shape[1]):
        put(s.Z, (0, row, ones + j), get(A, (source, j)))
    s.Z[0, row, last], s.Z[1, row, last] = two_sum(b, -origin)
    s.WZ[0, row, 0] = weight  # until `_multiply` reads it


@inline
def _multiply(s: _Work, count: int) -> None:
    """Add a tile's share to the upper triangle of ZᵀWZ."""
    size = len(s.sizes)
    for row in range(count):
        weight = get(s.WZ, (0, row, 0))
        for first in range(0, size, WIDTH):
            z = load(s.Z, (0, row, first))
            high, low = multiply(z, load(s.Z, (1, row, first)), weight, 0.0)
            store(s.WZ, (0, row, first), high)
            store(s.WZ, (1, row, first), low)
            store(s.magnitudes, (first,), load(s.magnitudes, (first,)) + if_greater(z, 0.0, z, -z))
    for first in range(0, size, WIDTH):
        for i in range(min(first + WIDTH, size)):
            high = low = spread(0.0)
            for row in range(count):
                y, y_low = get(s.WZ, (0, row, i)), get(s.WZ, (1, row, i))
                high, low = accumulate(high, low, y, y_low, load(s.Z, (0, row, first)), load(s.Z, (1, row, first)))
            add_into(s.gram, i, first, high, low)


@inline
def _factor(s: _Work, ridge: float, ones: int) -> tuple[int, int]:
    """Factor the penalised moments into S. Return the rank, and the number of columns that are not zero."""
    size, live = len(s.sizes), 0
    for j in range(size):
        for first in range(0, size, WIDTH):
            store(s.S, (0, j, first), load(s.gram, (0, j, first)))
            store(s.S, (1, j, first), load(s.gram, (1, j, first)))
        if ones <= j < size - 1:
            s.S[0, j, j], s.S[1, j, j] = add(s.gram[0, j, j], s.gram[1, j, j], ridge, 0.0)
        s.order[j], s.sizes[j] = j, s.S[0, j, j]
        live += j < size - 1 and s.sizes[j] > 0
    s.sizes[0] /= 1 + ones  # so that the ones are the first pivot
    s.sizes[size - 1] = np.inf
    return factor_band(s.sizes, FLOOR, s.S, s.order, s.left, 0, len(s.order)), live


@inline
def _growth(s: _Work, rank: int) -> float:
    """‖R⁻¹e‖² for columns of unit length, with signs e chosen for growth, as LINPACK does."""
    total = 1.0
    for i in range(rank - 1, -1, -1):
        rest = 0.0
        for j in range(i + 1, rank):
            rest -= get(s.S, (0, i, j)) * get(s.y, (0, j))
        s.y[0, i] = (rest + np.copysign(1.0, rest)) / s.S[0, i, i]
        total += s.y[0, i] ** 2 * s.sizes[s.order[i]]
    return total


@inline
def _back_substitute(s: _Work, rank: int) -> None:
    last = len(s.sizes) - 1
    for i in range(rank - 1, -1, -1):
        high, low = s.S[0, i, last], s.S[1, i, last]
        for j in range(rank - 1, i, -1):
            r, r_low = get(s.S, (0, i, j)), get(s.S, (1, i, j))
            high, low = accumulate(high, low, -r, -r_low, get(s.y, (0, j)), get(s.y, (1, j)))
        s.y[0, i], s.y[1, i] = divide(*two_sum(high, low), s.S[0, i, i], s.S[1, i, i])
