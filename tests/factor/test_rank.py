import numpy as np
import pytest

import footpoint as fp
from tests.problems import Exact, conditioned, shortest_error, targets


@pytest.mark.parametrize("offset", [4e9, 1.6e12, -7e14])
def test_a_column_far_from_zero_is_not_mistaken_for_the_constant(offset):
    t = offset + 200 * np.arange(50)
    b = 3 + 0.5 * (t - offset)
    x, _, rank, _ = fp.lstsq(np.column_stack([t, np.ones(50)])[:, ::-1] * [1e3, 1], b)
    assert (rank, x[1]) == (2, pytest.approx(0.5, rel=1e-12))
    line = fp.solve(t[:, None], b, intercept=True)
    assert (line.coef[0], line.intercept) == pytest.approx((0.5, 3 - offset / 2), rel=1e-14)


@pytest.mark.parametrize("scale", [1e7, 1e12, 1e-12])
def test_rank_does_not_depend_on_units(scale):
    A = np.random.default_rng(0).normal(size=(1000, 2)) * [scale, 1]
    x, _, rank, _ = fp.lstsq(A, A @ [1 / scale, 1])
    assert (rank, *x) == pytest.approx((2, 1 / scale, 1), rel=1e-12, abs=0)


@pytest.mark.parametrize("m", [200, 5000, 200_000])
@pytest.mark.parametrize("seed", range(4))
def test_a_constant_with_all_its_dummies(m, seed):
    rng = np.random.default_rng(seed)
    group, b = rng.integers(4, size=m), rng.normal(5, 1, m)
    A = np.column_stack([np.ones(m), np.eye(4)[group]])
    means = np.array([b[group == level].mean() for level in range(4)])
    with pytest.warns(fp.RankWarning, match="rank 4 with 5 columns .columns 0, 1, 2, 3, 4"):
        solution = fp.solve(A, b)
    assert solution.coef == pytest.approx([means.sum() / 5, *(means - means.sum() / 5)], rel=1e-12)
    assert np.isnan(solution.stderr).all()
    assert solution.dof == m - 4


def test_a_rounded_dependence_far_from_the_origin_is_found():
    a, b, other = np.random.default_rng(0).normal([[1e9], [1e9], [0]], size=(3, 500))
    with pytest.warns(fp.RankWarning, match="columns 0, 1, 2:"):
        solution = fp.solve(np.column_stack([a, b, 0.1 * a + 0.3 * b, other]), a - b + other, intercept=True)
    assert solution.rank == 3
    assert solution.identified.tolist() == [False, False, False, True]
    assert solution.predict([1e9, 1e9, 0.4e9, 2.0]) == pytest.approx(2.0, abs=1e-5)


def test_the_threshold_is_1e_minus_13():
    for condition, rank in [(1e12, 3), (1e15, 2)]:
        A = conditioned(400, 3, condition)
        assert fp.lstsq(A, A[:, 0])[2] == rank


def test_zero_and_constant_columns_get_zero_and_leave_the_rest_exact():
    A = conditioned(90, 4, 1e9)
    B = targets(A, 1)
    with pytest.warns(fp.RankWarning, match="columns 4, 5:.*intercept"):
        solution = fp.solve(np.column_stack([A, np.zeros(90), np.full(90, 0.1)]), B, intercept=True)
    exact = Exact(A, B, intercept=True)
    assert exact.error(solution.X[:4]) <= 1e-12
    assert not solution.X[4:].any()
    assert solution.stderr[:4] == pytest.approx(exact.stderr()[:4], rel=1e-9)


@pytest.mark.filterwarnings("ignore::footpoint.RankWarning")
@pytest.mark.parametrize("seed", range(40))
def test_minimum_norm_in_the_users_units_whatever_they_are(seed):
    rng = np.random.default_rng(seed)
    rank, extra = rng.integers(2, 6, size=2)
    left = rng.integers(-9, 10, (rng.choice([rank + 1, 30]), rank)).astype(float)
    right = np.hstack([np.eye(rank), rng.integers(-2, 3, (rank, extra)) * (rng.random((rank, extra)) < 0.5)])
    right = rng.permutation(right * 2.0 ** rng.integers(-20, 20, rank + extra), axis=1)
    B = rng.normal(size=(len(left), 2))
    solution = fp.solve(left @ right, B)
    assert solution.rank == rank
    assert shortest_error(solution.X, left, right, B) <= 1e-12


def test_a_column_of_rounding_noise_is_kept_with_a_warning():
    t = np.arange(40.0)
    A = np.column_stack([t, np.sin(np.pi * t)])
    with pytest.warns(fp.RankWarning, match="column 1: .*rounding noise"):
        assert fp.lstsq(A, t)[2] == 2
    with pytest.warns(fp.RankWarning, match="rounding noise") as caught:
        fp.solve(A, t)
    assert caught[0].filename == __file__


def test_nothing_but_zeros_and_no_columns_at_all():
    with pytest.warns(fp.RankWarning):
        assert fp.solve(np.zeros((3, 2)), [1, 2, 3]).rss == 14
    mean = fp.solve(np.empty((3, 0)), [1, 2, 3], intercept=True)
    assert (mean.intercept, mean.rss, mean.rank) == pytest.approx((2, 2, 0))
    assert fp.solve([[5.0]], [3.0], intercept=True).intercept == 3


@pytest.mark.filterwarnings("ignore::footpoint.RankWarning")
@pytest.mark.parametrize("ridge", [1e-30, 1e-18, 1e-10, 1.0])
@pytest.mark.parametrize(("m", "spread"), [(40, 0), (40, 8), (40, 60), (6, 0), (6, 8)])
@pytest.mark.parametrize("intercept", [False, True])
def test_a_ridge_too_small_to_part_dependent_columns(ridge, m, spread, intercept):
    rng = np.random.default_rng(0)
    A = rng.integers(-30, 30, (m, 4)) @ rng.integers(-9, 9, (4, 10)) * 2.0 ** rng.integers(-spread, spread + 1, 10)
    B, options = rng.normal(size=(m, 2)), {"intercept": intercept, "ridge": ridge}
    exact = Exact(A, B, **options)
    for solution in (fp.solve(A, B, **options), fp.summarize(A, B).solve(**options)):
        assert exact.error(solution.X) <= max(solution.error_estimate, 1e-14) <= 1e-12
        assert solution.rss == pytest.approx(exact.rss, rel=1e-9)


@pytest.mark.filterwarnings("ignore::footpoint.RankWarning")
@pytest.mark.parametrize("seed", range(6))
def test_repeated_columns_in_unequal_units_among_ill_conditioned_ones(seed):
    rng = np.random.default_rng(seed)
    left, right = conditioned(100, 8, 5e9, seed), np.eye(8)[:, [*range(8), 2, 5]] * 2.0 ** rng.integers(-20, 20, 10)
    B = rng.normal(size=(100, 1))
    solution = fp.solve(left @ right, B)
    assert shortest_error(solution.X, left, right, B) <= solution.error_estimate <= 1e-12


def test_a_ridge_too_small_for_huge_columns_that_are_all_but_parallel_is_not_passed_off_as_accurate():
    rng = np.random.default_rng(0)
    A = np.hstack([1e14 + 10 * rng.normal(size=(4, 8)), 1e-3 * rng.normal(size=(4, 4))])
    B = rng.normal(size=(4, 1))
    with pytest.warns(fp.AccuracyWarning), pytest.warns(fp.RankWarning, match="rounding noise"):
        solution = fp.summarize(A, B).solve(ridge=1.0)
    assert Exact(A, B, ridge=1.0).error(solution.X) <= solution.error_estimate
