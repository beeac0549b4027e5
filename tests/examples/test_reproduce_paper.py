"""The paper's results on the real dye data, and the script that prints them."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import footpoint as fp

EXAMPLES = Path(__file__).parents[2] / "examples"
SETTINGS = {"intercept": False, "normalize_rows": "mean"}

# Test errors on random and on grouped splits, as means of 20, from an independent implementation with its own splits.
EXPECTED = {
    "pca-clipped": (0.259, 0.302),
    "clipped": (0.266, 0.304),
    "non-negative": (0.252, 0.295),
    "centred-pca": (0.245, 0.285),
    "ridge": (0.238, 0.273),
}


def compare(reference, **options):
    options = {"components": 30, "target_components": 4, "methods": list(EXPECTED), **options}
    return fp.compare(reference / "dye" / "dye_data.csv", "LS*", "D*", repeats=20, **SETTINGS, **options)


def test_random_splits(reference):
    comparison = compare(reference, split="random")
    for method, (expected, _) in EXPECTED.items():
        assert comparison[method].test_error == pytest.approx(expected, abs=0.015), method
    assert comparison["ridge"].test_error <= 0.245


def test_splits_grouped_by_spectrum(reference):
    comparison = compare(reference, group="LS*")
    for method, (_, expected) in EXPECTED.items():
        assert comparison[method].test_median == pytest.approx(expected, abs=0.035), method
    # With no penalty and no cut, a split that trains on mere traces of a dye has an error of 1 or more. So the means
    # of "clipped" and "non-negative" depend on how many such splits are drawn, and only their medians reproduce.
    for method in ("pca-clipped", "centred-pca", "ridge"):
        assert comparison[method].test_error == pytest.approx(EXPECTED[method][1], abs=0.035), method


def test_components_chosen_by_cross_validation(reference):
    comparison = compare(reference, split="random", methods="pca", components="auto", target_components=None)
    assert comparison["pca"].test_error <= 0.252


def test_no_count_of_components_explodes(reference):
    table = np.loadtxt(reference / "dye" / "dye_data.csv", delimiter=",", skiprows=1)
    A, B = table[:, 35:] / table[:, 35:].mean(axis=1, keepdims=True), table[:, :35]
    curves = fp.sweep(A, B, values=range(1, 88), repeats=20, split="random")
    assert curves.test_errors.max() < 1.01  # the error of predicting zero is 1


def test_the_script_prints_the_tables_and_draws_five_figures(tmp_path, capsys):
    data = EXAMPLES / "simulated_dyeings.csv"
    runpy.run_path(EXAMPLES / "reproduce_paper.py")["reproduce"](data, tmp_path / "figures", 2, 1)
    printed = capsys.readouterr().out
    model = fp.fit(
        data,
        "LS*",
        "D*",
        components=30,
        target_components=4,
        clip=True,
        holdout=0.2,
        repeats=2,
        split="random",
        **SETTINGS,
    )
    assert f"clipped: test | 0.2568 | {model.test_error:.4f} ± " in printed
    assert "| LassoLarsCV | 0.2411 | 0." in printed
    assert [path.read_bytes()[:4] for path in (tmp_path / "figures").iterdir()] == [b"\x89PNG"] * 5
