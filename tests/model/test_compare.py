import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import footpoint as fp
from footpoint.model import contenders
from footpoint.tables import batches


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    A = rng.gamma(2, size=(150, 6)) * np.geomspace(4, 1, 6)
    B = A @ rng.uniform(-0.2, 1, (6, 3)) + 20 + rng.normal(size=(150, 3))
    others = {"w": rng.uniform(size=150), "batch": np.arange(150) // 5}
    return {f"x{j}": A[:, j] for j in range(6)} | {f"y{j}": B[:, j] for j in range(3)} | others


@pytest.mark.parametrize(
    "shared", [{"split": "random"}, {"group": "batch", "weights": "w", "seed": 3}, {"intercept": False}]
)
def test_each_method_scores_as_its_own_fit_does(table, shared):
    shared = {"holdout": 0.3, "repeats": 3, **shared}
    reduced = {"components": 3, "target_components": 2}
    comparison = fp.compare(table, "y*", "x*", **reduced, **shared)
    fits = {
        "least-squares": {},
        "clipped": {"clip": True},
        "non-negative": {"bounds": (0, np.inf)},
        "ridge": {"ridge": "auto"},
        "pca": {**reduced, "intercept": False},
        "pca-clipped": {**reduced, "intercept": False, "clip": True},
        "centred-pca": {**reduced, "intercept": True},
    }
    assert list(comparison) == ["mean", *fits]
    for name, options in fits.items():
        scores = fp.fit(table, "y*", "x*", findings=False, **shared | options).scores
        assert_allclose(comparison[name].train_errors, scores.train, rtol=1e-9)
        assert_allclose(comparison[name].test_errors, scores.test, rtol=1e-9)


def test_the_baseline_predicts_the_mean_of_the_training_rows(table):
    result = fp.compare(table, "y0", "x*", methods="mean", split="random", repeats=4)["mean"]
    orders = [table["y0"][np.random.default_rng(repeat).permutation(150)] for repeat in range(4)]
    errors = [np.linalg.norm(y[:30] - y[30:].mean()) / np.linalg.norm(y[:30]) for y in orders]
    assert_allclose(result.test_errors, errors)
    figures = result.test_error, result.test_spread, result.test_median, result.test_worst
    assert_allclose(figures, [np.mean(errors), np.std(errors, ddof=1), np.median(errors), max(errors)])


@pytest.mark.parametrize(("y", "x", "target_components"), [("y*", "x*", 2), ("y0", "x*", None), ("y0", "x0", 1)])
def test_the_slow_methods_come_near_centred_pca(table, y, x, target_components):
    comparison = fp.compare(table, y, x, slow=True, components=4, target_components=target_components, repeats=1)
    assert list(comparison)[8:] == ["nmf", "ica", *contenders.REGRESSORS]
    centred = comparison["centred-pca"].test_error
    assert comparison["ica"].test_error == pytest.approx(centred, rel=1e-6)  # the same subspace
    for name in contenders.SLOW:
        assert comparison[name].test_error == pytest.approx(centred, rel=0.25), name


def test_a_method_that_does_not_suit_the_data_says_why(table):
    table["x0"] = -table["x0"]
    comparison = fp.compare(table, "y*", "x*", weights="w", methods="NMF, lars,lasso,ridge", repeats=2)
    assert "Negative values" in comparison["nmf"].failure
    assert "no weights" in comparison["Lars"].failure
    assert np.isnan(comparison["nmf"].test_error)
    assert comparison["Lasso"].failure is None
    assert comparison.best == "ridge"
    assert "failed: it takes no weights" in str(comparison)


def test_a_failure_on_one_split_is_not_averaged_away(table):
    second = np.random.default_rng(1).permutation(150)[:30]
    table["y1"][np.setdiff1d(np.arange(150), second)] = np.nan
    result = fp.compare(table, "y*", "x*", methods="mean", split="random", repeats=3)["mean"]
    assert result.failure.startswith("on split 2, ")
    assert np.isnan(result.test_errors).all()


def test_too_few_rows_for_the_folds_fail_only_the_methods_that_choose():
    comparison = fp.compare({"x": [1, 2, 3, 4, 5], "y": [2, 4, 6, 8, 10]}, "y", repeats=2)
    assert "too few rows" in comparison["ridge"].failure
    assert comparison["least-squares"].test_error < 1e-12


def test_rows_that_lack_one_target_serve_the_others(table):
    table["y1"][::7] = np.nan
    comparison = fp.compare(table, "y*", "x*", methods=["least-squares", "ica"], components=3, repeats=2)
    expected = fp.fit(table, "y*", "x*", holdout=0.2, repeats=2, findings=False)
    assert comparison["least-squares"].test_error == pytest.approx(expected.test_error)
    assert "missing" in comparison["ica"].failure


def test_a_streamed_file_scores_as_its_fit_does(table, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "HELD_BYTES", 0)
    path = tmp_path / "table.csv"
    np.savetxt(path, np.transpose(list(table.values())), delimiter=";", header=";".join(table), comments="")
    comparison = fp.compare(path, "y*", "x*", methods="ridge,ica", repeats=2, sep=";")
    expected = fp.fit(path, "y*", "x*", ridge="auto", holdout=0.2, repeats=2, findings=False)
    assert_allclose(comparison["ridge"].test_errors, expected.scores.test)
    assert comparison["ica"].failure is None


def test_a_seed_fixes_the_errors(table):
    first, again, other = (fp.compare(table, "y*", "x*", methods="ica", repeats=2, seed=seed) for seed in (1, 1, 2))
    assert_array_equal(first["ica"].test_errors, again["ica"].test_errors)
    assert first["ica"].test_error != other["ica"].test_error


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "forest"}, "no method 'forest'"),
        ({"components": 1.5}, "between 0 and 1"),
        ({"ridge": -1}, "not negative"),
        ({"holdout": 1}, "between 0 and 1"),
        ({"holdout": None, "repeats": 1}, "share"),
        ({"split": "random", "group": "batch"}, "ignores groups"),
    ],
)
def test_bad_options_end_the_run(table, options, message):
    with pytest.raises(fp.InputError, match=message):
        fp.compare(table, "y*", "x*", **options)


def test_only_the_slow_methods_need_scikit_learn(table, monkeypatch):
    monkeypatch.delitem(sys.modules, "footpoint.sklearn", raising=False)
    monkeypatch.setitem(sys.modules, "sklearn", None)
    assert fp.compare(table, "y*", "x*", repeats=1).best
    with pytest.raises(ImportError, match=r"\[sklearn\]"):
        fp.compare(table, "y*", "x*", slow=True)
