"""Stacks of problems for `lstsq`: broadcast them, and share them among the lanes and the threads."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from footpoint.arrays import Floats, Integers, Matrix
from footpoint.errors import InputError
from footpoint.rows.block import non_finite
from footpoint.rows.threads import THREADS, threaded_map

type Results = tuple[NDArray[Any], Floats, Any, Floats]
"""X, the residual sums, the rank and the singular values."""

type SolveOne = Callable[[Matrix, Matrix, float | None], Results]

FEWEST = 8
"""Fewer problems than this would leave most lanes idle, and are solved before a compiler could be loaded."""

MOST_WORK = 1 << 18
"""m·min(m, n)·(n + k). Beyond this, the single route's fixed cost is repaid by its cheaper arithmetic."""

SHARE_VALUES = 1 << 18
"""Numbers in a thread's share: enough to hide Python's part of the work, few enough that its results stay in cache."""


def solve_stack(A: Matrix, B: Matrix, rcond: float | None, tolerance: float, solve_one: SolveOne) -> Results:
    """For A of shape (..., m, n) and B of shape (..., m, k). `tolerance` is that of the rank."""
    shape = _broadcast_shape(A, B)
    (m, n), k, depth = A.shape[-2:], B.shape[-1], len(shape)
    own = (1,) * (depth + 2 - A.ndim) + A.shape[:-2]
    # Along an axis where A repeats, the targets join its columns of B, so that it is factored once.
    shared = [axis for axis in range(depth) if own[axis] != shape[axis]]
    behind = range(-1 - len(shared), -1)
    count, repeats = prod(own), [shape[axis] for axis in shared]
    distinct = [shape[axis] for axis in range(depth) if axis not in shared]
    targets = np.moveaxis(np.broadcast_to(B, (*shape, m, k)), shared, behind).reshape(count, m, prod(repeats) * k)
    try:
        X, residuals, ranks, values = _solve_each(
            [A] if A.ndim == 2 else A.reshape(count, m, n), targets, n, rcond, tolerance, solve_one
        )
    except InputError:
        _require_finite("A", A)
        _require_finite("B", B)
        raise
    return (
        np.moveaxis(X.reshape(*distinct, n, *repeats, k), behind, shared),
        np.moveaxis(residuals.reshape(*distinct, *repeats, k), behind, shared),
        np.broadcast_to(ranks.reshape(own), shape).copy(),
        np.broadcast_to(values.reshape(*own, min(m, n)), (*shape, min(m, n))).copy(),
    )


def _broadcast_shape(A: Matrix, B: Matrix) -> tuple[int, ...]:
    if A.ndim < 2 or B.ndim < 2:
        raise InputError(
            f"a must be a matrix or a stack of them, and b an array: their shapes are {A.shape}, {B.shape}"
        )
    hint = "A b with one dimension less than a is a stack of vectors; to share one matrix b, give b[None]"
    if A.shape[-2] != B.shape[-2]:
        raise InputError(f"each a has {A.shape[-2]} rows but each b has {B.shape[-2]} (a has shape {A.shape}). {hint}")
    try:
        return np.broadcast_shapes(A.shape[:-2], B.shape[:-2])
    except ValueError:
        raise InputError(f"stacks of shapes {A.shape[:-2]} and {B.shape[:-2]} do not broadcast. {hint}") from None


def _require_finite(name: str, stack: Matrix) -> None:
    if isinstance(stack, np.ndarray) and not (finite := np.isfinite(stack)).all():
        cell = np.unravel_index(finite.argmin(), stack.shape)
        raise non_finite(name, cell, stack[cell]) from None


def _solve_each(A: Any, B: Matrix, n: int, rcond: float | None, tolerance: float, solve_one: SolveOne) -> Results:
    count, m, k = B.shape
    real = B.dtype.kind != "c" and (count == 0 or A[0].dtype.kind != "c")
    X = np.empty((count, n, k), np.float64 if real else np.complex128)
    results = X, np.empty((count, k)), np.empty(count, np.intp), np.empty((count, min(m, n)))
    alone = np.arange(count)
    if count >= FEWEST and 0 < m * min(m, n) * (n + k) * (1 if real else 8) <= MOST_WORK and k:
        alone = _solve_in_lanes(A, B, rcond, tolerance, results)
    for problem in alone:
        for array, value in zip(results, solve_one(A[problem], B[problem], rcond), strict=True):
            array[problem] = value
    return results


def _solve_in_lanes(A: Matrix, B: Matrix, rcond: float | None, tolerance: float, results: Results) -> Integers:
    """Fill in the results, and return the problems that the single route must solve or warn of."""
    from footpoint.factor.stack import solve_side_by_side

    (count, m, n), (X, residuals, ranks, values) = A.shape, results
    copies = 2 if np.iscomplexobj(X) else 1
    doubtful, unequal = np.empty((2, count), dtype=bool)

    def solve(share: slice) -> None:
        a, b = A[share], B[share]
        if copies == 2:  # as in `api.complex`
            a, b = np.block([[a.real, -1.0 * a.imag], [a.imag, a.real]]), np.concatenate([b.real, b.imag], axis=1)
        found = solve_side_by_side(np.asarray(a, np.float64), np.asarray(b, np.float64), tolerance, rcond)
        X[share] = found.X if copies == 1 else found.X[:, :n] + 1j * found.X[:, n:]
        residuals[share], ranks[share], values[share] = (
            found.residuals,
            found.ranks // copies,
            found.values[:, ::copies],
        )
        doubtful[share], unequal[share] = found.doubtful | (found.ranks % copies != 0), found.unequal

    size = max(SHARE_VALUES // (m * (n + B.shape[2]) * copies**2), 1)
    size = size if count <= size // 4 else min(size, -(-count // THREADS))
    size = (size // 16 | 1) * 16  # whole lanes, and rows of results that do not compete for one set of the cache
    shares = [slice(start, start + size) for start in range(0, count, size)]
    list((threaded_map if len(shares) > 1 else map)(solve, shares))
    doubtful[np.flatnonzero(unequal)[:1]] |= rcond is None  # one warning speaks for the stack
    return np.flatnonzero(doubtful)
