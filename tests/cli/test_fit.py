import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import footpoint as fp
from footpoint.cli import console

DYEINGS = Path(__file__).parents[2] / "examples" / "simulated_dyeings.csv"
LINE = "t,shop,y\n0,a,1\n1,b,2\n2,a,2\n3,b,\n"


def test_the_main_job_prints_one_object(command):
    method = "--no-intercept --normalize-rows mean --components 30 --target-components 4 --clip"
    splits = "--holdout 0.2 --split random --repeats 3 --seed 4"
    outcome = command("fit", DYEINGS, "-x", "D*", "-y", "LS*", "--json", *method.split(), *splits.split())
    result = json.loads(outcome.out)
    options = {"normalize_rows": "mean", "components": 30, "target_components": 4, "clip": True, "seed": 4}
    model = fp.fit(DYEINGS, "LS*", "D*", intercept=False, holdout=0.2, split="random", repeats=3, **options)
    assert (outcome.status, result["rows"], result["rank"], result["intercept"]) == (0, 500, 40, [0] * 35)
    assert (result["terms"], result["targets"]) == (list(model.terms), list(model.targets))
    assert (result["train_error"], result["test_error"]) == (model.train_error, model.test_error)
    assert result["coef"] == model.solution.coef.tolist()
    assert any(finding["code"] == "duplicate_rows" and finding["message"] for finding in result["findings"])


def test_standard_input_in_a_real_process():
    arguments = [sys.executable, "-m", "footpoint", "fit", "-", "-y", "y", "--json", "--no-findings"]
    process = subprocess.run(arguments, input=LINE, capture_output=True, text=True, check=True)
    result = json.loads(process.stdout)
    np.testing.assert_allclose([result["intercept"], *result["coef"]], [[7 / 6], [0.5]])
    assert (result["dropped"], result["test_error"]) == (1, None)
    assert "Left out, as not numeric: 'shop'" in process.stderr


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--ridge 2", {"ridge": 2.0}),
        ("--ridge auto --cv 3 --seed 2", {"ridge": "auto", "cv": 3, "seed": 2}),
        ("--components 0.9", {"components": 0.9}),
        ("--nonneg", {"bounds": (0, np.inf)}),
        ("--bounds -5 inf", {"bounds": (-5, np.inf)}),
        ("--loss huber --weights LS700", {"loss": "huber", "weights": "LS700"}),
    ],
)
def test_flags_mean_what_keywords_do(command, flags, options):
    outcome = command("fit", DYEINGS, "-x", "D1*", "-y", "LS500", "--json", *flags.split())
    assert json.loads(outcome.out)["coef"] == fp.fit(DYEINGS, "LS500", "D1*", **options).solution.X.tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("none.csv -y y", "no file 'none.csv'"),
        ("line.csv", "name the targets"),
        ("line.csv -y height", "no column 'height'"),
        ("line.csv -y y --ridge much", "a number or auto"),
        ("line.csv -y y --components 1.5", "between 0 and 1"),
        ("line.csv -y y --nonneg --bounds 0 1", "one of the two"),
        ("line.csv -y y -o ./line.csv", "also an input"),
        ("l*.csv -y y --coefficients link", "also an input"),
        ("line.csv -y y -o m --coefficients m", "another output"),
        ("line.csv -y y -o none/m", "does not exist"),
        ("line.csv -y shop -o old", "line 2"),
    ],
)
def test_bad_input_exits_with_two_and_loses_nothing(command, arguments, message):
    Path("line.csv").write_text(LINE)
    Path("old").write_text("earlier")
    os.link("line.csv", "link")
    outcome = command("fit", *arguments.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert {path.name: path.read_text() for path in Path().iterdir()} == {
        "line.csv": LINE,
        "link": LINE,
        "old": "earlier",
    }


def test_names_cannot_steer_the_terminal(command):
    Path("table.csv").write_text("a\x1b[2J,b\x1b[2J,[red]y\n1,2,3\n2,4,5\n3,6,6\n4,8,1\n")
    outcome = command("fit", "table.csv", "-y", "[red]y")
    assert "\x1b" not in outcome.out + outcome.err
    assert r"a\x1b[2J" in outcome.out
    assert outcome.err.startswith("warning: A has rank 1")


def test_progress_shows_on_a_terminal_only(monkeypatch):
    with console.progress_bar() as progress:
        assert progress is None
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(console, "PATIENCE", -1)
    with console.progress_bar() as progress:
        progress(2, 0.5)
    assert "pass 2" in terminal.getvalue()
    assert "50%" in terminal.getvalue()
