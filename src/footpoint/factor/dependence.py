"""Dependent columns: which they are, and the shortest of the solutions that they make equally good.

Let the free columns be the basic ones times M. Every x with x_basic + M·x_free = y fits alike, and the
shortest has x_free = Mᵀ(I + MMᵀ)⁻¹y. That is computed in the user's units, where M may span any range, so
basic and free columns are first exchanged until M is small. Entries of M that are only rounding noise are
set to zero throughout: multiplied by a ratio of units, they would couple columns that have nothing in common.
"""

from dataclasses import dataclass

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, Integers, Mask
from footpoint.factor.cholesky import Cholesky
from footpoint.factor.doubled import Doubled
from footpoint.factor.tolerances import RANK_TOLERANCE

LARGEST_MULTIPLE = 2.0
"""Exchanging on an entry over this enlarges the basis's volume by as much, so the exchanges soon end."""

ERROR_SHARE = 1 / 8
"""Of the null vectors' error, in a shortest solution. Against exact answers it reached a thirtieth."""


@dataclass(frozen=True)
class Dependence:
    """A[:, free] = A[:, basic] @ M, with only those basic columns that take part."""

    basic: Integers
    free: Integers
    M: Floats
    error: float = 0.0
    """What M's rounding errors add to that of a shortest solution."""

    @staticmethod
    def of(
        cholesky: Cholesky, null: Doubled, lengths: Floats, norms: Floats, exponents: Integers, error: float
    ) -> Dependence:
        """From a factor of the columns / 2**exponents, its `null_vectors`, and their centred and uncentred norms."""
        basic, free = cholesky.kept, cholesky.order[cholesky.rank :]
        M = null.high[basic]
        noise = np.maximum(RANK_TOLERANCE * lengths[free], 4 * ROUNDOFF * norms[free])
        M[np.abs(M) * lengths[basic, None] <= noise] = 0.0
        involved = M.any(axis=1)
        basic, M = basic[involved], M[involved]
        error = (ERROR_SHARE * error + 32 * ROUNDOFF) * (len(basic) > 0)
        return Dependence(basic, free, np.ldexp(M, exponents[free] - exponents[basic, None]), error)

    def identified(self, n: int) -> Mask:
        """The columns whose coefficient is the same in every solution."""
        mask = np.ones(n, dtype=bool)
        mask[self.basic] = mask[self.free] = False
        return mask

    def shortest(self, X: Floats) -> Floats:
        """X without its part in the null space."""
        if len(self.free) == 0:
            return X
        basic, free, M = self.balanced()
        X = X.copy()
        Y = X[basic] + M @ X[free]
        X[free] = M.T @ np.linalg.solve(np.eye(len(basic)) + M @ M.T, Y)
        X[basic] = Y - M @ X[free]
        return X

    def balanced(self) -> tuple[Integers, Integers, Floats]:
        """`basic`, `free` and M after the exchanges that make M small."""
        basic, free, M = self.basic.copy(), self.free.copy(), self.M
        while M.size and np.abs(M).max() > LARGEST_MULTIPLE:
            i, j = divmod(int(np.abs(M).argmax()), M.shape[1])
            pivot, row, column = M[i, j], M[i] / M[i, j], M[:, j]
            exchanged = M - np.outer(column, row)
            exchanged[np.abs(exchanged) <= RANK_TOLERANCE * np.abs(M)] = 0.0
            exchanged[i], exchanged[:, j] = row, -column / pivot
            exchanged[i, j] = 1 / pivot
            M, basic[i], free[j] = exchanged, free[j], basic[i]
        return basic, free, M


INDEPENDENT = Dependence(np.empty(0, np.intp), np.empty(0, np.intp), np.empty((0, 0)))
