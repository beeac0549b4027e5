"""The accuracy promise, against exact solutions."""

import numpy as np
import pytest
import scipy.linalg

import footpoint as fp
from footpoint.factor.record import Precision
from tests.problems import Exact, conditioned, promised_error, targets

PROMISE = 1e-12


def assert_promise(A, B, **options):
    solution, exact = fp.solve(A, B, **options), Exact(A, B, **options)
    assert exact.error(solution.X) <= solution.error_estimate <= PROMISE
    return solution, exact


@pytest.mark.parametrize("condition", [1, 10, 200, 1e4, 1e7, 1e9, 1e10])
@pytest.mark.parametrize("residual", [0, 1e-6, 1, 1e3])
@pytest.mark.parametrize("option", ["plain", "intercept", "weights", "ridge", "all"])
def test_promise(condition, residual, option):
    rng = np.random.default_rng(2)
    A, options = conditioned(150, 7, condition) * 10 ** rng.uniform(-5, 5, 7), {}
    B = targets(A, residual, k=2)
    if option in ("intercept", "all"):
        A, options["intercept"] = A + np.abs(A).max(axis=0) * min(1e9, 1e11 / condition), True
    if option in ("weights", "all"):
        options["weights"] = rng.uniform(0.1, 3, 150) * (rng.random(150) < 0.9)
    if option in ("ridge", "all"):
        options["ridge"] = (np.ptp(A, axis=0).min() / condition) ** 2
    solution, exact = assert_promise(A, B, **options)
    assert solution.intercepts == pytest.approx(exact.intercept, rel=1e-9, abs=1e-9 * B.std())
    if residual >= 1e-6 and condition <= 1e10 * min(residual, 1):
        assert solution.rss == pytest.approx(exact.rss, rel=1e-9)
        if "ridge" not in options:
            assert solution.stderr == pytest.approx(exact.stderr()[:7], rel=1e-9)


@pytest.mark.parametrize("residual", [0, 1])
def test_refinement_goes_on_past_the_promised_range(residual):
    A = conditioned(200, 8, 1e12)
    B = targets(A, residual)
    solution = fp.solve(A, B)
    assert Exact(A, B).error(solution.X) <= solution.error_estimate <= 1e-9


@pytest.mark.parametrize(
    ("shape", "condition", "residual", "precision", "refined"),
    [
        ((300, 4, 1), 3, 1, Precision.PLAIN, True),
        ((9000, 12, 9), 3, 1, Precision.PLAIN, False),
        ((9000, 12, 2), 3, 1e-7, Precision.PLAIN, True),
        ((60_001, 11, 3), 3, 1, Precision.PLAIN, False),
        ((30_000, 20, 1), 3, 1e-7, Precision.PLAIN, True),
        ((30_000, 20, 1), 100, 1, Precision.PLAIN, True),
        ((30_000, 20, 19), 100, 1, Precision.EXTENDED, False),
        ((30_000, 37, 1), 1e6, 1, Precision.EXTENDED, False),
        ((30_000, 20, 35), 1e10, 1, Precision.EXTENDED, True),
    ],
)
@pytest.mark.parametrize("intercept", [False, True])
def test_every_route(shape, condition, residual, precision, refined, intercept):
    m, n, k = shape
    A = conditioned(m, n, condition)
    solution, exact = assert_promise(A, targets(A, residual, k), intercept=intercept)
    assert (solution.route.precision, solution.route.refinements > 0) == (precision, refined)
    assert solution.rss == pytest.approx(exact.rss, rel=1e-9)


@pytest.mark.parametrize("n", [130, 300])
def test_many_columns_of_whole_numbers_recover_the_planted_solution(n):
    rng = np.random.default_rng(0)
    A, x = rng.integers(-9, 10, (8 * n, n)).astype(float), rng.integers(-9, 10, n)
    assert fp.solve(A, A @ x).coef == pytest.approx(x, abs=1e-12)
    A[:, 1:] += 1e6 * A[:, :1]
    assert promised_error(fp.solve(A, A @ x).X, x[:, None], np.linalg.norm(A, axis=0), 0) <= PROMISE


