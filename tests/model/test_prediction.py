import csv

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import footpoint as fp
from footpoint.errors import ExtrapolationWarning


@pytest.fixture
def data():
    r = np.random.default_rng(0)
    frame = pd.DataFrame({"t": r.uniform(0, 10, 50), "shop": r.choice(["a", "b"], 50), "w": r.uniform(1, 9, 50)})
    return frame.assign(y=1 + 2 * frame.t + r.normal(size=50))


def test_columns_are_matched_by_name_and_rows_keep_their_places(data):
    model = fp.fit(data, "y", ["t", "shop"])
    new = {"other": ["x"] * 3, " SHOP": ["b", None, "a"], "T": ["5", "1", "NA"]}
    expected = model.solution.intercept + model.solution.coef @ [5, 1]
    np.testing.assert_allclose(model.predict(new), [expected, np.nan, np.nan])
    assert model.predict_table(new, keep="other").columns == ["other", "y", "outside"]
    assert model.predict(data[:0]).shape == (0,)


def test_what_is_absent_or_unseen_is_named(data):
    model = fp.fit(data, "y", ["t", "shop"])
    with pytest.raises(fp.InputError, match="no column 'shop'"):
        model.predict({"t": [1]})
    with pytest.raises(fp.InputError, match="lacks the columns 't', 'shop'"):
        model.predict({"u": [1]})
    with pytest.raises(fp.InputError, match=r"row 1: column 'shop' holds 'c'.*'a', 'b'"):
        model.predict({"t": [1, 2], "shop": ["a", "c"]})


def test_intervals_agree_with_statsmodels(data):
    model = fp.fit(data, "y", ["t", "shop"], weights="w")
    expected = smf.wls("y ~ t + shop", data, weights=data.w).fit().get_prediction(data, weights=data.w)
    found = model.predict_table(data, interval=0.9).select("y_lower", "y_upper").to_numpy()
    np.testing.assert_allclose(found, expected.conf_int(obs=True, alpha=0.1), rtol=1e-9)
    with pytest.warns(UserWarning, match="weight of 1"):
        model.predict_table(data.drop(columns="w"), interval=0.9)
    with pytest.raises(fp.InputError, match=r"no intervals.*ridge"):
        fp.fit(data, "y", "t", ridge=1.0).predict_table(data, interval=0.9)


@pytest.mark.parametrize("findings", [True, False])
def test_rows_far_outside_are_flagged_and_training_rows_are_not(data, findings):
    data = data.assign(rare=np.eye(50)[0] * 0.1, twin=data.t + 1e-3 * data.w)
    model = fp.fit(data, "y", ["t", "rare", "twin"], findings=findings)
    assert model.predict_table(data)["outside"].count() == 0
    new = {"t": [5, 5, 2], "rare": [0.1, 2.4, 0], "twin": [5.005, 5.005, 8]}
    inside, dose, combination = model.predict_table(new)["outside"]
    assert (inside, dose) == (None, "rare is 2.4, but was fitted from 0 to 0.1")
    assert "combination" in combination
    with pytest.warns(ExtrapolationWarning, match="2 of the rows.*row 1: rare"):
        model.predict(new)


def test_dates_keep_the_order_that_the_fit_showed():
    model = fp.fit({"day": ["01/13/2024", "01/20/2024", "02/05/2024"], "y": [13, 20, 36]}, "y", "day")
    np.testing.assert_allclose(model.predict({"day": ["02/01/2024", "2024-02-02"]}), [32, 33])


def test_exported_names_stay_text_and_numbers_keep_their_digits(tmp_path):
    r = np.random.default_rng(0)
    names = ["=1+1", "@SUM(A1)", "-5", '+a,"b"', "^x.*$"]
    model = fp.fit({name: r.normal(size=20) for name in [*names, "term", "=y"]}, ["term", "=y"])
    model.export(tmp_path / "coefficients.csv")
    header, *rows = csv.reader((tmp_path / "coefficients.csv").read_text().splitlines())
    assert header == ["term_", "term", "'=y"]
    assert [row[0] for row in rows] == ["(intercept)", "'=1+1", "'@SUM(A1)", "-5", '\'+a,"b"', "^x.*$"]
    np.testing.assert_array_equal(np.array(rows)[1:, 1:].astype(float), model.solution.coef)


def test_kept_columns_are_copied_as_written(tmp_path):
    (path := tmp_path / "new.csv").write_text("country,t\nNA,1\nnull,NA\nSource: us\n")
    table = fp.fit({"t": [0, 1, 2], "y": [1, 2, 3]}, "y", findings=False).predict_table(path, keep="country")
    assert table["country"].to_list() == ["NA", "null"]
    assert table["y"].to_list() == [pytest.approx(2), None]
