"""The scikit-learn estimator beside scikit-learn's own, with an intercept. Shapes are m×n×k."""

import numpy as np
import pandas as pd
from sklearn import linear_model

import footpoint as fp
from benchmarks.harness import Contest, case
from benchmarks.problems import gaussian, refined_error
from footpoint.sklearn import LinearRegression


def centred_error(A, B):
    return refined_error(A - A.mean(axis=0), B - B.mean(axis=0))


def fit(m, n, k, must, frame=False):
    @case(f"LinearRegression.fit, {m:,}×{n}×{k}" + ", data frame" * frame, must)
    def build():
        A, B = gaussian(m, n, k)
        X = pd.DataFrame(A).add_prefix("x") if frame else A
        return Contest(
            lambda: LinearRegression().fit(X, B).coef_.T,
            {"scikit-learn LinearRegression": lambda: linear_model.LinearRegression().fit(X, B).coef_.T},
            centred_error(A, B),
            {
                "scikit-learn Ridge": lambda: linear_model.Ridge(1e-12).fit(X, B).coef_.T,
                "footpoint.solve": lambda: fp.solve(X, B, intercept=True).coef,
            },
        )


fit(200, 5, 1, must=1)
fit(200_000, 50, 1, must=8)
fit(200_000, 50, 1, must=8, frame=True)
fit(50_000, 87, 35, must=5)


def in_batches(estimator, A, b, size):
    for start in range(0, len(A), size):
        estimator.partial_fit(A[start : start + size], b[start : start + size])
    return np.asarray(estimator.coef_)


def partial_fit(count, size, n, must):
    @case(f"LinearRegression.partial_fit, {count:,} batches of {size:,}×{n}×1", must)
    def build():
        A, b = gaussian(count * size, n, 1)
        peer = {"SGDRegressor": lambda: in_batches(linear_model.SGDRegressor(random_state=0), A, b, size)}
        return Contest(lambda: in_batches(LinearRegression(), A, b, size), peer, centred_error(A, b))


partial_fit(300, 10, 50, must=1)
partial_fit(100, 256, 20, must=1)
partial_fit(50, 4000, 50, must=1)
