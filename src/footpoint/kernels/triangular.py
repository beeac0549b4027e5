"""Cholesky factorisation with pivoting, and substitution, in double-double. Matrices are [high, low].

Both finish a band of rows at a time, and then subtract the band's products from all later rows, which is nearly
all of the work on a large matrix. `Run` spreads that over threads.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from footpoint.arrays import Floats, Integers
from footpoint.kernels.compile import inline, kernel
from footpoint.kernels.doubled import accumulate, accumulate_normalised, divide, root, two_sum
from footpoint.kernels.lanes import WIDTH, Lanes, get, load, sqrt, store
from footpoint.kernels.panels import PANEL, STRIP, add_extended, add_plain, column_squares, copy_lanes
from footpoint.kernels.tile import aligned_zeros, padded

type Run = Callable[[Callable[[int, int], None], float], Any]
"""Calls a function of (share, shares) for each share, given the number of products in all."""

BAND = 96
"""Whole strips and whole lanes, within a tile."""


def cholesky(gram: Floats, sizes: Floats, floor: float, run: Run) -> tuple[Floats, Integers]:
    """R and `order` with RᵀR = gram[order][:, order], from the upper triangle of gram.

    The pivot is the column with the largest share of its `size` left. R ends where no share is over `floor`.
    """
    n = rank = gram.shape[1]
    S, order, left = _workspace(gram), np.arange(n), np.empty((2, n))
    for band in range(0, n, BAND):
        end = min(band + BAND, n)
        if (rank := _factor_band(sizes, floor, S, order, left, band, end)) < end or end == n:
            break
        run(partial(_subtract_band, S[:, :, :n], S, n, band, True), BAND * (n - end) ** 2 / 2)
    return S[:, :rank, :n], order


def substitute(T: Floats, Y: Floats, run: Run) -> Floats:
    """T⁻ᵀ Y, for an upper triangular T whose rows do not differ in size for reasons of units alone."""
    _, n, k = Y.shape
    X = _workspace(Y)
    for band in range(0, n, BAND):
        run(partial(_substitute_band, T, X, band, min(band + BAND, n)), min(BAND, n) ** 2 * k)
        if band + BAND < n:
            run(partial(_subtract_band, T, X, k, band, False), BAND * (n - band - BAND) * k)
    return X[:, :n, :k]


def _workspace(M: Floats) -> Floats:
    work = aligned_zeros(2, M.shape[1] + STRIP, padded(M.shape[2]))
    work[: len(M), : M.shape[1], : M.shape[2]] = M
    return work


def _subtract_band(T: Floats, Y: Floats, columns: int, band: int, upper: bool, share: int, shares: int) -> None:
    """Y[j] −= Σ T[i, j]·Y[i] over the band's rows i, for every later row j, in a share of the columns."""
    slots = (T.shape[2] - band) // WIDTH
    high, low = aligned_zeros(2, (slots + 1) * PANEL)
    rows = slice(band, band + BAND)
    operands = T[0, rows, band + BAND :], T[1, rows, band + BAND :], Y[0, rows, :columns], Y[1, rows, :columns]
    _subtract(*operands, Y, band + BAND, upper, share, shares, high, low, np.zeros(slots * WIDTH))


@inline
def factor_band(sizes: Floats, floor: float, S: Floats, order: Integers, left: Floats, band: int, end: int) -> int:
    """Turn rows `band` to `end` of S into those of R, and return the first row that is not."""
    n = len(order)
    for j in range(n if band == 0 else 0):
        left[0, j], left[1, j] = S[0, j, j], S[1, j, j]
    for j in range(band, end):
        pivot, largest = -1, floor
        for i in range(j, n):
            if left[0, i] > largest * sizes[order[i]]:
                pivot, largest = i, left[0, i] / sizes[order[i]]
        if pivot < 0:
            return j
        _exchange(S, left, order, j, pivot)
        high, low = root(left[0, j], left[1, j])
        for first in range(j - j % WIDTH, n, WIDTH):
            _eliminate(S, S, j, band, j, first)
            _divide(S, j, first, high, low)
        for i in range(j):
            S[0, j, i] = S[1, j, i] = 0.0
        S[0, j, j], S[1, j, j] = high, low
        for i in range(j + 1, n):
            r, r_low = S[0, j, i], S[1, j, i]
            left[0, i], left[1, i] = accumulate_normalised(left[0, i], left[1, i], r, r_low, -r, -r_low)
    return end


