import dataclasses
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import footpoint as fp
from tests.problems import Exact


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    A = rng.normal(size=(20, 2))
    return A, A @ [[1, 2, 3], [4, 5, 6]] + rng.normal(size=(20, 3))


def test_three_points():
    A, b = np.array([[0, 1], [1, 1], [2, 1]]), np.array([1, 2, 2])
    line = fp.solve(A, b)
    residuals = b - line.predict(A)
    assert [*line.coef, *residuals] == pytest.approx([0.5, 7 / 6, -1 / 6, 1 / 3, -1 / 6])
    assert A.T @ residuals == pytest.approx([0, 0], abs=1e-15)
    assert line.condition == pytest.approx(np.linalg.cond(A))
    assert line.relative_error == pytest.approx(np.sqrt(1 / 6) / 3)


def test_a_million_rows_of_float32():
    A = np.random.default_rng(0).integers(1000, 10_000, (1_000_000, 3)).astype(np.float32)
    solution = fp.solve(A, A @ np.float32([3, 1, -5]) + 2, intercept=True)
    assert [*solution.coef, solution.intercept] == pytest.approx([3, 1, -5, 2], rel=1e-12)


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("intercept", [False, True])
def test_weights_repeat_rows_and_zero_removes_them(problem, convert, intercept):
    (A, B), weights = problem, np.arange(20) % 2 * (1 + np.arange(20) % 3)
    spoilt = np.where(weights[:, None], A, 1e300)
    weighted = fp.solve(convert(spoilt), B, weights=weights, intercept=intercept)
    repeated = fp.solve(A.repeat(weights, axis=0), B.repeat(weights, axis=0), intercept=intercept)
    present = fp.solve(A[1::2], B[1::2], weights=weights[1::2], intercept=intercept)
    assert weighted.coef == pytest.approx(repeated.coef, rel=1e-12)
    assert weighted.dof == 8 - intercept
    assert weighted.stderr == pytest.approx(present.stderr, rel=1e-12)


def test_a_ridge_for_each_target(problem):
    (A, B), ridges = problem, [3.0, 0.0, 3.5]
    solution = fp.solve(A, B, ridge=ridges, intercept=True)
    for target, ridge in enumerate(ridges):
        exact = Exact(A, B[:, target], intercept=True, ridge=ridge)
        assert exact.error(solution.X[:, target]) <= 1e-12
        assert (solution.intercept[target], solution.rss[target]) == pytest.approx((*exact.intercept, *exact.rss))
    assert solution.ridge.tolist() == ridges
    assert np.isnan(solution.stderr).all()
    assert "ridge" in solution.caveat


def test_a_columns_units_scale_its_standard_error(problem):
    A, B = problem
    usual, scaled = fp.solve(A, B, intercept=True), fp.solve(A * [1, 1e-8], B, intercept=True)
    assert scaled.coef / scaled.stderr == pytest.approx(usual.coef / usual.stderr, rel=1e-12)
    assert usual.intercept_stderr == pytest.approx(Exact(A, B, intercept=True).stderr()[-1])


def test_a_solution_is_immutable_pickles_and_owes_nothing_to_later_changes(problem):
    A, B = problem
    expected, solution = fp.solve(A.copy(), B).stderr, fp.solve(A, B)
    A[:] = 0
    assert np.array_equal(pickle.loads(pickle.dumps(solution)).stderr, expected)
    with pytest.raises(dataclasses.FrozenInstanceError):
        solution.ridge = 1
    with pytest.raises(ValueError, match="read-only"):
        solution.coef[0] = 1


