import json

import numpy as np
import pytest

import footpoint as fp
from footpoint.api.holdout import score
from footpoint.api.options import Options
from footpoint.rows.inputs import as_rows
from footpoint.selection.splits import Holdout, splits

RNG = np.random.default_rng(0)
A = RNG.normal(1, 1, (120, 6)) * [9, 5, 3, 2, 1, 0.5]
B = A @ RNG.normal(size=(6, 4)) + RNG.normal(size=(120, 4))


@pytest.mark.parametrize(
    ("over", "options"),
    [
        ("components", {"intercept": True}),
        ("components", {"ridge": "auto"}),
        ("target_components", {"components": 3, "clip": True}),
        ("ridge", {"target_components": 2}),
        ("ridge", {"bounds": (0, None)}),
    ],
)
def test_each_point_is_a_holdout_score(over, options):
    result = fp.sweep(A, B, over=over, repeats=2, **options)
    at = len(result.values) // 2
    scores = score(splits(as_rows(A, B)[0], Holdout(repeats=2)), Options(**options, **{over: result.values[at].item()}))
    assert result.train_errors[:, at] == pytest.approx(scores.train)
    assert result.test_errors[:, at] == pytest.approx(scores.test)


def test_the_training_error_splits_into_floor_and_truncation():
    result = fp.sweep(A, B, repeats=1, timings=True)
    assert result.values.tolist() == [1, 2, 3, 4, 5, 6]
    assert np.hypot(result.floor, result.truncation) == pytest.approx(result.train_error)
    assert result.train_error[-1] == pytest.approx(result.floor[0])
    squares = np.linalg.svd(A)[1] ** 2
    assert result.shares == pytest.approx(squares.cumsum() / squares.sum())
    assert len(json.loads(json.dumps(result.to_dict()))["seconds"]) == 6


def test_more_rows_lower_the_test_error():
    result = fp.sweep(A, B, over="rows", values=[7, 96])
    assert result.test_error[0] > 1.5 * result.test_error[1]
    assert result.test_error[1] == pytest.approx(fp.sweep(A, B, values=[6]).test_error[0])


@pytest.mark.parametrize(
    "options", [{"over": "depth"}, {"components": 2}, {"values": [0]}, {"holdout": 1.0}, {"split": "fair"}]
)
def test_bad_requests(options):
    with pytest.raises(fp.InputError):
        fp.sweep(A, B, **options)


def test_the_groups_of_the_folds_are_not_ignored():
    groups = np.arange(120) // 10
    by_folds = fp.sweep(A, B, ridge="auto", values=[3], repeats=2, cv=fp.Folds(groups=groups))
    assert by_folds.test_error == fp.sweep(A, B, ridge="auto", values=[3], repeats=2, groups=groups).test_error


@pytest.mark.parametrize("options", [{"holdout": None}, {"values": [1j]}, {"groups": []}])
def test_options_of_the_wrong_kind_are_named(options):
    with pytest.raises(fp.InputError, match=next(iter(options))):
        fp.sweep(np.eye(9), np.arange(9), over="ridge", **options)


@pytest.mark.parametrize("units", [1.0, np.geomspace(1e-6, 1e6, 40)])
def test_the_default_penalties_run_from_no_effect_to_no_fit(units):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(2000, 40))
    result = fp.sweep(A * units, A @ rng.normal(size=40) + 40 * rng.normal(size=2000), over="ridge")
    assert result.train_error[0] == pytest.approx(result.floor[0], rel=1e-6)
    assert result.train_error[-1] == pytest.approx(1, abs=1e-3)
    assert 16 <= len(result.values) <= 35
