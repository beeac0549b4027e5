"""The route for many targets that each have a few rows of their own, as in a matrix of ratings.

Each is a small problem, for which Python's share of the tall route would be fifty times the arithmetic. One
kernel solves them all, and vouches for those whose rank and accuracy are beyond doubt.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, Integers, Mask, Matrix, column_norms, ratio
from footpoint.factor.record import Estimate, Factor, Precision, Route
from footpoint.factor.scaling import SQUARE_RANGE
from footpoint.factor.tolerances import COEFFICIENT_TOLERANCE, EXTENDED_NOISE
from footpoint.kernels.separate import Solved, solve_separately
from footpoint.rows.cells import Cells

ROUTE = Route(Precision.EXTENDED, "one small problem for each target")


@dataclass(frozen=True)
class Separate:
    """The targets' problems, solved. With an intercept, the first row and column of each factor are the ones'."""

    solved: Solved
    errors: Floats
    """Infinite for a target that the kernel cannot vouch for."""
    counts: Integers
    centre: bool

    @staticmethod
    def of(A: Matrix, cells: Cells, ridges: Floats, centre: bool) -> Separate:
        rows, counts = cells.rows, np.diff(cells.starts)
        if not (isinstance(A, np.ndarray) and A.dtype == np.float64):
            used, rows = np.unique(rows, return_inverse=True)
            A = np.asarray(A[used] if isinstance(A, np.ndarray) else A[used].toarray(), dtype=np.float64)
        solved = solve_separately(A, cells.starts, rows, np.asarray(cells.values, float), cells.weights, ridges, centre)
        plain = _plain(solved, counts)
        errors = np.where(plain, EXTENDED_NOISE * solved.growth.max(axis=1) + 2 * ROUNDOFF, np.inf)
        wide = plain & np.isinf(errors) & (ridges == 0) & (counts > centre)
        for rank in np.unique(counts[wide]).tolist():
            targets = np.flatnonzero(wide & (counts == rank))
            errors[targets] = EXTENDED_NOISE * solved.growth[targets, 0] + _shorten(solved, targets, rank, centre)
        return Separate(solved, errors, counts, centre)

    @staticmethod
    def join(shares: list[Separate]) -> Separate:
        solved = Solved(*map(np.concatenate, zip(*(share.solved for share in shares), strict=True)))
        errors, counts = np.concatenate([s.errors for s in shares]), np.concatenate([s.counts for s in shares])
        return Separate(solved, errors, counts, shares[0].centre)

    def vouched(self, labels: Integers, clip: bool) -> tuple[Integers, Estimate, list[Factor]]:
        """The targets whose whole pattern is sure, in order of their labels; their estimate; each pattern's factor."""
        targets = np.flatnonzero(~np.isin(labels, labels[~(self.errors <= COEFFICIENT_TOLERANCE)]))
        targets = targets[np.argsort(labels[targets], kind="stable")]
        solved, counts, ones = Solved._make(M[targets] for M in self.solved), self.counts[targets], int(self.centre)

        R, C, X = solved.R[:, ones:, ones:-1], solved.R[:, ones:, -1], solved.x[:, ones:-1]
        roots = solved.R[:, 0, 0] * ones
        means = ratio(solved.R[:, 0, ones:], roots[:, None])
        mean_A, mean_B = means[:, :-1], means[:, -1] + solved.origin
        leftover, intercepts = solved.leftover * (solved.rank < counts), solved.x[:, 0] if ones else mean_B
        if clip:
            X = np.maximum(X, 0.0)
            intercepts = mean_B - np.vecdot(mean_A, X)
        residual = np.hypot(leftover, column_norms((C - np.einsum("tij,tj->ti", R, X)).T))
        route = ROUTE.then("clipped at zero") if clip else ROUTE
        estimate = Estimate(X.T, intercepts, residual, float(self.errors[targets].max(initial=0.0)), route)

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


def _plain(solved: Solved, counts: Integers) -> Mask:
    """Within range, and of a rank that is plain: every column that is not zero counts, or every row."""
    squares, zero = solved.squares, solved.magnitudes == 0
    in_range = ((squares > 1 / SQUARE_RANGE) & (squares < SQUARE_RANGE) | zero).all(axis=1)
    full = (solved.rank == np.count_nonzero(~zero[:, :-1], axis=1)) | (solved.rank == counts)
    return np.asarray((counts > 0) & in_range & full)


def _shorten(solved: Solved, targets: Integers, rank: int, centre: bool) -> Floats:
    """Give targets with fewer rows than columns the shortest x with Rx = c, and return the error that this adds."""
    ones, top = int(centre), solved.R[targets, 0]
    R, c = solved.R[targets, ones:rank, ones:-1], solved.R[targets, ones:rank, -1]
    lengths, sizes = np.linalg.norm(R, axis=1), np.linalg.norm(R, axis=2)
    Q, T = np.linalg.qr((R / sizes[..., None]).mT)
    with np.errstate(all="ignore"):  # units so unequal that this overflows leave the target to the ordinary solver
        inverse = np.linalg.inv(T + ROUNDOFF**2 * (T == 0) * np.eye(rank - ones))
        x = (Q @ (inverse.mT @ (c / sizes)[..., None]))[..., 0]
        solved.x[targets, ones:-1] = x
        if centre:
            solved.x[targets, 0] = solved.origin[targets] + (top[:, -1] - np.vecdot(top[:, 1:-1], x)) / top[:, 0]
        # The error is relative to the length of x in the user's units, and may fall on the largest column.
        size = np.maximum(np.linalg.norm(lengths * x, axis=1), np.linalg.norm(c, axis=1))
        reach = ratio(lengths.max(axis=1) * np.linalg.norm(x, axis=1), size)
        return np.asarray(8 * ROUNDOFF * np.linalg.norm(inverse, axis=(1, 2)) * reach)
