"""`lstsq`: `numpy.linalg.lstsq`'s interface."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from footpoint.api.complex import embedded, restored
from footpoint.api.notices import warn_of_error, warn_of_noise
from footpoint.arrays import ROUNDOFF, Floats, Matrix
from footpoint.errors import InputError
from footpoint.factor.direct import direct, is_tiny
from footpoint.factor.reduction import reduce
from footpoint.factor.tolerances import RANK_TOLERANCE
from footpoint.methods.components import reduced
from footpoint.rows import ArrayRows, Block, Rows
from footpoint.rows.inputs import as_matrix, check_shapes
from footpoint.rows.threads import serial_blas

THREADED_SVD = 500
"""From this rank on, the singular values are half of the work, and repay BLAS's own threads."""

LEAST_RCOND = 4e-15
"""Under this, double-double moments cannot tell a singular value from zero."""


class ShapeError(InputError, np.linalg.LinAlgError):
    """Code written for NumPy catches `LinAlgError`."""


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[NDArray[Any], NDArray[Any], Any, NDArray[Any]]:
    """Minimise ‖b − ax‖, with the shortest x among equals: `numpy.linalg.lstsq`, faster and more accurate.

    It differs from NumPy on purpose in four ways. Without `rcond`, the rank does not depend on the columns' units.
    NaN and infinity are refused. The residual sums are given whenever m > n, at deficient rank too. And stacks
    of problems are solved: leading dimensions of a and b broadcast.

    Args:
        a: (..., m, n), real or complex.
        b: (m,) or (..., m, k); or (..., m), with one dimension less than a stack a.
        rcond: As in NumPy, singular values up to this share of the largest count as zero.

    Returns:
        x: (..., n) or (..., n, k).
        residuals: (..., k) sums of squares, k being 1 for a vector; empty unless m > n.
        rank: Of a.
        s: (..., min(m, n)) singular values of a.

    Raises:
        InputError: The shapes do not match, or a value is not finite. It is a `LinAlgError` too.

    >>> import footpoint as fp
    >>> x, residuals, rank, s = fp.lstsq([[1, 1], [1, 1], [1, 1]], [1, 2, 3])
    >>> x, residuals, int(rank)
    (array([1., 1.]), array([2.]), 1)
    """
    rcond = rcond[()] if isinstance(rcond, np.ndarray) else rcond
    if rcond is not None and not (isinstance(rcond, Real) and rcond == rcond):
        raise InputError(f"rcond must be a number or None, not {rcond!r}")
    cut = None if rcond is None else float(rcond) if rcond >= 0 and rcond < 1 else ROUNDOFF  # LAPACK's reading
    try:
        A, B = as_matrix(a, "a"), as_matrix(b, "b")
        B = B if isinstance(B, np.ndarray) else B.toarray()
        vector = B.ndim == 1 or B.ndim == A.ndim - 1
        if A.ndim > 2 or B.ndim > 2:
            from footpoint.api.stack import solve_stack

            X, residuals, rank, values = solve_stack(A, B[..., None] if vector else B, cut, _tolerance(cut), _solve_one)
        else:
            check_shapes(A, B, None, None)
            X, residuals, rank, values = _solve_one(A, B[:, None] if vector else B, cut)
    except InputError as error:
        raise ShapeError(*error.args) from None
    if A.shape[-2] <= A.shape[-1]:
        residuals = residuals[..., :0]
    if A.dtype.char in "fF" and B.dtype.char in "fF":
        X, values = X.astype(np.result_type(A.dtype, B.dtype)), values.astype(np.float32)
        with np.errstate(over="ignore"):  # a sum of squares may be out of range where the data is not
            residuals = residuals.astype(np.float32)
    return X[..., 0] if vector else X, residuals, np.int32(rank), values


def _tolerance(rcond: float | None) -> float:
    # A singular value over rcond·σ₁ is over rcond when the columns are scaled, so this drops none that NumPy keeps.
    return RANK_TOLERANCE if rcond is None else min(max(rcond, LEAST_RCOND), RANK_TOLERANCE)


def _solve_one(A: Matrix, B: Matrix, rcond: float | None) -> tuple[NDArray[Any], Floats, Any, Floats]:
    (m, n), k = A.shape, B.shape[1]
    real = A.dtype.kind != "c" and B.dtype.kind != "c"
    if real and is_tiny(m, n, k) and isinstance(A, np.ndarray):
        answer = direct(A.astype(np.float64, copy=False), B.astype(np.float64, copy=False))
        if answer is not None and (rcond is None or answer[3][-1] > rcond * answer[3][0]):
            return answer[0], answer[1], n, answer[3]
    if m == 0 or n == 0:
        Block(A, B).require_finite()
        return (
            np.zeros((n, k), float if real else complex),
            (np.abs(B.astype(complex)) ** 2).sum(axis=0),
            0,
            np.empty(0),
        )
    if real:
        return _solve_real(ArrayRows(Block(A, B)), rcond, 1)
    if A.dtype.kind != "c":  # the two parts of each target are two targets
        Block(A[:, :0], B).require_finite()
        X, sums, rank, values = _solve_one(A, np.hstack([B.real, B.imag]), rcond)
        return X[:, :k] + 1j * X[:, k:], sums[:k] + sums[k:], rank, values
    X, sums, rank, values = _solve_real(embedded(ArrayRows(Block(A, B))), rcond, 2)
    return restored(X), sums, rank // 2, values[::2].copy()


def _solve_real(rows: Rows, rcond: float | None, copies: int) -> tuple[Floats, Floats, int, Floats]:
    """`copies` is how often each singular value occurs."""
    with serial_blas():
        problem = reduce(rows, centre=False, tolerance=_tolerance(rcond))
        rank = problem.factor.rank
        if rcond is None:
            estimate = problem.solve()
            warn_of_noise(problem.factor, rows.n // copies)
            warn_of_error(estimate.error)
        else:
            values = problem.factor.singular_values
            wanted = copies * int(np.count_nonzero(values[::copies] > rcond * values[0]))
            estimate, rank = reduced(problem, np.zeros(rows.k), wanted)
        if rank < THREADED_SVD:
            _ = problem.factor.singular_values
    with np.errstate(over="ignore"):
        return estimate.X, estimate.residual**2, rank, problem.factor.singular_values
