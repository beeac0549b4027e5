"""How near the kernels come to what one core can do: `python -m benchmarks.limits`."""

import timeit

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.cases.large import scattered
from benchmarks.problems import gaussian
from footpoint.kernels.gram import gram
from footpoint.kernels.residual import residual_and_gradient
from footpoint.kernels.scatter import scattered_gram


def best(call):
    return min(timeit.repeat(call, number=1, repeat=6))


def show(name, A, multiplications, call):
    """The limit is the longer of reading A once and doing the multiplications at the rate of a large product."""
    arithmetic, memory = multiplications / PEAK, A.nbytes / BANDWIDTH
    seconds, limit = best(call), "arithmetic" if arithmetic > memory else "memory"
    print(f"| {name} | {1e3 * seconds:.0f} | {limit} | {max(arithmetic, memory) / seconds:.0%} |")


def moments(m, n, extended):
    A, b = gaussian(m, n, 1)
    name = f"{'double-double' if extended else 'float64'} moments, {m:,}×{n}"
    products = m * (n + 1) * (n + 2) / 2 * (1 + extended)
    show(name, A, products, lambda: gram(A, b[:, None], None, np.zeros(n + 1), n, extended))


@numba.njit
def scatter(table, places):
    for place in places:
        table[place] += 1.0


def sparse_limit(A, B):
    """The limit is as many bare updates of a table of the same size, at places that are already known."""
    n, counts = A.shape[1], np.diff(A.indptr)
    table = np.zeros(n * (n - 1) // 2)
    places = np.random.default_rng(0).integers(len(table), size=counts @ (counts - 1) // 2, dtype=np.uint32)
    limit, seconds = best(lambda: scatter(table, places)), best(lambda: scattered_gram(A, B, None, np.zeros(n + 1), n))
    print(f"| sparse moments, {A.shape[0]:,}×{n} | {1e3 * seconds:.0f} | scattered updates | {limit / seconds:.0%} |")


with threadpool_limits(1):
    square, long = np.ones((2000, 2000)), np.ones(50_000_000)
    PEAK, BANDWIDTH = 2000**3 / best(lambda: square @ square.copy()), long.nbytes / best(lambda: long @ long)
    print(f"One core: {2e-9 * PEAK:.0f} GFLOP/s, {1e-9 * BANDWIDTH:.0f} GB/s\n")
    print("| Kernel | ms | Limit | Share of the limit |\n|---|--:|---|--:|")
    for arguments in [(1_000_000, 10, False), (250_000, 100, False), (250_000, 100, True)]:
        moments(*arguments)
    A, b = gaussian(250_000, 100, 1)
    X = np.ones((2, 101, 1))
    show("refinement, 250,000×100", A, 8 * A.size, lambda: residual_and_gradient(A, b[:, None], None, X))
    S, x, _ = scattered(500_000, 1000, 6)
    sparse_limit(S, (S @ x)[:, None])
    A, _ = gaussian(8000, 1000, 1)
    show("BLAS's moments, 8,000×1000", A, 8000 * 1000 * 1001 / 2, lambda: A.T @ A)
