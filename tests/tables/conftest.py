import pytest

from footpoint.tables import batches, columnar, dataset, text


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def small_pieces(monkeypatch):
    """Makes a table of a few thousand rows come in many pieces."""
    monkeypatch.setattr(text, "PIECE_BYTES", 8192)
    monkeypatch.setattr(columnar, "PIECE_VALUES", 2048)
    monkeypatch.setattr(columnar, "PARQUET_PIECES", 1)


@pytest.fixture
def stream(monkeypatch, small_pieces):
    """A call after which no table fits in memory."""

    def begin():
        monkeypatch.setattr(batches, "HELD_BYTES", 0)
        monkeypatch.setattr(dataset, "LARGE_BYTES", 0)

    return begin
