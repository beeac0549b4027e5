"""The triangular factor of a Gram matrix, with its rank and condition number."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from math import inf, sqrt

import numpy as np
from scipy.linalg import blas, lapack

from footpoint.arrays import Floats, Integers
from footpoint.factor.doubled import Doubled
from footpoint.factor.tolerances import RANK_TOLERANCE
from footpoint.rows.threads import THREADS, threaded_reduce

DIRECT_SIZE = 16
"""Up to this size an SVD costs less than the calls of a power iteration."""

POWER_STEPS = 3
"""Enough to come within a factor of two of a norm, unless the start is all but perpendicular to its direction."""

RANK_MARGIN = 10.0
"""An estimated singular value this far above the tolerance needs no SVD to confirm it."""

THREAD_PRODUCTS = 1e6
"""Fewer products than this are done before another thread would have woken."""

THREADED_SIZE, BAND = 900, 96
"""From this size on, a float64 factor repays threads, in bands of so many rows."""

RESOLUTION = 1e-30
"""Squared pivots under this share of their column's size are the rounding noise of double-double moments."""


@dataclass(frozen=True)
class Cholesky:
    """G[order][:, order] = RᵀR, but for what lies under the rank tolerance."""

    R: Doubled
    """(rank, n), upper triangular."""
    order: Integers
    condition: float
    """Of the columns that are kept, scaled to unit length. An estimate, from below."""

    @property
    def rank(self) -> int:
        return len(self.R.high)

    @property
    def kept(self) -> Integers:
        return self.order[: self.rank]

    def root(self) -> Floats:
        """R in float64, with its columns back in their first order."""
        return self.R.high[:, np.argsort(self.order)] if self.R.extended else self.R.high

    def forward(self, Y: Doubled) -> Doubled:
        """C with RᵀC = Y on the columns that are kept."""
        return _substitute(self.R[:, : self.rank], Y[self.kept], transposed=True)

    def backward(self, C: Doubled) -> Doubled:
        """X with RX = C, and zero for the columns that are not kept."""
        kept = _substitute(self.R[:, : self.rank], C, transposed=False).parts
        X = np.zeros((len(kept), len(self.order), kept.shape[2]))
        X[:, self.kept] = kept
        return Doubled(X)

    def null_vectors(self) -> Doubled:
        """For each column that is not kept, the multiples of the others that make it up, and −1 for itself."""
        free = self.order[self.rank :]
        null = self.backward(self.R[:, self.rank :])
        null.high[free, np.arange(len(free))] = -1.0
        return null

    def solve(self, Y: Doubled) -> Doubled:
        return self.backward(self.forward(Y))


def cholesky(gram: Doubled, sizes: Floats, tolerance: float = RANK_TOLERANCE) -> Cholesky:
    """Factor the upper triangle of `gram`, judging rank with each column divided by the root of its size.

    Plain precision cannot tell dependence from a condition number of 1e8, so where it fails or is in doubt,
    the result has rank zero and an infinite condition number.
    """
    n, sizes = len(sizes), np.where(sizes > 0, sizes, 1.0)
    if gram.extended:
        from footpoint.kernels import triangular

        parts, order = triangular.cholesky(gram.parts, sizes, max(tolerance**2 / max(n, 1), RESOLUTION), _run)
        R = Doubled(parts)
    else:
        upper, failed = _by_bands(gram.high) if n >= THREADED_SIZE and THREADS > 1 else _at_once(gram.high)
        R, order = Doubled.of(upper), np.arange(n)
        if failed:
            return Cholesky(R[:0], order, inf)

    rank, lengths, norms = len(R.high), np.sqrt(np.abs(gram.high.diagonal()[order])), np.sqrt(sizes[order])
    smallest, largest = extreme_singular_values(R.high[:, :rank], lengths[:rank])
    if smallest * (lengths[:rank] / norms[:rank]).min(initial=1.0) < RANK_MARGIN * tolerance:
        if not gram.extended:
            return Cholesky(R[:0], order, inf)
        rank = int(np.count_nonzero(np.linalg.svd(R.high / norms, compute_uv=False) >= tolerance))
        smallest, largest = extreme_singular_values(R.high[:rank, :rank], lengths[:rank])
    return Cholesky(R[:rank], order, largest / smallest if smallest else inf)


