"""Powers of two that keep the squares of very large and very small numbers within float64's range."""

from dataclasses import replace

import numpy as np

from footpoint.arrays import Floats, Integers, Matrix
from footpoint.errors import InputError
from footpoint.factor.moments import Moments
from footpoint.factor.tolerances import COEFFICIENT_TOLERANCE
from footpoint.rows import Block

SQUARE_RANGE = 1e200
"""A sum of squares between this and its reciprocal leaves room for a low part, and for a condition number."""

VALUE_EXPONENT = 200
"""Values within 2**±this differ by nothing or by enough to keep their squares in that range."""


def exponents_for(block: Block, moments: Moments) -> tuple[Integers, int] | None:
    """Exponents for the columns of [A B] and for √w, or None if these moments are sound as they are.

    Raises:
        InputError: the block holds a NaN or an infinity.
    """
    diagonal = moments.diagonal()
    if len(diagonal) == 0 or 1 / SQUARE_RANGE < diagonal.min() <= diagonal.max() < SQUARE_RANGE:
        return None
    if not diagonal.max() < SQUARE_RANGE:
        block.require_finite()
    if moments.count == 0:
        return None
    n = moments.n
    roots = None if block.weights is None else np.sqrt(block.weights)
    weight = 0 if roots is None else int(np.frexp(roots.max())[1])
    roots = None if roots is None else np.ldexp(roots, -weight)

    # Usually the suspects are just zero or constant, so look at them alone first.
    suspect = ~((diagonal > 1 / SQUARE_RANGE) & (diagonal < SQUARE_RANGE))
    shift = np.concatenate([moments.shift[:n], moments.shift[moments.targets]])

    def exponents(of_A: Integers, of_B: Integers) -> Integers:
        peaks = np.concatenate([_peaks(block.A[:, of_A], roots), _peaks(block.B[:, of_B], roots)])
        peaks = np.maximum(peaks, np.abs(shift[np.concatenate([of_A, n + of_B])]))
        return np.asarray(np.frexp(peaks)[1], dtype=np.intp)

    found = exponents(np.flatnonzero(suspect[:n]), np.flatnonzero(suspect[moments.targets]))
    if diagonal.max() < SQUARE_RANGE and np.abs(found).max(initial=0) + abs(weight) < VALUE_EXPONENT:
        return None
    return exponents(np.arange(n), np.arange(moments.k)), weight


def rescale(block: Block, columns: Integers, weight: int) -> Block:
    """The rows of non-zero weight, with [A B] divided by 2**columns and √w by 2**weight."""
    block, n = block.weighted_rows(), block.A.shape[1]
    if block.sparse:
        A = block.A.astype(np.float64)
        A.data = np.ldexp(A.data, -columns[A.indices])
    else:
        A = np.ldexp(block.dense(), -columns[:n])
    B = np.ldexp(np.asarray(block.B, dtype=np.float64), -columns[n:])
    return replace(block, A=A, B=B, weights=None if block.weights is None else np.ldexp(block.weights, -2 * weight))


def require_finite_norms(norms: Floats, exponents: Integers, name: str) -> None:
    """Refuse columns whose norms, norms·2**exponents, overflow: every statistic would be lost with them."""
    if np.count_nonzero(exponents) and (huge := np.frexp(norms)[1] + exponents > np.finfo(float).maxexp).any():
        raise InputError(f"column {huge.argmax()} of {name} has a norm over 1e308, beyond float64: change its units")


def require_representable(X: Floats, exponents: Integers, lengths: Floats, size: Floats) -> None:
    """Refuse coefficients X·2**exponents that overflow, or underflow by more than the promise allows."""
    if np.abs(exponents).max(initial=0) < VALUE_EXPONENT:
        return
    with np.errstate(over="ignore"):
        lost = np.abs(np.ldexp(np.ldexp(X, exponents), -exponents) - X) * lengths[:, None]
    if (beyond := lost > COEFFICIENT_TOLERANCE * size).any():
        j, t = np.argwhere(beyond)[0]
        size = np.log10(abs(X[j, t])) + np.log10(2) * np.broadcast_to(exponents, X.shape)[j, t]
        raise InputError(
            f"column {j} needs a coefficient of about 1e{size:.0f}, beyond float64: change its units or B's"
        )


def _peaks(matrix: Matrix, roots: Floats | None) -> Floats:
    if isinstance(matrix, np.ndarray):
        sizes = np.abs(matrix, dtype=np.float64)
        return (sizes if roots is None else sizes * roots[:, None]).max(axis=0)
    entries, peaks = matrix.tocoo(), np.zeros(matrix.shape[1])
    np.maximum.at(peaks, entries.col, np.abs(entries.data) * (1.0 if roots is None else roots[entries.row]))
    return peaks
