"""What each row does to the fit: its residual, its leverage and its share of the coefficients' variance."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular

from footpoint.arrays import ROUNDOFF, Floats, Integers, Mask, Matrix, ratio
from footpoint.diagnostics.basis import GREATEST_GROWTH, Basis, centred_product, slabs
from footpoint.factor.record import Factor
from footpoint.rows import Block, Rows
from footpoint.solution import Solution

DECISIVE = 1e-8
"""A row with leverage this close to one is fitted whatever its value, so its residual measures nothing."""


@dataclass(frozen=True)
class Predictor:
    """A solution about the columns' means, where residuals keep their digits. Small, because it travels."""

    origin: Floats
    X: Floats
    level: Floats
    """(k,): the prediction at the origin."""

    @staticmethod
    def of(solution: Solution) -> Predictor:
        factor, X = solution.factor, solution.X
        level = solution.intercepts + factor.mean_A @ X
        if solution.pattern is None:  # the sum may cancel, and after squared loss it is known to be B's mean
            rounding = 8 * ROUNDOFF * (np.abs(factor.mean_A) @ np.abs(X))
            level = np.where(np.abs(level - factor.mean_B) <= rounding, factor.mean_B, level)
        return Predictor(factor.mean_A, X, level)

    def residuals(self, block: Block) -> Floats:
        """(rows, k), not weighted; NaN where a cell is missing."""
        r = np.subtract(block.B, self.level)
        for rows in [slice(None)] if block.sparse else slabs(*block.A.shape):
            r[rows] -= centred_product(block.A if block.sparse else block.A[rows], self.origin, self.X)
        return r


@dataclass(frozen=True)
class Part:
    """Targets that share their rows and weights, and so their leverages."""

    targets: Integers
    basis: Basis

    @staticmethod
    def of(rows: Rows, factor: Factor, targets: Integers) -> Part:
        """With a basis accurate enough for statistics, which takes a pass if the columns are ill-conditioned."""
        part = Part(targets, Basis.of(factor, all_rows=True))
        if part.basis.growth <= GREATEST_GROWTH:
            return part
        identity = np.eye(part.basis.size)
        exact = Part(targets, replace(part.basis, correction=identity))
        R = np.linalg.cholesky(rows.reduce(exact._gram), upper=True)
        return Part(targets, replace(part.basis, correction=solve_triangular(R, identity)))

    def leverage(self, block: Block) -> Floats:
        """(rows,): zero for a row that did not count."""
        basis, weights = self.basis, cell_weights(block, self.targets[0])
        if len(basis.kept) < len(basis.P):  # a missing cell in another column does not show in the coordinates
            weights *= whole(block.A[:, np.delete(np.arange(len(basis.P)), basis.kept)])
        return leverage_of(basis.squares(block.A), weights)

    def sandwich(self, predictor: Predictor, scales: Floats, block: Block) -> Floats:
        """(n + 1, targets): the block's share of the HC3 variances, in multiples of `scales` squared."""
        r, M = predictor.residuals(block)[:, self.targets], self.basis.M
        w = cell_weights(block, self.targets[0])
        if not (counts := ~np.isnan(r[:, 0]) & (w > 0)).all():
            block, r, w = block[counts], r[counts], w[counts]
        slack = 1 - self.leverage(block)
        decisive = slack < DECISIVE
        r *= ratio(np.sqrt(w)[:, None], scales)
        r *= (np.sqrt(w) / np.where(decisive, np.inf, slack))[:, None]
        pulls_of = self.basis.followed_by(ratio(M, np.abs(M).max(axis=1, keepdims=True, initial=0.0)).T)
        variances = np.zeros((len(M), len(self.targets)))
        for rows in slabs(*block.A.shape):
            pulls = np.square(pulls_of(block.A[rows]))
            variances += pulls.T @ np.square(r[rows])
            variances[(w[rows] * decisive[rows]) @ pulls > DECISIVE**2] = np.nan
        return variances

    def _gram(self, block: Block) -> Floats:
        Q = self.basis.coordinates(block.A) * np.sqrt(cell_weights(block, self.targets[0]))[:, None]
        Q[np.isnan(Q[:, :1]).any(axis=1)] = 0.0
        return Q.T @ Q


def term_sizes(factor: Factor, X: Floats) -> Floats:
    """(k,): the weighted norm of the terms that cancel in a residual, which sets its rounding error."""
    return np.asarray(factor.norms @ np.abs(X) + factor.target_norms())


def cell_weights(block: Block, target: int) -> Floats:
    """(rows,): the weights for this target, with zero where it is missing."""
    w = block.weights
    return np.where(np.isnan(block.B[:, target]), 0.0, 1.0 if w is None else w if w.ndim == 1 else w[:, target])


def whole(A: Matrix) -> Mask:
    """(rows,): which rows have no missing cell."""
    return np.asarray(~np.isnan(A @ np.zeros(A.shape[1])))


def root_weights(block: Block) -> Floats:
    """√w in a shape that broadcasts against B."""
    w = np.ones(1) if block.weights is None else block.weights
    return np.sqrt(w if w.ndim == 2 else w[:, None])


def leverage_of(squares: Floats, weights: Floats) -> Floats:
    """A missing cell of A leaves NaN in `squares`, and the row counts for nothing."""
    return np.minimum(np.fmax(squares * weights, 0.0), 1.0)


def wide_leverage(factor: Factor, weights: Floats) -> Floats:
    """From the factor of a wide problem, whose columns are the rows of non-zero weight."""
    leverage = np.zeros(len(weights))
    leverage[weights > 0] = np.square(factor.svd[2]).sum(axis=0)
    return np.asarray(np.minimum(leverage + factor.centred * weights / weights.sum(), 1.0))
