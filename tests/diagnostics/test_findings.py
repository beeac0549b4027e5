import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import footpoint as fp
from benchmarks.findings import normal, simulate, tally
from footpoint.diagnostics import Code, Diagnosis, Labels
from footpoint.rows.inputs import as_rows

pytestmark = pytest.mark.filterwarnings("ignore::footpoint.RankWarning")


def findings(A, B, weights=None, intercept=True, **options):
    solution = fp.solve(A, B, intercept=intercept, weights=weights, **options)
    return {finding.code: finding for finding in fp.diagnose(A, B, solution, weights).findings}


@pytest.mark.parametrize(("m", "runs"), [(50, 240), (500, 60), (20_000, 6)])
def test_clean_data_seldom_gets_a_finding(m, runs):
    assert np.mean([bool(codes) for codes in tally(None, m, runs)]) <= 0.05


@pytest.mark.parametrize("fault", Code)
@pytest.mark.parametrize(("m", "runs"), [(50, 24), (20_000, 2)])
def test_a_planted_fault_gets_its_finding(fault, m, runs):
    assert np.mean([fault in codes for codes in tally(fault, m, runs)]) >= 0.9


def test_slight_faults_in_a_million_rows_are_significant_but_not_reported():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 1_000_000))
    noise = (noise + 0.05 * np.roll(noise, 1)) * np.exp(0.03 * x)
    assert findings(x[:, None], x + 0.03 * x * x + noise) == {}


@pytest.mark.parametrize(("number", "codes"), [(1, []), (2, ["curvature"]), (3, ["outliers"]), (4, ["leverage"])])
def test_anscombe(reference, number, codes):
    table = pd.read_csv(reference / "classic/anscombe.csv")
    A, b = table[[f"X{number}"]], table[f"Y{number}"]
    assert list(findings(A, b)) == list(findings(A.assign(one=1), b, intercept=False)) == codes


@pytest.mark.parametrize("intercept", [False, True])
def test_dye_data(reference, intercept):
    table = pd.read_csv(reference / "dye/dye_data.csv")
    A = table.filter(regex="^D")
    found = findings(A, table.filter(regex="^LS"), intercept=intercept)
    for dye in ("D307", "D317", "D327", "D555", "D575", "D58", "D980"):
        assert dye in found["collinearity"].columns
        assert dye in found["collinearity"].message
    assert set(found["rare_column"].columns) == set(A.columns[(A != 0).sum() <= 5])
    assert found["duplicate_rows"].evidence["distinct"] == 2414
    assert "random split leaks" in found["duplicate_rows"].message


@pytest.mark.parametrize("loss", ["squared", "huber", "absolute"])
def test_one_wild_value_on_an_exact_line(loss):
    t = np.arange(20.0)
    found = findings(t[:, None], np.where(t == 19, 500, 1 + 2 * t), loss=loss)
    assert [(one.code, one.rows) for one in found.values()] == [("outliers", (19,))]
    assert (found["outliers"].severity == "warning") == ("huber" in found["outliers"].remedy) == (loss == "squared")


@pytest.mark.parametrize("m", [200, 100_000])
def test_outliers_do_not_mask_each_other(m):
    A, B = simulate(None, normal, m, 1, seed=1)
    B[::10] += 12
    found = findings(A, B)
    assert list(found) == ["outliers"]
    assert np.mean(np.array(found["outliers"].rows) % 10 == 0) > 0.99
    assert found["outliers"].evidence["rows"] == pytest.approx(m / 10, rel=0.1)


OPTIONS = [{"ridge": 300.0}, {"components": 2}, {"bounds": (0, 0.1)}, {"loss": "huber"}, {"loss": "absolute"}]


@pytest.mark.parametrize("options", [*OPTIONS, {"loss": "total"}], ids=str)
@pytest.mark.parametrize("fault", [None, "curvature", "outliers", "heteroscedasticity"])
def test_the_bias_of_a_method_is_no_fault_of_the_data(options, fault):
    A, B = simulate(fault, normal, 400, 1, seed=1)
    assert list(findings(A, B, **options)) == [fault] * bool(fault)


@pytest.mark.parametrize("scale", [1e-150, 1.0, 1e150])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_units_and_origin_change_nothing(scale, offset):
    A, B = simulate("curvature", normal, 300, 1, seed=0)
    plain, moved = findings(A, B), findings((A + offset) * scale, (B + offset) / scale**0.5)
    assert [one.message for one in moved.values()] == [one.message for one in plain.values()] != []


def test_the_remedies_work():
    rng = np.random.default_rng(0)
    x, noise = rng.uniform(1, 10, size=(500, 2)), rng.normal(size=500)
    assert list(findings(x, x[:, 0] + x[:, 1] * noise)) == ["heteroscedasticity"]
    assert findings(x, x[:, 0] + x[:, 1] * noise, weights=x[:, 1] ** -2) == {}
    frame, product = pd.DataFrame(x, columns=["a", "b"]), x[:, 0] * x[:, 1]
    assert set(findings(frame, product + noise)["curvature"].columns) == {"a", "b"}
    assert findings(frame.assign(ab=product), product + noise) == {}
    assert "intercept=True" in findings(x, 50 + noise, intercept=False)["curvature"].remedy


