"""Totals are left out or refused, and rows that only resemble them are kept."""

import numpy as np
import pandas as pd
import pytest

import footpoint as fp
from footpoint.tables.choice import Choice
from footpoint.tables.dataset import read_dataset
from footpoint.tables.reading import Reading


def shops(count=12):
    """In cents, so that sums are exact."""
    values = np.random.default_rng(0).integers(1_000, 90_000, size=(count, 3))
    return [(f"shop {place}", *row) for place, row in enumerate(values)]


def total(label, rows):
    return label, *np.sum([row[1:] for row in rows], axis=0)


def with_subtotals(rows, label, size=4):
    groups = [rows[start : start + size] for start in range(0, len(rows), size)]
    return [row for place, group in enumerate(groups) for row in [*group, total(label.format(place), group)]]


def text(rows):
    return "shop,a,b,y\n" + "".join(f"{name},{','.join(f'{v / 100:.2f}' for v in row)}\n" for name, *row in rows)


def read(data, x=("a", "b"), **reading):
    dataset = read_dataset(data, Choice("y", x), Reading(**reading))
    block = dataset.rows.load()
    return np.hstack([block.A, block.B]), dataset


ROWS = shops()
LABELS = ["Total", "TOTAL:", "Total (all)", "Grand total", "Sum", "Summe", "合计", "All", "All shops", "World", ""]


@pytest.mark.parametrize("place", [0, 5, 12])
@pytest.mark.parametrize("label", LABELS)
def test_a_total_is_left_out_wherever_it_stands(write, label, place):
    values, dataset = read(write(text([*ROWS[:place], total(label, ROWS), *ROWS[place:]])))
    np.testing.assert_array_equal(values, read(write(text(ROWS)))[0])
    assert f"line {place + 2}." in dataset.notes[-1]
    assert (dataset.tally.used, dataset.tally.dropped, dataset.tally.high[0]) == (12, 0, values[:, 0].max())


@pytest.mark.parametrize("grand", [[], [total("Grand total", ROWS)]])
@pytest.mark.parametrize("label", ["Subtotal", "Region {} total", "Total for region {}", "All in {}", ""])
def test_subtotals_are_left_out(write, label, grand):
    values, _ = read(write(text(with_subtotals(ROWS, label) + grand) + "Source: us\n"))
    np.testing.assert_array_equal(values, read(write(text(ROWS)))[0])


def test_subtotals_with_a_blank_in_a_later_column_are_left_out(write):
    content = "".join(f"North,{line}\n" for line in text(with_subtotals(ROWS, "")).splitlines())
    np.testing.assert_array_equal(read(write(content))[0], read(write(text(ROWS)))[0])


@pytest.mark.parametrize("streamed", [False, True])
def test_totals_do_not_depend_on_pieces_or_memory(write, stream, streamed):
    rows = shops(2000)
    clean = fp.fit(write(text(rows), "clean.csv"), "y")
    if streamed:
        stream()
    for messy in ([total("", rows), *rows], [*with_subtotals(rows, "Subtotal", 50), total("Total", rows)]):
        model = fp.fit(write(text(messy)), "y")
        assert model.rows == 2000
        np.testing.assert_allclose(model.solution.coef, clean.solution.coef, rtol=1e-11)


@pytest.mark.parametrize("a", [(12000, 13000, 12500, 13500), (4321, 13579, 23456, 8765)])
def test_a_total_of_a_few_nearly_proportional_rows_is_left_out(write, a):
    quarters = [("Q", value, 713 * value + 97 * t, 1234 * value - 89 * t) for t, value in enumerate(a)]
    assert len(read(write(text([*quarters, total("Year", quarters)])))[0]) == 4


def test_each_file_has_its_own_total(write):
    paths = [write(text([*ROWS[:6], total("Total", ROWS[:6])]), "1.csv"), write(text(ROWS[6:]), "2.csv")]
    np.testing.assert_array_equal(read(paths)[0], read(write(text(ROWS)))[0])


def test_a_total_among_years_or_above_gaps(write):
    years = [(2001 + place, *row[1:]) for place, row in enumerate(ROWS)]
    assert len(read(write(text([*years, total("Total", years)])), x=())[0]) == 12
    content = text([*ROWS, total("Total", ROWS)]).replace("a,b,y\n", "a,b,y\nnew,,0,0\n")
    assert read(write(content))[1].tally.used == 12


def test_a_total_in_a_frame():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=["a", "b", "y"])
    clean = read(frame)[0]
    frame.loc["Total"] = frame.sum()
    np.testing.assert_array_equal(read(frame)[0], clean)
    np.testing.assert_array_equal(read(frame, footer=2, totals="keep")[0], clean[:-1])


