from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import footpoint as fp
from footpoint.factor.stack import solve_side_by_side
from tests.problems import Exact, conditioned, promised_error, shortest_error, targets


def normal(*shape, seed=0, kind=float):
    values = np.random.default_rng(seed).normal(size=(2, *shape))
    return values[0] + 1j * values[1] if kind is complex else values[0]


def assert_as_loop(a, b, solve=fp.lstsq, rcond=None):
    x, residuals, ranks, values = fp.lstsq(a, b, rcond)
    shape = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    assert (x.shape, ranks.shape) == ((*shape, a.shape[-1], b.shape[-1]), shape)
    a, b = (np.broadcast_to(M, shape + M.shape[-2:]) for M in (a, b))
    for at in np.ndindex(shape):
        expected, sums, rank, singular = solve(a[at], b[at], rcond)
        assert ranks[at] == rank
        assert_allclose(x[at], expected, rtol=0, atol=1e-11 * np.abs(expected).max())
        assert_allclose(values[at], singular, rtol=1e-9, atol=1e-14 * singular[0])
        if len(sums):
            assert_allclose(residuals[at], sums, rtol=1e-9)


@pytest.mark.parametrize("kinds", list(product([float, complex], repeat=2)))
@pytest.mark.parametrize(("m", "n", "k"), [(20, 3, 1), (7, 7, 2), (3, 8, 2), (1, 1, 1), (1, 4, 1), (9, 1, 20)])
def test_agrees_with_numpy(m, n, k, kinds):
    assert_as_loop(normal(37, m, n, kind=kinds[0]), normal(37, m, k, seed=1, kind=kinds[1]), np.linalg.lstsq)


@pytest.mark.parametrize(
    ("of_a", "of_b"),
    [((), (5,)), ((9,), (1,)), ((9, 1), (1, 4)), ((1, 9), (4, 1)), ((3, 1, 4), (2, 1, 5, 1)), ((2, 1), (2, 3))],
)
def test_leading_dimensions_broadcast(of_a, of_b):
    assert_as_loop(normal(*of_a, 6, 3), normal(*of_b, 6, 2, seed=1), np.linalg.lstsq)


def test_vectors_drop_their_axis():
    a, b = normal(4, 5, 8, 3), normal(4, 5, 8)
    assert [result.shape for result in fp.lstsq(a, b)] == [(4, 5, 3), (4, 5, 1), (4, 5), (4, 5, 3)]
    assert_array_equal(fp.lstsq(a, b[0, 0])[0][0, 0], fp.lstsq(a, b)[0][0, 0])


def test_one_sparse_matrix_serves_a_stack_of_targets():
    a, b = normal(8, 3), normal(4, 8, 2)
    assert_allclose(fp.lstsq(sparse.csr_array(a), b)[0], np.linalg.pinv(a) @ b, rtol=1e-12)


@pytest.mark.parametrize("copies", [1, 20])
def test_ranks_differ(copies):
    a = normal(2, 5, 3)
    a[1, :, 1] = 0.0
    a, b = np.tile(a, (copies, 1, 1)), normal(2 * copies, 5, 1)
    assert fp.lstsq(a, b)[2].tolist() == [3, 2] * copies
    assert_as_loop(a, b)


@pytest.mark.parametrize("residual", [0.0, 1.0])
def test_keeps_the_accuracy_promise(residual):
    a = np.array([conditioned(30, 5, 10.0**power, power) for power in range(11)]) * np.geomspace(1e-4, 1e4, 5)
    b = np.array([targets(each, residual) for each in a])
    x, residuals, ranks, _ = fp.lstsq(a, b)
    assert (ranks == 5).all()
    for problem, exact in enumerate(map(Exact, a, b, strict=True)):
        assert exact.error(x[problem]) <= 1e-12
        assert_allclose(residuals[problem], exact.rss, rtol=1e-9)


@pytest.mark.parametrize(("m", "n"), [(12, 6), (4, 9)])
def test_deficient_problems_get_the_exact_shortest_solution_in_lanes(m, n):
    rng = np.random.default_rng(0)
    lefts = [rng.integers(-9, 10, (m, 1 + problem % 4)) for problem in range(60)]
    rights = [rng.integers(1, 99, (left.shape[1], n)) * 2.0 ** rng.integers(-12, 13, n) for left in lefts]
    a, b = np.array(list(map(np.matmul, lefts, rights, strict=True))), normal(60, m, 2)
    x, _, ranks, _ = fp.lstsq(a, b)
    assert ranks.tolist() == [left.shape[1] for left in lefts]
    assert max(map(shortest_error, x, lefts, rights, b, strict=True)) <= 1e-12
    assert not solve_side_by_side(a, b, 1e-13, None).doubtful.any()


@pytest.mark.parametrize("units", [1.0, np.geomspace(1e-2, 1e2, 6)])
def test_rank_follows_its_definition_across_the_tolerance(units):
    a = np.array([conditioned(15, 6, condition, seed) for seed, condition in enumerate(np.geomspace(1e11, 1e17, 90))])
    a *= units
    scaled = np.linalg.svd(a / np.linalg.norm(a, axis=1, keepdims=True), compute_uv=False)
    clear = (np.abs(scaled / 1e-13 - 1) > 0.01).all(axis=1)
    ranks = fp.lstsq(a, a.sum(axis=2))[2]
    assert_array_equal(ranks[clear], (scaled >= 1e-13).sum(axis=1)[clear])
    assert set(ranks) == {4, 5, 6}


