"""Non-negative least squares, beside SciPy's `nnls` given the benefit of one shared QR factorisation."""

import numpy as np
from scipy.optimize import nnls

import footpoint as fp
from benchmarks.harness import Contest, case
from benchmarks.problems import DYE, dye, gaussian


def nonnegative(A, B):
    B = B.reshape(len(B), -1)

    def peer():
        Q, R = np.linalg.qr(A) if len(A) > A.shape[1] else (np.eye(len(A)), A)
        return np.transpose([nnls(R, c, maxiter=50 * A.shape[1])[0] for c in B.T @ Q])

    def violation(X):
        """Of the optimality conditions, for columns and targets of unit length."""
        pull = A.T @ (B - A @ X) / np.outer(np.linalg.norm(A, axis=0), np.linalg.norm(B, axis=0))
        return np.where(X > 0, np.abs(pull), pull).max() if X.min() >= 0 else np.inf

    return Contest(lambda: fp.solve(A, B, bounds=(0, np.inf)).coef, {"QR, then nnls": peer}, violation)


def mixtures(A, k):
    rng = np.random.default_rng(1)
    return A, A @ rng.dirichlet(np.full(A.shape[1], 0.3), k).T + 0.01 * rng.standard_normal((len(A), k))


def spectra(m, n):
    return np.random.default_rng(0).random((m, n))


case(f"{DYE}, non-negative", must=3)(lambda: nonnegative(*dye()))
case("200×10×100,000, non-negative", must=5)(lambda: nonnegative(*gaussian(200, 10, 100_000)))
case("200×10×100,000, non-negative mixtures", must=5)(lambda: nonnegative(*mixtures(spectra(200, 10), 100_000)))
case("5000×1000×1, non-negative")(lambda: nonnegative(*gaussian(5000, 1000, 1)))
case("100×20,000×1, non-negative")(lambda: nonnegative(*mixtures(spectra(100, 20_000), 1)))
case("2,000×200×1, non-negative")(lambda: nonnegative(*gaussian(2000, 200, 1)))
case("60×400×1, non-negative")(lambda: nonnegative(*gaussian(60, 400, 1)))
