"""Sparse matrices and Dask arrays."""

import dask.array as da
import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse.linalg import lsmr

import footpoint as fp
from benchmarks.harness import Contest, case
from benchmarks.problems import gaussian, refined_error
from tests.problems import promised_error


def scattered(m, n, per_row):
    rng = np.random.default_rng(0)
    places = np.arange(m, dtype=np.int32).repeat(per_row), rng.integers(n, size=m * per_row, dtype=np.int32)
    return sp.csr_array((rng.standard_normal(m * per_row), places), shape=(m, n)), rng.standard_normal(n), rng


def by_lsmr(A, b):
    return {"lsmr": lambda: lsmr(A, b, atol=1e-12, btol=1e-12)[0]}


def factored(m, n, must=1.0):
    @case(f"sparse {m:,}×{n}×1, 6 a row", must)
    def build():
        A, x, rng = scattered(m, n, 6)
        b = A @ x + rng.standard_normal(m)
        normal = {"sparse normal equations": lambda: scipy.linalg.solve((A.T @ A).toarray(), A.T @ b, assume_a="pos")}
        return Contest(lambda: fp.solve(A, b).coef, by_lsmr(A, b) | normal, refined_error(A, b))


factored(1_000_000, 1000, must=4)
factored(1_000_000, 100)
factored(200_000, 2000)


@case("sparse 1,000,000×50,000×1, 6 a row, no noise")
def iterative():
    A, x, _ = scattered(1_000_000, 50_000, 6)
    b, lengths = A @ x, sp.linalg.norm(A, axis=0)
    return Contest(
        lambda: fp.solve(A, b).coef, by_lsmr(A, b), lambda found: promised_error(found, x[:, None], lengths, 0)
    )


@case("Dask array 2,000,000×100×1", must=8)
def dask():
    A, b = gaussian(2_000_000, 100, 1)
    a, target = da.from_array(A, (125_000, 100), name=False), da.from_array(b, 125_000, name=False)
    peers = {"dask.array.linalg.lstsq": lambda: da.linalg.lstsq(a, target)[0].compute()}
    return Contest(lambda: fp.solve(a, target).coef, peers, refined_error(A, b))