def test_combinations_are_written_out():
    rng = np.random.default_rng(0)
    a, b, d, e = rng.normal(size=(4, 200))
    frame = pd.DataFrame({"a": a, "b": b, "c": a - 3 * b + 7, "d": d, "e": 2 * d + 0.01 * e, "f": 4.0, "g": 0.0})
    found = findings(frame, rng.normal(size=200))["collinearity"]
    forms = ("c = a − 3·b + 7", "a = 3·b + c − 7", "b = 0.333·a − 0.333·c + 2.33")
    assert any(form in found.message for form in forms)
    assert "f = 4" in found.message
    assert "g = 0" in found.message
    assert "e ≈ 2·d" in found.message or "d ≈ 0.5·e" in found.message
    assert findings(frame, a, ridge=1.0)["collinearity"].severity == "note"


def test_many_targets_give_one_finding_of_each_kind():
    A, B = simulate(None, normal, 300, 400, seed=0)
    B[:, :200] += A[:, :1] ** 2
    B[17, 333] += 30
    B[::7, 5] = np.nan
    solution = fp.solve(A, B, intercept=True, missing="drop")
    curvature, outliers = fp.diagnose(A, B, solution).findings
    assert (curvature.code, curvature.columns[0]) == ("curvature", 0)
    assert max(curvature.targets) < 200
    assert (outliers.rows, outliers.targets) == ((17,), (333,))
    assert json.loads(json.dumps(outliers.as_dict(), allow_nan=False))["rows"] == [17]


def test_picking_the_most_extreme_of_many_targets_raises_no_alarm():
    assert findings(*simulate(None, normal, 100, 20_000, seed=0)) == {}


@pytest.mark.parametrize("options", [{}, {"ridge": 50.0}, {"components": 5}])
def test_a_wide_problem_is_called_that(options):
    rng = np.random.default_rng(0)
    found = findings(rng.normal(size=(40, 300)), rng.normal(size=40), **options)
    assert list(found) == ["collinearity"]
    assert "300 columns but only 40 rows" in found["collinearity"].message
    assert found["collinearity"].severity == ("note" if options else "warning")


@pytest.mark.parametrize("ridge", [0.0, 100.0])
def test_many_sparse_columns(ridge):
    rng = np.random.default_rng(0)
    A = sparse.random_array((20_000, 400), density=0.02, format="csr", rng=rng)
    b = A @ rng.normal(size=400) + rng.normal(size=20_000)
    assert findings(A, b, ridge=ridge) == {}
    b[77] += 15
    assert findings(A, b, ridge=ridge)["outliers"].rows == (77,)


def test_a_code_for_missing_values_is_far_from_the_rest():
    A, B = simulate(None, normal, 2000, 1, seed=0)
    A[::50, 2] = -999
    found = findings(A, B)["leverage"]
    assert (found.columns, sorted(found.rows)) == ((2,), list(range(0, 2000, 50)))


def test_the_largest_of_a_long_tail_is_named_if_it_tilts_the_fit():
    x, noise = np.geomspace(0.01, 1000, 200) ** 3, np.random.default_rng(0).normal(size=200)
    b = x + 1e6 * noise
    assert "leverage" not in findings(x[:, None], b)
    b[-1] *= 1.5
    found = findings(x[:, None], b)["leverage"]
    cooks = fp.diagnose(x[:, None], b, fp.solve(x[:, None], b, intercept=True)).cooks
    assert (found.rows[0], found.evidence["cooks"]) == (199, pytest.approx(cooks[199]))


def test_a_missing_term_is_written_as_a_formula_takes_it():
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, 300))
    table = {"x": x, "z": z, "y": x * z + noise, "y2": x**3 + noise}
    for target in ("y", "y2"):
        model = fp.fit(table, formula=f"{target} ~ x + z")
        rows = as_rows(np.column_stack([x, z]), table[target])[0]
        (finding,) = Diagnosis(rows, model.solution, Labels(model.terms, command_line=True)).findings
        written = finding.remedy.removeprefix("Add ").partition(" to --formula")[0]
        assert fp.fit(table, formula=f"{target} ~ x + z + {written}").findings == ()


def test_rows_that_coincide_by_chance_are_not_copies():
    rng = np.random.default_rng(0)
    A = rng.integers(2, size=(3000, 4))
    assert "duplicate_rows" not in findings(A, A[:, 0] + rng.integers(5, size=3000))


@pytest.mark.parametrize("originals", [1, 3000, 30_000])
def test_copies_are_estimated_in_many_rows(originals):
    A, B = simulate(None, normal, 300_000, 1, seed=0)
    A[-30_000:], B[-30_000:] = A[np.arange(30_000) % originals], B[np.arange(30_000) % originals]
    assert findings(A, B)["duplicate_rows"].evidence["copies"] == pytest.approx(30_000, rel=0.15)


@pytest.mark.parametrize("m", [1, 2, 3, 6, 30])
@pytest.mark.parametrize("n", [0, 1, 2])
@pytest.mark.parametrize("intercept", [False, True])
def test_exact_and_tiny_fits_have_no_pattern(m, n, intercept):
    A = np.random.default_rng(0).normal(size=(m, n))
    B = np.column_stack([A.sum(axis=1) + intercept, np.zeros(m)])
    assert set(findings(A, B, intercept=intercept)) <= {"collinearity", "duplicate_rows"}


def test_a_small_diagnosis_loads_nothing_slow():
    script = (
        "import sys, numpy as np, footpoint as fp; A = np.random.default_rng(0).normal(size=(20_000, 3)); "
        "fp.diagnose(A[:, 1:], A[:, 0], fp.solve(A[:, 1:], A[:, 0])).findings; "
        "print([name for name in ('numba', 'scipy.stats', 'matplotlib') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
