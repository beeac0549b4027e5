"""A table in many pieces, held or streamed, gives what it gives in one."""

import numpy as np
import polars as pl
import pytest

import footpoint as fp
from footpoint.rows import Access
from footpoint.tables.choice import Choice
from footpoint.tables.dataset import read_dataset
from footpoint.tables.text import TextFile

ROWS = 3000


def frame(condition=1.0):
    r = np.random.default_rng(0)
    A = (r.normal(size=(ROWS, 4)) * np.geomspace(1, 1 / condition, 4)) @ np.linalg.qr(r.normal(size=(4, 4)))[0]
    y = A @ [1, 2, 3, 4] + r.standard_t(3, ROWS)
    columns = {"y": y, "v": y + A[:, 0], "w": r.integers(0, 4, ROWS), "lot": [f"L{i // 9}" for i in range(ROWS)]}
    return pl.DataFrame(A, schema=["x0", "x1", "x2", "x3"]).with_columns(pl.DataFrame(columns))


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize("condition", [1, 1e5, 1e10])
def test_streamed_answers_keep_the_promise(tmp_path, stream, ending, condition):
    data = frame(condition)
    getattr(data, f"write_{ending}")(path := tmp_path / f"table.{ending}")
    expected = fp.solve(data[:, :4].to_numpy(), data["y"].to_numpy(), weights=data["w"].to_numpy(), intercept=True)
    for access in (Access.MEMORY, Access.REREAD):
        assert read_dataset(path, Choice("y", "x*")).rows.access is access
        model = fp.fit(path, "y", "x*", weights="w")
        assert model.rows == np.count_nonzero(data["w"])
        assert np.linalg.norm(model.solution.coef - expected.coef) <= 2e-12 * np.linalg.norm(expected.coef)
        stream()


@pytest.mark.parametrize("options", [{"loss": "huber"}, {"loss": "absolute"}, {"ridge": "auto"}, {"components": 2}])
def test_methods_work_on_streams(stream, options):
    held = fp.fit(frame(10), "y", "x*", holdout=0.3, group="lot", **options)
    stream()
    streamed = fp.fit(frame(10), "y", "x*", holdout=0.3, group="lot", **options)
    np.testing.assert_allclose(streamed.solution.coef, held.solution.coef, rtol=1e-9)
    assert streamed.test_error == pytest.approx(held.test_error, rel=1e-9)
    assert [finding.code for finding in streamed.findings] == [finding.code for finding in held.findings]


@pytest.mark.parametrize("split", ["grouped", "random"])
def test_many_rows_are_split_as_in_memory(stream, monkeypatch, split):
    monkeypatch.setattr("footpoint.selection.lottery.RANKED_ROWS", 100)
    held = fp.fit(frame(10), "y", "x*", holdout=0.3, split=split, ridge="auto")
    stream()
    streamed = fp.fit(frame(10), "y", "x*", holdout=0.3, split=split, ridge="auto")
    assert (streamed.solution.ridge, streamed.test_error) == pytest.approx((held.solution.ridge, held.test_error))


def test_a_target_that_is_missing_late_costs_the_others_no_row(stream):
    data = frame().with_columns(v=pl.when(pl.int_range(ROWS) < ROWS - 5).then("v"))
    stream()
    model = fp.fit(data, ["y", "v"], "x*")
    assert (model.rows, model.dropped, model.gaps) == (ROWS, 0, {"v": 5})
    alone = [fp.fit(data, target, "x*").solution.coef for target in ("y", "v")]
    np.testing.assert_allclose(model.solution.coef.T, alone, rtol=1e-11)


def test_how_often_the_file_is_read(tmp_path, stream, monkeypatch):
    frame().write_csv(path := tmp_path / "table.csv")
    passes, pieces = [], TextFile.pieces
    monkeypatch.setattr(TextFile, "pieces", lambda *given: passes.append(1) or pieces(*given))
    fp.fit(path, "y", "x*", holdout=0.2, loss="huber")
    assert len(passes) == 1
    stream()
    fp.fit(path, "y", "x*", findings=False)
    assert len(passes) == 2
    fp.fit(path, "y", "x*")
    assert len(passes) == 4


def lines(first, last, header="x,y", count=20):
    return "\n".join([header, *[first] * ROWS, *[last] * count]) + "\n"


