import numpy as np

import footpoint as fp
from footpoint.report.terminal import table


def test_a_small_fit_shows_its_statistics_and_what_was_dropped():
    text = repr(fp.fit({"t": [0, 1, 2, 3, None], "y": [1, 2, 2, 4, 9]}, "y"))
    rows = [line.split() for line in text.splitlines()]
    assert ["t", "0.9", "0.265", "3.4", "0.0766"] in rows
    assert ["R-squared", "0.8526"] in rows
    assert ["Adjusted", "0.7789"] in rows
    assert "11.57, p = 0.0766" in text
    assert "0.5916 on 2 degrees of freedom" in text
    assert "1 row with missing values (missing cells: t 1)" in text


def test_statistics_that_do_not_apply_are_explained():
    text = repr(fp.fit({"t": [0, 1, 2, 3], "y": [1, 2, 2, 4]}, "y", ridge=1.0))
    assert "std. error" not in text
    assert "No standard errors" in text
    assert "ridge 1" in text


def test_a_large_fit_stays_short():
    r = np.random.default_rng(0)
    model = fp.fit({f"{side}{j}": r.normal(size=200) for side in "xy" for j in range(60)}, "y*", findings=False)
    assert len(repr(model).splitlines()) < 25
    assert "10 of 60 terms, 6 of 60 targets" in repr(model)


def test_wide_characters_line_up():
    assert table([["收入", "1"], ["e\u0301", "22"]]) == ["  收入   1", "  e\u0301     22"]


def test_the_loss_is_named_once():
    model = fp.fit({"t": range(7), "y": [0, 1.1, 1.9, 3.2, 3.9, 5, 20]}, "y", loss="huber", findings=False)
    (method,) = (line for line in repr(model).lower().splitlines() if "method" in line)
    assert method.count("huber") == 1
