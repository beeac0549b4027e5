"""From what the user names (paths, globs, standard input, a data frame) to sources."""

import glob
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from footpoint.errors import InputError
from footpoint.tables.columnar import Frame, Parquet
from footpoint.tables.names import Names
from footpoint.tables.reading import Reading
from footpoint.tables.source import Source
from footpoint.tables.text import TextFile
from footpoint.tables.workbook import Workbook

# A path, a glob, "-", a list of those, a dictionary of columns, or any data frame that Narwhals knows.
type Data = Any

STANDARD_INPUT = "-"

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def input_paths(data: Data) -> list[Path]:
    """The files that `data` names, with globs expanded; none if it is a data frame."""
    items = [data] if isinstance(data, str | os.PathLike) else data
    if not isinstance(items, list | tuple) or not all(isinstance(item, str | os.PathLike) for item in items):
        return []
    paths: dict[Path, Path] = {}
    for item in items:
        name = os.path.expanduser(item)
        exists = name == STANDARD_INPUT or os.path.exists(name)
        if not (matches := [name] if exists else sorted(glob.glob(name, recursive=True))):
            raise InputError(f"there is no file {name!r}: check the name and the current folder")
        for path in map(Path, matches):
            if path.is_dir():
                raise InputError(f"{path} is a folder: name the files in it, as in '{path / '*.csv'}'")
            if path.resolve() in paths:
                raise InputError(f"{path} is named twice, so its rows would count twice: name it once")
            paths[path.resolve()] = path
    return list(paths.values())


def open_sources(data: Data, wanted: Sequence[str], reading: Reading) -> list[Source]:
    """A source for each table in `data`. The `wanted` names and globs help to find headers."""
    if paths := input_paths(data):
        return [_open_path(path, wanted, reading) for path in paths]
    if hasattr(data, "read") and not hasattr(data, "columns"):
        return [_spool(data, "the stream", wanted, reading)]
    return [Frame(*_to_polars(data, wanted), "the data frame", reading)]


def _open_path(path: Path, wanted: Sequence[str], reading: Reading) -> Source:
    try:
        if str(path) == STANDARD_INPUT:
            return _spool(sys.stdin.buffer, "standard input", wanted, reading)
        if path.is_file():
            return _open_file(path.absolute(), str(path), wanted, reading)
        with path.open("rb") as pipe:
            return _spool(pipe, str(path), wanted, reading)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None


def _open_file(path: Path, label: str, wanted: Sequence[str], reading: Reading) -> Source:
    with path.open("rb") as stream:
        start = stream.read(4)
    if start in _WORKBOOKS:
        return Workbook(path, label, wanted, reading)
    if start != b"PAR1" or path.suffix.lower() in (".csv", ".tsv", ".txt"):
        return TextFile(path, label, wanted, reading)
    return Parquet(path, label, reading)


def _spool(pipe: IO[Any], label: str, wanted: Sequence[str], reading: Reading) -> Source:
    """Copy a pipe to a temporary file, so that it can be read again like any other."""
    descriptor, name = tempfile.mkstemp(prefix="footpoint-")
    try:
        text = isinstance(pipe.read(0), str)
        with open(descriptor, "w" if text else "wb", encoding="utf-8" if text else None) as copy:
            shutil.copyfileobj(pipe, copy)
        source = _open_file(Path(name), label, wanted, reading)
    except BaseException as error:
        os.unlink(name)
        if isinstance(error, OSError):
            raise InputError(
                f"{label} cannot be copied to {name} ({error.strerror}): set TMPDIR to a folder with room"
            ) from None
        raise
    weakref.finalize(source, os.unlink, name)
    return source


def _to_polars(data: Data, wanted: Sequence[str] = ()) -> tuple[pl.DataFrame, list[str]]:
    if isinstance(data, Mapping):
        try:
            data = pl.DataFrame({str(name): _series(values) for name, values in data.items()})
        except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
            raise InputError(f"the columns do not make a table: {error}") from None
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        return data, data.columns
    import narwhals as nw

    if nw.dependencies.is_pandas_dataframe(data):  # by column, as its names may repeat or be numbers
        items, asked = list(data.items()), Names(wanted)
        labels = (name for name in data.index.names if name not in (None, *data.columns) and asked.named(str(name)))
        items += [(name, data.index.get_level_values(name).to_series()) for name in labels]
        columns = {str(place): _from_pandas(column) for place, (_, column) in enumerate(items)}
        return pl.DataFrame(columns), [str(name) for name, _ in items]
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):  # a table, or batches of one
        return _to_polars(pl.DataFrame(data))
    frame = nw.from_native(data, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise InputError(
            f"data is a {type(data).__name__}: give a path, a list of paths, a data frame or a dictionary "
            "of columns; for bare arrays use footpoint.solve"
        )
    return _to_polars(frame.lazy().collect().to_polars())


def _series(values: Any) -> pl.Series:
    if hasattr(values, "isna"):
        return _from_pandas(values)
    if isinstance(values, Mapping):  # by row label, as pandas' to_dict gives
        values = values.values()
    elif isinstance(values, str) or not isinstance(values, Iterable):  # a single row
        values = [values]
    return pl.Series(values if isinstance(values, pl.Series | np.ndarray) else list(values), strict=False)


def _from_pandas(column: Any) -> pl.Series:
    """A pandas column, without needing PyArrow."""
    if getattr(column.dtype, "tz", None) is not None:
        column = column.dt.tz_convert(None)
    if column.dtype.kind in "mM":
        return pl.Series(np.asarray(column).astype(f"{column.dtype.kind}8[us]"))
    if column.dtype.kind in "biuf":
        plain = isinstance(column.dtype, np.dtype)
        return pl.Series(column.to_numpy() if plain else column.to_numpy(np.float64, na_value=np.nan))
    cells = column.astype(str).to_numpy(object, na_value="")
    text = pl.Series(cells.tolist(), dtype=pl.String).set(pl.Series(column.isna().to_numpy()), None)
    return text.cast(pl.Categorical) if column.dtype.name == "category" else text
