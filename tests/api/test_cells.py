from itertools import product

import dask.array
import numpy as np
import polars as pl
import pytest
import scipy.sparse

import footpoint as fp
from footpoint.api.options import Options
from footpoint.api.solve import solve_rows
from footpoint.rows import Block
from tests.problems import Exact, conditioned
from tests.streams import StreamRows

KINDS = ["dense", "sparse", "float32", "stream", "dask"]


def holed(m, n, k, share=0.2, seed=0):
    rng = np.random.default_rng(seed)
    A = (rng.normal(size=(m, n)) + 2).astype(np.float32).astype(float)
    B = A @ rng.normal(size=(n, k)) + rng.normal(size=(m, k))
    B[rng.random((m, k)) < share] = np.nan
    A[3, 0] = A[m - 2, n - 1] = np.nan
    return A, B, rng.integers(0, 5, (m, k)) / 3


def solve_as(kind, A, B, weights=None, passes=None, **options):
    if kind == "stream":
        whole = Block(A, B, weights)

        def read():
            if passes is not None:
                passes.append(1)
            return (whole[rows] for rows in (slice(7), slice(7, 7), slice(7, 30), slice(30, None)))

        return solve_rows(StreamRows(read), Options(**options), None)
    if kind == "dask":
        A = dask.array.from_array(A, chunks=(25, -1))
    elif kind != "dense":
        A = scipy.sparse.csr_array(A) if kind == "sparse" else A.astype(np.float32)
    return fp.solve(A, B, weights=weights, **options)


def own(A, B, weights, t):
    w = np.ones(len(A)) if weights is None else weights if weights.ndim == 1 else weights[:, t]
    rows = ~np.isnan(A).any(axis=1) & ~np.isnan(B[:, t]) & (w > 0)
    return A[rows], B[rows, t], None if weights is None else w[rows]


def assert_as_alone(solution, A, B, weights=None, ridge=0.0, bounds=None, **options):
    for t in range(B.shape[1]):
        a, b, w = own(A, B, weights, t)
        limits = bounds and tuple(limit[:, t] for limit in bounds)
        alone = fp.solve(a, b, weights=w, ridge=ridge[t] if np.ndim(ridge) else ridge, bounds=limits, **options)
        np.testing.assert_allclose(solution.X[:, t], alone.coef, rtol=1e-9, atol=1e-11)
        np.testing.assert_allclose(solution.intercept[t], alone.intercept, rtol=1e-9, atol=1e-11)
        np.testing.assert_allclose(solution.rss[t], alone.rss, rtol=1e-9, atol=1e-20)
        np.testing.assert_allclose(solution.stderr[:, t], alone.stderr, rtol=1e-9)
        np.testing.assert_allclose(solution.intercept_stderr[t], alone.intercept_stderr, rtol=1e-9)
        np.testing.assert_allclose(np.broadcast_to(solution.ridge, B.shape[1])[t], alone.ridge, rtol=1e-9)
        assert np.broadcast_to(solution.dof, B.shape[1])[t] == alone.dof


def test_one_bad_target_does_not_spoil_the_others():
    t = np.arange(6.0)
    B = np.column_stack([np.where(t == 2, np.nan, 1 + 2 * t), 3 - t, np.nan * t])
    with pytest.warns(fp.RankWarning, match="target 2: no data"):
        solution = fp.solve(t[:, None], B, intercept=True, missing="drop")
    np.testing.assert_allclose([solution.X[0], solution.intercept], [[2, -1, np.nan], [1, 3, np.nan]], rtol=1e-14)
    assert solution.dof.tolist() == [3, 4, 0]
    assert solution.relative_error < 1e-14
    assert "3 targets" in repr(solution)


@pytest.mark.parametrize(("kind", "k"), [*product(KINDS, [1, 3]), *product(KINDS[:3], [20])])
@pytest.mark.parametrize("weighted", ["not", "by row", "by cell"])
def test_each_target_is_fitted_on_its_own_cells(kind, k, weighted):
    A, B, W = holed(60, 3, k)
    weights = {"not": None, "by row": W[:, 0].copy(), "by cell": W}[weighted]
    assert_as_alone(solve_as(kind, A, B, weights, intercept=True, missing="drop"), A, B, weights, intercept=True)


