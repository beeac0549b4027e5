import io
import json

import numpy as np
import polars as pl
import pytest

from footpoint.cli import main


@pytest.fixture
def run(capsysbinary, tmp_path, monkeypatch, house, truth):
    monkeypatch.chdir(tmp_path)
    house.save("house")
    truth.table(60).write_csv("past.csv")
    truth.table(2, seed=3).with_columns(shade=pl.Series(["=1+1", "a\x1b[2J$b$"])).write_csv("new.csv")

    def command(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(["dye", *line.split()])
        out, err = (text.decode() for text in capsysbinary.readouterr())
        assert (stop.value.code or 0) == status, err
        return out, err

    return command


def test_fit_needs_only_a_file(run):
    out, _ = run("fit past.csv")
    assert out.startswith("60 dyeings (60 distinct) of 6 dyes; reflectance (percent) at 11 wavelengths")
    assert "1 grouped split" in out


def test_fit_writes_json_a_model_spectra_and_a_plot(run, truth, tmp_path):
    out, _ = run("fit past.csv -x D* -y LS* --split random --repeats 2 --json -o m --spectra k.csv --plot k.svg")
    printed = json.loads(out)
    assert list(printed["test_error"]) == ["paper", "lookup", "physical", "kernel"]
    assert printed["test_error"]["kernel"] == pytest.approx(np.mean(printed["splits"]["kernel"]["test_error"]))
    np.testing.assert_allclose(printed["spectra"], truth.spectra, rtol=1e-5)
    np.testing.assert_allclose(pl.read_csv("k.csv")[1:, 2:], truth.spectra, rtol=1e-5)
    assert all(f">{name}<" in (tmp_path / "k.svg").read_text() for name in truth.dyes)
    assert "sRGB #" in run("predict m D1=0.1")[0]


def test_predict_gives_csv_for_a_table_and_warns_of_a_rare_dye(run, truth):
    table = pl.read_csv(io.StringIO(run("predict house new.csv --using physical --keep shade")[0]))
    np.testing.assert_allclose(table[truth.readings], truth.table(2, seed=3)[truth.readings], rtol=1e-5)
    assert table["shade"][0] == "'=1+1"
    out, err = run("predict house D1=0.1 D7=0.1 --json")
    assert json.loads(out)["cautions"] == ["D7 is rarely used (2 past recipes)"]
    assert err.startswith("warning: D7 is rarely used")


def test_match_prints_draws_and_writes_what_predict_reads(run, tmp_path):
    out, _ = run("match house new.csv --max-dyes 2 --count 2 --illuminant F11 --keep shade --plot m.svg")
    assert "dE under FL11" in out
    assert "No proposal has been dyed" in " ".join(out.split())
    assert "\x1b" not in out
    assert "$b$" in (tmp_path / "m.svg").read_text()
    matches = json.loads(run("match house new.csv --json -o recipes.csv")[0])["matches"]
    predicted = json.loads(run("predict house recipes.csv --json")[0])["reflectances"]
    np.testing.assert_allclose(
        predicted, [p["reflectance"] for match in matches for p in match["proposals"]], rtol=1e-6
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit past.csv --spectra past.csv", "is also an input"),
        ("fit past.csv -o model.csv", "--spectra model.csv"),
        ("fit past.csv --plot k.docx", "must end in .png"),
        ("predict house D1=-1", "not negative"),
        ("predict house D1=0.1,D2=0.2", "as in D100=0.5"),
        ("predict house D1=1 D1=2", "given twice"),
        ("predict house D1=1 -o house", "is also an input"),
        ("predict house D1=1 --using paper", "kernel"),
        ("predict past.csv new.csv", "footpoint dye fit"),
        ("match house new.csv --max-dyes 0", "at least 1"),
    ],
)
def test_bad_input_exits_with_2_and_changes_nothing(run, tmp_path, line, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    out, err = run(line, status=2)
    assert not out
    assert message in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
