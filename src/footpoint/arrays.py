"""Names for the kinds of array that the package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.intp]
type Mask = NDArray[np.bool_]

# A dense array of any real type and strides, or a SciPy CSR array. SciPy ships no types for the latter.
type Matrix = Any

ROUNDOFF = 2.0**-53
"""u, the largest relative error of one float64 operation."""

PRODUCT_ROWS = 128


def column_norms(M: Floats) -> Floats:
    """Euclidean norms down the first axis, also where the squares would overflow or underflow."""
    norms: Floats = np.sqrt(np.einsum("i...,i...->...", M, M))
    if norms.size == 0 or 1e-140 < norms.min() <= norms.max() < 1e140:
        return norms
    exponents = np.frexp(np.abs(M).max(axis=0, initial=0.0))[1]
    scaled = np.ldexp(M, -exponents)
    return np.asarray(np.ldexp(np.sqrt(np.einsum("i...,i...->...", scaled, scaled)), exponents))


def transposed_product(A: Floats, B: Floats) -> Floats:
    """AᵀB, summed a few rows at a time: BLAS adds all rows in turn, and on sorted data its errors pile up."""
    tiles = len(A) // PRODUCT_ROWS
    if tiles < 2:
        return A.T.dot(B)  # type: ignore[no-any-return]
    whole = tiles * PRODUCT_ROWS
    parts = A[:whole].reshape(tiles, PRODUCT_ROWS, -1).mT @ B[:whole].reshape(tiles, PRODUCT_ROWS, -1)
    return np.ascontiguousarray(parts.T).sum(axis=2).T + A[whole:].T.dot(B[whole:])  # type: ignore[no-any-return]


def ratio(numerator: Any, denominator: Any) -> Floats:
    """numerator / denominator, and zero where the denominator is."""
    return np.asarray(numerator / np.where(denominator == 0, np.inf, denominator))
