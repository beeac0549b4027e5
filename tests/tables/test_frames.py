"""Data frames and dictionaries."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import footpoint as fp
from footpoint.tables.choice import Choice
from footpoint.tables.dataset import read_dataset
from tests.tables.samples import COLUMNS, DAYS, VALUES, read


@pytest.mark.parametrize("make", [dict, pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table, pa.record_batch])
def test_frames(make):
    np.testing.assert_array_equal(read(make(COLUMNS)), VALUES)


def test_row_labels_of_pandas_are_no_predictors_unless_named():
    frame = pd.DataFrame(COLUMNS, index=[3, 9, 4, 1])
    for data in (frame.to_dict(), pa.Table.from_pandas(frame), frame.reset_index(names="Unnamed: 0")):
        np.testing.assert_array_equal(read(data, x=()), VALUES)
    np.testing.assert_array_equal(read(frame.set_index("area")), VALUES)
    np.testing.assert_array_equal(read(frame.set_index("area"), x=()), VALUES[:, 1:])


def test_a_categorical_column_of_numbers_is_a_category():
    frame = pd.DataFrame({"gear": pd.Categorical([3, 4, 10, 3]), "y": [1, 2, 3, 4]})
    assert read_dataset(frame, Choice("y", "gear")).terms == ("gear[4]", "gear[10]")


def test_a_dictionary_of_single_values_is_one_row():
    model = fp.fit({"shop": ["a", "b", "ab", "a"], "t": [0, 0, 0, 1], "y": [1, 2, 3, 4]}, "y", "*", findings=False)
    np.testing.assert_allclose(model.predict({"shop": "ab", "t": 0}), [3])


def test_column_types_of_frames():
    frame = pd.DataFrame(
        {
            "day": pd.to_datetime(["2024-01-02 01:00", "2024-01-13 01:00", "2024-01-31 01:00", None]),
            "flag": [True, False, True, True],
            "count": pd.array([1, 2, 3, None], dtype="Int64"),
            "text": ["1,000.5", "2", "3", None],
            "shop": pd.Categorical(["a", "b", "a", None]),
            7: np.float32([0.5, 1, 2, 3]),
        }
    )
    frame["day"] = frame["day"].dt.tz_localize("Europe/Paris")
    expected = np.column_stack([DAYS, [1, 0, 1], [1, 2, 3], [1000.5, 2, 3], [0, 1, 0], [0.5, 1, 2]])
    np.testing.assert_array_equal(read(frame, "7", "*"), expected)
    np.testing.assert_array_equal(read(pa.Table.from_pandas(frame.rename(columns=str)), "7", "*"), expected)
    with pytest.raises(fp.InputError, match="ndarray"):
        read(VALUES)
