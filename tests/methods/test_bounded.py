import itertools

import numpy as np
import pytest
import scipy.sparse

import footpoint as fp
from footpoint.kernels import active_set
from footpoint.methods.bounded import OPTIMALITY_TOLERANCE, bounded
from tests.problems import Exact, conditioned, promised_error, rational, rounded, targets

pytestmark = pytest.mark.filterwarnings("ignore::footpoint.RankWarning")

NONNEGATIVE = (0, np.inf)


def exact_optimum(A, b, x, lower, upper, intercept=False, weights=None, ridge=0.0):
    """The optimum for independent columns, by Murty's pivoting in rational arithmetic from the pattern of x."""
    (m, n), ones = A.shape, int(intercept)
    lower, upper = (np.append(np.broadcast_to(v, n), [edge] * ones) for v, edge in ((lower, -np.inf), (upper, np.inf)))
    Z = rational(np.column_stack([A, np.ones((m, ones))]))
    left = Z.transpose() if weights is None else Z.transpose() * rational(np.diag(weights))
    G, cross = left * Z + rational(np.diag([ridge] * n + [0.0] * ones)), left * rational(b[:, None])
    x = np.append(x, [0.0] * ones)
    free = (x > lower) & (x < upper)
    while True:
        pick, held = rational(np.eye(len(x))[:, free]), rational(np.where(free, 0.0, x)[:, None])
        point = held + pick * (pick.transpose() * G * pick).solve(pick.transpose() * (cross - G * held))
        values, pull = rounded(point)[:, 0], rounded(cross - G * point)[:, 0]
        x = np.clip(values, lower, upper)
        wrong = (x != values) | ((pull > 0) & (x < upper)) | ((pull < 0) & (x > lower))
        if not wrong.any():
            return x[:n], x[n:]
        free[wrong.argmax()] ^= True


def error_of(solution, A, B, lower, upper, intercept=False, weights=None, ridge=0.0):
    B, w = B.reshape(len(A), -1), np.ones(len(A)) if weights is None else weights
    lower, upper, ridge = (np.broadcast_to(v, solution.X.shape) for v in (lower, upper, ridge))
    optima = [
        exact_optimum(A, B[:, t], x, lower[:, t], upper[:, t], intercept, weights, ridge[0, t])
        for t, x in enumerate(solution.X.T)
    ]
    if intercept:
        np.testing.assert_allclose(solution.intercepts, [level[0] for _, level in optima], rtol=1e-9)
    lengths = (np.sqrt(w @ (M - intercept * np.average(M, axis=0, weights=w)) ** 2) for M in (A, B))
    return promised_error(solution.X, np.transpose([x for x, _ in optima]), *lengths)


def violation(A, B, X, lower, upper, ridge=0.0):
    """Of the optimality conditions, from the rows."""
    assert ((lower <= X) & (upper >= X)).all()
    norms = np.linalg.norm(A, axis=0)
    pull = (A.T @ (B - A @ X) - ridge * X) / np.where(norms, norms, 1.0)[:, None]
    inward = np.maximum(pull * (upper > X), -pull * (lower < X))
    return (inward / (np.linalg.norm(B, axis=0) + norms @ np.abs(X))).max()


def test_two_by_two():
    solution = fp.solve([[1, 1], [1, 2]], [2, 5], bounds=NONNEGATIVE)
    np.testing.assert_allclose(solution.coef, [0, 2.4], rtol=1e-14)
    assert solution.rss == pytest.approx(0.2, rel=1e-12)
    assert solution.optimality <= OPTIMALITY_TOLERANCE
    assert np.isnan(solution.stderr).all()
    assert "bounds" in solution.caveat


def test_small_integer_problems_reach_the_best_of_all_patterns():
    rng = np.random.default_rng(0)
    for _ in range(300):
        A, b = rng.integers(-3, 4, (3, 2)).astype(float), rng.integers(-3, 4, 3).astype(float)
        lower, upper = np.sort(rng.integers(-2, 3, (2, 2)), axis=0).astype(float)
        best = np.inf
        for pattern in map(np.array, itertools.product(range(3), repeat=2)):
            x, free = np.choose(pattern, [lower, 0, upper]), pattern == 1
            x[free] = np.linalg.lstsq(A[:, free], b - A @ x)[0]
            best = min(best, np.sum((A @ np.clip(x, lower, upper) - b) ** 2))
        solution = fp.solve(A, b, bounds=(lower, upper))
        assert ((lower <= solution.coef) & (solution.coef <= upper)).all()
        assert [np.sum((A @ solution.coef - b) ** 2), solution.rss] == pytest.approx([best] * 2, abs=1e-11)


def test_float32_columns_of_unequal_scale():
    rng = np.random.default_rng(0)
    A = (rng.random((60, 5)) * np.geomspace(1e5, 1e9, 5)).astype(np.float32)
    x = np.array([3.0, 0.0, 2.0, 1.0, 0.5])
    np.testing.assert_allclose(fp.solve(A, A @ x, bounds=NONNEGATIVE).coef, x, atol=1e-10)