@pytest.mark.parametrize(
    ("content", "terms", "last"),
    [
        (lines("0,1", "0.5,2"), ("x",), 0.5),
        (lines("0;1", "0,5;2", "x;y"), ("x",), 0.5),
        (lines("0\t1", "0,5\t2", "x\ty"), ("x",), 0.5),
        (lines("1,250;1", "1,25;2", "x;y"), ("x",), 1.25),
        (lines("0,5;1", "1.250;2", "x;y"), ("x",), 1250),
        (lines("NA,1", "7,2"), ("x",), 7),
        (lines("a,1", "b,2"), ("x[b]",), 1),
        (lines(",1", "b,2\na,3\nb,2"), ("x[b]",), 1),
        (lines('"a\nb",1', '"c\n,d",2'), ("x[c ,d]",), 1),
        (lines("01/02/1970,1", "01/13/1970,2"), ("x",), 12),
    ],
    ids=["decimals", "commas", "tabs", "ambiguous", "thousands", "gaps", "level", "late text", "long cells", "dates"],
)
def test_first_rows_unlike_the_rest(write, stream, content, terms, last):
    stream()
    dataset = read_dataset(write(content), Choice("y", "x"))
    assert (dataset.terms, dataset.rows.load().A[-1, 0]) == (terms, last)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines("1,1", "oops,2"), f"line {ROWS + 2}: column 'x' holds 'oops'"),
        (lines("1,1", "1,2,3"), f"line {ROWS + 2} has 3 cells"),
        (lines("1.250\t1", "1,25\t2", "x\ty").replace("1.250", "0.5", 1), f"line {ROWS + 2}.*--decimal"),
        (lines("none yet,1", "2.5,2", count=2 * ROWS), "line 2: column 'x' holds 'none yet', among numbers"),
        (lines("1,1", "é,2").encode("cp1252"), "--encoding"),
        (lines("1,1,a", "2,2,Total", "x,y,z", 1), f"line {ROWS + 2} looks like a total"),
    ],
    ids=["word", "long row", "mark", "numbers", "encoding", "total"],
)
def test_late_faults_are_named(write, stream, content, message):
    stream()
    with pytest.raises(fp.InputError, match=message):
        fp.fit(write(content), "y", "x")


def test_findings_name_lines_of_the_file(write, stream):
    data = frame().with_columns(y=pl.col("x0") + pl.Series(np.random.default_rng(1).normal(size=ROWS)))
    data[2500, "y"], data[7, "x0"] = 1e3, None
    stream()
    path = write("A title\n" + data.write_csv().replace("\n", "\n\n", 1))
    (outliers,) = (finding for finding in fp.fit(path, "y", "x0").findings if finding.code == "outliers")
    assert "line 2504" in outliers.message


def test_sizes_that_cannot_fit_are_refused_with_their_memory():
    rows = np.arange(200_000)
    data = pl.DataFrame({"y": rows * 1.0, "a": rows % 2000, "b": rows % 1999}).with_columns(id=pl.format("n{}", "y"))
    with pytest.raises(fp.InputError, match=r"'id' has at least 200,000 categories.* [\d,.]+ GB"):
        fp.fit(data, "y", "id")
    with pytest.raises(fp.InputError, match=r"3,997,999 matrix.* GB"):
        fp.fit(data, formula="y ~ C(a) * C(b)")


@pytest.mark.parametrize("options", [{}, {"loss": "huber"}, {"ridge": "auto", "holdout": 0.2}])
def test_many_levels_stay_sparse_and_give_the_same_fit(monkeypatch, options):
    data = frame().with_columns(pl.col("lot").str.head(3))
    formula = "y ~ scale(x0) + lot + lot:x1"
    dense = fp.fit(data, formula=formula, **options)
    monkeypatch.setattr("footpoint.tables.dataset.JOINED_VALUES", 0)
    assert read_dataset(data, Choice(formula=formula)).rows.sample(1).sparse
    sparse = fp.fit(data, formula=formula, **options)
    np.testing.assert_allclose(sparse.predict(data), dense.predict(data), atol=1e-6)
    assert sparse.train_error == pytest.approx(dense.train_error)


def test_a_split_that_holds_out_no_row_is_not_scored(stream):
    stream()
    with pytest.raises(fp.InputError, match="no rows to score"):
        fp.fit(frame().with_columns(lot=pl.lit("one")), "y", "x*", holdout=0.001, group="lot")
