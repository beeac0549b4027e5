"""Files of format version 1, fitted on simulated tables, must open whole in every later release.

A file mirrors the fields of the records, so renaming or removing one fails here. The remedy is to keep reading the
old field, never to write these files anew.
"""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import footpoint as fp
from footpoint import dye

FOLDER = Path(__file__).parent / "version_1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def contents(path):
    """Every value in a file, by its place in the document."""

    def leaves(value, place):
        if isinstance(value, dict) and set(value) == {"array"}:
            yield place, np.load(archive.open(value["array"])).tobytes()
        elif isinstance(value, dict | list):
            for key, part in value.items() if isinstance(value, dict) else enumerate(value):
                yield from leaves(part, (*place, key))
        else:
            yield place, value

    with zipfile.ZipFile(path) as archive:
        return dict(leaves(json.loads(archive.read("model.json"))["model"], ()))


@pytest.mark.parametrize("name", ["formula", "gaps", "chosen", "huber"])
def test_a_model_gives_its_predictions_intervals_and_record(name):
    model, expected = fp.load(FOLDER / f"{name}.model"), EXPECTED[name]
    table = model.predict_table(EXPECTED["rows"], interval=0.95 if "y_lower" in expected["predicted"] else None)
    for column, values in expected["predicted"].items():
        np.testing.assert_allclose(table[column], values, rtol=1e-11)
    assert (model.train_error, model.test_error) == pytest.approx((expected["train_error"], expected["test_error"]))
    assert [finding.code.value for finding in model.findings] == expected["findings"]
    assert all(term in repr(model) for term in model.terms)


def test_a_dye_house_gives_its_predictions_and_scores():
    house, expected = dye.load(FOLDER / "dye.model"), EXPECTED["dye"]
    for using in ("kernel", "physical"):
        predicted = house.predict(expected["recipe"], using=using).reflectances
        np.testing.assert_allclose(predicted, expected[using], rtol=1e-9)
    assert house.test_error == pytest.approx(expected["test_error"])


@pytest.mark.parametrize("name", ["formula", "gaps", "chosen", "huber", "dye"])
def test_opening_loses_nothing(name, tmp_path):
    path = FOLDER / f"{name}.model"
    (dye if name == "dye" else fp).load(path).save(tmp_path / "again")
    assert contents(path).items() <= contents(tmp_path / "again").items()
