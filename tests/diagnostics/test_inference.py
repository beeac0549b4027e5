import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse

import footpoint as fp


def problem(m=60, n=4, k=3):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(m, n)) + rng.normal(size=(m, 1)) + 2
    return A, A @ rng.normal(size=(n, k)) / 4 + rng.normal(size=(m, k)), rng.uniform(0.2, 3, size=m)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_agrees_with_statsmodels(intercept, weighted):
    A, B, w = problem()
    ours = fp.Inference(fp.solve(A, B, intercept=intercept, weights=w if weighted else None))
    design = np.column_stack([A, np.ones(len(A))]) if intercept else A
    new = design * ([3] * 4 + [1] * intercept)
    intervals = ours.intervals(new[:, :4], 0.9, weights=w)
    for t in range(3):
        fit = sm.WLS(B[:, t], design, w if weighted else 1.0).fit()
        theirs = fit.get_prediction(new, weights=w)
        pairs = [
            (ours.stderr[:, t], fit.bse[:4]),
            (ours.t[:, t], fit.tvalues[:4]),
            (ours.p[:, t], fit.pvalues[:4]),
            (np.array(ours.confidence(0.8))[:, :, t].T, fit.conf_int(0.2)[:4]),
            ((ours.r_squared[t], ours.adjusted_r_squared[t]), (fit.rsquared, fit.rsquared_adj)),
            ((ours.f[t], ours.f_p[t], ours.sigma[t] ** 2), (fit.fvalue, fit.f_pvalue, fit.scale)),
            (np.array(intervals.confidence)[:, :, t].T, theirs.conf_int(alpha=0.1)),
            (np.array(intervals.prediction)[:, :, t].T, theirs.conf_int(obs=True, alpha=0.1)),
        ]
        if intercept:
            pairs.append(((ours.intercept_t[t], ours.intercept_p[t]), (fit.tvalues[4], fit.pvalues[4])))
            pairs.append((np.array(ours.intercept_confidence())[:, t], fit.conf_int()[4]))
        for found, expected in pairs:
            assert_allclose(found, expected, rtol=1e-9)


def test_variance_inflation_is_one_over_the_unexplained_share():
    A, B, _ = problem()
    shares = [sm.OLS(A[:, j], sm.add_constant(np.delete(A, j, 1))).fit().rsquared for j in range(4)]
    assert_allclose(fp.Inference(fp.solve(A, B, intercept=True)).vif, 1 / (1 - np.array(shares)), rtol=1e-9)


@pytest.mark.parametrize("unit", [1e-8, 1e12])
def test_units_change_no_test(unit):
    A, B, _ = problem()
    plain, scaled = (fp.Inference(fp.solve(M, B, intercept=True)) for M in (A, A * [1, unit, 1, 1]))
    for name in ("t", "p", "vif", "f"):
        assert_allclose(getattr(scaled, name), getattr(plain, name), rtol=1e-9)


def test_rows_of_weight_zero_are_absent():
    A, B, _ = problem(20, 2, 1)
    weighted = fp.Inference(fp.solve(A, B, weights=np.arange(20) < 10))
    alone = fp.Inference(fp.solve(A[:10], B[:10]))
    assert weighted.solution.dof == 8
    for name in ("stderr", "p", "adjusted_r_squared", "f_p"):
        assert_allclose(getattr(weighted, name), getattr(alone, name), rtol=1e-12)


def test_each_target_keeps_its_own_rows():
    A, B, _ = problem()
    B[:7, 0] = B[:, 2] = np.nan
    with pytest.warns(UserWarning, match="2"):
        ours = fp.Inference(fp.solve(A, B, intercept=True, missing="drop"))
    for t, rows in enumerate([slice(7, None), slice(None)]):
        alone = fp.Inference(fp.solve(A[rows], B[rows, t], intercept=True))
        assert_allclose(ours.p[:, t], alone.p, rtol=1e-9)
        assert_allclose((ours.f[t], ours.adjusted_r_squared[t]), (alone.f, alone.adjusted_r_squared), rtol=1e-9)
        assert_allclose(ours.intervals(A).prediction[0][:, t], alone.intervals(A).prediction[0], rtol=1e-9)
    assert np.isnan([ours.r_squared[2], *ours.p[:, 2], *ours.intervals(A).stderr[:, 2]]).all()


@pytest.mark.parametrize("options", [{"ridge": 1.0}, {"components": 2}, {"bounds": (0.1, None)}, {"loss": "huber"}])
def test_says_when_tests_do_not_hold(options):
    A, B, _ = problem()
    ours = fp.Inference(fp.solve(A, B[:, 0], intercept=True, **options))
    assert "ordinary least squares" in ours.caveat
    assert np.isnan([*ours.t, *ours.p, *ours.confidence()[0], ours.f, *ours.intervals(A).prediction[1]]).all()
    rest = B[:, 0] - ours.solution.predict(A)
    assert_allclose(ours.r_squared, 1 - rest @ rest / np.var(B[:, 0]) / len(A))


