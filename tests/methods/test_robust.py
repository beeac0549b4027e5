"""Huber's and the absolute loss: what both promise, then each one's own optimality conditions."""

import tracemalloc
from itertools import combinations, pairwise

import dask.array as da
import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.io import mmread
from scipy.optimize import linprog

import footpoint as fp
from footpoint.api import robust
from footpoint.api.options import Options
from footpoint.api.solve import solve_rows
from footpoint.methods import absolute
from footpoint.methods.robust import bands, newton
from footpoint.rows import Block
from tests.problems import conditioned, promised_error, rational, rounded
from tests.streams import StreamRows

both = pytest.mark.parametrize("loss", ["huber", "absolute"])
deficient = pytest.mark.filterwarnings("ignore::footpoint.RankWarning")


def noisy(m, n, k=None, seed=0):
    rng = np.random.default_rng(seed)
    A, shape = rng.normal(size=(m, n)), () if k is None else (k,)
    return A, A @ rng.normal(size=(n, *shape)) + 3 + rng.standard_t(2, (m, *shape))


def awkward(seed):
    """A problem with ties, rare or heavy-tailed columns, one-sided outliers or too few rows, by turns."""
    rng = np.random.default_rng(seed)
    m, n = rng.choice([4, 30, 300, 3500]), rng.choice([1, 3, 8])
    A = [
        rng.integers(-2, 3, (m, n)).astype(float),
        np.eye(n)[rng.integers(n, size=m)],
        rng.normal(size=(m, n)) * (rng.random((m, n)) < np.geomspace(0.5, 2 / m, n)),
        rng.standard_cauchy((m, n)),
        rng.random((m, 1)) ** np.arange(1, n + 1).clip(max=4),
    ][seed % 5]
    noise = [rng.standard_cauchy(m), rng.integers(-2, 3, m), rng.normal(size=m) + 30 * (rng.random(m) < 0.25)][seed % 3]
    weights = np.exp(2 * rng.normal(size=m)) if seed % 4 == 0 else np.ones(m)
    return A, A @ rng.integers(-3, 4, n) + noise, weights


