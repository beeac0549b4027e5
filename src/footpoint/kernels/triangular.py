"""Cholesky factorisation with pivoting, and substitution, in double-double. Matrices are [high, low]."""

import numpy as np

from footpoint.arrays import Floats, Integers
from footpoint.kernels.compile import inline, kernel
from footpoint.kernels.doubled import accumulate, accumulate_normalised, divide, root, two_sum
from footpoint.kernels.lanes import WIDTH, get, load, store
from footpoint.kernels.tile import aligned_zeros, padded

BAND = 32
"""Rows eliminated together, so that a large matrix crosses the memory bus n/32 times and not n."""


def cholesky(gram: Floats, sizes: Floats, floor: float) -> tuple[Floats, Integers]:
    """R and `order` with RᵀR = gram[order][:, order], from the upper triangle of gram.

    The pivot is the column with the largest share of its `size` left. R ends where no share is over `floor`.
    """
    n = gram.shape[1]
    work = aligned_zeros(2, n, padded(n))
    work[: len(gram), :, :n] = gram
    order = np.arange(n)
    rank = _cholesky(sizes, floor, work, order, np.empty((2, n)))
    return work[:, :rank, :n], order


def substitute(T: Floats, Y: Floats) -> Floats:
    """T⁻ᵀ Y, for an upper triangular T."""
    work = aligned_zeros(2, Y.shape[1], padded(Y.shape[2]))
    work[: len(Y), :, : Y.shape[2]] = Y
    _substitute(T, work)
    return work[:, :, : Y.shape[2]]


@kernel(inputs=1)
def _cholesky(sizes: Floats, floor: float, S: Floats, order: Integers, left: Floats) -> int:
    n = len(order)
    for j in range(n):
        left[0, j], left[1, j] = S[0, j, j], S[1, j, j]
    for j in range(n):
        band = j - j % BAND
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
        if j + 1 == band + BAND:
            for first in range(j + 1, n, WIDTH):
                for i in range(j + 1, min(first + WIDTH, n)):
                    _eliminate(S, S, i, band, j + 1, first)
    return n


@kernel(inputs=1)
def _substitute(T: Floats, Y: Floats) -> None:
    n = Y.shape[1]
    for band in range(0, n, BAND):
        end = min(band + BAND, n)
        for first in range(0, Y.shape[2], WIDTH):
            for j in range(band, n):
                _eliminate(T, Y, j, band, min(j, end), first)
                if j < end:
                    _divide(Y, j, first, T[0, j, j], T[1, j, j])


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
