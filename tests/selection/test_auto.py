import numpy as np
import pytest

import footpoint as fp
from footpoint.rows.inputs import as_rows
from footpoint.selection.folds import Validator, fold_labels


def noisy(m, n, k, seed=0):
    rng = np.random.default_rng(seed)
    A = rng.normal(size=(m, 4)) @ rng.normal(size=(4, n)) + 0.1 * rng.normal(size=(m, n)) + 3
    return A, A @ rng.normal(size=(n, 2)) @ rng.normal(size=(2, k)) + 5 * rng.normal(size=(m, k))


def by_refitting(A, B, weights, **options):
    rows, _ = as_rows(A, B, weights)
    labels, squares = rows.collect(fold_labels(rows, fp.Folds())), 0
    for fold in range(5):
        train, test = labels != fold, labels == fold
        fit = fp.solve(A[train], B[train], weights=weights[train], **options)
        squares += weights[test] @ ((B[test] - fit.predict(A[test])) ** 2).sum(axis=1)
    return np.sqrt(squares / (weights @ (B**2).sum(axis=1)))


@pytest.mark.parametrize("shape", [(80, 8, 4), (25, 60, 4), (20, 5, 30)])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize(
    ("option", "others"),
    [
        ("ridge", {}),
        ("ridge", {"components": 3, "target_components": 2, "clip": True}),
        ("components", {"ridge": 0.5}),
        ("components", {"target_components": 0.9, "clip": True}),
        ("target_components", {"components": 4}),
    ],
)
def test_the_curve_is_that_of_refitting_each_fold(shape, intercept, option, others):
    (A, B), weights = noisy(*shape), np.linspace(0, 2, shape[0])
    solution = fp.solve(A, B, weights=weights, intercept=intercept, **{option: "auto"}, **others)
    (validation,) = solution.validations
    assert getattr(solution, option) == validation.chosen
    best = validation.values.tolist().index(validation.chosen)
    assert validation.errors[best] == pytest.approx(validation.errors.min(), rel=1e-11)
    for at in (len(validation.values) // 2, best):
        value = validation.values[at] if option == "ridge" else int(validation.values[at])
        expected = by_refitting(A, B, weights, intercept=intercept, **{option: value}, **others)
        assert validation.errors[at] == pytest.approx(expected, rel=1e-9)
    fixed = fp.solve(A, B, weights=weights, intercept=intercept, **{option: value}, **others)
    assert solution.coef == pytest.approx(fixed.coef, abs=1e-11)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_ridge_follows_the_units(unit):
    A, B = noisy(60, 30, 1)
    assert fp.solve(A * unit, B, ridge="auto").ridge == pytest.approx(
        fp.solve(A, B, ridge="auto").ridge * unit**2, rel=0.5
    )


def test_exact_data_gets_no_visible_penalty_and_pure_noise_a_large_one():
    rng = np.random.default_rng(0)
    A = rng.normal(size=(60, 20))
    assert fp.solve(A, A.sum(axis=1), ridge="auto").coef == pytest.approx(1, abs=1e-10)
    assert np.abs(fp.solve(A, rng.normal(size=(60, 30)), ridge="auto").coef).max() < 0.03


def test_all_three_together_find_the_planted_ranks():
    solution = fp.solve(*noisy(400, 30, 12), intercept=True, ridge="auto", components="auto", target_components="auto")
    assert solution.target_components == 2
    assert len(solution.validations) == 3


def test_a_ridge_is_chosen_for_the_bounded_fit():
    A, B = noisy(40, 8, 2)
    solution = fp.solve(A, B, ridge="auto", bounds=(0, None))
    expected = by_refitting(A, B, np.ones(40), ridge=solution.ridge, bounds=(0, None))
    assert solution.validations[0].errors.min() == pytest.approx(expected, rel=1e-9)


def test_more_targets_than_rows_and_all_zero():
    A = np.random.default_rng(0).normal(size=(12, 3))
    assert not fp.solve(A, np.zeros((12, 40)), target_components="auto").coef.any()


def awkward(kind):
    rng = np.random.default_rng(1)
    A, B = noisy(60, 8, 2)
    if kind == "dummies":
        A[:, :3], A[:, 3], A[:, 4] = np.eye(3)[rng.integers(3, size=60)], np.arange(60) == 7, 0.1
    if kind == "nearly dependent":
        A[:, 0] = A[:, 1] + 1e-7 * rng.normal(size=60)
    if kind == "units and a zero column":
        A = A * 2.0 ** np.array([-24, 20, -8, 3, 24, -20, 11, 0]) * (np.arange(8) != 3)
    if kind == "sentinel":
        A[5, 0] = 1e15
    if kind == "close fit":
        B = A @ rng.normal(size=(8, 2)) + 1e-5 * rng.normal(size=(60, 2))
    if kind == "wide, with copies":
        A, B = (M[np.arange(30) % 24] for M in noisy(24, 50, 2))
    if kind == "spectra":
        A, B = noisy(30, 200, 2)
        A = A.cumsum(axis=1).cumsum(axis=1)
    return A, B


@pytest.mark.filterwarnings("ignore::footpoint.RankWarning")
@pytest.mark.parametrize("direct", [True, False])
@pytest.mark.parametrize(
    "kind",
    ["dummies", "nearly dependent", "units and a zero column", "sentinel", "close fit", "wide, with copies", "spectra"],
)
def test_awkward_columns_give_the_curve_of_refitting(kind, direct, monkeypatch):
    monkeypatch.setattr(Validator, "_small", lambda *_: direct)
    A, B = awkward(kind)
    (validation,) = fp.solve(A, B, intercept=True, ridge="auto").validations
    for at in (0, validation.errors.argmin(), len(validation.values) // 2):
        expected = by_refitting(A, B, np.ones(len(A)), intercept=True, ridge=validation.values[at])
        assert validation.errors[at] == pytest.approx(expected, rel=1e-7)


def test_a_clipped_wide_fit_is_validated_without_a_square_matrix():
    A, B = (M.astype(np.float32) for M in noisy(10, 200_000, 1))
    solution = fp.solve(A, B, components="auto", clip=True)
    expected = by_refitting(A, B.astype(float), np.ones(10), components=solution.components, clip=True)
    assert solution.validations[0].errors.min() == pytest.approx(expected, rel=1e-9)


@pytest.mark.filterwarnings("ignore::footpoint.RankWarning")
@pytest.mark.parametrize("intercept", [False, True])
def test_wide_rows_that_repeat_with_other_targets(intercept):
    (A, B), weights = noisy(20, 50, 2), np.linspace(1, 2, 20)
    A[-4:] = A[:4]
    (validation,) = fp.solve(A, B, weights=weights, intercept=intercept, components="auto").validations
    expected = by_refitting(A, B, weights, intercept=intercept, components=int(validation.values[-1]))
    assert validation.errors[-1] == pytest.approx(expected, rel=1e-8)
