import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import footpoint as fp

DYEINGS = Path(__file__).parents[2] / "examples" / "simulated_dyeings.csv"
COLUMNS = (DYEINGS, "-x", "D*", "-y", "LS*")


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ("--no-intercept", {"intercept": False}),
        ("--values 1-3,9 --target-components 4 --clip", {"values": [1, 2, 3, 9], "target_components": 4, "clip": True}),
        ("--over target-components --components 0.9", {"over": "target_components", "components": 0.9}),
        ("--over ridge --values 0,1e-3,2 --nonneg", {"over": "ridge", "values": [0, 1e-3, 2], "bounds": (0, None)}),
        ("--over rows --split random --seed 5", {"over": "rows", "split": "random", "seed": 5}),
    ],
)
def test_json_holds_the_curves_of_the_library_call(command, options, keywords):
    content = json.loads(command("sweep", *COLUMNS, "--repeats", 2, "--json", *options.split()).out)
    table = np.loadtxt(DYEINGS, delimiter=",", skiprows=1)
    expected = fp.sweep(table[:, 35:], table[:, :35], repeats=2, **{"intercept": True, **keywords})
    assert (content["rows"], content["over"]) == (500, expected.over)
    for name in ("values", "train_error", "test_error", "test_median", "floor", "shares"):
        assert_allclose(content[name], getattr(expected, name), rtol=1e-7, atol=1e-9)


def test_the_table_agrees_with_fit(command):
    splits = ("--group", "LS360", "--holdout", 0.3, "--repeats", 3)
    _, _, header, *lines = command("sweep", *COLUMNS, *splits, "--values", "2,20", "--timings").out.splitlines()
    fit = json.loads(command("fit", *COLUMNS, *splits, "--components", 20, "--json").out)
    assert header.split()[-2:] == ["share", "ms"]
    assert lines[1].split()[:3] == ["20", f"{fit['train_error']:#.4g}", f"{fit['test_error']:#.4g}"]
    assert [line.endswith("lowest test error") for line in lines] == [False, True]


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")])
def test_the_plot_is_of_the_kind_that_its_name_says(command, name, start):
    assert command("sweep", *COLUMNS, "--over", "ridge", "--repeats", 1, "--plot", name).status == 0
    assert Path(name).read_bytes().startswith(start)


def test_the_plot_never_replaces_an_input(command):
    Path("table.png").write_bytes(DYEINGS.read_bytes())
    assert command("sweep", "table.png", "-y", "LS*", "--plot", "table.png").status == 2
    assert Path("table.png").read_bytes() == DYEINGS.read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--over dyes", "over must be one of"),
        ("--components 3", "cannot also be fixed"),
        ("--values 9-3", "rising ranges"),
        ("--values 2.5", "whole counts"),
        ("--values ,", "list of finite numbers"),
        ("--over ridge --values=-1", "not negative"),
        ("--nonneg", "use bounds with ridge"),
        ("--plot curves.txt", "end it in .png"),
        ("--plot nowhere/curves.png", "does not exist"),
        ("--split random --group LS360", "ignores groups"),
    ],
)
def test_bad_options(command, options, message):
    outcome = command("sweep", *COLUMNS, *options.split())
    assert (outcome.status, outcome.out, list(Path().iterdir())) == (2, "", [])
    assert message in outcome.err


def test_rows_that_lack_one_target_serve_the_others(command):
    table = np.random.default_rng(0).normal(size=(60, 5))
    table[::6, 4] = np.nan
    np.savetxt("gaps.csv", table, delimiter=",", header="a,b,c,y1,y2", comments="")
    shared = ("gaps.csv", "-y", "y*", "--holdout", 0.2, "--repeats", 2, "--json")
    curve = json.loads(command("sweep", *shared, "--over", "ridge", "--values", 3).out)
    fit = json.loads(command("fit", *shared, "--ridge", 3).out)
    assert_allclose(curve["test_error"], fit["test_error"])
