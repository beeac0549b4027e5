"""`projector` and `pinv`: the two matrices of least squares, as operators that are never formed unless asked."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse.linalg import LinearOperator

from footpoint.api.complex import embedded, restored
from footpoint.arrays import Floats, Matrix
from footpoint.errors import InputError, require_memory
from footpoint.factor.reduction import reduce
from footpoint.factor.span import Span
from footpoint.rows import ArrayRows, Block
from footpoint.rows.inputs import as_matrix
from footpoint.rows.threads import serial_blas


def projector(A: ArrayLike) -> Projector:
    """P = AA⁺, which takes b to its fitted values: the foot of the perpendicular on A's column space.

    Making it costs one least-squares solve, and applying it a few passes over A, which it refers to and does
    not copy. The rank is `solve`'s. P is symmetric and idempotent to 1e-12, whatever the condition number.

    Args:
        A: (m, n), dense or sparse, real or complex.

    Raises:
        InputError: A is not a matrix, is empty, or has a value that is not finite.

    >>> import footpoint as fp
    >>> P = fp.projector([[1, 0], [1, 1], [1, 2]])
    >>> (P @ [1, 2, 2]).round(4), (6 * (P.complement @ [1, 2, 2])).round(4)
    (array([1.1667, 1.6667, 2.1667]), array([-1.,  2., -1.]))
    """
    return Projector(_Factored(A))


def pinv(A: ArrayLike) -> PseudoInverse:
    """A⁺, which takes b to the shortest least-squares solution, as accurately as `solve` does.

    Its cost, argument and failures are those of `projector`.

    >>> import footpoint as fp
    >>> inverse = fp.pinv([[1, 1], [1, 1], [1, 1]])
    >>> inverse.shape, inverse.rank, (inverse @ [1, 2, 3]).round(12)
    ((2, 3), 1, array([1., 1.]))
    """
    return PseudoInverse(_Factored(A))


class _Factored:
    """A as a real matrix, with the factor of its shorter side."""

    def __init__(self, value: ArrayLike) -> None:
        A = as_matrix(value, "A")
        if A.ndim != 2 or 0 in A.shape:
            hint = ": for one column, use A[:, None]" if A.ndim == 1 else ""
            raise InputError(f"A must be a matrix with rows and columns, but its shape is {A.shape}{hint}")
        self.shape, self.complex = A.shape, A.dtype.kind == "c"
        rows = ArrayRows(Block(A, np.zeros((A.shape[0], 1))))
        if self.complex:  # a sample of every row is one block, which keeps the real parts before the imaginary
            rows = ArrayRows(embedded(rows).sample(rows.count))
        with serial_blas():
            self.span, self.transposed = _shorter_side(rows)
        self.rank = self.span.rank // (1 + self.complex)

    def apply(self, real: Callable[[Floats], Floats], V: Any) -> NDArray[Any]:
        """The image of any matrix under an operator that is given for the real matrix."""
        V = as_matrix(V, "the operand")
        V, k = V if isinstance(V, np.ndarray) else V.toarray(), V.shape[1]
        if not np.isfinite(V).all():
            cell = np.argwhere(~np.isfinite(V))[0]
            raise InputError(f"row {cell[0]} of the operand holds {V[tuple(cell)]}, and every value must be finite")
        with serial_blas():
            if self.complex:
                return restored(real(np.vstack([V.real, V.imag], dtype=np.float64)))  # type: ignore[no-any-return]
            if V.dtype.kind != "c":
                return real(np.asarray(V, dtype=np.float64))
            parts = real(np.hstack([V.real, V.imag], dtype=np.float64))
        return parts[:, :k] + 1j * parts[:, k:]


def _shorter_side(rows: ArrayRows) -> tuple[Span, bool]:
    """The span of Aᵀ if A is wide, unless its units make that disagree with the rank, which goes by columns."""
    A: Matrix = rows.whole.A
    if rows.count < rows.n:
        rank = reduce(rows, centre=False).factor.rank
        if (span := Span(A.T.tocsr() if rows.whole.sparse else A.T)).rank == rank:
            return span, True
    return Span(A), False


class _Operator(LinearOperator):  # type: ignore[misc]
    def __init__(self, factored: _Factored, shape: tuple[int, int], rank: int) -> None:
        super().__init__(np.complex128 if factored.complex else np.float64, shape)
        self._factored, self.rank = factored, rank

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.asarray(self.toarray(), dtype=dtype)

    def dot(self, x: Any) -> Any:
        if np.ndim(x) and np.shape(x)[0] != self.shape[1]:
            raise InputError(f"the operand has shape {np.shape(x)}, but this operator needs {self.shape[1]} rows")
        return super().dot(x)

    def _require_room(self) -> None:
        size = 2.0 * self.dtype.itemsize * self.shape[0] * self.shape[1]
        require_memory(size, f"a dense {self.shape[0]:,} × {self.shape[1]:,} matrix", "apply the operator with @")


class Projector(_Operator):
    """(m, m): the orthogonal projector onto a space of dimension `rank`."""

    def __init__(self, factored: _Factored, perpendicular: bool = False) -> None:
        m = factored.shape[0]
        super().__init__(factored, (m, m), m - factored.rank if perpendicular else factored.rank)
        self._perpendicular = perpendicular

    @cached_property
    def complement(self) -> Projector:
        """I − P, which takes b to its residuals."""
        return Projector(self._factored, not self._perpendicular)

    def diagonal(self) -> Floats:
        """(m,): the rows' leverages, or one minus those for the complement. It costs O(m·n·rank)."""
        if self._factored.transposed:
            return np.array(self.toarray().diagonal().real)
        with serial_blas():
            leverage = np.minimum(self._factored.span.leverage()[: self.shape[0]], 1.0)
        return 1 - leverage if self._perpendicular else leverage

    def basis(self) -> NDArray[Any]:
        """(m, rank): orthonormal columns Q, with P = QQᴴ."""
        m, factored = self.shape[0], self._factored
        if factored.transposed:
            return np.linalg.eigh(self.toarray())[1][:, m - self.rank :]
        if self._perpendicular:
            self._require_room()
            return np.linalg.qr(self.complement.basis(), mode="complete")[0][:, m - self.rank :]
        require_memory(16.0 * m * self.rank, f"a dense {m:,} × {self.rank:,} basis", "apply the operator with @")
        with serial_blas():
            Q = factored.span.basis()
        return np.linalg.svd(restored(Q), full_matrices=False)[0][:, : self.rank] if factored.complex else Q

    def toarray(self) -> NDArray[Any]:
        """The dense m × m matrix."""
        self._require_room()
        if self._factored.transposed:
            P = self._matmat(np.eye(self.shape[0]))
            return (P + P.conj().T) / 2  # type: ignore[no-any-return]
        if self._perpendicular:
            return np.asarray(np.eye(self.shape[0]) - self.complement.toarray())
        Q = self.basis()
        return np.asarray(Q @ Q.conj().T)

    def _matmat(self, V: Any) -> NDArray[Any]:
        span = self._factored.span
        onto = span.onto_rows if self._factored.transposed else span.onto_columns
        return self._factored.apply(lambda V: V - onto(V) if self._perpendicular else np.array(onto(V)), V)

    def _adjoint(self) -> Projector:
        return self


class PseudoInverse(_Operator):
    """(n, m): the Moore-Penrose inverse of a matrix of this `rank`."""

    def __init__(self, factored: _Factored, adjoint: bool = False) -> None:
        super().__init__(factored, factored.shape if adjoint else factored.shape[::-1], factored.rank)
        self._is_adjoint = adjoint

    def toarray(self) -> NDArray[Any]:
        """The dense matrix, which is as large as A."""
        self._require_room()
        if self.shape[1] <= self.shape[0]:
            return self._matmat(np.eye(self.shape[1]))
        return self._adjoint().toarray().conj().T

    def _matmat(self, V: Any) -> NDArray[Any]:
        span = self._factored.span
        return self._factored.apply(
            span.solve if self._factored.transposed == self._is_adjoint else span.solve_transposed, V
        )

    def _adjoint(self) -> PseudoInverse:
        return PseudoInverse(self._factored, not self._is_adjoint)
