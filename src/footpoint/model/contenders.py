"""The methods that `compare` sets side by side. Each turns training rows into a function from A to its prediction."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from footpoint.api.options import Options
from footpoint.api.solve import solve_quietly
from footpoint.arrays import Floats, Matrix
from footpoint.errors import InputError, require
from footpoint.rows import Rows
from footpoint.rows.threads import serial_blas

type Predictor = Callable[[Matrix], Floats]

THREADED_VALUES = 1 << 22
"""On a smaller A, NumPy's and SciPy's BLAS threads get in each other's way and slow scikit-learn severalfold."""


@dataclass(frozen=True)
class Training:
    """One split's training rows, and the comparison's options, of which each method takes those that it has."""

    rows: Rows
    options: Options

    @property
    def plain(self) -> Options:
        return replace(self.options, ridge=0.0, components=None, target_components=None)

    def reduced(self, intercept: bool, clip: bool = False) -> Options:
        return replace(self.options, ridge=0.0, intercept=intercept, clip=clip)

    def fit(self, options: Options) -> Predictor:
        return solve_quietly(self.rows, options).predict

    @cached_property
    def counts(self) -> tuple[int | None, int | None]:
        """The numbers of components that "pca" keeps, for the methods that cannot choose their own."""
        solution = solve_quietly(self.rows, self.reduced(intercept=False))
        return np.max(np.asarray(solution.components, object)), solution.target_components


def _mean(training: Training) -> Predictor:
    blank = training.rows.transform(lambda block: replace(block, A=np.zeros((len(block), 1))), n=1)
    means = solve_quietly(blank, replace(training.plain, intercept=True)).intercepts
    return lambda A: np.broadcast_to(means, (A.shape[0], len(means)))


def _between_reductions(reducer: str, regressor: str | None, training: Training) -> Predictor:
    """A regressor of scikit-learn's with its default settings, or least squares, on a reduced A and B."""
    from sklearn import decomposition, linear_model
    from sklearn.utils.validation import has_fit_parameter

    from footpoint.sklearn import LinearRegression, ReducedRegressor

    def reduction(count: int | None, columns: int) -> Any:
        if count is None or columns == 1:
            return None
        return getattr(decomposition, reducer)(count, random_state=training.options.folds.seed)

    block, (count, target_count) = training.rows.load(), training.counts
    if np.isnan(block.B).any():
        raise InputError("it takes no missing targets")
    inner = getattr(linear_model, regressor)() if regressor else LinearRegression(intercept=training.options.intercept)
    if block.weights is not None and not has_fit_parameter(inner, "sample_weight"):
        raise InputError("it takes no weights")
    model = ReducedRegressor(reduction(count, training.rows.n), inner, reduction(target_count, training.rows.k))
    with serial_blas() if block.A.size < THREADED_VALUES else nullcontext():
        model.fit(block.A, block.B, **({} if block.weights is None else {"sample_weight": block.weights}))
    return lambda A: model.predict(A).reshape(A.shape[0], -1)


QUICK: dict[str, Callable[[Training], Predictor]] = {
    "mean": _mean,
    "least-squares": lambda training: training.fit(training.plain),
    "clipped": lambda training: training.fit(replace(training.plain, clip=True)),
    "non-negative": lambda training: training.fit(replace(training.plain, bounds=(0.0, None))),
    "ridge": lambda training: training.fit(replace(training.plain, ridge=training.options.ridge)),
    "pca": lambda training: training.fit(training.reduced(intercept=False)),
    "pca-clipped": lambda training: training.fit(training.reduced(intercept=False, clip=True)),
    "centred-pca": lambda training: training.fit(training.reduced(intercept=True)),
}

REGRESSORS = (
    "BayesianRidge",
    "ElasticNet",
    "ElasticNetCV",
    "HuberRegressor",
    "Lars",
    "LarsCV",
    "Lasso",
    "LassoCV",
    "LassoLars",
    "LassoLarsCV",
)
"""Those that Song and Zhang (2019) tried on the reduced system."""

SLOW: dict[str, Callable[[Training], Predictor]] = {
    "nmf": partial(_between_reductions, "NMF", None),
    "ica": partial(_between_reductions, "FastICA", None),
    **{name: partial(_between_reductions, "TruncatedSVD", name) for name in REGRESSORS},
}

METHODS = QUICK | SLOW


def chosen(methods: str | Sequence[str], slow: bool) -> list[str]:
    """The methods' own names, each once. Case does not matter, and commas part names."""
    known = {name.lower(): name for name in METHODS}
    asked = [name.strip() for text in ([methods] if isinstance(methods, str) else methods) for name in text.split(",")]
    for name in asked:
        if name.lower() not in known:
            raise InputError(f"there is no method {name!r}: choose from {', '.join(METHODS)}")
    names = [known[name.lower()] for name in asked] or list(QUICK)
    names = list(dict.fromkeys([*names, *(SLOW if slow else ())]))
    if not SLOW.keys().isdisjoint(names):
        for module in ("footpoint.sklearn", "sklearn.decomposition"):  # now, so that no fit's time includes it
            require(module, "sklearn")
    return names
