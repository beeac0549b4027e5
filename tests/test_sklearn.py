import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context, linear_model
from sklearn.decomposition import NMF, PCA, TruncatedSVD
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import footpoint as fp
from footpoint.sklearn import LinearRegression, ReducedRegressor


def problem(m=120, n=6, k=3, offset=0.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(m, n)) * np.geomspace(5, 0.5, n)
    return X + offset, X @ rng.normal(size=(n, k)) + 3 + rng.normal(size=(m, k)), rng.uniform(0, 2, m)


@pytest.mark.filterwarnings("ignore::footpoint.RankWarning")  # some of the checks' data is rank-deficient
@pytest.mark.parametrize(
    "estimator",
    [
        LinearRegression(),
        LinearRegression(fit_intercept=False, ridge=1.0),
        LinearRegression(ridge="auto", cv=2),
        LinearRegression(components=2, target_components=1),
        LinearRegression(bounds=(0, None)),
        LinearRegression(loss="huber"),
        LinearRegression(missing="drop"),
        ReducedRegressor(),
        ReducedRegressor(PCA(1), linear_model.BayesianRidge(), PCA(1)),
        ReducedRegressor(TruncatedSVD(1, random_state=0), linear_model.Ridge()),
    ],
    ids=repr,
)
def test_estimator_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert len(results) > 40
    # scikit-learn itself skips this one unless SciPy was imported in its array API mode.
    assert {result["check_name"] for result in results if result["status"] != "passed"} <= {"check_array_api_input"}
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize(
    "container", [np.asarray, np.asfortranarray, sparse.csc_array, sparse.lil_matrix, pd.DataFrame]
)
@pytest.mark.parametrize("targets", [0, slice(1), slice(None)])
@pytest.mark.parametrize("intercept", [True, False])
def test_agrees_with_scikit_learn(container, targets, intercept):
    X, y, weights = problem()
    ours = LinearRegression(fit_intercept=intercept).fit(container(X), y[:, targets], weights)
    theirs = linear_model.LinearRegression(fit_intercept=intercept).fit(X, y[:, targets], weights)
    assert_allclose(ours.coef_, theirs.coef_, rtol=1e-10, strict=True)
    assert_allclose(ours.intercept_, theirs.intercept_, rtol=1e-10)
    assert_allclose(ours.singular_, theirs.singular_, rtol=1e-9)
    assert_allclose(ours.predict(container(X)), theirs.predict(X), rtol=1e-9, strict=True)
    assert ours.rank_ == theirs.rank_


