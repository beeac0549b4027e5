"""The moments ZᵀZ of dense rows, Z = √w·([A 0 B] − shift), in plain or double-double precision.

Rows are taken a tile at a time. A tile is copied in panels of WIDTH columns, which absorbs the element type,
the strides, the shift and the weights, and each panel is multiplied by those before it while it is in cache.
A shift of −1 on the column between A and B makes it the column of ones.

Double-double sums usually cost ten operations a term. Here they cost four, by starting each sum at an offset
that no partial sum can reach (3‖y‖‖z‖, by Cauchy-Schwarz), so that it stays within a factor of two of itself:

    new = fma(y, z, sum)        taken = new − sum, exactly        lost += fma(y, z, −taken)

Two of the four are additions, which many processors run beside the multiplications.
"""

import numpy as np

from footpoint.arrays import Floats, Mask, Matrix
from footpoint.kernels.compile import inline, kernel
from footpoint.kernels.doubled import Pair, accumulate, add_into, multiply, root, two_sum
from footpoint.kernels.lanes import WIDTH, Lanes, any_nonzero, fma, get, load, put, spread, sqrt, store
from footpoint.kernels.tile import TILE, aligned_zeros, padded, prefetch_share

PANEL = TILE * WIDTH
STRIP = 6
"""Left columns multiplied by a panel at once: their twelve registers of sums keep the multipliers busy."""


