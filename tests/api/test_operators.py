import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.sparse.linalg import LinearOperator

import footpoint as fp
from tests.problems import Exact, conditioned, rational, rounded


def factors(m, n, rank, seed=0):
    rng = np.random.default_rng(seed)
    return rng.integers(-9, 10, (m, rank)).astype(float), rng.integers(-9, 10, (rank, n)).astype(float)


def exact_inverse(left, right):
    F, G = rational(left), rational(right)
    inverse = G.transpose() * (G * G.transpose()).inv() * (F.transpose() * F).inv() * F.transpose()
    return rounded(inverse), rounded(F * G * inverse)


def assert_projects_as(P, expected):
    m, rank = len(expected), round(np.trace(expected).real)
    for operator, matrix, size in ((P, expected, rank), (P.complement, np.eye(m) - expected, m - rank)):
        Q = operator.basis()
        assert operator.rank == size
        assert Q.shape == (m, size)
        assert_allclose(Q.conj().T @ Q, np.eye(size), atol=1e-12)
        assert_allclose(operator.diagonal(), matrix.diagonal().real, atol=1e-12)
        twice = operator @ (operator @ np.eye(m))
        for found in (operator.toarray(), twice, np.eye(m) @ operator, operator.H @ np.eye(m), Q @ Q.conj().T):
            assert_allclose(found, matrix, atol=1e-12)


def test_three_points():
    A, b = np.array([[0, 1], [1, 1], [2, 1]]), np.array([1, 2, 2])
    P = fp.projector(A)
    assert isinstance(P, LinearOperator)
    assert_allclose(fp.pinv(A) @ b, [0.5, 7 / 6], rtol=1e-15)
    assert_allclose(P.complement @ b, [-1 / 6, 1 / 3, -1 / 6], atol=1e-15)
    assert_allclose(A.T @ (P.complement @ b), 0, atol=1e-14)
    assert np.array_equal(P.toarray(), P.toarray().T)


@pytest.mark.parametrize(("m", "n", "rank"), [(20, 5, 5), (20, 6, 3), (6, 6, 6), (5, 20, 5), (6, 20, 3), (1, 1, 1)])
@pytest.mark.parametrize("form", [np.array, scipy.sparse.coo_matrix, np.float32, np.int64])
def test_every_shape_and_rank(m, n, rank, form):
    left, right = factors(m, n, rank)
    A = left @ right
    expected, P = exact_inverse(left, right)
    inverse = fp.pinv(form(A))
    assert (inverse.shape, inverse.rank) == ((n, m), rank)
    for X in (inverse.toarray(), inverse @ np.eye(m), (inverse.T @ np.eye(n)).T, np.asarray(inverse)):
        assert_allclose(X, expected, atol=1e-13 * np.abs(expected).max())
        for found, wanted in ((A @ X @ A, A), (X @ A @ X, X), ((A @ X).T, A @ X), ((X @ A).T, X @ A)):
            assert_allclose(found, wanted, atol=1e-12 * np.abs(wanted).max())
    assert_projects_as(fp.projector(form(A)), P)


@pytest.mark.parametrize("condition", [8, 100, 1e4, 1e8, 1e10, 1e12])
@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
def test_ill_conditioned_columns_of_unequal_size(condition, form):
    A = conditioned(30, 6, condition) * np.geomspace(1e-5, 1e5, 6)
    expected, P = exact_inverse(A, np.eye(6))
    assert_projects_as(fp.projector(form(A)), P)
    assert Exact(A, np.eye(30)).error(fp.pinv(form(A)) @ np.eye(30)) <= 1e-12
    scale = np.abs(expected).max(axis=1, keepdims=True)
    assert_allclose(fp.pinv(form(A)).toarray() / scale, expected / scale, atol=1e-12)


@pytest.mark.parametrize("condition", [100, 1e10])
def test_ill_conditioned_wide(condition):
    A = conditioned(5, 30, condition)
    expected = exact_inverse(np.eye(5), A)[0]
    assert_allclose(fp.pinv(A).toarray(), expected, atol=1e-12 * np.abs(expected).max())


@pytest.mark.filterwarnings("ignore::footpoint.RankWarning")
def test_the_rank_of_a_wide_matrix_does_not_depend_on_units():
    A, b = np.array([[1e20, 1, 0], [1e20, 0, 1]]), np.array([1.0, 3.0])
    assert fp.pinv(A).rank == 2
    assert_allclose(fp.pinv(A) @ b, fp.solve(A, b).coef, rtol=1e-12)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_units(scale):
    A = conditioned(12, 3, 100)
    assert_allclose(fp.pinv(A * scale).toarray() * scale, np.linalg.pinv(A), atol=1e-11)
    assert_allclose(fp.pinv(A * scale) @ np.eye(12) * scale, np.linalg.pinv(A), atol=1e-11)
    assert_projects_as(fp.projector(A * scale), A @ np.linalg.pinv(A))


@pytest.mark.parametrize("shape", [(4, 2), (2, 4)])
def test_zeros(shape):
    assert not fp.pinv(np.zeros(shape)).toarray().any()
    assert_projects_as(fp.projector(np.zeros(shape)), np.zeros((shape[0], shape[0])))


@pytest.mark.parametrize(("m", "n", "rank"), [(9, 3, 3), (9, 4, 2), (4, 9, 2)])
def test_complex(m, n, rank):
    (F, G), (H, K) = factors(m, n, rank), factors(m, n, rank, seed=1)
    A, v = (F + 1j * H) @ (G + 1j * K), np.arange(m) * (1 - 2j) + 1j
    assert_allclose(fp.pinv(A).toarray(), np.linalg.pinv(A, 1e-10), atol=1e-14)
    assert_allclose(fp.pinv(F @ G) @ v, np.linalg.pinv(F @ G, 1e-10) @ v, atol=1e-12)
    assert_projects_as(fp.projector(A), A @ np.linalg.pinv(A, 1e-10))


def test_a_tall_sparse_matrix_is_never_made_dense():
    m, rng = 200_000, np.random.default_rng(0)
    groups, b = rng.integers(0, 100, m), rng.normal(size=m)
    A, sizes = scipy.sparse.csr_array((np.ones(m), groups, np.arange(m + 1))), np.bincount(groups)
    P = fp.projector(A)
    tracemalloc.start()
    fitted, leverage = P @ b, P.diagonal()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * m * 100 / 4
    assert_allclose(fitted, (np.bincount(groups, b) / sizes)[groups], atol=1e-14)
    assert_allclose(leverage, 1 / sizes[groups], rtol=1e-13)


def test_bad_input():
    for A, message in (([1, 2], "A\\[:, None\\]"), (np.empty((0, 2)), "shape"), ([[1, np.inf]], r"A\[0, 1\] is inf")):
        with pytest.raises(fp.InputError, match=message):
            fp.pinv(A)
    with pytest.raises(fp.InputError, match="row 1 of the operand holds nan"):
        fp.projector([[1], [2]]) @ [1, np.nan]
    with pytest.raises(fp.InputError, match=r"would need .* GB"):
        fp.projector(np.ones((2_000_000, 1))).toarray()


@pytest.mark.parametrize("operator", [fp.projector, fp.pinv])
def test_an_operand_of_the_wrong_height_is_named(operator):
    with pytest.raises(fp.InputError, match=r"shape \(2,\), but this operator needs 3 rows"):
        operator(np.ones((3, 2))) @ [1, 2]