@pytest.mark.parametrize("kind", ["dense", "stream"])
@pytest.mark.parametrize(
    "options",
    [
        {"ridge": np.array([0.1, 2.0, 30.0, 1.0])},
        {"bounds": (np.linspace(-1, 0, 12).reshape(3, 4), np.linspace(0, 1, 12).reshape(3, 4)), "ridge": 0.5},
        {"components": 2, "intercept": True},
        {"clip": True},
        {"loss": "huber"},
        {"loss": "absolute"},
    ],
    ids=lambda options: str(next(iter(options.items())))[:22],
)
def test_options_follow_their_targets(kind, options):
    A, B, W = holed(60, 3, 4)
    B[:, 2], W[:, 2] = B[:, 0] ** 2, W[:, 0]
    assert_as_alone(solve_as(kind, A, B, W, missing="drop", **options), A, B, W, **options)


@pytest.mark.parametrize("kind", ["dense", "stream"])
def test_each_pattern_chooses_its_own_ridge(kind):
    A, B, W = holed(60, 3, 3)
    assert_as_alone(solve_as(kind, A, B, W, missing="drop", ridge="auto"), A, B, W, ridge="auto")


def test_a_ridge_on_some_targets_voids_the_standard_errors():
    A, B, _ = holed(60, 3, 3)
    solution = fp.solve(A, B, missing="drop", ridge=[0, 5, 0])
    assert np.isnan(solution.stderr[:, 1]).all()
    assert solution.ridge.tolist() == [0, 5, 0]


@pytest.mark.parametrize(("kind", "patterns"), [("dense", 3), ("dense", 30), ("stream", 6), ("dask", 3)])
def test_targets_of_one_pattern_share_a_factor(kind, patterns):
    A, B, _ = holed(80, 3, 60, share=0)
    B[40 + np.arange(60) % patterns, np.arange(60)] = np.nan
    solution = solve_as(kind, A, B, missing="drop")
    assert len(solution.factors) == patterns
    assert (solution.pattern[:-patterns] == solution.pattern[patterns:]).all()
    assert_as_alone(solution, A, B)


def test_a_stream_is_read_once_more_whatever_the_number_of_patterns():
    passes = []
    solve_as("stream", *holed(60, 3, 8)[:2], passes=passes, missing="drop")
    assert len(passes) <= 2


def test_complete_data_is_solved_just_as_without_the_option():
    A, B = conditioned(50, 3, 5), np.random.default_rng(0).normal(size=(50, 2))
    plain, dropping, passes = fp.solve(A, B), fp.solve(A, B, missing="drop"), []
    assert np.array_equal(plain.X, dropping.X)
    assert (dropping.route, dropping.pattern) == (plain.route, None)
    solve_as("stream", A, B, passes=passes, missing="drop")
    assert len(passes) == 1


@pytest.mark.filterwarnings("ignore::footpoint.RankWarning")
@pytest.mark.parametrize("ridge", [0.0, 0.1, np.geomspace(1e-9, 10, 80)], ids=["none", "one", "each"])
@pytest.mark.parametrize("options", [{}, {"intercept": True}, {"intercept": True, "clip": True}])
def test_ratings_with_few_cells_and_awkward_columns(ridge, options):
    A, B, W = holed(100, 6, 80, share=0)
    B[np.random.default_rng(1).random(B.shape) > np.geomspace(0.01, 0.6, 80)] = np.nan
    B[0], W[0], B[:, 70] = 3.0, 1.0, B[:, 70] * 0 + 5
    A[:90, 1], A[20:, 2] = 0.0, 2 * A[20:, 3]
    solution = fp.solve(A, B, weights=W, missing="drop", ridge=ridge, **options)
    for t in range(80):
        a, b, w = own(A, B, W, t)
        alone = fp.solve(a, b, weights=w, ridge=ridge[t] if np.ndim(ridge) else ridge, **options)
        np.testing.assert_allclose(solution.X[:, t], alone.coef, atol=1e-9)
        assert [solution.intercept[t], solution.rss[t]] == pytest.approx([alone.intercept, alone.rss], abs=1e-9)
        factor = solution.factors[solution.pattern[t]]
        np.testing.assert_allclose(factor.singular_values, alone.singular_values, atol=1e-11)
        assert solution.dof[t] == alone.dof


@pytest.mark.parametrize("condition", [10, 1e5, 1e7, 1e10])
@pytest.mark.parametrize("kind", ["dense", "stream"])
def test_many_patterns_keep_the_accuracy_promise(condition, kind):
    _, B, W = holed(50, 5, 16)
    A = conditioned(50, 5, condition) * np.geomspace(1e-4, 1e4, 5)
    solution = solve_as(kind, A, B + 1e9, W, intercept=True, missing="drop")
    for t in range(16):
        a, b, w = own(A, B + 1e9, W, t)
        assert Exact(a, b, True, w).error(solution.X[:, t]) <= solution.error_estimate <= 1e-12


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_units(scale):
    A, B, _ = holed(40, 3, 20)
    np.testing.assert_allclose(
        fp.solve(A * scale, B, missing="drop").X * scale, fp.solve(A, B, missing="drop").X, rtol=1e-10
    )


