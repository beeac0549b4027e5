"""The held-out errors of ridge on a wide matrix, from one decomposition for all folds.

With K = AAᵀ and H = (K + λI)⁻¹, the fit to all rows is AᵀY for Y = HB. By the inverse of a partitioned matrix,
the fit to all but the rows f misses those by H[f, f]⁻¹·Y[f]. An intercept is a direction of K that is never
penalised, so H leaves it out.
"""

import numpy as np

from footpoint.arrays import Floats, Integers, column_norms, ratio
from footpoint.factor.wide import Wide
from footpoint.rows.threads import threaded_map
from footpoint.selection.curves import SPREAD, decomposed
from footpoint.selection.direct import Doubt
from footpoint.selection.folds import parts_of

BATCH_VALUES = 1 << 17
"""Penalties are solved for together while their work stays in cache."""

THREAD_ROWS = 100
"""With fewer rows, a fold is done before another thread would have woken."""


class Dual:
    """`labels` give each row's fold.

    Raises:
        Doubt: Rows are dependent, or nearly so.
    """

    def __init__(self, problem: Wide, labels: Integers) -> None:
        factor = problem.factor
        if not 0 < factor.rank == factor.count - factor.centred:
            raise Doubt
        _, self.values, Vt = decomposed(factor)
        self.P = ratio(Vt @ factor.C, column_norms(factor.target_norms()))
        self.held = [np.ascontiguousarray(Vt.T[labels == part]) for part in parts_of(labels)]
        spread = self.values / self.values[-1]
        if spread[0] > SPREAD:  # H[f, f] is usually far better conditioned than H, and worst without a penalty
            least = min(np.linalg.svd(V / spread, compute_uv=False)[-1] for V in self.held)
            if spread[0] > SPREAD**2 or least < 1 / SPREAD:
                raise Doubt

    def errors(self, ridges: Floats) -> Floats:
        """The relative Frobenius error over all folds, for each penalty."""
        squares = self.values**2
        spectra = (squares[-1] + ridges[:, None]) / (squares + ridges[:, None])  # of H, whose scale cancels
        each = threaded_map if len(squares) >= THREAD_ROWS else map
        return np.sqrt(sum(each(lambda V: self._squares(V, spectra), self.held)))

    def _squares(self, V: Floats, spectra: Floats) -> Floats:
        right, batch = np.hstack([V.T, self.P]), max(BATCH_VALUES // (V.size + len(V) * self.P.shape[1]), 1)
        sums = []
        for start in range(0, len(spectra), batch):
            left = V * spectra[start : start + batch, None]
            products = (left.reshape(-1, len(right)) @ right).reshape(len(left), len(V), -1)
            misses = np.linalg.solve(products[..., : len(V)], products[..., len(V) :])
            sums.append(np.einsum("vik,vik->v", misses, misses))
        return np.concatenate(sums)
