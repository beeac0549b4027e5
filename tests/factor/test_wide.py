import numpy as np
import pytest
import scipy.sparse

import footpoint as fp
from tests.problems import Exact, conditioned, shortest_error


@pytest.mark.parametrize("condition", [1, 100, 1e6, 1e10])
@pytest.mark.parametrize("spread", [0, 3, 6])
def test_minimum_norm_keeps_the_promise(condition, spread):
    rng = np.random.default_rng(0)
    A, B = conditioned(8, 50, condition) * 10 ** rng.uniform(-spread, spread, 50), rng.normal(size=(8, 2))
    solution = fp.solve(A, B)
    assert solution.rank == 8
    assert shortest_error(solution.X, np.eye(8), A, B) <= max(solution.error_estimate, 1e-15) <= 1e-12


@pytest.mark.filterwarnings("ignore::footpoint.RankWarning")
@pytest.mark.parametrize("scale", [1e8, 1e12, 1e16, 1e100])
def test_a_few_huge_columns(scale):
    rng = np.random.default_rng(0)
    A, B = rng.normal(size=(6, 20)), rng.normal(size=(6, 1))
    A[:, :2] *= scale
    assert shortest_error(fp.solve(A, B).X, np.eye(6), A, B) <= 1e-12


@pytest.mark.parametrize("condition", [2, 1e8])
@pytest.mark.parametrize("offset", [None, 0, 1e4])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csc_array])
def test_ridge_with_weights_and_an_intercept(condition, offset, weighted, convert):
    rng = np.random.default_rng(0)
    A, B = conditioned(9, 24, condition) + (offset or 0), rng.normal(size=(9, 2))
    options = {"intercept": offset is not None, "weights": np.arange(9.0) if weighted else None, "ridge": condition**-2}
    solution, exact = fp.solve(convert(A), B, **options), Exact(A, B, **options)
    assert exact.error(solution.X) <= 1e-12
    assert solution.intercept == pytest.approx(exact.intercept, rel=1e-9)
    assert solution.rss == pytest.approx(exact.rss, rel=1e-9)


@pytest.mark.parametrize("intercept", [False, True])
def test_repeated_rows_are_fitted_by_their_weighted_mean(intercept):
    rng = np.random.default_rng(0)
    A, b, weights = rng.normal(size=(5, 30))[[0, 1, 2, 3, 4, 0, 1]], rng.normal(size=7), rng.uniform(1, 2, 7)
    with pytest.warns(fp.RankWarning, match="rows repeat"):
        wide = fp.solve(A, b, weights=weights, intercept=intercept)
    with pytest.warns(fp.RankWarning):
        tall = fp.summarize(A, b, weights=weights).solve(intercept=intercept)
    assert wide.rank == tall.rank == 5 - intercept
    for name in ("coef", "intercept", "rss", "singular_values", "relative_error"):
        assert getattr(wide, name) == pytest.approx(getattr(tall, name), abs=1e-13)


def test_a_large_wide_problem_interpolates_from_its_row_space():
    rng = np.random.default_rng(0)
    A = rng.normal(size=(20, 40_000))
    x = (A - A.mean(axis=0)).T @ rng.normal(size=20)
    solution = fp.solve(A, A @ x + 5, intercept=True)
    assert solution.coef == pytest.approx(x, abs=1e-12)
    assert solution.intercept == pytest.approx(5, abs=1e-8)


def test_a_bad_cell_is_named_as_the_caller_sees_it():
    A = np.ones((2, 9))
    A[1, 7] = np.nan
    with pytest.raises(fp.InputError, match=r"A\[1, 7\]"):
        fp.solve(A, [1, 2])


@pytest.mark.filterwarnings("ignore::footpoint.RankWarning")
@pytest.mark.parametrize(("m", "value"), [(1, 0.0), (1, 2.0), (3, 0.0), (3, 2.0)])
def test_constant_columns_leave_the_mean_however_many_they_are(m, value):
    solution = fp.solve(np.full((m, 200_000), value), np.arange(m) + 1, intercept=True)
    assert (solution.rank, solution.intercept) == (0, pytest.approx((m + 1) / 2))
    assert np.abs(solution.coef).max() < 1e-20


def test_targets_of_any_size_stay_on_the_wide_route():
    A, sizes = np.random.default_rng(0).normal(size=(3, 200_000)), np.array([1e-200, 1e200, 1.0])
    X = fp.solve(A, np.outer([1, 2, 3], sizes)).X / sizes
    assert pytest.approx(np.outer([1, 2, 3], np.ones(3)), rel=1e-12) == A @ X


def test_units_too_unequal_for_so_many_columns_are_named_as_the_cause():
    A = np.random.default_rng(0).normal(size=(2, 1_000_000))
    A[:, 0] *= 1e30
    with pytest.raises(fp.InputError, match="give the columns similar units"):
        fp.solve(A, [1, 2])


@pytest.mark.filterwarnings("ignore::footpoint.RankWarning")
@pytest.mark.parametrize("seed", range(8))
def test_a_repeated_row_among_ill_conditioned_ones(seed):
    rng = np.random.default_rng(seed)
    rows, picks = conditioned(4, 11, 1e7, seed) * 2.0 ** rng.integers(-10, 10, 11), np.eye(4)[[0, 1, 2, 3, 0]]
    B = picks @ (rows @ (rng.normal(size=11) / np.linalg.norm(rows, axis=0))[:, None])
    solution = fp.solve(picks @ rows, B, weights=rng.uniform(1, 3, 5))
    assert shortest_error(solution.X, picks, rows, B) <= max(solution.error_estimate, 1e-15) <= 1e-12


@pytest.mark.filterwarnings("ignore::footpoint.RankWarning")
@pytest.mark.parametrize("ridge", [1e-6, 1.0])
def test_a_ridge_that_only_the_small_columns_feel_with_a_repeated_row(ridge):
    rng = np.random.default_rng(0)
    A, B = rng.normal(size=(4, 9))[[0, 1, 2, 3, 0]] * [1e13, *[1.0] * 8], rng.normal(size=(5, 1))
    solution, exact = fp.solve(A, B, ridge=ridge), Exact(A, B, ridge=ridge)
    assert exact.error(solution.X) <= 1e-12
    assert solution.rss == pytest.approx(exact.rss, rel=1e-9)


@pytest.mark.filterwarnings("ignore::footpoint.RankWarning")
@pytest.mark.parametrize("seed", range(4))
def test_the_estimate_covers_the_error_of_the_dependences(seed):
    A = conditioned(4, 8, 1e10, seed)
    B = A.sum(axis=1, keepdims=True)
    solution = fp.summarize(A, B).solve()
    assert shortest_error(solution.X, np.eye(4), A, B) <= solution.error_estimate <= 1e-7


@pytest.mark.parametrize("offset", [1e6, 1e12])
def test_a_target_far_from_zero_costs_no_digits(offset):
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=(50, 60)), rng.normal(size=50) + offset
    solution, exact = fp.solve(A, b, intercept=True, ridge=0.5), Exact(A, b, True, ridge=0.5)
    assert exact.error(solution.X) <= max(solution.error_estimate, 1e-15) <= 1e-12
    assert solution.intercept == pytest.approx(exact.intercept[0], rel=1e-15)
