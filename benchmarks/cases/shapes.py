"""Other shapes, layouts and options, beside the call that a user would otherwise make."""

import numpy as np
import pandas as pd
import scipy.linalg

import footpoint as fp
from benchmarks.harness import Contest, case
from benchmarks.problems import exact_error, gaussian, refined_error


def against_numpy(A, B, error):
    return Contest(lambda: fp.lstsq(A, B)[0], {"numpy.linalg.lstsq": lambda: np.linalg.lstsq(A, B)[0]}, error)


def shape(m, n, k, condition=1.0):
    @case(f"lstsq, {m:,}×{n:,}×{k:,}" + f", κ = {condition:.0e}" * (condition > 1))
    def build():
        A, B = gaussian(m, n, k, condition)
        first = B if k == 1 else B[:, :2]  # the exact answer of thousands of targets would take too long
        error = (exact_error if condition > 1 else refined_error)(A, first)
        return against_numpy(A, B, lambda X: error(X if k == 1 else X[:, :2]))


for arguments in [
    (1000, 10, 1),
    (1000, 20, 1, 1e3),
    (10_000, 30, 1, 1e6),
    (1000, 1000, 1),
    (1200, 1000, 1),
    (1000, 900, 900),
    (500, 2000, 20),
    (2000, 50, 10_000),
    (2000, 50, 5000, 1e3),
    (2000, 50, 5000, 1e6),
    (2000, 50, 5000, 1e10),
]:
    shape(*arguments)


def layout(name, convert):
    @case(f"lstsq, 200,000×60×1, {name}")
    def build():
        A, b = gaussian(200_000, 60, 1)
        A = convert(A)
        return against_numpy(A, b, exact_error(np.asarray(A), b))


layout("Fortran order", np.asfortranarray)
layout("every other column", lambda A: np.repeat(A, 2, axis=1)[:, ::2])
layout("float32", lambda A: A.astype(np.float32))
layout("integers", lambda A: (100 * A).astype(int))
layout("data frame", pd.DataFrame)
layout("95% zeros", lambda A: A * (np.abs(A) > 1.96))


@case("200,000×60×1, weights, an intercept, columns at 1e6")
def offset():
    A, b = gaussian(200_000, 60, 1)
    A, roots = A + 1e6, np.sqrt(np.random.default_rng(1).integers(1, 3, len(A)))
    weights = np.rint(roots**2).astype(int)  # whole, so that the exact answer is that of repeated rows

    def by_scipy():
        Z = A - np.average(A, axis=0, weights=weights)
        return scipy.linalg.lstsq(Z * roots[:, None], (b - np.average(b, weights=weights)) * roots)[0]

    error = exact_error(A.repeat(weights, axis=0), b.repeat(weights), True)
    peers = {"centring and scipy.linalg.lstsq": by_scipy}
    return Contest(lambda: fp.solve(A, b, weights=weights, intercept=True).coef, peers, error)
