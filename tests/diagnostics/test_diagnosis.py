import dask.array as da
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse

import footpoint as fp
from footpoint.diagnostics import Diagnosis
from footpoint.rows import Block
from tests.problems import conditioned, rational, rounded
from tests.streams import StreamRows


def problem(m=80, n=4, k=2):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(m, n)) + 2
    return A, A @ rng.normal(size=(n, k)) + rng.normal(size=(m, k)), rng.uniform(0.2, 3, size=m)


def streamed(A, B, solution, weights, size=33):
    whole = Block(A, B, weights)
    return Diagnosis(StreamRows(lambda: (whole[i : i + size] for i in range(0, len(A), size))), solution)


KINDS = {
    "dense": fp.diagnose,
    "sparse": lambda A, *rest: fp.diagnose(sparse.csr_array(A), *rest),
    "dask": lambda A, *rest: fp.diagnose(da.from_array(A, chunks=(len(A) // 3, -1)), *rest),
    "stream": lambda A, *rest: streamed(A, *rest, size=len(A) // 3),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_agrees_with_statsmodels(kind, intercept, weighted):
    A, B, w = problem()
    weights, roots = (w, np.sqrt(w)) if weighted else (None, np.ones(len(A)))
    ours = KINDS[kind](A, B, fp.solve(A, B, intercept=intercept, weights=weights), weights)
    design = np.column_stack([A, np.ones(len(A))]) if intercept else A
    for t in range(2):
        fit = sm.OLS(B[:, t] * roots, design * roots[:, None]).fit()
        influence = fit.get_influence()
        assert_allclose(ours.residuals[:, t] * roots, fit.resid, rtol=1e-9)
        assert_allclose(ours.leverage, influence.hat_matrix_diag, rtol=1e-9)
        assert_allclose(ours.standardized[:, t], influence.resid_studentized_internal, rtol=1e-9)
        assert_allclose(ours.studentized[:, t], influence.resid_studentized_external, rtol=1e-9)
        assert_allclose(ours.cooks[:, t], influence.cooks_distance[0], rtol=1e-9)
        errors = [*ours.robust_stderr[:, t], ours.intercept_robust_stderr[t]]
        assert_allclose(errors[: 4 + intercept], fit.HC3_se, rtol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_rows_gives_the_same_findings(kind):
    rng = np.random.default_rng(0)
    A = np.column_stack([rng.normal(size=(30_000, 2)), np.isin(np.arange(30_000), [5, 29_000])])
    A[12_345, 1] = 500
    B = A[:, :1] + A[:, :1] ** 2 + rng.normal(size=(30_000, 1))
    B[22_222] += 40
    A[:3000, :2], B[:3000] = A[25_000:28_000, :2], B[25_000:28_000]
    found = {one.code: one for one in KINDS[kind](A, B, fp.solve(A, B, intercept=True), None).findings}
    assert list(found) == ["rare_column", "duplicate_rows", "leverage", "curvature", "outliers"]
    assert (found["rare_column"].columns, found["leverage"].columns, found["curvature"].columns) == ((2,), (1,), (0,))
    assert (found["leverage"].rows, found["outliers"].rows) == ((12_345,), (22_222,))
    assert found["duplicate_rows"].evidence["copies"] == 2999


def test_a_frame_may_mix_numbers_booleans_and_nullable_integers():
    A, B, _ = problem()
    frame = pd.DataFrame({"x": A[:, 0], "on": A[:, 1] > 2, "count": pd.array([None, *range(79)], "Int64")})
    plain = np.column_stack([A[:, 0], A[:, 1] > 2, [np.nan, *range(79)]])
    leverages = [fp.diagnose(M, B, fp.solve(M, B, missing="drop")).leverage for M in (frame, plain)]
    assert_allclose(*leverages, rtol=1e-12)


def test_findings_take_one_pass_and_the_tests_none():
    A, B, _ = problem()
    passes = []

    def read():
        passes.append(None)
        yield Block(A, B)

    diagnosis = Diagnosis(StreamRows(read), fp.solve(A, B, intercept=True))
    _ = diagnosis.p, diagnosis.vif, diagnosis.r_squared, diagnosis.findings, diagnosis.reach, repr(diagnosis)
    assert len(passes) == 1


def exact_leverage(A):
    Z = rational(np.column_stack([A, np.ones(len(A))]))
    return rounded(Z * (Z.transpose() * Z).solve(Z.transpose())).diagonal()


@pytest.mark.parametrize(("condition", "offset"), [(1e3, 0), (1e6, 0), (1e11, 0), (1, 1e5), (1, 1e11), (1e4, 1e6)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_leverage_keeps_its_digits(condition, offset, form):
    A, b = conditioned(60, 5, condition) + offset, np.arange(60.0)
    assert_allclose(fp.diagnose(form(A), b, fp.solve(A, b, intercept=True)).leverage, exact_leverage(A), rtol=1e-9)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, np.int16, sparse.csr_array])
def test_leverage_of_many_rows(form):
    """Enough for the kernels, with a ragged last tile, a dependent column and a missing cell in it."""
    rng = np.random.default_rng(0)
    A = rng.integers(1, 9, size=(30_011, 21)) * (rng.random((30_011, 21)) < 0.3) * 1.0
    A[:, 3], b, first = A[:, 5] + A[:, 7], rng.normal(size=30_011), 3 * (form is not np.int16)
    A[range(first), [3, 5, 7][:first]] = np.nan
    with pytest.warns(fp.RankWarning):
        solution = fp.solve(A, b, intercept=True, missing="drop")
    Q = np.linalg.qr(np.column_stack([np.delete(A, 3, axis=1), np.ones(len(A))])[first:])[0]
    assert_allclose(fp.diagnose(form(A), b, solution).leverage, [0] * first + [*np.vecdot(Q, Q)], rtol=1e-9)


@pytest.mark.parametrize("intercept", [False, True])
def test_leverage_of_a_wide_matrix(intercept):
    A = np.random.default_rng(0).normal(size=(5, 12))[[0, 1, 2, 3, 4, 4]]
    weights = [1, 2, 0, 1, 1, 3]
    solution = fp.solve(A, A[:, 0], intercept=intercept, weights=weights, ridge=1.0)
    assert_allclose(fp.diagnose(A, A[:, 0], solution, weights).leverage, [1, 1, 0, 1, 0.25, 0.75])


def test_a_constant_column_counts_as_an_intercept():
    A, B, w = problem()
    A += 1000
    ones = np.column_stack([A, np.full(len(A), 2.0)])
    explicit = fp.diagnose(ones, B, fp.solve(ones, B, weights=w), w)
    implicit = fp.diagnose(A, B, fp.solve(A, B, weights=w, intercept=True), w)
    for name in ("r_squared", "adjusted_r_squared", "f", "f_p", "cooks"):
        assert_allclose(getattr(explicit, name), getattr(implicit, name), rtol=1e-9)
    assert_allclose(explicit.vif, [*implicit.vif, np.nan], rtol=1e-9)
    assert explicit.findings == ()


def test_missing_cells_and_weights_per_cell():
    A, B, w = problem()
    A[0, 1] = B[1:9, 0] = np.nan
    W = np.column_stack([w, w[::-1] * (np.arange(80) != 50)])
    ours = fp.diagnose(A, B, fp.solve(A, B, intercept=True, weights=W, missing="drop"), W)
    for t, rows in enumerate([np.arange(9, 80), np.delete(np.arange(80), [0, 50])]):
        data = A[rows], B[rows, t]
        alone = fp.diagnose(*data, fp.solve(*data, intercept=True, weights=W[rows, t]), W[rows, t])
        for name in ("leverage", "studentized", "cooks"):
            assert_allclose(getattr(ours, name)[rows, t], getattr(alone, name), rtol=1e-9)
        assert_allclose(ours.robust_stderr[:, t], alone.robust_stderr, rtol=1e-9)
        assert not np.delete(ours.leverage[:, t], rows).any()
        assert np.isnan(np.delete(ours.studentized[:, t], rows)).all()


def test_a_row_that_decides_a_coefficient_has_no_residual_to_judge():
    A, B, _ = problem()
    A[:, 3] = np.arange(80) == 7
    ours = fp.diagnose(A, B[:, 0], fp.solve(A, B[:, 0], intercept=True))
    assert np.flatnonzero(np.isnan(ours.studentized)).tolist() == np.flatnonzero(np.isnan(ours.cooks)).tolist() == [7]
    rest = np.delete(A[:, :3], 7, axis=0), np.delete(B[:, 0], 7)
    without = fp.diagnose(*rest, fp.solve(*rest, intercept=True))
    assert_allclose(ours.robust_stderr, [*without.robust_stderr, np.nan], rtol=1e-9)


def test_a_ridge_leaves_the_leverage_alone_valid():
    A, B, _ = problem()
    ours = fp.diagnose(A, B, fp.solve(A, B, ridge=5.0))
    assert np.isnan(np.vstack([ours.studentized, ours.cooks, ours.robust_stderr])).all()
    assert_allclose(ours.leverage, fp.diagnose(A, B, fp.solve(A, B)).leverage)


@pytest.mark.parametrize("name", ["findings", "leverage", "studentized", "robust_stderr"])
def test_other_rows_than_the_fit_had_are_refused(name):
    A, B, w = problem()
    solution = fp.solve(A, B, weights=w)
    for data in [(A, B, solution), (A[:70], B[:70], solution, w[:70]), (A[:, :3], B, solution, w)]:
        with pytest.raises(fp.InputError, match="the same A, B and weights"):
            getattr(fp.diagnose(*data), name)
