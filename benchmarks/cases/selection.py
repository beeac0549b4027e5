"""Choosing by cross-validation. The figure in the error columns is the fit's relative training error."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline

import footpoint as fp
from benchmarks.harness import Contest, case
from benchmarks.problems import DYE, dye, gaussian


def training_error(A, B):
    return lambda fit: np.linalg.norm(fit.predict(A) - B) / np.linalg.norm(B)


@case(f'{DYE}, components="auto"', must=200)
def components():
    A, B = dye()
    search = GridSearchCV(
        make_pipeline(PCA(), LinearRegression()),
        {"pca__n_components": range(1, A.shape[1] + 1)},
        scoring="neg_mean_squared_error",
        cv=KFold(5, shuffle=True, random_state=0),
    )
    peers = {"GridSearchCV": lambda: search.fit(A, B)}
    return Contest(lambda: fp.solve(A, B, intercept=True, components="auto"), peers, training_error(A, B))


def ridge(m, n, k, must):
    @case(f'{m:,}×{n:,}×{k}, ridge="auto"', must)
    def build():
        A, B = gaussian(m, n, k)
        peers = {"RidgeCV": lambda: RidgeCV(np.logspace(-3, 5, 50)).fit(A, B)}
        also = {"RidgeCV, its three default values": lambda: RidgeCV().fit(A, B)}
        return Contest(lambda: fp.solve(A, B, intercept=True, ridge="auto"), peers, training_error(A, B), also)


ridge(200_000, 50, 1, must=25)
ridge(300, 30, 1, must=1)
ridge(5000, 20, 20, must=1)
ridge(60, 400, 1, must=1)
ridge(200, 2000, 1, must=1)


@case("200×2,000×1, 5 components")
def wide_components():
    A, b = gaussian(200, 2000, 1)
    peers = {"PCA and regression": lambda: make_pipeline(PCA(5), LinearRegression()).fit(A, b)}
    return Contest(lambda: fp.solve(A, b, intercept=True, components=5), peers, training_error(A, b))
