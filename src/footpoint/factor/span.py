"""A matrix with the factor of its columns, for right-hand sides that come later.

With G = AᵀA over the independent columns, and S the projector onto A's rows,

    A⁺ = S·G⁻¹Aᵀ        (A⁺)ᵀ = A·G⁻¹S        AA⁺ = A·G⁻¹Aᵀ        Q = A·R⁻¹.

The inner result may be κ times the size of the outer one. So unless A is well conditioned, the inner result and
the products with A are kept in double-double, and are refined.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from footpoint.arrays import Floats, Matrix
from footpoint.factor.doubled import Doubled
from footpoint.factor.products import SLAB_VALUES
from footpoint.factor.refine import MOST_PASSES, fitted, residual_and_gradient, without_intercept
from footpoint.factor.scaling import rescale
from footpoint.factor.tall import Tall
from footpoint.factor.tolerances import COEFFICIENT_TOLERANCE, PLAIN_NOISE
from footpoint.rows import ArrayRows, Block
from footpoint.rows.threads import tree_reduce

AIM = COEFFICIENT_TOLERANCE / 10
"""The estimated error at which refinement ends: an operator is often applied twice, or to its own result."""

PLAIN_CONDITION = 1e3
"""Up to this condition number, a float64 product leaves A's column space by no more than `AIM`."""


class Span:
    """It refers to A, which is real, and dense or CSR. Its methods take and give matrices."""

    def __init__(self, A: Matrix) -> None:
        self.equations = Tall.from_rows(ArrayRows(Block(A, np.zeros((A.shape[0], 1)))), centre=False).equations
        self.shape, self.cholesky, self.rank = A.shape, self.equations.cholesky, self.equations.cholesky.rank
        self.exponents = self.equations.exponents_A[:, None]
        self.A = rescale(Block(A, np.empty((A.shape[0], 0))), self.exponents[:, 0], 0).A if self.exponents.any() else A
        self.extended = PLAIN_NOISE * self.cholesky.condition**2 > COEFFICIENT_TOLERANCE

    def solve(self, V: Floats) -> Floats:
        """A⁺V."""
        return self.onto_rows(self._normal(V, 0.0).ldexp(-self.exponents).high)

    def solve_transposed(self, U: Floats) -> Floats:
        """(A⁺)ᵀU."""
        return self._times(self._normal(None, np.ldexp(self.onto_rows(U), -self.exponents)))

    def onto_columns(self, V: Floats) -> Floats:
        """AA⁺V."""
        return self._times(self._normal(V, 0.0))

    def onto_rows(self, U: Floats) -> Floats:
        """A⁺AU."""
        return self.equations.dependence.shortest(U)

    def basis(self) -> Floats:
        """(m, rank): Q."""
        return np.concatenate(self._each_slab(lambda A: self._coordinates(A, self._correction)))

    def leverage(self) -> Floats:
        """(m,): the squared lengths of Q's rows."""
        return np.concatenate(self._each_slab(lambda A: np.square(self._coordinates(A, self._correction)).sum(axis=1)))

    def _normal(self, V: Floats | None, U: Floats | float) -> Doubled:
        """X with GX = AᵀV + U."""
        X, error = None, 1.0
        for _ in range(MOST_PASSES):
            step = self.cholesky.solve(self._gradient(V, X, np.shape(U if V is None else V)[1]) + U)
            step = Doubled.of(step if self.extended else step.high, self.extended)
            X = step if X is None else X + step
            error *= self.equations.contraction
            if error <= AIM:
                break
        return X  # type: ignore[return-value]

    def _gradient(self, V: Floats | None, X: Doubled | None, k: int) -> Doubled:
        """Aᵀ(V − AX), where None is zero."""
        m, n = self.shape
        zeros = Doubled.of(np.zeros((n, k)), self.extended)
        if V is None and X is None:
            return zeros
        rows = ArrayRows(Block(self.A, np.broadcast_to(0.0, (m, k)) if V is None else V))
        if X is None and not self.extended:
            return Doubled.of(rows.reduce(lambda block: block.A.T @ block.B))
        padded = without_intercept(zeros if X is None else X)
        return rows.reduce(lambda block: residual_and_gradient(block.A, block.B, None, padded)[1])[:-1]

    def _times(self, X: Doubled) -> Floats:
        rows = ArrayRows(Block(self.A, np.broadcast_to(0.0, (self.shape[0], X.high.shape[1]))))
        return rows.collect(lambda block: _product(block.A, X))

    @cached_property
    def _inverse(self) -> Doubled:
        M = self.cholesky.backward(Doubled.of(np.eye(self.rank)))
        return Doubled.of(M, True) if self.cholesky.condition > PLAIN_CONDITION else Doubled.of(M.high)

    @cached_property
    def _correction(self) -> Floats | None:
        """What makes A·R⁻¹ orthonormal, if R is too rough for that."""
        if self.equations.contraction <= AIM:
            return None
        gram = tree_reduce(np.add, self._each_slab(lambda A: (Q := self._coordinates(A, None)).T @ Q))
        return solve_triangular(np.linalg.cholesky(gram, upper=True), np.eye(self.rank))  # type: ignore[no-any-return]

    def _coordinates(self, A: Matrix, correction: Floats | None) -> Floats:
        Q = _product(A, self._inverse)
        return Q if correction is None else Q @ correction

    def _each_slab[T](self, function: Callable[[Matrix], T]) -> list[T]:
        """Q is dense whatever A is, so it is made a few rows at a time."""
        height = max(SLAB_VALUES // max(self.rank, 1), 4 * self.rank)

        def slabs(block: Block) -> list[T]:
            return [function(block.A[start : start + height]) for start in range(0, len(block), height)]

        return ArrayRows(Block(self.A, np.broadcast_to(0.0, (self.shape[0], self.rank)))).reduce(slabs)


def _product(A: Matrix, X: Doubled) -> Floats:
    return fitted(A, without_intercept(X)) if X.extended else np.asarray(A @ X.high)