def test_a_frames_columns_are_named_in_a_warning():
    frame = pd.DataFrame({"metres": [1.0, 2, 4], "other": [1, 0, 0], "feet": [3.0, 6, 12]})
    with pytest.warns(fp.RankWarning, match="columns metres, feet"):
        fp.solve(frame, pd.Series([1, 2, 3]))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"A": [[1, 2], [3, np.nan], [5, 6]]}, r"A\[1, 1\] is nan.*missing="),
        ({"A": [[1, 2], [3, None], [5, 6]]}, r"A\[1, 1\] is nan"),
        ({"A": np.ma.masked_equal([[1, 2], [3, 4], [5, 6]], 5)}, r"A\[2, 0\] is nan"),
        ({"A": scipy.sparse.csr_array([[0, 2], [0, 0], [0, np.inf]])}, r"A\[2, 1\] is inf"),
        ({"A": [[1, 2], [3, np.nan], [5, 6]], "weights": [1, 0, 1]}, r"A\[1, 1\] is nan"),
        ({"B": [1, -np.inf, 3]}, r"B\[1, 0\] is -inf"),
        ({"A": [[1, 2], [3, "4"], [5, 6]]}, r"A\[1, 1\] is '4', which is not a number"),
        ({"A": [[1, 2], [3], [5, 6]]}, "rows differ in length"),
        ({"A": None}, "must be a matrix"),
        ({"A": [1, 2, 3]}, r"A\[:, None\]"),
        ({"B": np.array(["2020-01-01"] * 3, "datetime64[D]")}, "datetime64"),
        ({"B": [1, 2]}, "A has 3 rows but B has 2"),
        ({"B": np.empty((3, 0))}, "no columns"),
        ({"A": np.empty((0, 2)), "B": []}, "no rows"),
        ({"weights": [1, -1, 1]}, r"weights\[1\] is -1"),
        ({"weights": [1, 1, np.nan]}, r"weights\[2\] is nan"),
        ({"weights": [1, 1]}, r"weights has shape \(2,\)"),
        ({"weights": [0, 0, 0]}, "weight zero"),
        ({"ridge": -1}, "ridge must be"),
        ({"ridge": np.nan}, "ridge must be"),
        ({"ridge": "best"}, "ridge must be"),
        ({"ridge": [1, 2]}, "one for each of 1 targets"),
        ({"components": 0}, "at least 1"),
        ({"components": 1.5}, "between 0 and 1"),
        ({"target_components": True}, "whole count"),
        ({"ridge": "auto"}, "too few rows for 5 folds"),
        ({"cv": 1}, "at least 2"),
        ({"intercept": "no"}, "True or False"),
        ({"loss": "l2"}, '"squared", "huber"'),
        ({"bounds": (0, 1), "components": 1}, "bounds with ridge"),
        ({"B": [1j, 2, 3], "intercept": True}, "column of ones"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(fp.InputError, match=message):
        fp.solve(**{"A": [[1, 2], [3, 5], [5, 6]], "B": [1, 2, 3], **changes})


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32])
@pytest.mark.parametrize("collinear", [False, True])
def test_a_tall_solve_does_not_copy_a(dtype, collinear):
    A = np.random.default_rng(0).integers(1000, 2000, (1_000_000, 24), dtype=np.int32).astype(dtype)
    A[:, 1] += 1000 * collinear * A[:, 0]
    b, weights = A[:, 0] * 2.0, np.full(len(A), 0.3)
    fp.solve(A[:50_000], b[:50_000], intercept=True)
    tracemalloc.start()
    fp.solve(A, b, intercept=True, weights=weights)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= 0.1 * A.nbytes + 32e6


def test_small_well_conditioned_problems_need_no_compiler():
    program = """
import sys, numpy as np, scipy.linalg
loaded = set(sys.modules)
import footpoint as fp
A = np.random.default_rng(0).normal(size=(2000, 8))
for b in A.sum(axis=1), A[::-1, 0]:
    fp.lstsq(A, b), fp.lstsq(A[:50], b[:50]), fp.lstsq(A.T, b[:8])
    fp.solve(A, b, intercept=True, ridge=1.0, weights=A[:, 0] ** 2), fp.solve(A, b, components=3).stderr
fp.solve(np.arange(2000.0, 2020)[:, None], 3 * np.arange(20.0) + 1, intercept=True)
print(*sorted({"numba", "polars", "scipy.sparse", "scipy.stats", "matplotlib"} & set(sys.modules) - loaded))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True, text=True).stdout == "\n"