@kernel(inputs=1)
def _factor_band(sizes: Floats, floor: float, S: Floats, order: Integers, left: Floats, band: int, end: int) -> int:
    return factor_band(sizes, floor, S, order, left, band, end)


@kernel(inputs=1)
def _substitute_band(T: Floats, Y: Floats, band: int, end: int, share: int, shares: int) -> None:
    panels = Y.shape[2] // WIDTH
    for panel in range(panels * share // shares, panels * (share + 1) // shares):
        for j in range(band, end):
            _eliminate(T, Y, j, band, j, panel * WIDTH)
            _divide(Y, j, panel * WIDTH, T[0, j, j], T[1, j, j])


@kernel(inputs=4)
def _subtract(
    T: Floats,
    T_low: Floats,
    X: Floats,
    X_low: Floats,
    Y: Floats,
    top: int,
    upper: bool,
    share: int,
    shares: int,
    high: Floats,
    low: Floats,
    norms: Floats,
) -> None:
    # T's panels come first, and the last one holds each panel of −X in turn.
    later, last, sums = T.shape[1], len(high) - PANEL, Y[:, top:]
    for first in range(0, later, WIDTH):
        store(norms, (first,), _copy_both(T, T_low, first, high, low, first // WIDTH * PANEL))
    start = top if upper else 0
    for first in range(start, X.shape[1], WIDTH):
        if (first - start) // (4 * WIDTH) % shares != share:  # runs of panels, so threads share no cache line
            continue
        reach = 3.0 * _copy_both(X, X_low, first, high, low, last)
        for place in range(last, last + BAND * WIDTH, WIDTH):
            store(high, (place,), -load(high, (place,)))
            store(low, (place,), -load(low, (place,)))
        for i in range(0, min(first + WIDTH - top, later) if upper else later, STRIP):
            add_plain(high, i, low, last, BAND, sums, first)
            add_plain(low, i, high, last, BAND, sums, first)
            for pair in range(i, i + STRIP, 2):
                add_extended(high, pair, last, BAND, norms, reach, sums, first)


@inline
def _copy_both(M: Floats, M_low: Floats, first: int, high: Floats, low: Floats, at: int) -> Lanes:
    """Copy a panel of a band's two parts, and return its columns' norms."""
    copy_lanes(M, 0, BAND, first, high, at, False)
    copy_lanes(M_low, 0, BAND, first, low, at, False)
    return sqrt(column_squares(high, low, at, BAND, False, False)[0])


@inline
def _eliminate(T: Floats, Y: Floats, j: int, begin: int, end: int, first: int) -> None:
    """Y[j] −= Σ T[i, j]·Y[i] over begin ≤ i < end, in the lanes from column `first` on."""
    high, low = load(Y, (0, j, first)), load(Y, (1, j, first))
    for i in range(begin, end):
        y, y_low = load(Y, (0, i, first)), load(Y, (1, i, first))
        high, low = accumulate(high, low, -get(T, (0, i, j)), -get(T, (1, i, j)), y, y_low)
    high, low = two_sum(high, low)
    store(Y, (0, j, first), high)
    store(Y, (1, j, first), low)


@inline
def _divide(Y: Floats, j: int, first: int, divisor: float, divisor_low: float) -> None:
    high, low = divide(load(Y, (0, j, first)), load(Y, (1, j, first)), divisor, divisor_low)
    store(Y, (0, j, first), high)
    store(Y, (1, j, first), low)


@inline
def _exchange(S: Floats, left: Floats, order: Integers, j: int, p: int) -> None:
    """Exchange the variables j ≤ p in the finished rows of R and in the upper triangle below them."""
    order[j], order[p] = order[p], order[j]
    for part in range(2):
        left[part, j], left[part, p] = left[part, p], left[part, j]
        for i in range(len(order)):  # the diagonal lives in `left`
            if i != j and i != p:
                a, b = (part, min(i, j), max(i, j)), (part, min(i, p), max(i, p))
                S[a], S[b] = S[b], S[a]
