import tracemalloc

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import footpoint as fp
from footpoint.api import large
from footpoint.factor.record import Precision
from tests.problems import Exact, promised_error, rational, rounded


def scattered(m, n, density, seed=0):
    rng = np.random.default_rng(seed)
    return sp.random_array((m, n), density=density, rng=rng, data_sampler=rng.standard_normal).tocsr()


@pytest.mark.parametrize("form", [sp.csr_array, sp.csc_matrix, sp.coo_array, sp.lil_matrix, sp.dok_array, sp.bsr_array])
def test_badly_scaled_columns_with_an_intercept_in_any_format(form):
    A, x = scattered(500, 40, 0.2) * np.geomspace(1, 1e5, 40), np.linspace(1, 2, 40)
    solution = fp.solve(form(A), A @ x + 1, intercept=True)
    assert Exact(A.toarray(), A @ x + 1, intercept=True).error(solution.X) <= 1e-12
    assert solution.intercept == pytest.approx(1, abs=1e-9)


def test_unsorted_and_repeated_entries_are_summed_and_left_alone():
    A = sp.csr_array((np.array([1.0, 2, 3, 4, 5]), [1, 0, 1, 0, 1], [0, 3, 4, 5]), shape=(3, 2))
    assert fp.solve(A, [10, 4, 10]).coef == pytest.approx([1, 2])
    assert A.indices.tolist() == [1, 0, 1, 0, 1]


@pytest.mark.parametrize("k", [1, 5])
def test_a_full_column_far_from_zero_beside_sparse_ones(k):
    rng = np.random.default_rng(0)
    A = scattered(300, 6, 0.1).toarray()
    A[:, 2], A[:, 4] = 1e12 + rng.normal(size=300), 1e3 + rng.normal(size=300)
    A[101, 4] = 0
    B, weights = rng.normal(size=(300, k)) + 1e6, rng.uniform(size=300)
    solution, exact = fp.solve(sp.csr_array(A), B, intercept=True, weights=weights), Exact(A, B, True, weights)
    assert exact.error(solution.X) <= 1e-12
    assert solution.stderr == pytest.approx(exact.stderr()[:6], rel=1e-9)


def test_ill_conditioned_sparse_rows_are_refined():
    A = scattered(400, 8, 0.3).toarray()
    A[:, 7] = A[:, 0] + 1e-10 * A[:, 7]
    b = np.random.default_rng(1).normal(size=400)
    solution = fp.solve(sp.csr_array(A), b, intercept=True)
    assert solution.route.refinements
    assert Exact(A, b, intercept=True).error(solution.X) <= 1e-12


