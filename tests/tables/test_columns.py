"""Dates and categories."""

from datetime import datetime

import numpy as np
import pytest

import footpoint as fp
from footpoint.tables.choice import Choice
from footpoint.tables.dataset import read_dataset
from footpoint.tables.reading import Reading
from tests.tables.samples import DAYS, read


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%y",
        "%d %b %Y",
        "%d-%b-%y",
        '"%B %d, %Y"',
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S.000",
        "%Y-%m-%dT02:00:00+02:00",
        "%m/%d/%Y %I:%M %p",
        '"%a, %d %b %Y %H:%M:%S GMT"',
        '"%d.%m.%Y, %H:%M:%S,000"',
        "%Y年%m月%d日",
    ],
)
def test_dates_become_days(write, form):
    path = write("day,price\n" + "".join(f"{datetime(2024, 1, day):{form}},1\n" for day in (2, 13, 31)))
    np.testing.assert_array_equal(read(path, x="day")[:, 0], DAYS)


@pytest.mark.parametrize(
    ("first", "second", "days"),
    [
        ("Jan 2024", "Feb 2024", 31),
        ("01/2024", "02/2024", 31),
        ("2024/02", "2024/03", 29),
        ("6:00:00", "18:00:00", 0.5),
    ],
)
def test_months_and_times_alone(write, first, second, days):
    assert np.diff(read(write(f"day,price\n{first},1\n{second},2\n"), x="day")[:, 0]) == days


def test_a_year_first_is_remembered_for_new_rows(write):
    path = write("day,price\n24-01-01,1\n24-01-02,2\n24-01-13,13\n")
    np.testing.assert_allclose(fp.fit(path, "price", "day", dates="ymd", findings=False).predict(path), [1, 2, 13])


def test_the_order_of_day_and_month_is_never_guessed(write):
    path = write("day,price\n01/02/2024,1\n01/03/2024,2\n")
    with pytest.raises(fp.InputError, match=r"'01/02/2024'.*--dates"):
        read(path, x="day")
    assert [np.diff(read(path, x="day", dates=order)[:, 0])[0] for order in ("dmy", "mdy")] == [29, 1]


def test_text_is_a_category_only_if_named(write):
    path = write("shop,day,t,y\nb,2024-01-02,1,1\n a ,2024-01-03,2,3\nc,2024-01-09,4,2\na,2024-01-05,8,9\nNA,,1,1\n")
    dataset = read_dataset(path, Choice("y"))
    assert dataset.terms == ("t",)
    assert "'shop', 'day'" in dataset.notes[0]
    dataset = read_dataset(path, Choice("y", ["shop", "day"]))
    assert (dataset.terms, dataset.tally.dropped) == (("shop[b]", "shop[c]", "day"), 1)
    assert "days since 1970-01-01" in dataset.notes[0]
    assert read_dataset(path, Choice("y", "shop", intercept=False), Reading(na="-")).terms[0] == "shop[NA]"
    assert read_dataset(path, Choice("y", "t", categories="t")).terms == ("t[2]", "t[4]", "t[8]")


def test_two_spellings_of_a_category_must_be_settled():
    data = {"gene": ["AA", "Aa", "AA", "aa"], "y": [1, 2, 3, 4]}
    with pytest.raises(fp.InputError, match=r"other rows have 'AA'.*--category"):
        read_dataset(data, Choice("y", "gene"))
    assert read_dataset(data, Choice("y", "gene", categories="gene")).terms == ("gene[Aa]", "gene[aa]")
