"""Products of columns, summed in registers. The columns lie in panels: WIDTH of them, row after row.

Double-double sums usually cost ten operations a term. Here they cost four, by starting each sum at an offset
that no partial sum can reach (3‖y‖‖z‖, by Cauchy-Schwarz), so that it stays within a factor of two of itself:

    new = fma(y, z, sum)        taken = new − sum, exactly        lost += fma(y, z, −taken)

Two of the four are additions, which many processors run beside the multiplications.
"""

from footpoint.arrays import Floats, Matrix
from footpoint.kernels.compile import inline
from footpoint.kernels.doubled import Pair, accumulate, add_into, two_sum
from footpoint.kernels.lanes import WIDTH, Lanes, fma, gather, get, load, load_some, prefetch, put, spread, store
from footpoint.kernels.tile import PREFETCH_COLUMNS, TILE

PANEL = TILE * WIDTH
STRIP = 6
"""Left columns multiplied by a panel at once: their twelve registers of sums keep the multipliers busy."""


@inline
def _place(column: int) -> int:
    """Where a column starts in the panels; its rows are WIDTH apart."""
    return column // WIDTH * PANEL + column % WIDTH


@inline
def copy_panel(A: Matrix, B: Floats, start: int, rows: int, first: int, columns: int, high: Floats, at: int) -> None:
    """Copy WIDTH columns of [A 0 B], from `first` on, to a panel."""
    targets = columns - B.shape[1]
    if first < targets:
        copy_lanes(A, start, rows, first, high, at, False)
    if max(first, targets) < min(first + WIDTH, columns):
        copy_lanes(B, start, rows, first - targets, high, at, first < targets)


@inline
def copy_lanes(M: Matrix, start: int, rows: int, first: int, high: Floats, at: int, shared: bool) -> None:
    """Copy M's columns from `first` on to the lanes that they reach, and zeros to the others unless `shared`."""
    begin, end, adjacent = max(-first, 0), min(M.shape[1] - first, WIDTH), M.strides[1] == M.itemsize
    if end - begin == WIDTH and adjacent:
        for row in range(rows):
            store(high, (at + row * WIDTH,), load(M, (start + row, first)))
        for row in range(rows if M.shape[1] > PREFETCH_COLUMNS else 0):  # these are not requested a tile ahead
            prefetch(M, (start + row, first + 2 * WIDTH))
    elif end - begin == WIDTH:
        for row in range(rows):
            store(high, (at + row * WIDTH,), gather(M, (start + row, first), M.strides[1]))
    elif adjacent and end - begin > 1:
        for row in range(rows):
            before = load(high, (at + row * WIDTH,)) if shared else spread(0.0)
            store(high, (at + row * WIDTH,), before + load_some(M, (start + row, first), begin, end))
    else:
        for row in range(0 if shared else rows):
            store(high, (at + row * WIDTH,), spread(0.0))
        for lane in range(begin, end):
            for row in range(rows):
                put(high, (at + row * WIDTH + lane,), get(M, (start + row, first + lane)))


@inline
def column_squares(high: Floats, low: Floats, at: int, rows: int, extended: bool, inexact: bool) -> Pair:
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
def add_plain(left: Floats, i: int, right: Floats, at: int, rows: int, sums: Floats, j: int) -> None:
    """Add the products of a strip of columns with a panel to sums[i : i + STRIP, j : j + WIDTH]."""
    s0 = s1 = s2 = s3 = s4 = s5 = spread(0.0)
    first, second, third = _place(i), _place(i + 2), _place(i + 4)  # no pair straddles two panels
    _request(sums, i, i + STRIP, j)
    for row in range(0, rows * WIDTH, WIDTH):
        z = load(right, (at + row,))
        s0 = fma(get(left, (first + row,)), z, s0)
        s1 = fma(get(left, (first + row + 1,)), z, s1)
        s2 = fma(get(left, (second + row,)), z, s2)
        s3 = fma(get(left, (second + row + 1,)), z, s3)
        s4 = fma(get(left, (third + row,)), z, s4)
        s5 = fma(get(left, (third + row + 1,)), z, s5)
    _add_loosely(sums, i, j, s0)
    _add_loosely(sums, i + 1, j, s1)
    _add_loosely(sums, i + 2, j, s2)
    _add_loosely(sums, i + 3, j, s3)
    _add_loosely(sums, i + 4, j, s4)
    _add_loosely(sums, i + 5, j, s5)


@inline
def _request(sums: Floats, begin: int, end: int, j: int) -> None:
    """The sums of many columns outgrow the cache, so they are fetched while their products are formed."""
    for i in range(begin, end):
        prefetch(sums, (0, i, j))
        prefetch(sums, (1, i, j))


@inline
def _add_loosely(sums: Floats, i: int, j: int, value: Lanes) -> None:
    """`add_into` at half the cost: the low part piles up until it is next added to the high part."""
    high, lost = two_sum(load(sums, (0, i, j)), value)
    store(sums, (0, i, j), high)
    store(sums, (1, i, j), load(sums, (1, i, j)) + lost)


@inline
def add_extended(high: Floats, i: int, at: int, rows: int, norms: Floats, reach: Lanes, sums: Floats, j: int) -> None:
    """Add the products of two columns with a panel to sums[i : i + 2, j : j + WIDTH], in double-double."""
    s0, s1 = norms[i] * reach, norms[i + 1] * reach
    lost0 = lost1 = spread(0.0)
    first = _place(i)
    _request(sums, i, i + 2, j)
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