@pytest.mark.parametrize("condition", [3, 50, 1e3, 1e6, 1e8, 1e10])
@pytest.mark.parametrize("residual", [0.0, 1e-6, 1.0])
def test_accuracy_and_its_estimate(condition, residual):
    A = conditioned(60, 8, condition) * np.geomspace(1e-6, 1e6, 8)
    B = targets(A, residual, k=4)
    sparse_bounds = np.where(np.arange(8) % 4, -np.inf, 0.0)
    for lower in (np.zeros(8), sparse_bounds, np.full(8, -np.inf)):
        solution = fp.solve(A, B, bounds=(lower, None))
        error = error_of(solution, A, B, lower[:, None], np.inf)
        assert error <= solution.error_estimate <= 1e-12


@pytest.mark.parametrize("kind", ["dense", "sparse", "summary"])
@pytest.mark.parametrize("ridge", [0.0, 0.3, np.array([0.0, 1e-3, 40.0])])
def test_with_ridge_weights_and_an_intercept(kind, ridge):
    rng = np.random.default_rng(1)
    A = conditioned(40, 6, 1e4) * 30 + [0, 0, 1e6, 0, 5, 0]
    B, weights = targets(A - A.mean(axis=0), 0.1, k=3) + 7, rng.integers(0, 4, 40).astype(float)
    lower, upper = np.sort(rng.normal(size=(2, 6, 3)) / 5, axis=0)
    upper[1], lower[2, 0] = lower[1], -np.inf
    options = {"bounds": (lower, upper), "ridge": ridge, "intercept": True}
    if kind == "summary":
        halves = (fp.summarize(A[rows], B[rows], weights=weights[rows]) for rows in (slice(9), slice(9, 40)))
        solution = sum(halves).solve(**options)
    else:
        solution = fp.solve(scipy.sparse.csr_array(A) if kind == "sparse" else A, B, weights=weights, **options)
    assert error_of(solution, A, B, lower, upper, True, weights, ridge) <= solution.error_estimate <= 1e-12
    np.testing.assert_array_equal(solution.X[1], lower[1])
    np.testing.assert_allclose(solution.rss, weights @ (B - solution.predict(A)) ** 2, rtol=1e-8)


@pytest.mark.parametrize("bounds", [NONNEGATIVE, (-0.2, 0.3), (0.1, 5), (-np.inf, np.inf)])
@pytest.mark.parametrize("intercept", [False, True])
def test_dependent_columns(bounds, intercept):
    rng = np.random.default_rng(2)
    base, hot = rng.normal(size=(80, 4)), np.eye(4)[rng.integers(0, 4, 80)]
    A = np.column_stack([base, hot, np.ones(80), np.zeros(80), base[:, 0], base @ [-0.1, -0.3, 0, 0]])
    B = rng.normal(size=(80, 30)) + A @ rng.normal(size=(12, 30))
    solution = fp.solve(A, B, bounds=bounds, intercept=intercept)
    assert np.abs(solution.X).max() < 100
    assert violation(A, B - solution.intercept, solution.X, *bounds) < 1e-13


@pytest.mark.parametrize("shape", [(5, 12), (30, 200), (20, 6000)])
@pytest.mark.parametrize("ridge", [0.0, 1e-6, 2.0])
@pytest.mark.parametrize("bounds", [NONNEGATIVE, (-0.001, 0.002)])
def test_wide(shape, ridge, bounds):
    rng = np.random.default_rng(3)
    A, B = rng.random(shape), rng.normal([0, 1, 10], size=(shape[0], 3))
    for intercept in (False, True):
        solution = fp.solve(A, B, bounds=bounds, ridge=ridge, intercept=intercept)
        assert violation(A, B - solution.intercept, solution.X, *bounds, ridge) < 1e-12
        np.testing.assert_allclose(solution.rss, ((B - solution.predict(A)) ** 2).sum(axis=0), atol=1e-10)


@pytest.mark.parametrize("condition", [3, 1e4, 1e7])
def test_from_a_bare_factor(condition):
    A = conditioned(50, 7, condition)
    B, lower = targets(A, 0.5, k=5), np.where(np.arange(7) % 3, -np.inf, 0.0)[:, None]
    limits = np.broadcast_to(lower, (7, 5)), np.full((7, 5), np.inf)
    estimate = bounded(fp.solve(A, B).factor, np.zeros(5), *limits)
    assert error_of(estimate, A, B, lower, np.inf) <= estimate.error <= 1e-14 * condition**2


@pytest.mark.parametrize(("of_A", "of_B"), [(1e-170, 1.0), (1e170, 1e170), (1.0, 1e-200), (1e-90, 1e90)])
def test_extreme_units(of_A, of_B):
    A = conditioned(30, 5, 100)
    B, unit = targets(A, 0.3, k=3), of_B / of_A
    expected = fp.solve(A, B, bounds=(0, 1)).X
    np.testing.assert_allclose(fp.solve(A * of_A, B * of_B, bounds=(0, unit)).X / unit, expected, atol=1e-11)