def test_a_residual_that_is_exactly_perpendicular_does_not_move_a_small_solution():
    rng = np.random.default_rng(0)
    half = rng.integers(-50, 50, (40, 4)).astype(float)
    half[:, 3] = half[:, 0] * 2**25 + half[:, 1]
    half[0, 3] += 3
    noise = rng.integers(-(2**38), 2**38, 40)
    A = np.vstack([half, half])
    assert 1e9 < np.linalg.cond(A / np.linalg.norm(A, axis=0)) < 1e10
    assert_promise(A, A @ [1, 2, 3, 4] + np.concatenate([noise, -noise]))


@pytest.mark.parametrize("m", [20_000, 2_000_000])
@pytest.mark.parametrize("values", [(0, 1), (0.1, 0.7)])
def test_repeated_values_do_not_pile_up_errors(m, values):
    rng = np.random.default_rng(0)
    A = np.where(rng.random((m, 4)) < [0.5, 0.9, 0.97, 0.8], values[1], values[0])
    assert_promise(A, np.where(rng.random(m) < 0.9, 0.3, 1.1))


@pytest.mark.parametrize("intercept", [False, True])
def test_rows_of_very_high_leverage_that_a_sample_misses(intercept):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(60_000, 10))
    A[[17, 40_001]] = 1e9 * rng.normal(size=(2, 10))
    A[:, 9] = np.arange(60_000) == 999
    assert_promise(A, A @ np.ones(10) + rng.normal(size=60_000), intercept=intercept)


def test_weights_that_a_sample_misses_do_not_misplace_the_origin():
    rng = np.random.default_rng(0)
    A, weights = rng.normal(size=(2000, 2)) + 1e14, np.full(2000, 1e-40)
    A[1:9], weights[1:9] = rng.normal(size=(8, 2)), 1.0
    solution, exact = assert_promise(A, rng.normal(size=2000), intercept=True, weights=weights)
    assert solution.stderr == pytest.approx(exact.stderr()[:2, 0], rel=1e-9)


@pytest.mark.parametrize("condition", [1, 1e10])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize(
    "exponents", [(600, 600, 0), (-600, -600, 0), (-700, 0, 0), (0, 900, 0), (0, 0, 900), (300, 0, -900)]
)
def test_values_whose_squares_are_out_of_range(exponents, intercept, condition):
    of_A, of_B, of_weights = exponents
    A = conditioned(60, 4, condition) + intercept
    B, weights = targets(A, 0.1), np.linspace(1, 2, 60)
    usual = fp.solve(A, B, weights=weights, intercept=intercept)
    scaled = fp.solve(np.ldexp(A, of_A), np.ldexp(B, of_B), weights=np.ldexp(weights, of_weights), intercept=intercept)
    assert np.ldexp(scaled.coef, of_A - of_B) == pytest.approx(usual.coef, rel=1e-11)
    assert np.ldexp(scaled.intercept, -of_B) == pytest.approx(usual.intercept, rel=1e-9)
    assert scaled.relative_error == pytest.approx(usual.relative_error, rel=1e-9)


def test_singular_values_down_to_1e_minus_10():
    signs = scipy.linalg.hadamard(16) / 4.0
    values = 2.0 ** -np.round(np.linspace(0, 33, 16))
    A = np.vstack([signs[::-1] * values @ signs] * 4) / 2  # exact in float64
    assert fp.solve(A, A[:, 0]).singular_values == pytest.approx(values, rel=1e-6)
    assert fp.lstsq(A, A[:, 0])[3] == pytest.approx(values, rel=1e-6)


NIST = {
    "Norris": (1, 14.1),
    "NoInt1": (0, 14.7),
    "Filip": (10, 7.6),
    "Longley": (1, 14.6),
    "Wampler1": (5, 15),
    "Wampler4": (5, 15),
}


@pytest.mark.parametrize("name", NIST)
@pytest.mark.parametrize("call", ["lstsq", "solve", "intercept"])
def test_nist_within_a_digit_of_the_ceiling(reference, name, call):
    lines = (reference / "nist" / f"{name}.dat").read_text().splitlines()
    certified = np.array(
        [float(line.split()[1]) for line in lines[:60] if line.strip()[:2] in [f"B{j}" for j in range(10)]]
    )
    (degree, ceiling), data = NIST[name], np.loadtxt(lines[60:])
    b, A = data[:, 0], np.hstack([data[:, 1:] ** power for power in range(1, max(degree, 1) + 1)])
    if call == "intercept" and degree:
        solution = fp.solve(A, b, intercept=True)
        x = np.append(solution.intercept, solution.coef)
    else:
        A = np.column_stack([np.ones(len(A)), A]) if degree else A
        x = fp.lstsq(A, b)[0] if call == "lstsq" else fp.solve(A, b).coef
    assert np.abs(x / certified - 1).max() <= 10.0 ** -min(ceiling - 1, 13)


