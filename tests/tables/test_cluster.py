import os

import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster

import footpoint as fp
from footpoint.api.options import Options
from footpoint.api.solve import solve_rows
from footpoint.tables import columnar, text
from footpoint.tables.choice import Choice
from footpoint.tables.dataset import read_dataset

ROWS = 6000


@pytest.fixture(scope="module")
def client():
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, silence_logs=50, **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def data(small_pieces, monkeypatch):
    """Columns with a condition number of 1e10, and a category whose last level comes late."""
    for module in (columnar, text):
        monkeypatch.setattr(module, "PIECES_PER_TASK", 2)
    monkeypatch.setattr(text, "PIECE_BYTES", 32768)
    monkeypatch.setattr(columnar, "PIECE_VALUES", 4096)
    r = np.random.default_rng(0)
    A = (r.normal(size=(ROWS, 3)) * [1, 1e-5, 1e-10]) @ np.linalg.qr(r.normal(size=(3, 3)))[0]
    shop = np.where(np.arange(ROWS) < ROWS - 50, r.choice(["a", "b"], ROWS), "c")
    return pl.DataFrame({"x0": A[:, 0], "x1": A[:, 1], "x2": A[:, 2], "shop": shop, "y": r.normal(size=ROWS)})


def assert_close(found, expected):
    assert np.linalg.norm(found.X - expected.X) <= 2e-12 * np.linalg.norm(expected.X)


def test_parts_on_a_cluster_give_the_answer_in_memory(client, data, tmp_path):
    data[4000, "y"], data[17, "x0"] = 50.0, None
    for part, rows in enumerate(data.iter_slices(2500)):
        rows.write_parquet(tmp_path / f"part{part}.parquet")
    data.write_csv(tmp_path / "whole.csv")
    expected = fp.fit(data, "y", "*")
    for name, place in [("part*.parquet", "part1.parquet, row 1501"), ("whole.csv", "line 4002")]:
        model = fp.fit(tmp_path / name, "y", "*", scheduler=client.scheduler.address)
        assert (model.terms, model.rows, model.dropped) == (expected.terms, ROWS - 1, 1)
        assert_close(model.solution, expected.solution)
        assert place in next(finding.message for finding in model.findings if finding.code == "outliers")


def test_a_cluster_draws_the_same_splits_and_leaves_out_the_same_total(client, data, write):
    data, options = data.select("shop", "x0", "y"), {"holdout": 0.2, "ridge": "auto", "findings": False}
    path = write(data.write_csv() + f"Total,{data['x0'].sum()},{data['y'].sum()}\n")
    found, expected = fp.fit(path, "y", scheduler=client, **options), fp.fit(data, "y", **options)
    assert (found.rows, found.test_error) == (ROWS, pytest.approx(expected.test_error, rel=1e-9))
    assert f"line {ROWS + 2}" in found.notes[-1]


def test_faults_on_workers_come_back_as_messages(client, data, write):
    path = write(data.write_csv() + "1,oops,1,a,1\n")
    with pytest.raises(fp.InputError, match=f"line {ROWS + 2}: column 'x1' holds 'oops'"):
        fp.fit(path, "y", "x*", scheduler=client)
    with pytest.raises(fp.InputError, match="files that they all can see"):
        fp.fit(data, "y", "x*", scheduler=client)


def test_a_worker_that_dies_changes_nothing(client, data, tmp_path):
    data.write_parquet(path := tmp_path / "table.parquet")
    died, tester = tmp_path / "died", os.getpid()

    def fatal(block):
        if os.getpid() != tester and block.row_numbers[0] > ROWS // 2 and not died.exists():
            died.touch()
            os._exit(1)
        return block

    rows = read_dataset(path, Choice("y", "x*"), client=client).rows
    solution = solve_rows(rows.transform(fatal), Options(intercept=True))
    assert died.exists()
    assert_close(solution, fp.fit(data, "y", "x*").solution)
