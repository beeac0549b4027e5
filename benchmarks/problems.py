"""The benchmark's data, its usual peers, and reference answers that owe nothing to footpoint."""

import os
from pathlib import Path

import numpy as np
import scipy.linalg
from scipy.linalg import lapack

from tests.problems import Exact, promised_error

ROOT = Path(__file__).parent.parent


def gaussian(m, n, k, condition=1.0, noise=1.0):
    """A standard normal A, mixed to the condition number if one is given, and B = AX plus noise."""
    rng = np.random.default_rng(0)
    A = rng.standard_normal((m, n))
    if condition > 1:
        A = A @ (np.geomspace(1, 1 / condition, n)[:, None] * np.linalg.qr(rng.standard_normal((n, n)))[0])
    B = A @ rng.standard_normal((n, k)) + noise * rng.standard_normal((m, k))
    return A, B[:, 0].copy() if k == 1 else B


def dye_path():
    """The real dye data, or the simulated table if FOOTPOINT_REFERENCE_DATA is not set."""
    folder = os.environ.get("FOOTPOINT_REFERENCE_DATA")
    return Path(folder) / "dye" / "dye_data.csv" if folder else ROOT / "examples" / "simulated_dyeings.csv"


DYE = "dye data" if os.environ.get("FOOTPOINT_REFERENCE_DATA") else "simulated dye data"


def dye():
    """Doses divided by their row's mean, and spectra."""
    names = dye_path().read_text().partition("\n")[0].split(",")
    A, B = (
        np.loadtxt(dye_path(), delimiter=",", skiprows=1, usecols=[j for j, name in enumerate(names) if name[0] == c])
        for c in "DL"
    )
    return A / A.mean(axis=1, keepdims=True), B


def lapack_peers(A, B, full_rank=True):
    peers = {
        "numpy.linalg.lstsq": lambda: np.linalg.lstsq(A, B)[0],
        "gelsy": lambda: scipy.linalg.lstsq(A, B, cond=1e-13, lapack_driver="gelsy", check_finite=False)[0],
    }
    return peers | {"gels": lambda: _gels(A, B)} if full_rank else peers


def normal_equations(A, B):
    return {"normal equations": lambda: np.linalg.solve(A.T @ A, A.T @ B)}


def exact_error(A, B, intercept=False):
    """The measure of the accuracy promise, against the rational solution."""
    return Exact(A, B, intercept).error


def refined_error(A, B):
    """The same for a large or deficient but well-conditioned A, against NumPy's answer refined in long double."""
    B = B.reshape(len(B), -1)
    dense = isinstance(A, np.ndarray)
    if A.shape[0] < A.shape[1]:
        inverse = np.linalg.inv(A @ A.T).astype(np.longdouble)
        A, X = A.astype(np.longdouble), 0
        for _ in range(3):
            X = X + A.T @ (inverse @ (B - A @ X if np.ndim(X) else B))
    else:
        if dense:  # the null space of AᵀA would be too coarse for the shortest solution
            half = np.linalg.pinv(np.linalg.qr(A, mode="r"), 1e-12)
        inverse = half @ half.T if dense else np.linalg.inv((A.T @ A).toarray())
        A, X = A.astype(np.longdouble), inverse @ (A.T @ B)
        for _ in range(2):
            X = X + inverse @ (A.T @ (B - A @ X))
    lengths = np.sqrt((A * A).sum(axis=0)).astype(float)
    return lambda found: float(promised_error(found, X, lengths, np.linalg.norm(B, axis=0)))


def _gels(A, B):
    (m, n), padded = A.shape, B
    if m < n:
        padded = np.concatenate([B, np.zeros((n - m, *B.shape[1:]))])
    work = lapack.dgels_lwork(m, n, B.size // m)[0]
    return lapack.dgels(A, padded, lwork=int(work))[1][:n]
