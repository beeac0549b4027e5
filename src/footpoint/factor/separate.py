"""The route for many targets that each have a few rows of their own, as in a matrix of ratings.

Each is a small problem, for which Python's share of the tall route would be fifty times the arithmetic. One
kernel solves them all, and vouches for those whose rank and accuracy are beyond doubt.
"""

from itertools import pairwise

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, Integers, Mask, Matrix, column_norms, ratio
from footpoint.factor.record import Estimate, Factor, Precision, Route
from footpoint.factor.scaling import SQUARE_RANGE
from footpoint.factor.tolerances import COEFFICIENT_TOLERANCE, EXTENDED_NOISE
from footpoint.kernels.separate import Solved, solve_separately
from footpoint.rows.cells import Cells

ROUTE = Route(Precision.EXTENDED, "one small problem for each target")


def solve_share(A: Matrix, cells: Cells, ridges: Floats, centre: bool) -> Solved:
    """Solve for some of the targets."""
    rows = cells.rows
    if not (isinstance(A, np.ndarray) and A.dtype == np.float64):
        used, rows = np.unique(rows, return_inverse=True)
        A = np.asarray(A[used] if isinstance(A, np.ndarray) else A[used].toarray(), dtype=np.float64)
    return solve_separately(A, cells.starts, rows, np.asarray(cells.values, np.float64), cells.weights, ridges, centre)


def vouched(
    shares: list[Solved], labels: Integers, counts: Integers, centre: bool, clip: bool
) -> tuple[Integers, Estimate, list[Factor]]:
    """The targets whose whole pattern is sure, in order of their labels; their estimate; each pattern's factor."""
    solved = Solved(*map(np.concatenate, zip(*shares, strict=True)))
    errors = EXTENDED_NOISE * solved.growth.max(axis=1) + 2 * ROUNDOFF
    targets = np.flatnonzero(~np.isin(labels, labels[~_sure(solved, counts, errors)]))
    targets = targets[np.argsort(labels[targets], kind="stable")]
    solved, counts, ones = Solved._make(array[targets] for array in solved), counts[targets], int(centre)

    R, C, X = solved.R[:, ones:, ones:-1], solved.R[:, ones:, -1], solved.x[:, ones:-1]
    roots = solved.R[:, 0, 0] * ones
    means = ratio(solved.R[:, 0, ones:], roots[:, None])
    mean_A, mean_B = means[:, :-1], means[:, -1] + solved.origin
    leftover, intercepts = solved.leftover * (solved.rank < counts), solved.x[:, 0] if centre else mean_B
    if clip:
        X = np.maximum(X, 0.0)
        intercepts = mean_B - np.vecdot(mean_A, X)
    residual = np.hypot(leftover, column_norms((C - np.einsum("tij,tj->ti", R, X)).T))
    route = ROUTE.then("clipped at zero") if clip else ROUTE
    estimate = Estimate(X.T, intercepts, residual, float(errors[targets].max(initial=0.0)), route)

    kept, norms = solved.order[:, ones:] - ones, np.sqrt(solved.squares[:, ones:-1])
    identified = (norms > 0) & (solved.rank - ones == np.count_nonzero(norms, axis=1))[:, None]
    ranks, sizes, weights, C = (solved.rank - ones).tolist(), counts.tolist(), roots.tolist(), C.T
    factors = [
        Factor(
            *(R[t, : ranks[t]], C[: ranks[t], t:end], leftover[t:end], kept[t, : ranks[t]], ranks[t], sizes[t]),
            *(weights[t], mean_A[t], mean_B[t:end], norms[t], identified[t]),
        )
        for t, end in pairwise(np.flatnonzero(np.diff(labels[targets], prepend=-1, append=-1)).tolist())
    ]
    return targets, estimate, factors


def _sure(solved: Solved, counts: Integers, errors: Floats) -> Mask:
    """Accurate, within range, and of a rank that is plain: every column that is not zero counts, or every row."""
    squares, zero = solved.squares, solved.magnitudes == 0
    in_range = ((squares > 1 / SQUARE_RANGE) & (squares < SQUARE_RANGE) | zero).all(axis=1)
    full = (solved.rank == np.count_nonzero(~zero[:, :-1], axis=1)) | (solved.rank == counts)
    return np.asarray((counts > 0) & in_range & full & (errors <= COEFFICIENT_TOLERANCE))
