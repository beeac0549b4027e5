import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import footpoint as fp

EXAMPLES = Path(__file__).parents[2] / "examples"
PAPER = {"intercept": False, "normalize_rows": "mean", "components": 30, "target_components": 4, "clip": True}


def test_the_papers_errors_on_the_dye_data(reference):
    model = fp.fit(reference / "dye" / "dye_data.csv", "LS*", "D*", holdout=0.2, split="random", repeats=20, **PAPER)
    assert (model.rows, model.solution.rank) == (5222, 82)
    assert model.train_error == pytest.approx(0.253, abs=0.005)
    assert model.test_error == pytest.approx(0.259, abs=0.013)


def test_the_example_is_what_its_script_makes_and_fits_as_its_arrays_do():
    A, B = runpy.run_path(str(EXAMPLES / "simulate_dyeings.py"))["simulate"]()
    model = fp.fit(EXAMPLES / "simulated_dyeings.csv", "LS*", "D*", **PAPER)
    expected = fp.solve(A / A.mean(axis=1, keepdims=True), B, components=30, target_components=4, clip=True)
    np.testing.assert_allclose(model.solution.coef, expected.coef, atol=1e-10)
    np.testing.assert_allclose(
        model.predict(EXAMPLES / "simulated_dyeings.csv"), A @ expected.coef / A.mean(1)[:, None]
    )


def test_copies_and_groups_do_not_leak_across_a_split():
    r = np.random.default_rng(0)
    data = pl.DataFrame(np.repeat(r.normal(size=(30, 41)), 8, axis=0)).rename({"column_40": "y"})
    options = {"y": "y", "x": "col*", "ridge": 1e-6, "holdout": 0.2, "findings": False}
    assert fp.fit(data, split="random", **options).test_error < 0.01 < 0.5 < fp.fit(data, **options).test_error
    lots = data.with_columns(pl.col("y") + r.normal(0, 1e-3, 240), lot=pl.format("L{}", pl.int_range(240) // 8))
    assert fp.fit(lots, **options).test_error < 0.01 < 0.5 < fp.fit(lots, group="lot", **options).test_error


def test_a_glob_passes_over_the_targets_and_the_weights():
    data = {"x1": [0, 1, 2, 3, 9], "x2": [1, 3, 2, 5, 9], "xw": [1, 2, 1, 3, 0]}
    model = fp.fit(data, "x2", "x*", weights="xw")
    assert (model.terms, model.rows) == (("x1",), 4)
    assert model.solution.coef[0] == pytest.approx(np.polyfit(data["x1"], data["x2"], 1, w=np.sqrt(data["xw"]))[0])


def test_warnings_name_columns():
    with pytest.warns(fp.RankWarning, match="mass, twice"):
        fp.fit({"mass": [1, 2, 3, 5], "twice": [2, 4, 6, 10], "y": [1, 0, 2, 1]}, "y")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": "y"}, "both as a target"),
        ({"weights": "b"}, "row 1: the weight in 'b' is -1"),
        ({"weights": [1, 1, 1]}, "name of a column"),
        ({"normalize_rows": "sum"}, "row 1: the inputs add up to zero"),
        ({"normalize_rows": "max"}, "mean"),
        ({"repeats": 3}, "--holdout"),
        ({"holdout": 0.3, "split": "random", "group": "a"}, "ignores groups"),
        ({"cv": fp.Folds(groups=[1, 2, 3])}, "by column"),
        ({"encoding": "klingon"}, "unknown"),
        ({"sep": "::"}, "one character"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(fp.InputError, match=message):
        fp.fit({"a": [0, 1, 2], "b": [1, -1, 4], "y": [1, 2, 2]}, "y", **options)
