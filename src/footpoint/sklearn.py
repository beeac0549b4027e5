"""Estimators for scikit-learn's pipelines and searches. Here, as there, X is the data and y the targets."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from footpoint.api.options import Bounds, Components, Options, Ridge
from footpoint.api.resume import summary_of
from footpoint.api.running import RunningSummary
from footpoint.api.solve import solve_rows
from footpoint.api.summary import summarize
from footpoint.arrays import Floats
from footpoint.errors import InputError, require
from footpoint.methods.huber import Huber
from footpoint.rows.inputs import as_rows
from footpoint.selection.folds import GivenFolds
from footpoint.selection.keys import label_keys
from footpoint.selection.splits import Folds
from footpoint.solution import Solution

require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin, clone  # noqa: E402
from sklearn.compose import TransformedTargetRegressor  # noqa: E402
from sklearn.model_selection import check_cv  # noqa: E402
from sklearn.multioutput import MultiOutputRegressor  # noqa: E402
from sklearn.utils import assert_all_finite, check_array, get_tags  # noqa: E402
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping  # noqa: E402
from sklearn.utils.metaestimators import available_if  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

__all__ = ["LinearRegression", "ReducedRegressor"]


@dataclass(frozen=True)
class _Batches:
    """What `partial_fit` has seen. It is solved when a result is first asked for."""

    rows: RunningSummary
    options: Options

    @cached_property
    def solution(self) -> Solution:
        return self.rows.total().solve(**_options_of(self.options))


def _options_of(holder: Any) -> dict[str, Any]:
    return {field.name: getattr(holder, field.name) for field in fields(Options)}


def _as_array(data: Any, estimator: Any, name: str, least: int = 1) -> Any:
    """It keeps its type and order, and its values are not read: the solver's own pass finds NaN."""
    types = set(np.ravel(data.dtypes)) if hasattr(data, "iloc") else {data.dtype} if type(data) is np.ndarray else ()
    # scikit-learn's check takes longer than a small fit, so it is left for unusual data and for its messages.
    if types and all(isinstance(kind, np.dtype) and kind.kind in "fiu" for kind in types):
        array = np.asarray(data)
        if array.ndim in (2, 1 + (name == "X")) and array.size and len(array) >= least:
            return array
    checks = {"ensure_all_finite": False, "ensure_2d": name == "X", "ensure_min_samples": least}
    return check_array(data, ("csr", "csc", "coo"), estimator=estimator, input_name=name, **checks)


def _is_splitter(cv: Any) -> bool:
    return not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, Iterable))


def _as_folds(splitter: Any, X: Any, y: Any, groups: Any) -> Folds:
    m, splits = X.shape[0], list(check_cv(splitter).split(X, y, groups))
    if len(splits) < 2:
        raise InputError(f"cv gave {len(splits)} splits, but two are needed. A generator serves one fit: give a list")
    tested = np.concatenate([test for _, test in splits])
    if any(len(train) + len(test) != m for train, test in splits) or not np.array_equal(np.sort(tested), np.arange(m)):
        raise InputError("cv must test each row once and train on all others, as KFold does: else use GridSearchCV")
    folds = np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])
    return GivenFolds(len(splits), of_row=folds[np.argsort(tested)])


def _takes_batches(estimator: LinearRegression) -> bool:
    choices = estimator.ridge, estimator.components, estimator.target_components
    automatic = any(isinstance(choice, str) for choice in choices)
    if automatic or estimator.missing == "drop" or estimator.loss not in ("squared", "total"):
        raise AttributeError('"auto", missing="drop" and the robust losses need all rows at once: use fit')
    return True


