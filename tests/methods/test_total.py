import flint
import numpy as np
import pytest
import scipy.sparse

import footpoint as fp
from tests.problems import conditioned, promised_error, rational, targets


def noisy(m, n, k, seed=0):
    rng = np.random.default_rng(seed)
    A, X = rng.normal(size=(m, n)), rng.normal(size=(n, k))
    return A + 0.3 * rng.normal(size=A.shape), A @ X + 0.3 * rng.normal(size=(m, k)), X


def by_svd(A, B):
    V, n = np.linalg.svd(np.hstack([A, B]))[2].T, A.shape[1]
    return -V[:n, n:] @ np.linalg.inv(V[n:, n:])


def precise(A, b):
    """One target's solution from the weakest eigenvector, by repeated squaring in 600 bits."""
    Z = rational(np.column_stack([A, b]))
    with flint.ctx.workprec(600):
        M = flint.arb_mat((Z.transpose() * Z).inv())
        for _ in range(60):
            M = (M * M / M.trace() ** 2).mid()
        last = A.shape[1]
        return np.array([[float(-M[j, last] / M[last, last])] for j in range(last)])


def test_pearsons_line(reference):
    x, y = np.loadtxt(reference / "classic" / "pearson_york.csv", delimiter=",", skiprows=1, usecols=(0, 1)).T
    line = fp.solve(x[:, None], y, loss="total", intercept=True)
    assert [line.intercept, *line.coef] == pytest.approx([5.7840437745, -0.5455611975], abs=1e-10)


@pytest.mark.parametrize("k", [1, 3, 50])
@pytest.mark.parametrize("kind", ["dense", "sparse", "summary"])
def test_with_weights_and_an_intercept(k, kind):
    A, B, _ = noisy(40, 4, k)
    weights = np.random.default_rng(1).integers(0, 4, 40)
    rows = np.repeat(np.arange(40), weights)
    expected = by_svd(A[rows] - A[rows].mean(axis=0), B[rows] - B[rows].mean(axis=0))
    if kind == "summary":
        solution = fp.summarize(A, B, weights=weights, target_covariance=True).solve(loss="total", intercept=True)
    else:
        matrix = scipy.sparse.csr_array(A) if kind == "sparse" else A
        solution = fp.solve(matrix, B, weights=weights, loss="total", intercept=True)
    np.testing.assert_allclose(solution.X, expected, atol=1e-12)
    np.testing.assert_allclose(solution.intercept, (B - A @ expected)[rows].mean(axis=0), atol=1e-12)
    np.testing.assert_allclose(solution.rss, weights @ (B - solution.predict(A)) ** 2, rtol=1e-10)
    assert np.isnan(solution.stderr).all()


def test_noise_in_A_does_not_shrink_the_coefficients():
    A, B, X = noisy(20_000, 3, 2)
    assert np.abs(fp.solve(A, B, loss="total").X - X).max() < 0.02 < np.abs(fp.solve(A, B).X - X).max()


def test_an_offset_costs_no_digits():
    A, B, _ = (np.round(M * 1024) for M in noisy(200, 3, 1))
    near, far = (fp.solve(A + offset, B - offset, loss="total", intercept=True) for offset in (0, 1e12))
    np.testing.assert_allclose(far.X, near.X, rtol=1e-13)


@pytest.mark.parametrize(("condition", "residual"), [(2, 0.3), (1e3, 1e-4), (1e3, 0.1), (1e7, 1e-9), (1e10, 1e-11)])
@pytest.mark.filterwarnings("ignore::footpoint.AccuracyWarning")
@pytest.mark.parametrize("units", [1.0, 1e6, 1e-6])
def test_accuracy_and_its_estimate(condition, residual, units):
    A = conditioned(50, 5, condition)
    b = targets(A, residual) * units
    solution = fp.solve(A, b, loss="total")
    error = promised_error(solution.X, precise(A, b), np.linalg.norm(A, axis=0), np.linalg.norm(b, axis=0))
    assert error <= solution.error_estimate <= 1e-12 * condition


@pytest.mark.parametrize("shape", [(30, 4), (4, 4), (3, 9)])
def test_a_consistent_system_gets_its_shortest_solution(shape):
    rng = np.random.default_rng(0)
    A = rng.normal(size=shape)
    B = A @ rng.normal(size=(shape[1], 2))
    np.testing.assert_allclose(fp.solve(A, B, loss="total").X, np.linalg.pinv(A) @ B, atol=1e-12)


@pytest.mark.parametrize("corners", [3, 4, 7, 1000])
@pytest.mark.parametrize("offset", [0, 5, 1e6])
def test_a_regular_polygon_has_no_closest_line(corners, offset):
    angles = 0.3 + 2 * np.pi * np.arange(corners) / corners
    with pytest.raises(fp.InputError, match="no unique solution"):
        fp.solve(offset + np.cos(angles)[:, None], offset + np.sin(angles), loss="total", intercept=True)


@pytest.mark.parametrize("turned", [False, True])
def test_a_vertical_plane_is_refused(turned):
    Q = np.linalg.qr(np.random.default_rng(0).normal(size=(9, 3)))[0] if turned else np.eye(3)
    with pytest.raises(fp.InputError, match=r"no solution.*vertical"):
        fp.solve(Q[:, :2] * [3, 1], Q @ [1, 0, 2], loss="total")


def test_dependent_columns_are_refused():
    A, B, _ = noisy(20, 2, 1)
    with pytest.raises(fp.InputError, match="no solution: A has rank 2 with 3 columns"):
        fp.solve(A[:, [0, 1, 0]], B, loss="total")


def test_a_summary_needs_the_covariance():
    with pytest.raises(fp.InputError, match="target_covariance=True"):
        fp.summarize(*noisy(20, 2, 2)[:2]).solve(loss="total")