def _at_once(G: Floats) -> tuple[Floats, int]:
    """R in float64, and whether a pivot was not positive."""
    lower, failed = lapack.dpotrf(G.T, lower=True)
    return lower.T, failed


def _by_bands(G: Floats) -> tuple[Floats, int]:
    """The same on our threads, which share each band's product with the rows above it."""
    n, R = len(G), np.zeros(G.shape)

    def finish(band: slice, share: int, shares: int) -> None:
        own = slice(*(band.stop + (n - band.stop) * edge // shares for edge in (share, share + 1)))
        left = G[band, own] - R[: band.start, band].T @ R[: band.start, own]
        R[band, own] = blas.dtrsm(1.0, R[band, band].T, left.T, side=1, lower=1, trans_a=1, overwrite_b=1).T

    for start in range(0, n, BAND):
        band = slice(start, start + BAND)
        above = R[:start, band]
        R[band, band], failed = _at_once(G[band, band] - above.T @ above)
        if failed:
            break
        if band.stop < n:
            _run(partial(finish, band), start * (n - band.stop) * BAND)
    return R, failed


def extreme_singular_values(R: Floats, lengths: Floats) -> tuple[float, float]:
    """The least and greatest singular values of a triangular R / lengths, estimated from within."""
    if len(R) == 0:
        return 1.0, 1.0
    if len(R) <= DIRECT_SIZE:
        values = lapack.dgesdd(R / lengths, compute_uv=False)[1]
        return float(values[-1]), float(values[0])
    L = np.asfortranarray(R.T)

    def inverse(v: Floats) -> Floats:
        return lengths * blas.dtrsv(L, blas.dtrsv(L, lengths * v, lower=1), lower=1, trans=1)  # type: ignore[no-any-return]

    def gram(v: Floats) -> Floats:
        return blas.dtrmv(L, blas.dtrmv(L, v / lengths, lower=1, trans=1), lower=1) / lengths  # type: ignore[no-any-return]

    return 1 / sqrt(_largest_eigenvalue(inverse, len(R))), sqrt(max(_largest_eigenvalue(gram, len(R)), 1.0))


def _largest_eigenvalue(apply: Callable[[Floats], Floats], n: int) -> float:
    v = _start(n)
    for _ in range(POWER_STEPS):
        v = apply(v / blas.dnrm2(v))
    growth = float(blas.dnrm2(v))
    return growth if growth < inf else inf


@lru_cache(maxsize=16)
def _start(n: int) -> Floats:
    """Fixed values with no pattern that data could share."""
    return np.sin(np.arange(1.0, n + 1) ** 2 * 12.9898)


def _substitute(R: Doubled, Y: Doubled, transposed: bool) -> Doubled:
    if Y.high.size == 0:
        return Doubled.of(Y, R.extended)
    if not R.extended and Y.high.shape[1] == 1:
        return Doubled.of(blas.dtrsv(R.high.T, Y.high[:, 0], lower=1, trans=not transposed)[:, None])
    if not R.extended:
        # Solving Xᵀ·op(R)ᵀ = Yᵀ from the right lets BLAS read both C-ordered arrays in place.
        return Doubled.of(blas.dtrsm(1.0, R.high.T, Y.high.T, side=1, lower=1, trans_a=transposed).T)
    from footpoint.kernels.triangular import substitute

    if transposed:
        return Doubled(substitute(R.parts, Y.parts, _run))
    exponents = -np.frexp(np.abs(R.high).max(axis=0))[1]  # take the columns' units out of R
    reversed_X = substitute(R.ldexp(exponents)[::-1, ::-1].T.parts, Y[::-1].parts, _run)
    return Doubled(reversed_X)[::-1].ldexp(exponents[:, None])


def _run(work: Callable[[int, int], None], products: float) -> None:
    if products < THREAD_PRODUCTS:
        work(0, 1)
    else:
        threaded_reduce(lambda share: work(share, THREADS), lambda *_: None, range(THREADS))
