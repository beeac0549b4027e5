import csv
import gzip
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _model(command):
    Path("line.csv").write_text("t,y\n0,1\n1,2\n2,2\n")
    assert command("fit", "line.csv", "-y", "y", "-o", "model").status == 0


def test_a_row_out_for_each_row_in(command):
    Path("new.csv").write_text("name;T\n=1+1;1,5\nb;\n;\nc;50\n")
    outcome = command("predict", "model", "new.csv", "--keep", "name", "--interval", "0.9")
    header, near, gap, far = csv.reader(outcome.out.splitlines())
    assert header == ["name", "y", "y_lower", "y_upper", "outside"]
    assert (near[0], float(near[1]), near[4]) == ("'=1+1", pytest.approx(7 / 6 + 0.75), "")
    assert (gap, far[4]) == (["b", "", "", "", ""], "t is 50, but was fitted from 0 to 2")
    for text in ("1 row far outside", "new.csv, line 5", "1 prediction", "1 empty row"):
        assert text in outcome.err


def test_a_gap_in_a_lone_column_keeps_its_place(command):
    Path("new.csv").write_text('t\n1\n""\n\n2\n\n')
    assert [row[:3] for row in command("predict", "model", "new.csv").out.split()] == ["y,o", "1.6", ",", ",", "2.1"]


def test_failures_leave_files_whole(command, monkeypatch):
    monkeypatch.setattr("footpoint.tables.text.PIECE_BYTES", 1024)
    Path("new.csv").write_text("t\n" + "1\n" * 5000 + "oops\n")
    Path("out.csv").write_text("earlier")
    for output, message in [("out.csv", "line 5002"), ("new.csv", "also an input"), ("model", "also an input")]:
        outcome = command("predict", "model", "new.csv", "-o", output)
        assert (outcome.status, message in outcome.err) == (2, True)
    assert Path("out.csv").read_text() == "earlier"
    assert len(list(Path().iterdir())) == 4
    assert "not a footpoint model" in command("predict", "line.csv", "line.csv").err


def test_the_fits_word_for_missing_holds_for_new_rows(command):
    Path("t.csv").write_text("x,y\n1,3\n2,5\n0,4\n4,9\n")
    command("fit", "t.csv", "-y", "y", "--na", "0", "-o", "model")
    assert command("predict", "model", "t.csv").out.splitlines()[3] == ","


def test_an_output_is_what_its_name_says(command):
    Path("t.csv").write_text("x,y\n1,3\n2,5\n4,9\n")
    command("fit", "t.csv", "-y", "y", "-o", "model")
    command("predict", "model", "t.csv", "-o", "out.csv.gz")
    shown = command("predict", "model", "t.csv", "-o", "-").out
    assert gzip.decompress(Path("out.csv.gz").read_bytes()).decode() == shown != ""
    assert command("predict", "model", "t.csv", "-o", "out.xlsx").status == 2
    assert not {"-", "out.xlsx"} & {path.name for path in Path().iterdir()}