def test_a_fit_through_every_row_has_no_tests():
    ours = fp.Inference(fp.solve([[0], [1]], [1, 3], intercept=True))
    assert "every row" in ours.caveat
    assert np.isnan([*ours.p, ours.f, ours.adjusted_r_squared, *ours.intervals([2]).stderr]).all()


def test_dependent_columns_leave_the_rest_valid():
    A, B, _ = problem()
    with pytest.warns(fp.RankWarning):
        ours = fp.Inference(fp.solve(np.column_stack([A, 2 * A[:, 0]]), B, intercept=True))
    alone = fp.Inference(fp.solve(A, B, intercept=True))
    assert np.isnan(ours.p[[0, 4]]).all()
    assert np.isinf(ours.vif[[0, 4]]).all()
    assert_allclose(ours.p[1:4], alone.p[1:], rtol=1e-9)
    new = np.array([[1, 2, 3, 4, 2], [1, 2, 3, 4, 2.5]])
    assert_allclose(ours.intervals(new).stderr[0], alone.intervals(new[:1, :4]).stderr[0], rtol=1e-9)
    assert np.isnan(ours.intervals(new).stderr[1]).all()
    assert ours.outside(new).tolist() == [False, True]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_row_may_be_outside_though_each_value_is_ordinary(form):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(500, 1)) + 0.05 * rng.normal(size=(500, 2))
    ours = fp.Inference(fp.solve(A, rng.normal(size=500), intercept=True))
    new = np.array([[2, 2], [1, -1], [30, 30], [np.nan, 0]])
    assert ours.outside(form(new)).tolist() == [False, True, True, False]
    assert not ours.outside(form(A)).any()
    z = new[:3] - A.mean(axis=0)
    assert_allclose(ours.distance(form(new))[:3] ** 2, np.vecdot(z @ np.linalg.inv(np.cov(A.T, ddof=0)), z))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_wide_fit_measures_distance_column_by_column(form):
    A = np.random.default_rng(0).normal(5, 2, size=(20, 50))
    ours = fp.Inference(fp.solve(A, A[:, 0], intercept=True, ridge=1.0))
    assert_allclose(ours.distance(form(A)), np.linalg.norm((A - A.mean(axis=0)) / A.std(axis=0), axis=1))
    assert ours.outside(form(A[:2] * [[1], [5]])).tolist() == [False, True]


def test_bad_input_is_named():
    A, B, _ = problem()
    ours = fp.Inference(fp.solve(A, B))
    with pytest.raises(fp.InputError, match="not 95"):
        ours.confidence(95)
    with pytest.raises(fp.InputError, match="4 real columns"):
        ours.intervals(A[:, :3])
    with pytest.raises(fp.InputError, match="60 rows"):
        ours.intervals(A, weights=[1, 2])
    with pytest.raises(fp.InputError, match="real data"):
        fp.Inference(fp.solve(A * 1j, B))
    with pytest.raises(fp.InputError, match="not a tuple"):
        fp.diagnose(A, B, fp.lstsq(A, B))


def test_hald(reference):
    table = np.loadtxt(reference / "classic/hald.csv", delimiter=",", skiprows=1, usecols=range(1, 6))
    ours = fp.Inference(fp.solve(table[:, 1:], table[:, 0], intercept=True))
    assert_allclose([ours.intercept_stderr, *ours.stderr], [70.0710, 0.7448, 0.7238, 0.7547, 0.7091], atol=5e-5)
    assert set(ours.findings[0].columns) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("name", "degree", "digits"),
    [("Norris", 1, 12), ("NoInt1", 1, 12), ("Longley", 1, 12), ("Wampler4", 5, 12), ("Filip", 10, 7)],
)
def test_nist(reference, name, degree, digits):
    """Filip's powers lose all but seven digits by being rounded to float64."""
    lines = (reference / f"nist/{name}.dat").read_text().splitlines()
    words, table = [line.split() for line in lines[30:60]], np.loadtxt(lines[60:])
    errors = [float(line[2]) for line in words if len(line) == 3 and line[0][0] == "B"]
    r_squared = next(float(line[1]) for line in words if line[:1] == ["R-Squared"])
    f = next(float(line[-1]) for line in words if line[:1] == ["Regression"])
    A, intercept = np.hstack([table[:, 1:] ** power for power in range(1, degree + 1)]), name != "NoInt1"
    ours = fp.Inference(fp.solve(A, table[:, 0], intercept=intercept))
    found = [ours.intercept_stderr] * intercept + [*ours.stderr, ours.r_squared, ours.f]
    assert_allclose(found, [*errors, r_squared, f], rtol=10.0**-digits)