@pytest.mark.parametrize("m", [2000, 20_000, 50_000])
@pytest.mark.parametrize("seed", range(8))
def test_sorted_repeated_values_do_not_outrun_the_estimate(m, seed):
    level, above, below = np.random.default_rng(seed).uniform(0.1, 1, 3)
    A = level * np.column_stack([np.ones(m), 1 + 0.4 * (np.arange(m) > m / 2)])
    assert_promise(A, np.where(np.arange(m) % (m // 2) < m // 4, above, -below) + seed % 2 * 1e4 * A.sum(axis=1))


@pytest.mark.parametrize("k", [1, 70])
def test_a_square_system_of_several_bands_in_unequal_units(k):
    rng = np.random.default_rng(0)
    A, X = rng.integers(-9, 10, (330, 330)).astype(float), rng.integers(-9, 10, (330, k)).astype(float)
    A[:, 1:] += 1e3 * A[:, :1]
    units = 2.0 ** rng.integers(-15, 15, 330)
    solution = fp.summarize(A * units, A @ X).solve()
    lengths = np.linalg.norm(A * units, axis=0)
    assert promised_error(solution.X, X / units[:, None], lengths, 0) <= solution.error_estimate <= 1e-10


@pytest.mark.parametrize("m", [60, 500])
@pytest.mark.parametrize("options", [{}, {"intercept": True}, {"weights": 0.3}])
def test_very_many_targets(m, options):
    rng = np.random.default_rng(0)
    A, B = rng.normal(size=(m, 3)), rng.normal(4, 1, size=(m, 1500))
    options = options | {"weights": rng.uniform(size=m)} if "weights" in options else options
    solution, exact = fp.solve(A, B, **options), Exact(A, B[:, ::700], **options)
    assert exact.error(solution.X[:, ::700]) <= solution.error_estimate <= PROMISE
    assert solution.rss[::700] == pytest.approx(exact.rss, rel=1e-12)


@pytest.mark.parametrize("shape", [(20, 3), (3, 8)])
@pytest.mark.parametrize(
    ("size_A", "size_B", "message"),
    [(1e-300, 1e300, "about 1e(599|60.)"), (1e300, 1e-300, "about 1e-(599|60.)"), (1e-50, 1e300, "about 1e3[45]")],
)
def test_coefficients_beyond_float64_are_refused(shape, size_A, size_B, message):
    rng = np.random.default_rng(0)
    with pytest.raises(fp.InputError, match=message):
        fp.solve(size_A * rng.normal(size=shape), size_B * rng.normal(size=shape[0]))


@pytest.mark.parametrize("name", ["A", "B"])
def test_norms_beyond_float64_are_refused(name):
    Z = np.random.default_rng(0).uniform(-1, 1, (50, 3)) * [1, 1e308 if name == "A" else 1, 1e308 if name == "B" else 1]
    with pytest.raises(fp.InputError, match=f"of {name} has a norm over 1e308"):
        fp.solve(Z[:, :2], Z[:, 2])


@pytest.mark.filterwarnings("ignore::footpoint.RankWarning")
@pytest.mark.parametrize(("n", "repeated"), [(960, False), (901, False), (901, True)])
def test_a_factor_large_enough_for_threads(n, repeated):
    rng = np.random.default_rng(0)
    A, x = rng.integers(-9, 10, (2 * n, n)) * 2.0 ** rng.integers(-3, 3, n), rng.integers(-9, 10, n)
    if repeated:
        A[:, 700], x[700] = A[:, 5], x[5]
    solution = fp.solve(A, A @ x)
    assert solution.rank == n - repeated
    assert solution.coef == pytest.approx(x, abs=1e-11)
    assert solution.singular_values == pytest.approx(np.linalg.svd(A, compute_uv=False), rel=1e-9, abs=1e-9)
