import formulaic
import numpy as np
import pandas as pd
import pytest

import footpoint as fp
from footpoint.selection.splits import Holdout
from footpoint.tables import transforms
from footpoint.tables.choice import Choice
from footpoint.tables.dataset import read_dataset


def table(rows=120, seed=0):
    r = np.random.default_rng(seed)
    columns = {"x": r.uniform(1, 5, rows), "z": r.normal(size=rows), "mass (g)": r.uniform(1, 2, rows)}
    frame = pd.DataFrame({**columns, "a": r.choice(list("pqr"), rows), "b": r.integers(8, 12, rows)})
    return frame.assign(y=np.exp(np.sin(frame.x) + 0.1 * r.normal(size=rows)))


@pytest.mark.parametrize(
    "right",
    [
        "x * z + log(x) + np.sin(z) + I(x**2) + {x / (2 + z**2)}",
        "poly(x, 3) + center(z) + scale(`mass (g)`)",
        "poly(center(x), 2, raw=True) - 1",
        "bs(x, df=6) + a",
        "bs(x, knots=[2, 3], degree=2):a",
        "cr(x, df=4, constraints='center') + cc(z, df=3, constraints='center')",
        "a * C(b) + a:x",
        "a:C(b)",
        "0 + a + C(b)",
        "(x + z + a)**2",
        "C(a, levels=['r', 'p', 'q']) + I(x > 3)",
    ],
)
def test_fits_and_predictions_agree_with_formulaic(right):
    train, new = table(), table().iloc[::-7]
    model = fp.fit(train, formula=f"log(y) ~ {right}", findings=False)
    B, A = formulaic.model_matrix(f"log(y) ~ {right}", train)
    X = np.linalg.lstsq(A.to_numpy(float), B.to_numpy(float)[:, 0])[0]
    assert len(model.terms) + model.design.intercept == A.shape[1]
    ours = model.coefficients()["log(y)"].to_numpy()
    np.testing.assert_allclose(np.sort(ours), np.sort(X), atol=1e-9)
    np.testing.assert_allclose(model.predict(new), A.model_spec.get_model_matrix(new).to_numpy(float) @ X, atol=1e-9)


def test_names_constants_and_the_dot():
    data = table().rename(columns={"z": "Air.Flow"})
    assert fp.fit(data, formula="Y ~ . - b").terms == ("x", "Air.Flow", "mass (g)")
    model = fp.fit(data, "y", formula="~ sin(2 * pi * X) + abs(Air.Flow)")
    A = np.column_stack([np.sin(2 * np.pi * data.x), data["Air.Flow"].abs()])
    np.testing.assert_allclose(model.solution.coef, fp.solve(A, data.y, intercept=True).coef)


def test_a_spline_that_sums_to_one_gives_up_a_column_beside_an_intercept():
    assert fp.fit(table(), formula="y ~ cr(x, df=5)").solution.rank == 4
    assert fp.fit(table(), formula="y ~ cr(x, df=5) - 1").solution.rank == 5


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + x**2", r"write I\(x\*\*2\)"),
        ("y ~ x + log(x)^2", r"write I\(log\(x\)\*\*2\)"),
        ("y ~ I(x^2)", r"with \*\*"),
        ("y ~ I(x - x.mean())", "not allowed"),
        ("y ~ print(x)", "not allowed"),
        ("y ~ {[v for v in x]}", "not allowed"),
        ("y ~ log(x, z)", "not allowed"),
        ("y ~ bs(x, df=len(x))", "written out"),
        ("y ~ bs(x, df=100000)", "more than 500"),
        ("y ~ bs(x, knots=list(range(9)))", "written out"),
        ("y ~ bs(x, wrong=1)", "these options"),
        ("y ~ poly(b, 4)", "distinct values"),
        ("y ~ log(z)", r"row \d+: 'log\(z\)' is nan"),
        ("y ~ I(9**9**9 * x)", "is inf"),
        ("y ~ log(a)", "not a number"),
        ("y ~ x + (", "cannot be read"),
        ("y ~ x | z", "cannot be read"),
        ("y ~ 2:x", "inside I"),
        ("y ~ w", "no column 'w'"),
        ("y ~ y + x", "both as a target"),
        ("y ~ 1", "no column to predict from"),
        ("y ~ C(a, levels=['p', 'q'])", "holds 'r'"),
        ("poly(y, 2) ~ x", "several columns"),
        ("x + z", "name the targets"),
    ],
)
def test_refusals(formula, message):
    with pytest.raises(fp.InputError, match=message):
        fp.fit(table(), formula=formula)


def test_held_out_rows_teach_the_transforms_nothing():
    data = table()
    dataset = read_dataset(data, Choice(formula="y ~ scale(x) + bs(z, df=5)"))
    for train, test in dataset.splits(Holdout(0.3, repeats=3)):
        train, test = train.load(), test.load()
        assert sorted([*train.row_numbers, *test.row_numbers]) == list(range(len(data)))
        alone = read_dataset(data.iloc[train.row_numbers], Choice(formula="y ~ scale(x) + bs(z, df=5)"))
        np.testing.assert_allclose(train.A, alone.rows.load().A, atol=1e-13)
        seen = data.x.iloc[train.row_numbers]
        np.testing.assert_allclose(test.A[:, 0], (data.x.iloc[test.row_numbers] - seen.mean()) / seen.std())


def test_what_is_learnt_does_not_depend_on_the_pieces(monkeypatch, request):
    monkeypatch.setattr(transforms, "SAMPLE", 500)
    data = table(4000).sort_values("x")
    choice = Choice(formula="y ~ bs(x, df=6) + center(x):a")
    whole = read_dataset(data, choice).design.states
    request.getfixturevalue("stream")()
    streamed = read_dataset(data, choice).design.states
    knots = streamed["bs(Q('x'), df=6)"]["knots"]
    assert knots == whole["bs(Q('x'), df=6)"]["knots"]
    assert (knots[0], knots[-1]) == (data.x.min(), data.x.max())
    np.testing.assert_allclose(knots[4:7], data.x.quantile([0.25, 0.5, 0.75]), atol=0.05)
    assert streamed["center(Q('x'))"]["center"] == pytest.approx(data.x.mean(), rel=1e-14)
