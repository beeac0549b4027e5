"""Complex problems as real ones: (P + iQ)(U + iV) = F + iG is [P −Q; Q P]·[U; V] = [F; G].

The real matrix has the same column norms, and each singular value twice. It is formed a block at a time.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from footpoint.api.options import Options
from footpoint.arrays import Floats
from footpoint.errors import InputError
from footpoint.rows import Block, Rows
from footpoint.solution import Loss, Solution


def embedded(rows: Rows) -> Rows:
    real = rows.transform(_embed, n=2 * rows.n)
    real.count, real.complex = rows.count and 2 * rows.count, False
    return real


def restored(X: Floats) -> Any:
    """The complex coefficients from those of the real problem."""
    return X[: len(X) // 2] + 1j * X[len(X) // 2 :]


def solve_complex(rows: Rows, options: Options, solve_real: Callable[[Rows, Options], Solution]) -> Solution:
    if options.intercept or set(options.used) - {"ridge"} or options.automatic or options.loss_kind != Loss.SQUARED:
        raise InputError(
            "complex data takes only weights and a numeric ridge: for an intercept add a column of ones, "
            "and for the other options split the real and imaginary parts"
        )
    solution = solve_real(embedded(rows), options)
    return replace(solution, X=restored(solution.X))


def _embed(block: Block) -> Block:
    block.require_finite()
    P, Q = block.A.real, block.A.imag
    if block.sparse:
        from scipy.sparse import block_array

        A = block_array([[P, -Q], [Q, P]], format="csr", dtype=np.float64)
    else:
        (m, n), A = P.shape, np.empty((2 * len(P), 2 * P.shape[1]))
        A[:m, :n], A[:m, n:], A[m:, :n], A[m:, n:] = P, Q, Q, P
        A[:m, n:] *= -1.0
    weights = None if block.weights is None else np.concatenate([block.weights] * 2)
    return Block(A, np.concatenate([block.B.real, block.B.imag]), weights, np.tile(block.row_numbers, 2))