def test_pivots_that_hide_the_rank_are_caught():
    u, v, b = normal(3, 20, 8)
    a = np.stack([1e6 * u, 1e6 * u + 1e-3 * v, 1e-6 * v], axis=2)
    assert (fp.lstsq(a, b)[2] == 2).all()
    assert_as_loop(a, b[..., None])


@pytest.mark.parametrize("kind", [float, complex])
@pytest.mark.parametrize("rcond", [0.5, 1e-2, 1e-12, -1])
def test_rcond_is_numpys(rcond, kind):
    a, b = normal(20, 9, 4, kind=kind) * [1, 0.3, 0.01, 1], normal(20, 9, 2, seed=1)
    assert_as_loop(a, b, np.linalg.lstsq, rcond)
    x, residuals, _, _ = fp.lstsq(a, b, rcond)
    assert_allclose(residuals, (np.abs(b - a @ x) ** 2).sum(axis=1), rtol=1e-12)


def test_extreme_and_zero_problems_among_ordinary_ones():
    a, b = normal(20, 6, 2), normal(20, 6, 1, seed=1)
    scales = np.array([1e-250, 1e250, 1e-100, 1e55, 1e-55] + [1.0] * 15)[:, None, None]
    x, _, ranks, values = fp.lstsq(a * scales, b)
    assert_allclose(x * scales, np.linalg.pinv(a) @ b, rtol=1e-11)
    assert_allclose(values / scales[:, 0], np.linalg.svd(a, compute_uv=False), rtol=1e-11)
    a[3] = 0.0
    x, residuals, ranks, values = fp.lstsq(a, b)
    assert (ranks[3], x[3].any(), values[3].any()) == (0, False, False)
    assert_allclose(residuals[3], (b[3] ** 2).sum())


def test_one_warning_for_columns_that_may_be_noise():
    with pytest.warns(fp.RankWarning, match="column 1") as caught:
        ranks = fp.lstsq(normal(30, 6, 2) * [1, 1e-15], normal(30, 6))[2]
    assert (len(caught), set(ranks)) == (1, {2})


@pytest.mark.parametrize("dtype", [np.float32, np.complex64, np.int8, bool])
def test_types_are_numpys(dtype):
    a, b = (np.maximum(3 * M, 0).astype(dtype) for M in (normal(10, 30, 2), normal(10, 30, seed=1)))
    for found, expected in zip(fp.lstsq(a, b), np.linalg.lstsq(a[4], b[4]), strict=True):
        assert found.dtype == expected.dtype
        assert_allclose(found[4], expected, rtol=1e-5)


@pytest.mark.parametrize(("count", "m", "n", "k"), [(0, 5, 3, 1), (9, 0, 3, 1), (9, 5, 0, 2), (9, 5, 3, 0)])
def test_empty(count, m, n, k):
    x, residuals, ranks, values = fp.lstsq(normal(count, m, n), np.ones((count, m, k)))
    assert (x.shape, values.shape) == ((count, n, k), (count, min(m, n)))
    assert_array_equal(residuals, np.full((count, k * (m > n)), m))
    assert_array_equal(ranks, np.full(count, min(m, n)))
    assert not x.any()


def test_many_shares_and_any_strides():
    a, b = normal(3, 20, 9001).T[::-1], normal(9001, 20, seed=1)
    before = a.copy()
    x = fp.lstsq(a, b)[0]
    assert_allclose(x, (np.linalg.pinv(a) @ b[..., None])[..., 0], atol=1e-13)
    assert_array_equal(a, before)


def test_large_problems_take_the_single_route():
    a, b = normal(8, 400, 30), normal(8, 400, 1)
    for x, each, target in zip(fp.lstsq(a, b)[0], a, b, strict=True):
        lengths = np.linalg.norm(each, axis=0)
        assert promised_error(x, np.linalg.lstsq(each, target)[0], lengths, np.linalg.norm(target)) <= 1e-12


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("name", ["A", "B"])
def test_a_non_finite_cell_is_named_in_full(name, value):
    arrays = {"A": normal(4, 5, 6, 3), "B": normal(4, 5, 6, 2)}
    arrays[name][2, 3, 4, 1] = value
    with pytest.raises(np.linalg.LinAlgError, match=rf"{name}\[2, 3, 4, 1\] is {value}"):
        fp.lstsq(arrays["A"], arrays["B"])


@pytest.mark.parametrize(
    ("of_a", "of_b", "message"),
    [((4, 6, 3), (4, 5, 1), "6 rows"), ((4, 6, 3), (3, 6, 1), "broadcast"), ((6,), (4, 6, 1), "a must be a matrix")],
)
def test_shapes_that_do_not_fit(of_a, of_b, message):
    with pytest.raises(fp.InputError, match=message):
        fp.lstsq(np.ones(of_a), np.ones(of_b))
