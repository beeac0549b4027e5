"""The route for many small problems: their ranks and shortest solutions, from factors made side by side.

Pivots are chosen by length in the user's units. That keeps the multiples M in A_free = A_basic·M small, so the
shortest solution needs no more than float64. It does not always reveal the rank, which is defined on scaled
columns, so the rank is checked, and the rare problem that it misleads is marked for the single route.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from footpoint.arrays import Floats, Integers, Mask, ratio
from footpoint.factor.cholesky import RANK_MARGIN
from footpoint.factor.tolerances import RANK_TOLERANCE
from footpoint.kernels.stack import Triangles, back_substitute, singular_values, triangularise
from footpoint.kernels.tile import padded

VALUE_RANGE = 1e60
"""Columns beyond this or its reciprocal leave no room for the fourth powers in Jacobi's method."""


@dataclass(frozen=True)
class Answers:
    """What `lstsq` returns, with the problem as the first axis."""

    X: Floats
    residuals: Floats
    ranks: Integers
    values: Floats
    doubtful: Mask
    """The problems that were not solved: not finite, out of range, or misleading about their rank."""
    unequal: Mask
    """Those with a column so small that it may be rounding noise."""


def solve_side_by_side(A: Floats, B: Floats, tolerance: float, rcond: float | None) -> Answers:
    """For A of shape (count, m, n) and B of shape (count, m, k). `tolerance` is that of the rank."""
    count, n = len(A), A.shape[2]
    factors = triangularise(A, B, tolerance / np.sqrt(n))
    sizes = factors.magnitudes
    doubtful = ~((sizes < VALUE_RANGE) & ((sizes > 1 / VALUE_RANGE) | (sizes == 0))).all(axis=0)
    if doubtful.any():
        for array in (factors.U, factors.lengths, factors.norms):
            array[..., doubtful] = 0.0
    R = factors.U[0] * factors.lengths[:, None]
    values, largest = singular_values(np.ascontiguousarray(R[:, :n])), factors.norms.max(axis=0)
    ranks, residuals = (factors.lengths > 0).sum(axis=0), factors.leftover

    # Scaling the columns divides no singular value by more than the largest norm.
    unsure = np.flatnonzero((values > tolerance * largest).sum(axis=0) < ranks)
    if len(unsure):
        ranks[unsure], doubtful[unsure] = _ranks(ratio(R[:, :n, unsure], factors.norms[:, unsure]), tolerance)
        past = np.arange(len(R))[:, None] >= ranks
        residuals += ((R[:, n:] * past[:, None]) ** 2).sum(axis=0)
        for array in (factors.U, R):
            array *= ~past[:, None]
        values[past] = 0.0
    X = _shortest(factors, ranks)
    if rcond is not None:
        wanted = (values > rcond * values[0]).sum(axis=0)
        cut = wanted < ranks
        X[cut], lost = _truncated(R[..., cut].transpose(2, 0, 1), n, wanted[cut])
        residuals[:, cut] += lost.T
        ranks = wanted
    unpivoted = np.empty_like(X, order="C")
    unpivoted[np.arange(len(X)), factors.order] = X.transpose(1, 0, 2)
    unequal = ((factors.norms > 0) & (factors.norms < RANK_TOLERANCE * largest)).any(axis=0)
    fields: list[Any] = [unpivoted, residuals.T, ranks, values.T, doubtful, unequal]
    return Answers(*(field[:count] for field in fields))


def _ranks(scaled: Floats, tolerance: float) -> tuple[Integers, Mask]:
    """The ranks by their definition, and where the rows past them are too large to be dropped."""
    rows, n, count = scaled.shape
    lanes = np.zeros((rows, n, padded(count)))
    lanes[..., :count] = scaled
    ranks = (singular_values(lanes)[:, :count] >= tolerance).sum(axis=0)
    dropped = ((scaled**2).sum(axis=1) * (np.arange(rows)[:, None] >= ranks)).sum(axis=0)
    return ranks, dropped > n * (RANK_MARGIN * tolerance) ** 2


def _shortest(factors: Triangles, ranks: Integers) -> Floats:
    """(problems, n, k), in pivot order: `Dependence.shortest` for all the problems of each rank at once."""
    n, first = len(factors.norms), int(ranks.min())
    solved = back_substitute(factors.U, first).transpose(2, 0, 1)
    X = np.zeros((len(ranks), n, len(factors.leftover)))
    X[:, : solved.shape[1]] = solved[..., n - first :]
    for rank in np.unique(ranks[(ranks > 0) & (ranks < n)]):
        these = np.flatnonzero(ranks == rank)
        M, Y, norms = solved[these, :rank, rank - first : n - first], X[these, :rank], factors.norms.T[these]
        M[np.abs(M) * norms[:, :rank, None] <= RANK_TOLERANCE * norms[:, None, rank:]] = 0.0
        free = M.mT @ np.linalg.solve(np.eye(rank) + M @ M.mT, Y)
        X[these, :rank], X[these, rank:] = Y - M @ free, free
    return X


def _truncated(R: Floats, n: int, ranks: Integers) -> tuple[Floats, Floats]:
    """From each [R C], the solution on its leading singular vectors, and what that adds to the residual sums."""
    U, values, Vt = np.linalg.svd(R[..., :n], full_matrices=False)
    C, kept = U.mT @ R[..., n:], np.arange(values.shape[1]) < ranks[:, None]
    return Vt.mT @ (ratio(kept, values)[..., None] * C), (C**2 * ~kept[..., None]).sum(axis=1)
