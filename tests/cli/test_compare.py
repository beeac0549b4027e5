import json
from pathlib import Path

import pytest

import footpoint as fp

DYEINGS = Path(__file__).parents[2] / "examples" / "simulated_dyeings.csv"
COLUMNS = (DYEINGS, "-x", "D*", "-y", "LS*")


def test_json_holds_the_figures_of_the_library_call(command):
    options = "--components 12 --target-components 3 --ridge 0.5 --no-intercept --repeats 3 --seed 4 --json"
    outcome = command("compare", *COLUMNS, *options.split())
    expected = fp.compare(
        DYEINGS, "LS*", "D*", components=12, target_components=3, ridge=0.5, intercept=False, repeats=3, seed=4
    )
    content = json.loads(outcome.out)
    assert (outcome.status, content["rows"], content["best"]) == (0, 500, expected.best)
    assert {line["method"]: line["test_errors"] for line in content["methods"]} == {
        name: result.test_errors.tolist() for name, result in expected.items()
    }


def test_the_table_has_a_line_for_each_method_asked_for(command):
    outcome = command("compare", *COLUMNS, "--method", "mean", "--method", "ridge,lasso", "--repeats", "2")
    title, _, header, *lines = outcome.out.splitlines()
    assert "2 grouped splits" in title
    assert header.split() == ["method", "train", "test", "+/-", "median", "worst", "ms"]
    assert [line.split()[0] for line in lines] == ["mean", "ridge", "Lasso"]
    assert [line.endswith("lowest test error") for line in lines] == [False, True, False]


def test_a_failure_ends_the_run_only_if_nothing_is_left(command):
    Path("few.csv").write_text("x,y\n1,2\n2,3\n3,5\n4,9\n5,9\n")
    outcome = command("compare", "few.csv", "-y", "y", "--json")
    ridge = json.loads(outcome.out)["methods"][4]
    assert (outcome.status, ridge["test_error"]) == (0, None)
    assert "too few rows" in ridge["failure"]
    assert command("compare", "few.csv", "-y", "y", "--method", "ridge").status == 2


@pytest.mark.parametrize(
    ("options", "message"), [("--method forest", "choose from"), ("--components many", "number or auto")]
)
def test_bad_options(command, options, message):
    outcome = command("compare", *COLUMNS, *options.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