DOUBTFUL = {
    "no sum": [*ROWS, ("Total", 123, 456, 789)],
    "no sum, first": [("Total", 123, 456, 789), *ROWS],
    "rounded subtotals": [(name, a + 1, b, y + 1) for name, a, b, y in with_subtotals(ROWS, "Area {} total")],
    "rates beside a sum": [*ROWS[:5], ("Total 2024", 123, 456, total("", ROWS)[-1]), *ROWS[5:]],
    "rates beside an unlabelled sum": [("World", 123, 456, total("", ROWS)[-1]), *ROWS],
    "some subtotals": [*with_subtotals(ROWS[:8], "Subtotal"), *ROWS[8:]],
}


@pytest.mark.parametrize("rows", DOUBTFUL.values(), ids=DOUBTFUL)
def test_a_doubtful_total_is_the_users_to_settle(write, rows):
    with pytest.raises(fp.InputError, match=r"line \d+ .*looks like a total.*--totals drop"):
        read(path := write(text(rows)))
    assert (len(read(path, totals="drop")[0]), len(read(path, totals="keep")[0])) == (12, len(rows))


def test_statistics_under_the_table_are_refused(write):
    path = write(text([*ROWS, ("Mean", 1, 2, 3), ("Std dev", 1, 2, 3), ("Max", 1, 2, 3)]))
    with pytest.raises(fp.InputError, match=r"line 14 .*--footer 3"):
        read(path)
    assert len(read(path, footer=3)[0]) == 12


def renamed(names):
    return [(names.get(place, name), *row) for place, (name, *row) in enumerate(ROWS)]


TRUE = {
    "a company": renamed({4: "Total"}),
    "brands": renamed({0: "All-Bran", 7: "Total Corn Flakes", 8: "Total Raisin Bran", 11: "Sum 41"}),
    "a repeated category": renamed(dict.fromkeys(range(2, 12, 3), "Total")),
    "two kinds of the same size": [(kind, a, b, y) for _, a, b, y in ROWS for kind in ("Free", "Total")],
    "grades": renamed({2: "Average", 11: "Average"}),
    "a name": renamed({11: "Max"}),
    "labels left blank": renamed(dict.fromkeys(range(1, 12, 2), "")),
    "counting": [("", 100 * t, 200 * t, 300 * t) for t in range(4)],
    "doubling": [("run", 100 * 2**t, 300 * 2**t, 700 * 2**t + t) for t in range(20)],
    "growth": [("day", t, t * t, 2**t) for t in range(30)],
    "proportional": [("run", 101 * t, 202 * t, 303 * t) for t in (17, -4, 9, 31, 9)],
    "standards": [("std", 2500 * t, 300 * t, 1234567 * t + (0, 1, 0, 1)[t]) for t in range(4)],
    "noisy dilution": [
        ("run", 12800 >> t, 6400 >> t, y) for t, y in enumerate((9001, 4000, 2700, 1200, 600, 300, 200))
    ],
    "weighings": [("", 100, 0, 101234), ("", 0, 100, 204321), ("", 0, 0, 0), ("", 100, 100, 305555)],
    "twins": [*ROWS, *[("whale", 812345678901, 912345678902, 712345678903)] * 2],
    "a state": renamed({11: "SD"}),
    "a ticker among returns": [("A", 5, -7, 9), ("ALL", 3, 2, 4), ("B", -4, 8, -6), ("C", 6, -3, 5), ("D", -5, 4, -7)],
    "centred": [("run", 123 * t, 45 * t**3, 678 * t) for t in (-2, -1, 1, 2, 0)],
}


@pytest.mark.parametrize("rows", TRUE.values(), ids=TRUE)
def test_true_rows_are_kept(write, rows):
    values, dataset = read(write(text(rows)))
    assert (len(values), dataset.notes) == (len(rows), ())


def test_one_blank_remark_casts_no_doubt(write):
    assert len(read(write("a,remark,y\n0,ok,0\n25,ok,0.152\n50,ok,0.301\n75,,0.453\n"), x="a")[0]) == 4


def test_a_word_for_a_total_among_numbers_is_never_a_mere_gap(write):
    years = [("all" if place == 5 else 2001 + place, *row[1:]) for place, row in enumerate(ROWS)]
    with pytest.raises(fp.InputError, match="line 7"):
        read(write(text(years)), x=())


def test_a_small_true_row_is_not_lost_among_subtotals(write):
    with pytest.raises(fp.InputError, match="doubt"):
        read(write(text([*with_subtotals(ROWS, "Area {} total"), ("Total Recall", 1, 1, 1)])))