def streamed(A, B, passes=None):
    def read():
        if passes is not None:
            passes.append(1)
        for start, stop in pairwise([0, 1, 1, 77, len(A) // 2, len(A)]):
            yield Block(A[start:stop], B[start:stop].reshape(stop - start, B.size // len(B)), None, range(start, stop))

    return StreamRows(read)


def assert_same(found, expected, tolerance=1e-9):
    assert_allclose(found.X, expected.X, rtol=tolerance, atol=tolerance)
    assert_allclose(found.intercepts, expected.intercepts, rtol=tolerance, atol=tolerance)
    if expected.scales is not None:
        assert_allclose(found.scales, expected.scales, rtol=tolerance)


@pytest.mark.parametrize(
    ("loss", "expected", "digits"),
    [
        ("huber", [-41.0265, 0.8294, 0.9261, -0.1278, 2.441], [4, 4, 4, 4, 3]),
        ("absolute", [-39.68985507, 0.83188406, 0.57391304, -0.06086957], [8] * 4),
    ],
)
def test_stackloss(reference, loss, expected, digits):
    data = np.loadtxt(reference / "classic" / "stackloss.csv", delimiter=";", skiprows=1)
    fit = fp.solve(data[:, :3], data[:, 3], intercept=True, loss=loss)
    assert list(map(round, [fit.intercept, *fit.coef, fit.scale][: len(digits)], digits, strict=True)) == expected


@both
@pytest.mark.parametrize("outlier", [500.0, -1e12, 9.97e36, 1e300])
def test_an_exact_line_with_one_outlier(loss, outlier):
    t = np.arange(20.0)
    fit = fp.solve(t[:, None], np.append(1 + 2 * t[:-1], outlier), intercept=True, loss=loss)
    assert_allclose([fit.intercept, *fit.coef], [1, 2], rtol=1e-13)
    assert_allclose(fit.residual_norms, abs(outlier - 39))
    assert fit.scale == (0 if loss == "huber" else None)


@both
def test_the_size_of_an_outlier_does_not_matter(loss):
    A, b = noisy(400, 3)
    fits = [fp.solve(A, np.append(b[:-1], size), intercept=True, loss=loss) for size in (1e3, 1e30)]
    assert_same(*fits)


@both
@pytest.mark.parametrize("outliers", [0, 3])
def test_targets_that_are_mostly_zero(loss, outliers):
    A, b = noisy(60, 2)
    b[outliers:] = 0.0
    fit = fp.solve(A, b, intercept=True, loss=loss)
    assert_allclose([fit.intercept, *fit.coef], 0.0, atol=1e-13)


@both
@pytest.mark.parametrize("noise", [0.0, 1e-3])
def test_timestamps(loss, noise):
    t = 1000.0 * np.arange(41)[:, None]
    b = 7 + 0.003 * t[:, 0] + noise * np.random.default_rng(0).standard_t(2, 41)
    slope = fp.solve(t, b, intercept=True, loss=loss).coef[0] if noise else 0.003
    assert_allclose(fp.solve(t + 1.6e12, b, intercept=True, loss=loss).coef, slope, rtol=1e-13)
    assert_allclose(fp.solve(np.hstack([t + 1.6e12, t**0]), b, loss=loss).coef[0], slope, rtol=1e-13)


@both
def test_a_far_target_with_a_zero_for_a_lost_reading(loss):
    A, b = noisy(501, 2)
    b = np.append(b[:-1] + 2.0**40, 0.0)
    assert_allclose(*(fp.solve(A, b - shift, intercept=True, loss=loss).coef for shift in (0.0, 2.0**40)), rtol=1e-10)


@both
@pytest.mark.parametrize("units", [(1e-160, 1.0, 1.0), (1e160, 1e160, 1.0), (1.0, 1e-170, 1e100), (1.0, 1.0, 1e-200)])
def test_units(loss, units):
    (A, b), (of_A, of_b, of_weights) = noisy(301, 3), units
    fit = fp.solve(A * of_A, b * of_b, weights=np.full(301, of_weights), intercept=True, loss=loss)
    assert_allclose(fit.coef * of_A / of_b, fp.solve(A, b, intercept=True, loss=loss).coef, rtol=1e-9)


@both
def test_whole_weights_repeat_rows(loss):
    (A, B), weights = noisy(900, 4, 2), np.arange(900) % 4
    repeated = fp.solve(A.repeat(weights, axis=0), B.repeat(weights, axis=0), intercept=True, loss=loss)
    fit = fp.solve(A, B, weights=weights, intercept=True, loss=loss)
    assert_same(fit, repeated)
    assert_allclose(fit.rss, weights @ (B - fit.predict(A)) ** 2)


@both
def test_targets_are_fitted_apart(loss):
    A, B = noisy(200, 3, 4)
    B[:, 2] = A[:, 0]
    apart = [fp.solve(A, b, loss=loss).coef for b in B.T]
    assert_allclose(fp.solve(A, B, loss=loss).coef.T, apart, atol=1e-10)


@both
@pytest.mark.parametrize("form", [sparse.csr_array, np.asfortranarray, np.float32, np.int16, da.from_array])
def test_every_form_of_a_matrix(loss, form):
    A, b = noisy(4000, 6)
    A = np.round(100 * A) * (A > 0.8)
    assert_same(fp.solve(form(A), b, intercept=True, loss=loss), fp.solve(A, b, intercept=True, loss=loss))


@both
def test_a_stream_gives_the_same_fit(loss, monkeypatch):
    monkeypatch.setattr(robust, "KEPT_BYTES", 0)
    A, B = noisy(4000, 3, 2)
    fit = solve_rows(streamed(A, B), Options(intercept=True, loss=loss))
    assert_same(fit, fp.solve(A, B, intercept=True, loss=loss))


@both
@pytest.mark.parametrize("m", [3, 8, 500])
@deficient
def test_dependent_columns_share_their_coefficient(loss, m):
    A, b = noisy(m, 2)
    single = fp.solve(A, b, intercept=True, loss=loss)
    fit = fp.solve(np.hstack([A, 2 * A, np.zeros((m, 5)), np.ones((m, 1))]), b, intercept=True, loss=loss)
    assert_allclose(fit.coef, [*single.coef / 5, *single.coef * 2 / 5, *[0] * 6], atol=1e-9)
    assert_allclose(fit.intercept, single.intercept, atol=1e-9)


@both
def test_a_wide_problem_is_interpolated(loss):
    A, b = noisy(10, 300)
    assert_allclose(fp.solve(A, b, loss=loss).coef, np.linalg.pinv(A) @ b, atol=1e-13)


@both
def test_clipping_refits_the_intercept_under_the_same_loss(loss):
    A, b = noisy(101, 6)
    fit = fp.solve(A, b, intercept=True, loss=loss, clip=True)
    assert_array_equal(fit.coef, np.maximum(fp.solve(A, b, intercept=True, loss=loss).coef, 0))
    assert not fit.coef.all()
    assert_allclose(fit.intercept, fp.solve(np.ones((101, 1)), b - A @ fit.coef, loss=loss).coef[0], rtol=1e-9)


@both
def test_an_unchecked_answer_is_never_returned(loss, monkeypatch):
    monkeypatch.setattr(newton, "MOST_STEPS", 2)
    monkeypatch.setattr(bands, "interior_point", lambda Z, b, *_: (np.zeros(Z.shape[1]), np.sign(b)))
    with pytest.raises(fp.ConvergenceError, match="target 0"):
        fp.solve(*noisy(50, 3), loss=loss)


def assert_huber_optimal(A, b, weights=None, **options):
    fit = fp.solve(A, b, weights=weights, intercept=True, **{"loss": "huber"} | options)
    weights, r = np.ones(len(b)) if weights is None else weights, b - fit.predict(A)
    blur = 1e-13 * (np.abs(A) @ np.abs(fit.coef) + abs(fit.intercept)).max()
    middle = np.quantile(np.abs(r), [0.5 - 1e-9, 0.5 + 1e-9], weights=weights, method="inverted_cdf").mean()
    assert_allclose(fit.scale, middle / 0.6744897501960817, rtol=1e-9, atol=blur)
    c = getattr(options.get("loss"), "threshold", 1.345 * fit.scale)
    Z, ridge = np.column_stack([A, np.ones(len(b))]), options.get("ridge", 0.0)
    pull = Z.T @ (weights * r.clip(-c, c)) - ridge * np.append(fit.coef, 0.0)
    lower, upper = options.get("bounds", (-np.inf, np.inf))
    assert ((lower <= fit.coef) & (fit.coef <= upper)).all()
    pull[:-1][np.where(pull[:-1] < 0, fit.coef == lower, fit.coef == upper)] = 0.0
    assert (np.abs(pull) <= (1e-10 * c + blur) * np.sqrt((weights @ Z**2 + ridge) * weights.sum())).all()


@pytest.mark.parametrize(
    "options", [{}, {"ridge": 0.3}, {"bounds": (0.0, 2.0)}, {"bounds": (-1.0, np.inf), "ridge": 2.0}], ids=str
)
@pytest.mark.parametrize("loss", ["huber", fp.Huber(0.01)])
@deficient
def test_huber_meets_its_conditions_on_awkward_problems(loss, options):
    for seed in range(15):
        assert_huber_optimal(*awkward(seed), loss=loss, **options)


@pytest.mark.parametrize("options", [{"ridge": 300.0}, {"bounds": (0.0, 0.01)}], ids=str)
def test_huber_on_a_wide_problem(options):
    assert_huber_optimal(*noisy(25, 60), **options)


def test_huber_where_a_ridge_crushes_the_fit_under_some_threshold():
    rng = np.random.default_rng(7)
    A = rng.standard_cauchy((200, 3))
    assert_huber_optimal(A, A @ [1, 2, 3] + 1e-9 * rng.normal(size=200), ridge=1.0)


@pytest.mark.parametrize("tilt", [1e-6, 1e-9])
def test_huber_descends_a_loss_that_is_all_but_level(tilt):
    fit = fp.solve([[1], [1]], [0, 100], weights=[1, 1 + tilt], loss=fp.Huber(1))
    assert_allclose(fit.coef, 100 - 1 / (1 + tilt), rtol=1e-12)


def test_huber_agrees_with_statsmodels():
    A, b = noisy(500, 4)
    peer = sm.RLM(b, sm.add_constant(A)).fit(conv="coefs", tol=1e-14, maxiter=500)
    fit = fp.solve(A, b, intercept=True, loss="huber")
    assert_allclose([fit.intercept, *fit.coef, fit.scale], [*peer.params, peer.scale], rtol=1e-10)
    assert fit.optimality <= newton.TOLERANCE


def test_huber_with_a_vanishing_threshold_is_absolute_loss():
    A, b = noisy(100, 3)
    assert_allclose(fp.solve(A, b, loss=fp.Huber(1e-300)).coef, fp.solve(A, b, loss="absolute").coef, rtol=1e-12)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32])
def test_huber_on_a_large_matrix(form):
    A, b = noisy(16_000, 35)
    assert_huber_optimal(form(A), b, np.arange(len(b)) % 3.0)


def test_huber_with_a_far_threshold_is_least_squares():
    A, b = noisy(100, 3)
    assert_allclose(fp.solve(A, b, loss=fp.Huber(1e300)).coef, fp.solve(A, b).coef, rtol=1e-12)


@pytest.mark.parametrize("condition", [1.0, 1e5, 1e10])
def test_huber_against_the_exact_optimum(condition):
    A = conditioned(80, 4, condition)
    b = A.sum(axis=1) + np.random.default_rng(1).standard_t(2, 80) / 64
    fit = fp.solve(A, b, loss=fp.Huber(1 / 64))
    r = b - A @ fit.coef
    inside, signs = np.abs(r) <= 1 / 64, np.sign(r)
    Z = rational(A[inside])
    pull = Z.transpose() * rational(b[inside, None]) + rational(A[~inside].T) * rational(signs[~inside, None] / 64)
    exact = rounded((Z.transpose() * Z).solve(pull))
    error = promised_error(fit.coef, exact, np.linalg.norm(A, axis=0), np.linalg.norm(b))
    assert error <= fit.error_estimate <= 1e-9


def test_huber_reads_a_stream_few_times(monkeypatch):
    monkeypatch.setattr(robust, "KEPT_BYTES", 0)
    passes = []
    solve_rows(streamed(*noisy(50_000, 5), passes=passes), Options(intercept=True, loss="huber"))
    assert len(passes) <= 10


@pytest.mark.parametrize("threshold", [0, -1.0, np.inf, np.nan, "1", True])
def test_a_threshold_must_be_positive(threshold):
    with pytest.raises(fp.InputError, match="threshold"):
        fp.Huber(threshold)


@deficient
def test_absolute_loss_reaches_the_linear_programs_optimum():
    for seed in range(60):
        A, b, weights = awkward(seed)
        fit = fp.solve(A, b, weights=weights, intercept=True, loss="absolute")
        r, Z = b - fit.predict(A), np.column_stack([A, np.ones(len(b))])
        dual = linprog(-r * weights, A_eq=Z.T * weights, b_eq=np.zeros(Z.shape[1]), bounds=(-1, 1))
        assert_allclose(weights @ np.abs(r), -dual.fun, rtol=1e-10, atol=1e-8)
        assert fit.optimality <= absolute.TOLERANCE


@pytest.mark.parametrize("condition", [1.0, 90.0, 1e5, 1e10])
def test_absolute_loss_finds_the_best_vertex_exactly(condition):
    A, b = conditioned(12, 3, condition), noisy(12, 1)[1]
    Z, y = rational(A), rational(b[:, None])
    vertices = [rational(A[rows, :]).solve(rational(b[rows, None])) for rows in combinations(range(12), 3)]
    best = min(vertices, key=lambda x: sum(map(abs, (y - Z * x).entries())))
    fit = fp.solve(A, b, loss="absolute")
    error = promised_error(fit.coef, rounded(best), np.linalg.norm(A, axis=0), np.linalg.norm(b))
    assert error <= fit.error_estimate <= 1e-12


@pytest.mark.parametrize("tilt", [1e-7, 1e-9, 1e-11])
def test_absolute_loss_descends_a_face_that_is_all_but_level(tilt):
    """Each group has two rows, and the heavier one wins."""
    rng = np.random.default_rng(0)
    mixing, b = np.eye(20) + rng.normal(size=(20, 20)) / 20, rng.normal(size=(20, 2))
    A, weights = np.vstack([mixing.repeat(2, axis=0), mixing[:10]]), np.tile([1, 1 + tilt], 20)
    fit = fp.solve(A, np.append(b, b[:10, 0]), weights=np.append(weights, np.ones(10)), loss="absolute")
    assert_allclose(mixing @ fit.coef, [*b[:10, 0], *b[10:, 1]], atol=1e-12)


def test_absolute_loss_on_a_survey_with_many_near_ties(reference):
    A, b = (mmread(reference / "sparse" / f"well1850{part}.mtx.gz", spmatrix=False) for part in ("", "_rhs1"))
    fit = fp.solve(A, b[:, 0], loss="absolute")
    r = b[:, 0] - fit.predict(A)
    assert_allclose(np.abs(r).sum(), -linprog(-r, A_eq=A.T, b_eq=np.zeros(712), bounds=(-1, 1)).fun, rtol=1e-8)


@pytest.mark.parametrize("noise", [0.0, 1.0])
def test_absolute_loss_on_many_rows_takes_linear_memory(noise):
    rng = np.random.default_rng(0)
    t = rng.random((300_000, 1))
    b = 1 + 2 * t[:, 0] + noise * rng.laplace(size=len(t)) + 50 * (np.arange(len(t)) % 10 == 0)
    tracemalloc.start()
    fit = fp.solve(t, b, intercept=True, loss="absolute")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose([fit.intercept, *fit.coef], [1 + noise * np.log(9 / 8), 2], atol=0.02 * noise + 1e-14)
    assert peak < 30 * b.nbytes


def test_absolute_loss_refuses_rows_that_do_not_fit(monkeypatch):
    monkeypatch.setattr(robust, "physical_memory", lambda: 1e5)
    A, b = noisy(2000, 3)
    with pytest.raises(fp.InputError, match=r"in memory.*huber"):
        solve_rows(streamed(A, b), Options(loss="absolute"))
    with pytest.raises(fp.InputError, match=r"in memory.*huber"):
        fp.solve(da.from_array(A), b, loss="absolute")


@pytest.mark.parametrize("degree", [4, 5, 6, 7])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.filterwarnings("ignore::footpoint.RankWarning", "ignore::footpoint.AccuracyWarning")
def test_huber_on_powers_that_are_dependent_only_to_rounding(degree, intercept):
    x, b = np.array([4.01, 3.96, 4, 4.08, 4.07, 4.01, 3.95, 4.03, 4]), np.array([-1, 1, 1, 1, -1, 0, 0, -1, 1])
    A = x[:, None] ** np.arange(1, degree + 1)
    fit = fp.solve(A, b, intercept=intercept, loss="huber")
    r, c = b - fit.predict(A), 1.345 * fit.scale
    blur = 1e-13 * (A @ np.abs(fit.coef)).max()  # the rank tolerance, on the terms of the fitted values
    assert abs(np.median(np.abs(r)) - 0.6744897501960817 * fit.scale) <= blur < 0.2
    assert np.abs(r.clip(-c, c) @ (A / A[0])).max() <= len(b) * blur


@pytest.mark.parametrize("seed", range(12))
def test_huber_where_a_ridge_makes_the_median_jump(seed):
    rng = np.random.default_rng(seed)
    A, b = rng.normal(size=(4, 6)) * 10.0 ** rng.integers(-3, 4, 6) + 100, rng.standard_t(2, 4)
    fit = fp.solve(A, b, intercept=True, ridge=1e-3, loss="huber")
    fixed = fp.solve(A, b, intercept=True, ridge=1e-3, loss=fp.Huber(1.345 * fit.scale))
    assert_allclose(fit.predict(A), fixed.predict(A), atol=1e-6)


@pytest.mark.parametrize("condition", [1e12, 1e14, 1e16])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.filterwarnings("ignore::footpoint.RankWarning", "ignore::footpoint.AccuracyWarning")
def test_huber_between_bounds_at_the_edge_of_the_rank(condition, seed):
    A, rng = conditioned(30, 7, condition, seed), np.random.default_rng(seed)
    b, lower = A @ rng.normal(size=7) + 1e-6 * rng.standard_t(2, 30), np.where(np.arange(7) % 3, -np.inf, 0.0)
    fit = fp.solve(A, b, loss="huber", bounds=(lower, None))
    c, blur = 1.345 * fit.scale, 1e-15 * (np.abs(A) @ np.abs(fit.coef)).max()
    pull = (b - fit.predict(A)).clip(-c, c) @ A / np.linalg.norm(A, axis=0)
    assert np.where(fit.coef > lower, np.abs(pull), pull).max() <= 1e-10 * c + 30**0.5 * blur < c


@pytest.mark.parametrize("seed", [0, 3, 5, 11])
def test_absolute_loss_with_targets_that_differ_only_by_rounding(seed):
    rng = np.random.default_rng(seed)
    A, first, second = rng.integers(0, 2, (4001, 2)), rng.integers(0, 30, 4001), rng.integers(0, 30, 4001)
    b = 0.1 * first + 0.1 * second
    rounded, whole = (fp.solve(A, target, intercept=True, loss="absolute") for target in (b, first + second))
    least = np.abs(first + second - whole.predict(A)).sum() / 10
    assert np.abs(b - rounded.predict(A)).sum() == pytest.approx(least, rel=1e-13)
