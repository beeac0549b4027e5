"""Writing files so that nothing is lost, and text stays text."""

import gzip
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

import polars as pl

from footpoint.errors import InputError

type PathLike = str | os.PathLike[str]

_NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".parquet")


@contextmanager
def atomic(path: PathLike) -> Iterator[IO[bytes]]:
    """A stream whose bytes replace the file at `path` all at once, or, after any failure, not at all."""
    given = Path(path).expanduser()
    target = given.resolve()  # write through a link, not over it
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        if given.exists() and not given.is_file():  # a device or a pipe has nothing to keep whole
            with given.open("wb") as stream:
                yield stream
            return
        try:
            with draft.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}") from None


@contextmanager
def text_output(path: PathLike | None) -> Iterator[IO[bytes]]:
    """`atomic`, compressed if the name ends in .gz. None and "-" are standard output."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        return
    with atomic(path) as stream:
        if not str(path).lower().endswith(".gz"):
            yield stream
            return
        with gzip.GzipFile("", "wb", fileobj=stream, mtime=0) as packed:
            yield cast(IO[bytes], packed)


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike]) -> None:
    """Refuse, before any work, outputs that cannot be written or would destroy an input or each other."""
    taken = {_identity(Path(path)): "an input" for path in inputs}
    for path in (Path(output).expanduser() for output in outputs if output is not None and str(output) != "-"):
        if path.is_dir():
            raise InputError(f"the output {path} is a folder: name a file")
        if path.exists() and not path.is_file():
            continue
        if not path.resolve().parent.is_dir():
            raise InputError(f"the output {path} is in a folder that does not exist: create {path.parent}")
        if not os.access(path if path.exists() else path.resolve().parent, os.W_OK):
            raise InputError(f"the output {path} may not be written: choose another place")
        if (identity := _identity(path)) in taken:
            raise InputError(f"the output {path} is also {taken[identity]}, which would be lost: choose another name")
        if path.suffix.lower() in _NOT_WRITTEN:
            raise InputError(f"footpoint reads {path.suffix} files, but writes its tables as CSV: rename {path}")
        taken[identity] = "another output"


def _identity(path: Path) -> object:
    """The same for two names of one file, links included. A "-" may be a file redirected to standard input."""
    try:
        status = os.fstat(0) if str(path) == "-" else path.stat()
    except OSError:
        return path.resolve()
    return status.st_dev, status.st_ino


def write_csv(frame: pl.DataFrame, stream: IO[bytes], header: bool = True) -> None:
    """Write rows whose names and text cells no spreadsheet takes for formulas."""
    if header:
        names = pl.Series(frame.columns, dtype=pl.String).to_frame().select(_inert(pl.all())).transpose()
        stream.write(names.write_csv(include_header=False).encode())
    stream.write(frame.with_columns(_inert(pl.col(pl.String))).write_csv(include_header=False).encode())


def _inert(text: pl.Expr) -> pl.Expr:
    """An apostrophe in front marks text. A mere number, such as the name -5, needs none."""
    text = text.str.replace_all(r"[\p{Cc}&&[^\n]]", " ")
    return (
        pl.when(text.cast(pl.Float64, strict=False).is_finite())
        .then(text)
        .otherwise(text.str.replace(r"^(\s*[-=+@＝＋－＠])", "'${1}"))
    )
