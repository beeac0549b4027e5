"""Bare matrices in files: NumPy's, Matrix Market, and any table whose cells are all numbers."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from footpoint.arrays import Matrix
from footpoint.errors import InputError
from footpoint.tables.columns import Column, Kind, to_values
from footpoint.tables.inputs import input_paths, open_sources
from footpoint.tables.names import listing
from footpoint.tables.output import PathLike, text_output
from footpoint.tables.reading import Reading
from footpoint.tables.source import Source, damaged

_FAULTS = (ValueError, OSError, EOFError, KeyError, OverflowError, RuntimeError, zipfile.BadZipFile, zlib.error)


def read_matrix(name: PathLike, reading: Reading | None = None) -> Matrix:
    """The dense or sparse matrix in a file. A .npy file is mapped, not read, so it may exceed the memory."""
    path, *others = input_paths(name)
    if others:
        raise InputError(f"{name} stands for several files, but a matrix is one")
    kind = _kind(path)
    try:
        if kind == ".npy":
            return np.load(path, mmap_mode="r", allow_pickle=False)
        if kind == ".npz":
            return _read_archive(path)
        if kind in (".mtx", ".mtx.gz"):
            from scipy.io import mmread

            return mmread(str(path), spmatrix=False)
    except InputError:
        raise
    except _FAULTS as error:
        raise damaged(str(path), f"{kind} file of numbers", error) from None
    reading = reading or Reading()
    (source,) = open_sources(path, (), reading)
    return np.concatenate(list(_numbers(source, reading)))


def write_matrix(X: Matrix, path: PathLike) -> None:
    """Write X with all its digits, in the format that the name's ending asks for; text by default."""
    kind = _kind(Path(path)).removesuffix(".gz")
    with text_output(path) as stream:
        if kind == ".npy":
            np.save(stream, X)
        elif kind == ".npz":
            np.savez(stream, X=X)
        elif kind == ".mtx":
            from scipy.io import mmwrite

            mmwrite(stream, X.reshape(len(X), -1), symmetry="general")
        else:
            sep = {".csv": ",", ".tsv": "\t"}.get(kind, " ")
            stream.writelines(f"{sep.join(map(repr, row))}\n".encode() for row in X.reshape(len(X), -1).tolist())


def _kind(path: Path) -> str:
    return "".join(path.suffixes[-2:] if path.suffix.lower() == ".gz" else path.suffixes[-1:]).lower()


def _read_archive(path: Path) -> Matrix:
    with path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
        if {"format", "shape", "data"} <= set(archive):
            from scipy.sparse import load_npz

            matrix = load_npz(path)
            if hasattr(matrix, "check_format"):  # compiled loops trust the indices
                matrix.check_format()
            return matrix
        if len(archive) != 1:
            raise InputError(f"{path} holds the arrays {listing(archive)}: save the one that is meant on its own")
        return archive[archive.files[0]]


def _numbers(source: Source, reading: Reading) -> Iterator[Matrix]:
    """All columns but the unnamed, which hold row labels or nothing."""
    names = {place: name for place, name in enumerate(source.names.all) if name}
    first, *rest = source.head.rows() or [()]
    if rest and first == tuple(map(str, range(max(len(names), 2)))) and all("." in str(cell) for cell in rest[0]):
        raise InputError(
            f"the first row of {source.names.owner} counts the columns, as a header would: leave it out with "
            "--skip 1, or write its 0 as 0.0 if it is data"
        )
    for piece in source.pieces(len(names) or 1):
        cells = piece.read(dict.fromkeys(names, True)).without_empty_rows()
        columns = {
            str(place): to_values(cells.frame[str(place)], Column(name, Kind.NUMBER), source, cells.lines, reading)
            for place, name in names.items()
        }
        yield pl.DataFrame(columns).to_numpy()
