"""Robust losses on Student-t noise. The figure in the error columns is how far a fit is from its own optimum."""

import numpy as np
from pinball import QuantileRegressor
from sklearn.linear_model import HuberRegressor

import footpoint as fp
from benchmarks.harness import Contest, case
from benchmarks.problems import gaussian


def heavy_tailed(m, n):
    A, b = gaussian(m, n, 1, noise=0.0)
    return A, b + np.random.default_rng(1).standard_t(3, m)


def huber(m, n, must):
    @case(f"{m:,}×{n}×1, Huber", must)
    def build():
        A, b = heavy_tailed(m, n)

        def ours():
            fit = fp.solve(A, b, loss="huber")
            return fit.coef, 1.345 * fit.scale

        def peer():
            fit = HuberRegressor(alpha=0.0, fit_intercept=False).fit(A, b)
            return fit.coef_, fit.epsilon * fit.scale_

        def gradient(answer):
            """The two define the scale differently, so each is judged at its own threshold."""
            x, threshold = answer
            return np.linalg.norm(A.T @ ((b - A @ x) / threshold).clip(-1, 1)) / m

        return Contest(ours, {"HuberRegressor": peer}, gradient)


def absolute(m, n, method, must):
    @case(f"{m:,}×{n}×1, absolute loss", must)
    def build():
        A, b = heavy_tailed(m, n)

        def distance(x):
            """From the vertex through the n nearest rows, which must have a dual certificate."""
            basis = np.argsort(np.abs(b - A @ x))[:n]
            vertex = np.linalg.solve(A[basis], b[basis])
            signs = np.sign(b - A @ vertex)
            signs[basis] = 0.0
            optimal = np.abs(np.linalg.solve(A[basis].T, A.T @ signs)).max() <= 1
            return np.linalg.norm(x - vertex) / np.linalg.norm(vertex) if optimal else np.inf

        peers = {f"pinball-qr, {method}": lambda: QuantileRegressor(method=method, fit_intercept=False).fit(A, b).coef_}
        return Contest(lambda: fp.solve(A, b, loss="absolute").coef, peers, distance)


huber(200_000, 50, must=4)
huber(5000, 20, must=1)
huber(1000, 5, must=1)
absolute(200_000, 50, "pfn", must=2)
absolute(5000, 20, "fn", must=1)
absolute(1000, 5, "fn", must=1)
