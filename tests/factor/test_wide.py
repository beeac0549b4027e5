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