def test_many_targets_are_solved_as_each_is_alone():
    rng = np.random.default_rng(4)
    A, B = rng.random((30, 10)), rng.normal(size=(30, 9000)) + 1
    X = fp.solve(A, B, bounds=NONNEGATIVE).X
    assert violation(A, B, X, *NONNEGATIVE) < 1e-13
    np.testing.assert_allclose(X[:, -1], fp.solve(A, B[:, -1], bounds=NONNEGATIVE).coef, atol=1e-12)


def test_overlapping_peaks():
    place = np.linspace(0, 1, 300)
    A = np.exp(-(((place[:, None] - place[::5]) / 0.08) ** 2))
    rng = np.random.default_rng(5)
    B = A @ (rng.random((60, 12)) < 0.1) + np.geomspace(1e-12, 1, 12) * rng.normal(size=(300, 12))
    assert violation(A, B, fp.solve(A, B, bounds=NONNEGATIVE).X, *NONNEGATIVE) < 1e-13


def test_dye_data(reference):
    data = np.loadtxt(reference / "dye" / "dye_data.csv", delimiter=",", skiprows=1)
    A, B = data[:, 35:] / data[:, 35:].mean(axis=1, keepdims=True), data[:, :35]
    solution = fp.solve(A, B, bounds=NONNEGATIVE)
    assert violation(A, B, solution.X, *NONNEGATIVE) < 1e-14
    assert solution.relative_error < fp.solve(A, B, clip=True).relative_error


def test_a_point_that_is_not_optimal_is_never_returned(monkeypatch):
    honest = active_set.Matrices.of
    monkeypatch.setattr(active_set.Matrices, "of", lambda *given: honest(*given[:-1], given[-1] + 1e9))
    with pytest.raises(fp.ConvergenceError, match="optimality"):
        fp.solve([[1, 1], [1, 2]], [2, 5], bounds=NONNEGATIVE)


@pytest.mark.parametrize("bounds", [(1, 0), (np.inf, np.inf), (np.nan, 1), ([0, 0, 0], 1), 0])
def test_impossible_bounds(bounds):
    with pytest.raises(fp.InputError, match="bound"):
        fp.solve([[1, 1], [1, 2]], [2, 5], bounds=bounds)


@pytest.mark.parametrize("ridge", [1e-8, 1e-14])
@pytest.mark.parametrize("decades", [0, 3])
def test_a_tiny_ridge_picks_the_shortest_of_the_exact_fits(ridge, decades):
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=(20, 600)) * 10 ** rng.uniform(-decades, decades, 600), rng.normal(size=20)
    x = fp.solve(A, b, ridge=ridge, bounds=(0, None)).coef
    free = A[:, x > 0]
    multipliers = np.linalg.solve(free @ free.T + ridge * np.eye(20), b)
    np.testing.assert_allclose(x, np.maximum(multipliers @ A, 0), atol=1e-11 * x.max())


def test_none_leaves_one_column_open():
    fit = fp.solve(np.eye(3), [-2, -2, 2], bounds=([0, None, 0], (None, 5, 1)))
    assert fit.coef.tolist() == [0, -2, 1]


@pytest.mark.parametrize("columns", [90, 600])
@pytest.mark.parametrize("ridge", [1e-16, 1e-24])
@pytest.mark.filterwarnings("ignore::footpoint.AccuracyWarning")
def test_a_vanishing_ridge_on_centred_wide_rows(columns, ridge):
    """Centring makes the rows dependent, and only the ridge stands between their rounding and the answer."""
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=(5, columns)) + 2, rng.normal(size=5)
    fit = fp.solve(A, b, intercept=True, ridge=ridge, bounds=NONNEGATIVE)
    centred = A - A.mean(axis=0)
    multipliers = np.linalg.lstsq(centred[:, fit.coef > 0].T, fit.coef[fit.coef > 0], rcond=1e-10)[0]
    np.testing.assert_allclose(fit.coef, np.maximum(multipliers @ centred, 0), atol=1e-7 * fit.coef.max())
    np.testing.assert_allclose(fit.predict(A), b, atol=1e-12)


def test_a_bound_far_from_an_ill_conditioned_optimum_costs_no_digits():
    A = conditioned(40, 6, 1e10)
    B = targets(A, 1.0, k=2)
    fit = fp.solve(A, B, bounds=(-1e30, 1e30))
    assert fit.route.refinements
    assert Exact(A, B).error(fit.X) <= fit.error_estimate <= 1e-12


@pytest.mark.parametrize("bounds", [NONNEGATIVE, (-0.2, 0.3), (0.1, 5), (-np.inf, np.inf)])
@pytest.mark.parametrize("intercept", [False, True])
def test_dependent_columns_get_the_shortest_optimum(bounds, intercept):
    rng = np.random.default_rng(2)
    base, hot = rng.integers(-9, 9, (40, 3)), np.eye(3)[np.arange(40) % 3]
    A = np.column_stack([base, hot, np.ones(40), 4 * base[:, 0], base @ [-1, 2, 0]])
    B = rng.normal(size=(40, 5)) + A @ rng.normal(size=(9, 5))
    fit = fp.solve(A, B, bounds=bounds, intercept=intercept)
    assert error_of(fit, A, B, *bounds, intercept, ridge=1e-40) <= fit.error_estimate <= 1e-12
