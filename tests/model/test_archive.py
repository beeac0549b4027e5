import io
import json
import zipfile

import numpy as np
import polars as pl
import pytest

import footpoint as fp
from footpoint.model import archive


def table():
    r = np.random.default_rng(0)
    columns = {name: r.uniform(1, 2, 60) for name in ("a", "b", "c", "y")}
    days = np.datetime64("2024-01-01") + np.arange(60)
    return pl.DataFrame({**columns, "shop": r.choice(["p", "q"], 60), "day": days, "gappy": [None, *r.normal(size=59)]})


@pytest.fixture
def saved(tmp_path):
    fp.fit(table(), formula="y ~ log(a) + bs(b, df=4) + shop").save(path := tmp_path / "model.fp")
    return path


def rewrite(path, change):
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w") as new:
        for name, content in members.items():
            new.writestr(name, content)


@pytest.mark.parametrize(
    "options",
    [
        {"y": "y", "x": ["a", "b", "shop", "day"], "holdout": 0.2, "repeats": 2},
        {"y": ["y", "gappy"], "x": "[abc]", "normalize_rows": "sum", "intercept": False},
        {"formula": "log(y) ~ poly(a, 2) * shop + cr(b, df=3, constraints='center') + scale(c)", "ridge": "auto"},
        {"y": ["y", "c"], "x": "[ab]", "ridge": [1, 2], "bounds": (0, None)},
        {"y": "y", "x": "[ab]", "loss": "huber", "weights": "c"},
        {"y": "y", "x": ["day", "a", "b"], "categories": "day"},
    ],
    ids=["categories", "gaps", "formula", "bounds", "huber", "wide"],
)
def test_a_loaded_model_is_the_same_to_the_bit(tmp_path, options):
    model = fp.fit(table(), **options)
    model.save(tmp_path / "model")
    loaded = fp.load(tmp_path / "model")
    assert loaded.predict(table()).tobytes() == model.predict(table()).tobytes()
    assert (repr(loaded), loaded.findings) == (repr(model), model.findings)


def test_truncated_and_foreign_files(saved, tmp_path):
    whole = saved.read_bytes()
    np.savez(arrays := io.BytesIO(), X=np.eye(2))
    flipped = whole[:200] + bytes([whole[200] ^ 1]) + whole[201:]
    for content in [whole[:-1], whole[: len(whole) // 2], flipped, b"", b"a,b\n1,2\n", arrays.getvalue()]:
        saved.write_bytes(content)
        with pytest.raises(fp.InputError, match="not a footpoint model, or is truncated"):
            fp.load(saved)
    with pytest.raises(fp.InputError, match="No such file"):
        fp.load(tmp_path / "none")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "version 2.*upgrade"),
        ("log(Q('a'))", "open('ran', 'w')", "not allowed"),
        ("log(Q('a'))", "Q('a').__class__", "damaged"),
        ("log(Q('a'))", "log(Q('other'))", "damaged"),
        ('"width": 4', '"width": 5', "shape"),
        ('"count": 60', f'"count": {10**30}', "damaged"),
        ('"rows": 60', '"rows": "60"', "where a int belongs"),
    ],
)
def test_an_edited_file_is_refused_and_runs_nothing(saved, monkeypatch, old, new, message):
    monkeypatch.chdir(saved.parent)
    rewrite(saved, lambda members: members.update({"model.json": members["model.json"].decode().replace(old, new)}))
    with pytest.raises(fp.InputError, match=message):
        fp.load(saved)
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda model, factor: factor.update(root_weight=1e300), "damaged"),
        (lambda model, factor: factor.update(mean_B=factor["mean_A"]), "shape"),
        (lambda model, factor: factor.update(leftover=factor["mean_A"]), "shape"),
        (lambda model, factor: model.pop("scores"), "a holdout without scores"),
        (lambda model, factor: model.pop("holdout"), "scores without a holdout"),
    ],
)
def test_parts_that_disagree_are_refused(tmp_path, change, message):
    def edit(members):
        document = json.loads(members["model.json"])
        change(document["model"], document["model"]["solution"]["factors"][0])
        members["model.json"] = json.dumps(document)

    fp.fit(table(), "y", "[ab]", holdout=0.2).save(path := tmp_path / "model")
    rewrite(path, edit)
    with pytest.raises(fp.InputError, match=message):
        fp.load(path)


def test_arrays_of_objects_are_not_unpickled(saved):
    np.save(pickled := io.BytesIO(), np.array([{}]), allow_pickle=True)
    rewrite(saved, lambda members: members.update({"arrays/0.npy": pickled.getvalue()}))
    with pytest.raises(fp.InputError, match="allow_pickle"):
        fp.load(saved)


def test_the_file_is_as_documented(saved):
    with zipfile.ZipFile(saved) as members:
        document = json.loads(members.read("model.json"))
        X = np.load(members.open(document["model"]["solution"]["X"]["array"]))
    assert (document["format"], document["version"], X.shape) == ("footpoint model", 1, (6, 1))
    assert not {"survey", "sources"} & set(document["model"])


def test_an_interrupted_save_leaves_the_earlier_file(saved, monkeypatch):
    def interrupt(_, stream):
        stream.write(b"half")
        raise KeyboardInterrupt

    before, model = saved.read_bytes(), fp.load(saved)
    monkeypatch.setattr(archive, "write", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.save(saved)
    assert (saved.read_bytes(), list(saved.parent.iterdir())) == (before, [saved])


def test_a_model_is_not_saved_over_its_data(tmp_path):
    table().write_csv(path := tmp_path / "table.csv")
    with pytest.raises(fp.InputError, match="also an input"):
        fp.fit(path, "y", "a").save(path)
