"""The moments ZᵀZ of dense rows, Z = √w·([A 0 B] − shift), in plain or double-double precision.

Rows are taken a tile at a time. A tile is copied in panels of WIDTH columns, which absorbs the element type,
the strides, the shift and the weights, and each panel is multiplied by those before it while it is in cache.
A shift of −1 on the column between A and B makes it the column of ones.
"""

import numpy as np

from footpoint.arrays import Floats, Mask, Matrix
from footpoint.kernels.compile import inline, kernel
from footpoint.kernels.doubled import add_into, multiply, root, two_sum
from footpoint.kernels.lanes import WIDTH, Lanes, any_nonzero, get, load, sqrt, store
from footpoint.kernels.panels import PANEL, STRIP, add_extended, add_plain, column_squares, copy_panel
from footpoint.kernels.tile import TILE, aligned_zeros, padded, prefetch_share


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
            copy_panel(A, B, start, rows, first, columns, high, at)
            inexact[slot] = _shift_and_weigh(high, low, at, rows, load(shift, (first,)), roots, weighted, extended)
            if extended or top < min(first + WIDTH, columns):
                squares = column_squares(high, low, at, rows, extended and first + WIDTH > top, inexact[slot])
                add_into(sums, sums.shape[1] - 1, first, *squares)
                store(norms, (slot * WIDTH,), sqrt(squares[0]))
            end = min(first + WIDTH, top)
            for i in range(0, end, STRIP):
                prefetch_share(A, start + TILE, strip / strips, (strip + 1) / strips)
                prefetch_share(B, start + TILE, strip / strips, (strip + 1) / strips)
                strip += 1
                if not extended:
                    add_plain(high, i, high, at, rows, sums, first)
                    continue
                if inexact[slot]:
                    add_plain(high, i, low, at, rows, sums, first)
                if inexact[i // WIDTH] or inexact[(i + STRIP - 1) // WIDTH]:
                    add_plain(low, i, high, at, rows, sums, first)
                for pair in range(i, min(i + STRIP, end), 2):
                    add_extended(high, pair, at, rows, norms, 3.0 * load(norms, (slot * WIDTH,)), sums, first)
    for i in range(top):
        for j in range(max(0, i - WIDTH - STRIP), i):  # the strips overhang the diagonal
            sums[0, i, j] = sums[1, i, j] = 0.0
        for j in range(i, 0 if extended else columns):
            sums[0, i, j] += sums[1, i, j]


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