def gram(
    A: Matrix, B: Floats, weights: Floats | None, shift: Floats, top: int, extended: bool
) -> tuple[Floats, Floats]:
    """The upper triangle of ZᵀZ's first `top` rows, and the last k entries of its diagonal, each as [high, low]."""
    columns, k = len(shift), B.shape[1]
    reach = columns if columns <= -(-top // STRIP) * STRIP else top  # the rest of a strip is free
    width, kept = padded(columns), (reach + STRIP) // WIDTH + 1
    sums = aligned_zeros(2, reach + STRIP + 1, width)
    shifts = np.zeros(width)
    shifts[:columns] = shift
    weights = np.empty(0) if weights is None else weights
    high, low = aligned_zeros(2, (kept + 1) * PANEL)
    scratch = np.empty((2, TILE)), np.zeros((kept + 1) * WIDTH), np.zeros(kept + 1, dtype=bool)
    _gram(A, B, weights, shifts, columns, reach, extended, sums, high, low, *scratch)
    diagonal = sums[:, :columns, :columns].diagonal(0, 1, 2) if reach == columns else sums[:, -1, :columns]
    return sums[:, :top, :columns], diagonal[:, columns - k :]


@kernel(inputs=3)
def _gram(
    A: Matrix,
    B: Floats,
    weights: Floats,
    shift: Floats,
    columns: int,
    top: int,
    extended: bool,
    sums: Floats,
    high: Floats,
    low: Floats,
    roots: Floats,
    norms: Floats,
    inexact: Mask,
) -> None:
    weighted = len(weights) > 0
    strips = 0
    for first in range(0, columns, WIDTH):
        strips += -(-min(first + WIDTH, top) // STRIP)
    for start in range(0, len(A), TILE):
        rows, strip = min(TILE, len(A) - start), 0
        for row in range(rows if weighted else 0):
            roots[0, row], roots[1, row] = root(weights[start + row], 0.0)
        for first in range(0, columns, WIDTH):
            slot = min(first // WIDTH, len(inexact) - 1)  # the panels far right of `top` share the last slot
            at = slot * PANEL
            _copy(A, B, start, rows, first, columns, high, at)
            inexact[slot] = _shift_and_weigh(high, low, at, rows, load(shift, (first,)), roots, weighted, extended)
            if extended or top < min(first + WIDTH, columns):
                squares = _squares(high, low, at, rows, extended and first + WIDTH > top, inexact[slot])
                add_into(sums, sums.shape[1] - 1, first, *squares)
                store(norms, (slot * WIDTH,), sqrt(squares[0]))
            end = min(first + WIDTH, top)
            for i in range(0, end, STRIP):
                prefetch_share(A, start + TILE, strip / strips, (strip + 1) / strips)
                prefetch_share(B, start + TILE, strip / strips, (strip + 1) / strips)
                strip += 1
                if not extended:
                    _plain(high, i, high, at, rows, sums, first)
                    continue
                for pair in range(i, min(i + STRIP, end), 2):
                    _extended(high, pair, at, rows, norms, 3.0 * load(norms, (slot * WIDTH,)), sums, first)
                if inexact[slot]:
                    _plain(high, i, low, at, rows, sums, first)
                if inexact[i // WIDTH] or inexact[(i + STRIP - 1) // WIDTH]:
                    _plain(low, i, high, at, rows, sums, first)
    for i in range(top):  # the strips overhang the diagonal
        for j in range(max(0, i - WIDTH - STRIP), i):
            sums[0, i, j] = sums[1, i, j] = 0.0


@inline
def _place(column: int) -> int:
    """Where a column starts in the panels; its rows are WIDTH apart."""
    return column // WIDTH * PANEL + column % WIDTH


@inline
def _copy(A: Matrix, B: Floats, start: int, rows: int, first: int, columns: int, high: Floats, at: int) -> None:
    """Copy WIDTH columns of [A 0 B], from `first` on, to a panel."""
    n, targets = A.shape[1], columns - B.shape[1]
    if first + WIDTH <= n and A.strides[1] == A.itemsize:
        for row in range(rows):
            store(high, (at + row * WIDTH,), load(A, (start + row, first)))
    elif targets <= first <= columns - WIDTH and B.strides[1] == B.itemsize:
        for row in range(rows):
            store(high, (at + row * WIDTH,), load(B, (start + row, first - targets)))
    else:
        for row in range(rows):
            store(high, (at + row * WIDTH,), spread(0.0))
        for column in range(first, min(first + WIDTH, n)):
            for row in range(rows):
                put(high, (at + row * WIDTH + column - first,), get(A, (start + row, column)))
        for column in range(max(first, targets), min(first + WIDTH, columns)):
            for row in range(rows):
                put(high, (at + row * WIDTH + column - first,), get(B, (start + row, column - targets)))


@inline
def _shift_and_weigh(
    high: Floats, low: Floats, at: int, rows: int, shift: Lanes, roots: Floats, weighted: bool, extended: bool
) -> bool:
    """Make the panel's high and low parts those of Z, and say whether any low part is not zero."""
    if not weighted and not any_nonzero(shift):
        return False
    inexact = False
    for row in range(rows):
        place = (at + row * WIDTH,)
        z = load(high, place)
        if extended:
            z, z_low = two_sum(z, -shift)
            if weighted:
                z, z_low = multiply(z, z_low, get(roots, (0, row)), get(roots, (1, row)))
            store(low, place, z_low)
            inexact |= any_nonzero(z_low)
        else:
            z = (z - shift) * (get(roots, (0, row)) if weighted else 1.0)
        store(high, place, z)
    return inexact


@inline
def _squares(high: Floats, low: Floats, at: int, rows: int, extended: bool, inexact: bool) -> Pair:
    """The sum of squares of each column in a panel."""
    zero = total = lost = spread(0.0)
    for place in range(at, at + rows * WIDTH, WIDTH):
        z = load(high, (place,))
        if extended:
            z_low = load(low, (place,)) if inexact else zero
            total, lost = accumulate(total, lost, z, z_low, z, z_low)
        else:
            total = fma(z, z, total)
    return total, lost


@inline
def _plain(left: Floats, i: int, right: Floats, at: int, rows: int, sums: Floats, j: int) -> None:
    """Add the products of a strip of columns with a panel to sums[i : i + STRIP, j : j + WIDTH]."""
    zero = s0 = s1 = s2 = s3 = s4 = s5 = spread(0.0)
    first, second, third = _place(i), _place(i + 2), _place(i + 4)  # no pair straddles two panels
    for row in range(0, rows * WIDTH, WIDTH):
        z = load(right, (at + row,))
        s0 = fma(get(left, (first + row,)), z, s0)
        s1 = fma(get(left, (first + row + 1,)), z, s1)
        s2 = fma(get(left, (second + row,)), z, s2)
        s3 = fma(get(left, (second + row + 1,)), z, s3)
        s4 = fma(get(left, (third + row,)), z, s4)
        s5 = fma(get(left, (third + row + 1,)), z, s5)
    add_into(sums, i, j, s0, zero)
    add_into(sums, i + 1, j, s1, zero)
    add_into(sums, i + 2, j, s2, zero)
    add_into(sums, i + 3, j, s3, zero)
    add_into(sums, i + 4, j, s4, zero)
    add_into(sums, i + 5, j, s5, zero)


@inline
def _extended(high: Floats, i: int, at: int, rows: int, norms: Floats, reach: Lanes, sums: Floats, j: int) -> None:
    """Add the products of two columns with a panel to sums[i : i + 2, j : j + WIDTH], in double-double."""
    s0, s1 = norms[i] * reach, norms[i + 1] * reach
    lost0 = lost1 = spread(0.0)
    first = _place(i)
    for row in range(0, rows * WIDTH, WIDTH):
        z = load(high, (at + row,))
        s0, lost0 = _offset_step(s0, lost0, get(high, (first + row,)), z)
        s1, lost1 = _offset_step(s1, lost1, get(high, (first + row + 1,)), z)
    add_into(sums, i, j, s0 - norms[i] * reach, lost0)
    add_into(sums, i + 1, j, s1 - norms[i + 1] * reach, lost1)


@inline
def _offset_step(total: Lanes, lost: Lanes, y: float, z: Lanes) -> Pair:
    new = fma(y, z, total)
    return new, lost + fma(y, z, total - new)
