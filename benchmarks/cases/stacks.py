"""Stacks of small problems, beside a loop over NumPy."""

import numpy as np

import footpoint as fp
from benchmarks.harness import Contest, case
from tests.problems import Exact, shortest_error

CHECKED = 20
"""Problems whose answers are compared with exact ones."""


def stack(count, m, n, must, rank=None, condition=1.0):
    kind = f", rank {rank}" if rank else f", κ = {condition:.0e}" if condition > 1 else ""

    @case(f"a stack of {count:,} problems, {m}×{n}{kind}", must)
    def build():
        rng = np.random.default_rng(0)
        a, b = rng.standard_normal((count, m, n)), rng.standard_normal((count, m, 1))
        if condition > 1:
            a = (a * np.geomspace(1, 1 / condition, n)) @ np.linalg.qr(rng.standard_normal((n, n)))[0]
        if rank:
            left, right = rng.integers(-99, 100, (count, m, rank)), rng.integers(-99, 100, (count, rank, n))
            a = (left @ right).astype(float)

        def error(x):
            if rank:
                return max(shortest_error(x[i], left[i], right[i], b[i]) for i in range(CHECKED))
            return max(Exact(a[problem], b[problem]).error(x[problem]) for problem in range(CHECKED))

        peers = {"a loop over NumPy": lambda: [np.linalg.lstsq(*problem)[0] for problem in zip(a, b, strict=True)]}
        return Contest(lambda: fp.lstsq(a, b)[0], peers, error)


stack(100_000, 20, 3, must=10)
stack(30_000, 20, 3, must=5, condition=1e10)
stack(30_000, 20, 3, must=5, rank=2)
stack(30_000, 4, 10, must=3, rank=4)
stack(2000, 200, 20, must=1)
