"""A step of conjugate gradients on sparse rows: both products, with A and with Aᵀ, in one pass."""

import numpy as np

from footpoint.arrays import Floats, Integers, Matrix
from footpoint.kernels.compile import kernel
from footpoint.kernels.lanes import fma, get, put
from footpoint.kernels.sparse import compress


def normal_product(A: Matrix, weights: Floats | None, P: Floats, level: Floats) -> Floats:
    """[A 1]ᵀW·(AP − level), in Fortran order."""
    (n, k), rows = P.shape, (*compress(A), np.empty(0) if weights is None else weights)
    products, pair = np.empty((n + 1, k), order="F"), np.empty((n + 1, 2))
    for t in range(0, k, 2):  # two columns side by side share each miss of the cache
        other, sums = min(t + 1, k - 1), np.zeros((n + 1, 2))
        pair[:n, 0], pair[:n, 1], pair[n] = P[:, t], P[:, other], -level[[t, other]]
        _normal_product(*rows, pair.reshape(-1), sums.reshape(-1))
        products[:, t], products[:, other] = sums.T
    return products


@kernel(inputs=5)
def _normal_product(
    starts: Integers, columns: Integers, values: Floats, weights: Floats, pair: Floats, sums: Floats
) -> None:
    y_level, z_level, y_total, z_total = pair[-2], pair[-1], 0.0, 0.0
    for row in range(len(starts) - 1):
        first, end, y, z = get(starts, (row,)), get(starts, (row + 1,)), y_level, z_level
        for entry in range(first, end):
            at, a = 2 * get(columns, (entry,)), get(values, (entry,))
            y, z = fma(a, get(pair, (at,)), y), fma(a, get(pair, (at + 1,)), z)
        if len(weights):
            y, z = y * get(weights, (row,)), z * get(weights, (row,))
        y_total, z_total = y_total + y, z_total + z
        for entry in range(first, end):
            at, a = 2 * get(columns, (entry,)), get(values, (entry,))
            put(sums, (at,), fma(a, y, get(sums, (at,))))
            put(sums, (at + 1,), fma(a, z, get(sums, (at + 1,))))
    sums[-2], sums[-1] = y_total, z_total