@pytest.mark.parametrize(
    "options",
    [
        {"ridge": [0.0, 1.0, 20.0]},
        {"ridge": "auto", "cv": fp.Folds(3, groups=np.arange(120) // 8, seed=2)},
        {"components": 0.9, "target_components": 2, "clip": True},
        {"bounds": (-0.1, 0.2)},
        {"loss": fp.Huber(threshold=0.5)},
        {"loss": "absolute"},
        {"loss": "total"},
        {"intercept": False},
    ],
)
def test_takes_the_options_of_solve(options):
    X, y, _ = problem()
    expected = fp.solve(X, y, **{"intercept": True, **options})
    assert_array_equal(LinearRegression(**options).fit(X, y).coef_, expected.coef.T)


def test_fit_does_not_copy_the_data():
    X, y, _ = problem(200_000, 20, 1)
    for data in (X, X.astype(np.float32), pd.DataFrame(X)):
        LinearRegression().fit(data, y)
        tracemalloc.start()
        LinearRegression().fit(data, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < X.size  # not even a mask of its cells


def test_messages_name_the_column_and_the_cell():
    X, y, _ = problem()
    with pytest.warns(fp.RankWarning, match="columns dose, copy"):
        LinearRegression().fit(pd.DataFrame({"dose": X[:, 0], "time": X[:, 1], "copy": X[:, 0]}), y)
    X[7, 2] = np.inf
    with pytest.raises(fp.InputError, match=r"\[7, 2\] is inf"):
        LinearRegression().fit(X, y)


def test_a_splitter_is_used_as_it_is():
    X, y, _ = problem(40, 12, 1)
    groups = np.random.default_rng(1).integers(9, size=40)
    (validation,) = LinearRegression(ridge="auto", cv=GroupKFold(3)).fit(X, y, groups=groups).solution_.validations
    held_out = cross_val_predict(linear_model.Ridge(validation.chosen), X, y[:, 0], groups=groups, cv=GroupKFold(3))
    assert_allclose(validation.errors.min(), np.linalg.norm(held_out - y[:, 0]) / np.linalg.norm(y), rtol=1e-9)
    with pytest.raises(fp.InputError, match="test each row once"):
        LinearRegression(ridge="auto", cv=ShuffleSplit(random_state=0)).fit(X, y)


def test_groups_given_to_fit_share_a_fold():
    X, y, _ = problem()
    groups = np.arange(120) // 15
    expected = fp.solve(X, y, intercept=True, ridge="auto", cv=fp.Folds(5, groups=groups))
    assert LinearRegression(ridge="auto").fit(X, y, groups=groups).solution_.ridge == expected.ridge


def test_grid_search_over_a_pipeline():
    X, y, weights = problem(40, 12, 1)
    searches = [
        GridSearchCV(make_pipeline(StandardScaler(), model), {f"{step}__{option}": [0.1, 3.0, 100.0]}, cv=KFold(3)).fit(
            X, y[:, 0], **{f"{step}__sample_weight": weights}
        )
        for model, step, option in (
            (LinearRegression(), "linearregression", "ridge"),
            (linear_model.Ridge(), "ridge", "alpha"),
        )
    ]
    assert_allclose(*(search.cv_results_["mean_test_score"] for search in searches), rtol=1e-9)


BATCH_OPTIONS = [{}, {"intercept": False}, {"ridge": 2.0}, {"components": 3}, {"bounds": (0, None)}]


@pytest.mark.parametrize("options", [*BATCH_OPTIONS, {"target_components": 2}, {"loss": "total"}])
def test_batches_give_the_fit_of_all_rows(options):
    X, y, weights = problem(offset=1e6 * options.get("intercept", True))
    weights[1:3] = 0
    estimator = LinearRegression(**options)
    for part, rows in enumerate(np.split(np.arange(120), [1, 3, 50, 90])):
        estimator.partial_fit(sparse.csr_array(X[rows]) if part == 3 else X[rows], y[rows], weights[rows])
        if part == 2:
            estimator.predict(X)
            estimator = pickle.loads(pickle.dumps(estimator))
    whole = LinearRegression(**options).fit(X, y, weights)
    assert_allclose(estimator.coef_, whole.coef_, atol=1e-11)
    assert_allclose(estimator.intercept_, whole.intercept_, rtol=1e-9)


@pytest.mark.parametrize("options", BATCH_OPTIONS)
@pytest.mark.parametrize("scale", [1.0, 1e-170])
def test_batches_continue_a_fit(options, scale):
    X, y, weights = problem(offset=50.0)
    X[:70, 4] = 0  # a column that the first fit cannot determine
    X, y = X * scale, y * scale
    with pytest.warns(fp.RankWarning):
        estimator = LinearRegression(intercept=options.get("intercept", True)).fit(X[:70], y[:70], weights[:70])
    estimator.set_params(**options).partial_fit(X[70:], y[70:], weights[70:])
    whole = LinearRegression(**options).fit(X, y, weights)
    assert_allclose(estimator.coef_, whole.coef_, atol=1e-11)
    assert_allclose(estimator.intercept_, whole.intercept_, rtol=1e-9)
    assert_allclose(estimator.solution_.stderr, whole.solution_.stderr, rtol=1e-9)


def test_small_batches_are_copied_and_never_pickled():
    X, y, _ = problem(30_000, 40, 1)  # more than can wait at once
    estimator, reused = LinearRegression(), np.empty((500, 40))
    for start in range(0, len(X), 500):
        reused[:] = X[start : start + 500]
        estimator.partial_fit(reused, y[start : start + 500, 0])
    saved = pickle.dumps(estimator)
    assert X[-1, 0].tobytes() not in saved
    assert_allclose(pickle.loads(saved).coef_, LinearRegression().fit(X, y[:, 0]).coef_, atol=1e-12, strict=True)


def test_fit_forgets_earlier_batches():
    X, y, _ = problem()
    estimator = LinearRegression().partial_fit(X[:50], -y[:50]).fit(X, y)
    assert_array_equal(estimator.coef_, LinearRegression().fit(X, y).coef_)


def test_a_refused_batch_changes_nothing():
    X, y, _ = problem()
    estimator = LinearRegression()
    with pytest.raises(fp.InputError, match="finite"):
        estimator.partial_fit(X, y * np.nan)
    with pytest.raises(NotFittedError):
        estimator.predict(X)
    estimator.partial_fit(X, y)
    for bad in ((X * np.nan, y), (X[:, :2], y), (X, y[:, :2]), (X, y, -np.ones(120))):
        with pytest.raises(ValueError, match=r"finite|features|targets"):
            estimator.partial_fit(*bad)
    assert_array_equal(estimator.coef_, LinearRegression().partial_fit(X, y).coef_)


def test_batches_refuse_what_they_could_not_do_exactly():
    X, y, _ = problem()
    for options in ({"ridge": "auto"}, {"loss": "huber"}, {"loss": fp.Huber()}, {"missing": "drop"}):
        assert not hasattr(LinearRegression(**options), "partial_fit")
    for fitted in (LinearRegression().fit(X[:4], y[:4]), LinearRegression(target_components=1).fit(X, y)):
        with pytest.raises(fp.InputError, match="kept too little"):
            fitted.partial_fit(X, y)
    with pytest.raises(fp.InputError, match="intercept was switched"):
        LinearRegression(intercept=False).fit(X, y).set_params(intercept=True).partial_fit(X, y)
    with pytest.raises(fp.InputError, match="impossible"):
        LinearRegression(bounds=(1, 0)).partial_fit(X, y)


@pytest.mark.parametrize(("reducer", "intercept"), [(TruncatedSVD, False), (PCA, True)])
def test_reduced_least_squares_is_the_method_of_components(reducer, intercept):
    X, y, _ = problem()
    composed = ReducedRegressor(reducer(4), LinearRegression(intercept=intercept), reducer(2)).fit(X, y)
    direct = fp.solve(X, y, intercept=intercept, components=4, target_components=2)
    assert_allclose(composed.predict(X), direct.predict(X), atol=1e-9)
    assert composed.regressor_.coef_.shape == (2, 4)


def test_a_regressor_of_one_target_is_fitted_to_each_with_the_weights():
    X, y, weights = problem()
    composed = ReducedRegressor(PCA(4), linear_model.BayesianRidge()).fit(X, y, sample_weight=weights)
    scores = PCA(4).fit_transform(X)
    expected = linear_model.BayesianRidge().fit(scores, y[:, 1], weights).predict(scores)
    assert_allclose(composed.predict(X)[:, 1], expected)


def test_routed_weights_reach_the_regressor():
    X, y, weights = problem()
    with config_context(enable_metadata_routing=True):
        composed = ReducedRegressor(PCA(6), LinearRegression().set_fit_request(sample_weight=True))
        predicted = make_pipeline(composed).fit(X, y, sample_weight=weights).predict(X)
    assert_allclose(predicted, LinearRegression().fit(X, y, weights).predict(X))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")  # NMF with too few parts
def test_a_search_finds_the_planted_number_of_parts():
    rng = np.random.default_rng(0)
    parts = rng.uniform(size=(90, 3))
    X, y = parts @ np.kron(np.eye(3), np.ones(3)), parts @ [3, -1, 2]
    reducer = NMF(init="nndsvd", tol=1e-2)
    search = GridSearchCV(ReducedRegressor(reducer), {"reducer__n_components": [1, 2, 3]}, cv=3).fit(X, y)
    assert search.best_params_ == {"reducer__n_components": 3}
    assert search.score(X, y) > 0.99
    assert not hasattr(reducer, "components_")


def test_cv_of_none_is_the_default_and_no_splits_are_refused():
    X, y = np.random.default_rng(0).normal(size=(30, 2)), np.arange(30.0)
    chosen = [LinearRegression(ridge="auto", cv=cv).fit(X, y).solution_.ridge for cv in (None, 5)]
    assert chosen[0] == chosen[1]
    with pytest.raises(ValueError, match="cv gave 0 splits"):
        LinearRegression(ridge="auto", cv=iter([])).fit(X, y)