def test_wide_and_complex_problems():
    A, B, _ = holed(8, 20, 3)
    for matrix, targets in ((A, B), (A[:, :2] * (1 + 2j) + 1j * A[:, 2:4] ** 2, B * 1j)):
        solution = fp.solve(matrix, targets, missing="drop")
        for t in range(3):
            np.testing.assert_allclose(solution.X[:, t], np.linalg.lstsq(*own(matrix, targets, None, t)[:2])[0])


@pytest.mark.parametrize("options", [{"loss": "total"}, {"target_components": 1}])
@pytest.mark.parametrize("kind", ["dense", "stream"])
def test_options_that_tie_targets_together_need_one_pattern(options, kind):
    A, B, _ = holed(60, 3, 3)
    with pytest.raises(fp.InputError, match="targets 0 and 1 differ"):
        solve_as(kind, A, B, missing="drop", **options)
    whole = ~np.isnan(np.hstack([A, B])).any(axis=1)
    B[~whole] = np.nan
    expected = fp.solve(A[whole], B[whole], **options).X
    np.testing.assert_allclose(solve_as(kind, A, B, missing="drop", **options).X, expected, rtol=1e-10)


@pytest.mark.parametrize("k", [3, 40])
@pytest.mark.parametrize("kind", ["dense", "stream"])
def test_bad_cells_are_named(k, kind):
    A, B, W = holed(60, 3, k)
    with pytest.raises(fp.InputError, match=r"A\[3, 0\] is nan"):
        solve_as(kind, A, np.nan_to_num(B), W)
    B[41], W[41] = 1.0, 1.0
    B[41, k - 1] = np.inf
    with pytest.raises(fp.InputError, match=rf"B\[41, {k - 1}\] is inf"):
        solve_as(kind, A, B, W, missing="drop")
    B[41, k - 1], A[41, 1] = 0.0, -np.inf
    with pytest.raises(fp.InputError, match=r"A\[41, 1\] is -inf"):
        solve_as(kind, A, B, W, missing="drop")
    with pytest.raises(fp.InputError, match="nothing to fit"):
        solve_as(kind, A, B * np.nan, missing="drop")


def test_the_callers_arrays_are_left_alone():
    arrays = holed(60, 3, 20)
    for array in arrays:
        array.flags.writeable = False
    assert np.isfinite(fp.solve(*arrays[:2], weights=arrays[2], missing="drop").X).all()


def test_counts_of_components_that_differ_are_listed_and_saved(tmp_path):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(40, 3))
    A[20:] *= [100, 1, 1]
    B = np.where(np.arange(40)[:, None] // 20 == [0, 1], A[:, :2], np.nan)
    columns = dict(zip(["x0", "x1", "x2", "y0", "y1"], np.hstack([A, B]).T, strict=True))
    model = fp.fit(pl.DataFrame(columns), y="y*", components=0.99)
    model.save(tmp_path / "model")
    model.report(tmp_path / "page.html")
    assert fp.load(tmp_path / "model").solution.components.tolist() == [3, 1]
    assert "1 to 3 components of A" in str(model.solution.route)
    assert fp.solve(A, B, components=2, missing="drop").components == 2


@pytest.mark.parametrize("intercept", [False, True])
def test_targets_with_fewer_rows_than_columns_get_the_shortest_answer_side_by_side(intercept):
    rng = np.random.default_rng(0)
    A, B = rng.normal(size=(12, 20)) * rng.uniform(0.5, 2, 20), rng.normal(size=(12, 30))
    B[3:][rng.random((9, 30)) < 0.5] = np.nan
    fit = fp.solve(A, B, intercept=intercept, missing="drop")
    assert fit.route.reason == "one small problem for each target"
    for t, known in enumerate(~np.isnan(B.T)):
        own = A[known] - intercept * A[known].mean(axis=0)
        assert fit.coef[:, t] == pytest.approx(np.linalg.pinv(own, rcond=1e-10) @ B[known, t], abs=1e-13)
        assert fit.predict(A[known])[:, t] == pytest.approx(B[known, t], abs=1e-13)
