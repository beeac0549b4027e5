"""Folds of a small problem in float64, in a dozen calls each. At the first doubt it gives way to exact moments.

A pivoted Cholesky factor of the training moments takes the columns that are plainly independent. The rows then
show what those leave of the others: of a target its residual, and of a column of A nothing, if it is dependent.
"""

from itertools import pairwise
from math import sqrt

import numpy as np
from scipy.linalg import blas, lapack

from footpoint.arrays import Floats, Integers, column_norms
from footpoint.factor.cholesky import RANK_MARGIN
from footpoint.factor.origin import origin
from footpoint.factor.record import Factor
from footpoint.factor.tolerances import RANK_TOLERANCE
from footpoint.rows import Block
from footpoint.selection.curves import SPREAD, Fold, Judge, Training

EXTREME, UNEQUAL = 1e50, 1e10
"""A norm beyond the first or its reciprocal needs scaling. A column's noise swamps one smaller by the second."""


class Doubt(Exception):
    """Float64 moments may not be enough."""


class Parts:
    """Z = √w·[1 A B] about an origin, transposed and sorted by part, with each part's moments.

    Raises:
        Doubt: Here or in `fold`.
    """

    def __init__(self, block: Block, labels: Integers, centre: bool) -> None:
        (m, n), order = block.A.shape, np.argsort(labels.astype(np.min_scalar_type(labels.max())), kind="stable")
        self.block, self.labels, self.centre, self.n = block, labels, centre, n
        self.spans = [slice(*span) for span in pairwise([0, *np.bincount(labels).cumsum().tolist()])]
        self.Z = Z = np.empty((1 + n + block.B.shape[1], m))
        Z[0], Z[1 : n + 1], Z[n + 1 :] = 1.0, block.dense().take(order, axis=0).T, block.B.take(order, axis=0).T
        self.shift = np.zeros(len(Z) - 1)
        with np.errstate(all="ignore"):  # bad values fail the test below
            if centre:
                self.shift = np.delete(origin(block[:: m // 32 | 1], far=1.0), n)
                Z[1:] -= self.shift[:, None]
            if block.weights is not None:
                Z *= np.sqrt(block.weights[order])
            norms = column_norms(Z.T)
        of_A, norms = norms[1 : n + 1][norms[1 : n + 1] != 0], norms[norms != 0]
        if not (1 / EXTREME < norms.min() <= norms.max() < EXTREME and len(of_A) and of_A.max() < UNEQUAL * of_A.min()):
            raise Doubt
        self.moments = np.array([Z[: n + 1, span] @ Z[:, span].T for span in self.spans])

    def fold(self, part: int) -> Fold:
        """This part judges the others."""
        n, span = self.n, self.spans[part]
        others = self.moments[:part].sum(axis=0) + self.moments[part + 1 :].sum(axis=0)
        offsets, held = others[0, 1:] / others[0, 0] * self.centre, self.Z[:, span]
        rows, B = (held[1:] - offsets[:, None] * held[0]).T, held[n + 1 :] + self.shift[n:, None] * held[0]

        def root() -> Floats:
            return self.block[self.labels != part].as_root(self.centre, of_A=False)

        judge = Judge(rows[:, :n], rows[:, n:], 0.0, sqrt(np.vdot(B, B)))
        return Fold(Training(self._factor(others, offsets, span), root), judge)

    def _factor(self, moments: Floats, offsets: Floats, held: slice) -> Factor:
        """Of the rows that are not held, whose means less the shift are the `offsets`."""
        n, count = self.n, len(self.block) - (held.stop - held.start)
        gram, means = moments[1:, 1:] - moments[1:, :1] * offsets, self.shift + offsets
        T, kept, rest = _independent(gram, np.sqrt(moments.diagonal()[1:]), count - self.centre)
        RC = np.empty((len(kept), len(offsets)))
        RC[:, kept], RC[:, rest] = T, (projected := blas.dtrsm(1.0, T, gram[kept[:, None], rest], trans_a=True))
        root_weight = sqrt(moments[0, 0]) * self.centre
        norms = np.hypot(np.sqrt(np.abs(gram.diagonal())), root_weight * means[:n])

        free, left = n - len(kept), np.zeros(len(rest))
        X = np.zeros((len(rest), n))  # each row fits one of the rest; less its own column, if that is A's
        X[:, kept], X[np.arange(free), rest[:free]] = blas.dtrsm(1.0, T, projected).T, -1.0
        if len(kept) < count - self.centre:  # otherwise the kept columns span the rows
            levels = np.append(np.zeros(free), offsets[n:]) - X @ offsets[:n]
            residuals = np.column_stack([levels, X]) @ self.Z[: n + 1]
            residuals[free:] -= self.Z[n + 1 :]
            residuals[:, held] = 0.0
            left = np.sqrt(np.vecdot(residuals, residuals))
        if (T.diagonal() < RANK_MARGIN * RANK_TOLERANCE * norms[kept]).any():
            raise Doubt
        if free and (left[:free] > RANK_TOLERANCE * column_norms((X[:free] * norms).T)).any():
            raise Doubt
        return Factor(
            R=RC[:, :n],
            C=RC[:, n:],
            leftover=left[free:],
            kept=kept,
            rank=len(kept),
            count=count,
            root_weight=root_weight,
            mean_A=means[:n],
            mean_B=means[n:],
            norms=norms,
            identified=np.full(n, not free),
        )


def _independent(gram: Floats, sizes: Floats, most: int) -> tuple[Floats, Integers, Integers]:
    """The triangular factor of the plainly independent columns, those columns, and the rest with B's last."""
    n, sizes = len(sizes), sizes + (sizes == 0)
    T, order, rank, _ = lapack.dpstrf(gram[:, :n] / (sizes * sizes[:, None]), tol=SPREAD**-2)
    if min(rank, most) == 0 or T[0, 0] < 1 / SPREAD:
        raise Doubt
    rank, order = min(rank, most), np.concatenate([order - 1, np.arange(n, gram.shape[1])])
    return np.triu(T[:rank, :rank]) * sizes[order[:rank]], order[:rank], order[rank:]