class LinearRegression(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """`footpoint.solve` as an estimator, with the same options, cost and failures, but an intercept by default.

    Args:
        intercept, fit_intercept: footpoint's and scikit-learn's names for one option. False in either drops it.
        ridge, components, target_components, bounds, clip, loss, missing: As for `solve`.
        cv: As for `solve`, or a splitter or a list of splits that tests each row once, such as `GroupKFold`.

    Attributes:
        coef_: (n,), or (k, n) for a matrix y: the transpose of `solve`'s, as is scikit-learn's custom.
        intercept_, rank_, singular_: As in scikit-learn.
        solution_: The whole `Solution`, with standard errors and the values that "auto" chose.

    >>> from footpoint.sklearn import LinearRegression
    >>> LinearRegression().fit([[0], [1], [2]], [1, 2, 2]).coef_
    array([0.5])
    >>> LinearRegression().partial_fit([[0], [1]], [1, 2]).partial_fit([[2]], [2]).coef_
    array([0.5])
    """

    _fitted: Solution | _Batches

    def __init__(
        self,
        *,
        intercept: bool = True,
        fit_intercept: bool = True,
        ridge: Ridge = 0.0,
        components: Components = None,
        target_components: Components = None,
        bounds: Bounds = None,
        clip: bool = False,
        loss: str | Huber = "squared",
        missing: str = "error",
        cv: Any = 5,
    ) -> None:
        self.intercept = intercept
        self.fit_intercept = fit_intercept
        self.ridge = ridge
        self.components = components
        self.target_components = target_components
        self.bounds = bounds
        self.clip = clip
        self.loss = loss
        self.missing = missing
        self.cv = cv

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit X, (m, n), dense or sparse, to y, (m,) or (m, k). Rows with one label in `groups` share a fold."""
        options = self._options()
        X, y, weights = self._checked(X, y, sample_weight, reset=True, least=2 if options.automatic else 1)
        if options.automatic and _is_splitter(self.cv):
            options = replace(options, cv=_as_folds(self.cv, X, y, groups))
        rows, vector = as_rows(X, y, weights, label_keys(options.folds.groups if groups is None else groups))
        solution = solve_rows(rows, options, getattr(self, "feature_names_in_", None))
        self._fitted = replace(solution, vector=vector)
        return self

    @available_if(_takes_batches)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows. The result is that of `fit` on all rows so far, and a batch that is refused changes nothing.

        A row costs O(n·(n + k)), in memory that does not grow. The O(n³) solve waits until a result is used.
        """
        options, first = self._options(), not self.__sklearn_is_fitted__()
        X, y, weights = self._checked(X, y, sample_weight, reset=first)
        k, covariance = y.shape[1] if y.ndim > 1 else 1, options.coupling is not None
        options.ridges(k)  # refused now, and not when the result is used
        options.limits(X.shape[1], k)
        if first:
            rows = RunningSummary(summarize(X, y, weights=weights, target_covariance=covariance))
        else:
            rows = self._so_far(options, covariance)
            rows.add(X, y, weights)
        self._fitted = _Batches(rows, options)
        return self

    def predict(self, X: Any) -> Any:
        """(rows,) or (rows, k). With missing="drop", a row with NaN gets NaN."""
        solution = self.solution_
        array = _as_array(X, self, "X")
        validate_data(self, X if hasattr(X, "shape") else array, reset=False, skip_check_array=True)
        with np.errstate(invalid="ignore"):
            predicted = solution.predict(array)
        if not np.isfinite(predicted.reshape(len(predicted), -1)[:, 0]).all():  # which saves a pass over X
            assert_all_finite(array, allow_nan=self.missing == "drop", input_name="X")
        return predicted

    @property
    def solution_(self) -> Solution:
        check_is_fitted(self)
        return self._fitted if isinstance(self._fitted, Solution) else self._fitted.solution

    @property
    def coef_(self) -> Floats:
        return self.solution_.coef.T

    @property
    def intercept_(self) -> Any:
        return self.solution_.intercept

    @property
    def rank_(self) -> int:
        return self.solution_.rank

    @property
    def singular_(self) -> Floats:
        return self.solution_.singular_values

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing == "drop"
        # A fit that is held back on purpose need not reach the score that the checks expect of least squares.
        tags.regressor_tags.poor_score = self.components is not None or self.bounds is not None
        return tags

    def _options(self) -> Options:
        given = _options_of(self)
        if self.fit_intercept not in (True, False):
            raise InputError(f"fit_intercept must be True or False, not {self.fit_intercept!r}")
        given["intercept"] = self.fit_intercept and self.intercept
        if self.cv is None or _is_splitter(self.cv):  # a splitter becomes folds once it has seen the rows
            del given["cv"]
        return Options(**given)

    def _checked(self, X: Any, y: Any, weights: Any, reset: bool, least: int = 1) -> tuple[Any, Any, Any]:
        array = _as_array(X, self, "X", least)
        validate_data(self, X if hasattr(X, "shape") else array, y, reset=reset, skip_check_array=True)
        return array, _as_array(y, self, "y"), np.full(array.shape[0], weights) if np.isscalar(weights) else weights

    def _so_far(self, options: Options, covariance: bool) -> RunningSummary:
        fitted = self._fitted
        centred = fitted.factor.centred if isinstance(fitted, Solution) else fitted.options.intercept
        if centred != options.intercept:
            raise InputError("the intercept was switched after the first rows: set it back, or start a new estimator")
        return RunningSummary(summary_of(fitted, covariance)) if isinstance(fitted, Solution) else fitted.rows


class ReducedRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Reduce X, reduce y, fit any regressor between the two, and map its predictions back.

    With `TruncatedSVD` on both sides and least squares between them, this is the method of Song and Zhang (2019),
    which `LinearRegression(components=p, target_components=q)` computes much faster.

    Args:
        reducer: A transformer for X, such as `PCA`, `NMF` or `FastICA`. None leaves X as it is.
        regressor: `LinearRegression()` by default. One that takes a single target is fitted to each in turn.
        target_reducer: A transformer for y that has `inverse_transform`. None leaves y as it is.

    Attributes:
        reducer_, regressor_, target_reducer_: The fitted copies.

    >>> import numpy as np
    >>> from sklearn.decomposition import PCA
    >>> from sklearn.linear_model import BayesianRidge
    >>> X = np.random.default_rng(0).normal(size=(50, 3)) * [9, 3, 0.01]
    >>> y = X @ np.ones((3, 4))
    >>> round(ReducedRegressor(PCA(2), BayesianRidge(), PCA(1)).fit(X, y).score(X, y), 3)
    1.0
    """

    def __init__(self, reducer: Any = None, regressor: Any = None, target_reducer: Any = None) -> None:
        self.reducer = reducer
        self.regressor = regressor
        self.target_reducer = target_reducer

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        """Fit the three parts. `params`, such as `sample_weight`, go to the regressor alone."""
        validate_data(self, X, y, skip_check_array=True)  # each part checks what it is given, data frames included
        self.reducer_ = None if self.reducer is None else clone(self.reducer)
        reduced = X if self.reducer_ is None else self.reducer_.fit_transform(X, y)
        regressor = self._regressor()
        if not get_tags(regressor).target_tags.multi_output and np.asarray(y).shape[1:] > (1,):
            regressor = MultiOutputRegressor(regressor)
        if self.target_reducer is None:
            self._mapping = self.regressor_ = clone(regressor).fit(reduced, y, **params)
            self.target_reducer_ = None
        else:  # a reduction loses something by design, so its inverse is not checked
            mapping = TransformedTargetRegressor(regressor, transformer=self.target_reducer, check_inverse=False)
            self._mapping = mapping.fit(reduced, y, **params)
            self.regressor_, self.target_reducer_ = mapping.regressor_, mapping.transformer_
        return self

    def predict(self, X: Any) -> Any:
        """(rows,) or (rows, k), in y's own units."""
        check_is_fitted(self, "regressor_")
        return self._mapping.predict(X if self.reducer_ is None else self.reducer_.transform(X))

    def get_metadata_routing(self) -> Any:
        """With scikit-learn's metadata routing on, `fit` passes on what the regressor has asked for."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(regressor=self._regressor(), method_mapping=MethodMapping().add(caller="fit", callee="fit"))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = replace(get_tags(self._regressor() if self.reducer is None else self.reducer).input_tags)
        if self.target_reducer is not None:
            tags.target_tags.positive_only = get_tags(self.target_reducer).input_tags.positive_only
        tags.regressor_tags.poor_score = (
            self.reducer is not None or get_tags(self._regressor()).regressor_tags.poor_score
        )
        return tags

    def _regressor(self) -> Any:
        return LinearRegression() if self.regressor is None else self.regressor