def test_a_tall_sparse_matrix_is_never_made_dense():
    A = scattered(400_000, 300, 0.01)
    b = A @ np.ones(300) + 2
    fp.solve(A[:2000], b[:2000], intercept=True)
    tracemalloc.start()
    solution = fp.solve(A, b, intercept=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert solution.coef == pytest.approx(1)
    assert peak < 0.1 * 8 * 400_000 * 300


@pytest.mark.parametrize(
    ("name", "norms"), [("illc1033", (10302.3152, 0.7521578687)), ("well1850", (16184.10251, 1.278139346))]
)
def test_surveying_problems(reference, name, norms):
    A, b = (scipy.io.mmread(reference / "sparse" / f"{name}{end}.mtx.gz", spmatrix=False) for end in ("", "_rhs1"))
    solution = fp.solve(A, b)
    assert (np.linalg.norm(solution.coef), np.sqrt(solution.rss[0])) == pytest.approx(norms, rel=1e-9)
    # The exact gradient, through a float64 inverse that is right to several digits, gives the error itself.
    gradient = rational_gradient(A.tocsr(), b[:, 0], solution.X[:, 0])
    exact = solution.X + np.linalg.solve((A.T @ A).toarray(), gradient)[:, None]
    assert promised_error(solution.X, exact, sp.linalg.norm(A, axis=0), np.linalg.norm(b, axis=0)) <= 1e-12


def rational_gradient(A, b, x):
    dense = rational(A.toarray())
    return rounded(dense.transpose() * (rational(b[:, None]) - dense * rational(x[:, None])))[:, 0]


@pytest.fixture
def both_ways(monkeypatch):
    """Solves a small problem by its factor and, as if it were large, by iteration."""

    def solve(A, B, **options):
        direct = fp.solve(A, B, **options)
        with monkeypatch.context() as patch:
            patch.setattr(large, "ITERATE_FROM", 0)
            patch.setattr(large, "FACTOR_UP_TO", 0)
            iterated = fp.solve(A, B, **options)
        assert iterated.route.precision is Precision.ITERATIVE
        lengths, sizes = sp.linalg.norm(A, axis=0), np.linalg.norm(B, axis=0)
        assert promised_error(iterated.X, direct.X, lengths, sizes) <= 1e-12
        assert iterated.intercept == pytest.approx(direct.intercept, rel=1e-9)
        assert iterated.relative_error == pytest.approx(direct.relative_error, rel=1e-9, abs=1e-12)
        return direct, iterated

    return solve


@pytest.mark.parametrize("options", [{}, {"intercept": True}, {"ridge": [0.5, 2.0], "intercept": True}])
@pytest.mark.parametrize("weighted", [False, True])
def test_iteration_agrees_with_the_factor(both_ways, options, weighted):
    rng = np.random.default_rng(0)
    A = (scattered(2000, 150, 0.03) * np.geomspace(1e-4, 1e4, 150)).tocsr()
    both_ways(A, rng.normal(size=(2000, 2)) + 3, weights=rng.integers(3, size=2000) if weighted else None, **options)


def test_iteration_on_an_ill_conditioned_band(both_ways):
    A = sp.diags_array([1.0, -2.0, 1.0], offsets=[0, -1, -2], shape=(602, 600)).tocsr()
    both_ways(A, np.random.default_rng(0).normal(size=(602, 1)))


def test_iteration_does_not_miss_one_weak_direction(both_ways):
    A = scattered(900, 60, 0.1).toarray()
    A[:, 1] = A[:, 0] + 1e-9 * A[:, 1]
    both_ways(sp.csr_array(A), np.random.default_rng(0).normal(size=(900, 1)))


@pytest.mark.filterwarnings("ignore::footpoint.RankWarning")
@pytest.mark.parametrize("intercept", [False, True])
def test_iteration_finds_the_shortest_solution_of_two_way_effects(both_ways, intercept):
    rng = np.random.default_rng(0)
    A = sp.csr_array(np.hstack([np.eye(40)[rng.integers(40, size=900)], 3 * np.eye(30)[rng.integers(29, size=900)]]))
    direct, iterated = both_ways(A, rng.normal(size=(900, 1)), intercept=intercept)
    assert iterated.rank == direct.rank


@pytest.mark.filterwarnings("ignore::footpoint.RankWarning")
@pytest.mark.parametrize("intercept", [False, True])
def test_iteration_finds_the_shortest_solution_of_a_wide_problem(both_ways, intercept):
    both_ways(scattered(80, 300, 0.1), np.random.default_rng(0).normal(size=(80, 1)), intercept=intercept)


def test_very_many_columns_are_iterated_and_other_options_refused():
    A = sp.vstack([sp.eye_array(30_000), scattered(30_000, 30_000, 1e-4)])
    x = np.random.default_rng(0).normal(size=30_000)
    assert np.abs(fp.solve(A, A @ x).coef - x).max() < 1e-11
    with pytest.raises(fp.InputError, match=r"components would need a dense 30,000 × 30,000 factor"):
        fp.solve(A, A @ x, components=3)


@pytest.mark.parametrize("ridge", [1e-30, 1e-22, 1e-18])
def test_iteration_with_a_ridge_too_small_to_part_dependent_columns(both_ways, ridge):
    A = scattered(900, 60, 0.1)
    both_ways(sp.hstack([A, 2 * A[:, :3]]), np.random.default_rng(0).normal(size=(900, 1)), ridge=ridge)


def test_iteration_fits_a_constant_target_by_the_intercept(both_ways):
    both_ways(scattered(900, 60, 0.1), np.full((900, 1), 0.1), intercept=True)


@pytest.mark.parametrize(("size_A", "size_B"), [(1e-170, 1), (1e170, 1), (1, 1e-170), (1, 1e170)])
def test_values_whose_squares_are_out_of_range_are_left_to_the_factor(monkeypatch, size_A, size_B):
    monkeypatch.setattr(large, "ITERATE_FROM", 0)
    A = scattered(900, 60, 0.1)
    assert fp.solve(A * size_A, A.sum(axis=1) * size_B).coef * size_A / size_B == pytest.approx(1, rel=1e-12)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n", "busy"), [(130, 1), (130, 30), (20, 30)])
def test_long_float64_sums_of_repeated_values_keep_the_promise(intercept, weighted, n, busy):
    rng = np.random.default_rng(0)
    A = rng.choice([0.1, -0.3], (30_000, n)) * (rng.random((30_000, n)) < 1.3 / n * busy ** (np.arange(n) < 3))
    A = A.astype(np.float32) if busy == 1 else A
    B, weights = rng.choice([0.1, 0.7], (len(A), 2)), rng.integers(1, 3, len(A)) if weighted else None
    solution = fp.solve(sp.csr_array(A), B, intercept=intercept, weights=weights)
    dense = fp.summarize(A, B, weights=weights).solve(intercept=intercept)
    assert np.linalg.norm(solution.X - dense.X) <= 1e-12 * np.linalg.norm(dense.X)
    assert solution.stderr == pytest.approx(dense.stderr, rel=1e-9)
