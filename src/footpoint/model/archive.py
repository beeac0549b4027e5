"""A tree of frozen records as a ZIP file of one JSON document and NumPy arrays.

The file names no class. What is built from it follows from the annotations of the record that the caller
asks for, and each value is checked against them, so loading runs nothing that the file chooses.
"""

import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from typing import IO, Any, TypeAliasType, Union, get_args, get_origin, get_type_hints

import numpy as np

from footpoint.errors import InputError
from footpoint.tables.output import PathLike

VERSION, DOCUMENT = 1, "model.json"
MODEL, DYE_HOUSE = "footpoint model", "footpoint dye house"

_USES = {MODEL: ("footpoint", "footpoint.load"), DYE_HOUSE: ("footpoint dye", "footpoint.dye.load")}
"""For each format, the commands and the function that take it."""

_NOT_FINITE = ("nan", "inf", "-inf")
_FAULTS = (
    *(ValueError, TypeError, LookupError, ArithmeticError, RuntimeError, EOFError, OSError, MemoryError),
    *(AttributeError, zipfile.BadZipFile, zlib.error),
)


def write(record: Any, stream: IO[bytes], form: str = MODEL) -> None:
    """Optional fields that are None are left out, as are those marked `saved=False` in their metadata."""
    with zipfile.ZipFile(stream, "w") as archive:

        def store(array: np.ndarray) -> str:
            name = f"arrays/{len(archive.filelist)}.npy"
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=array.nbytes > 1 << 30) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
            return name

        document = {"format": form, "version": VERSION, "model": _plain(record, store)}
        archive.writestr(zipfile.ZipInfo(DOCUMENT), json.dumps(document, indent=1, allow_nan=False))


def read[T](kind: type[T], path: PathLike, check: Callable[[T], None], form: str = MODEL) -> T:
    """The record in a file of the format `form`. `check` raises a ValueError if its parts do not agree."""
    try:
        stream = open(os.path.expanduser(path), "rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"the model {path} cannot be read: {error.strerror}") from None
    try:
        with stream, zipfile.ZipFile(stream) as archive:
            document = json.loads(_member(archive, DOCUMENT).read())
            found, version = document["format"], document["version"]
            if found not in _USES:
                raise ValueError(f"its format is {found!r}")
            if (found, version) == (form, VERSION):
                record: T = _typed(kind, document["model"], archive)
                check(record)
                return record
    except _FAULTS as error:
        raise InputError(
            f"{path} is not a {form}, or is truncated or damaged ({str(error)[:200]}): "
            f"give a file written by {_USES[form][0]} fit -o, or fit again"
        ) from None
    if found != form:
        command, function = _USES[found]
        raise InputError(f"{path} is a {found}, not a {form}: use {command} predict, or {function} in Python")
    raise InputError(
        f"{path} is a model of format version {version!r}, and this footpoint reads version {VERSION}: "
        "upgrade footpoint, or fit again"
    )


def _plain(value: Any, store: Callable[[np.ndarray], str]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if is_dataclass(value):
        saved = (field for field in fields(value) if field.metadata.get("saved", True))
        return {
            field.name: _plain(part, store)
            for field in saved
            if (part := getattr(value, field.name)) is not None or field.default is not None
        }
    if isinstance(value, np.ndarray):
        return {"array": store(value)}
    if isinstance(value, Enum):
        return value.name.lower()
    if isinstance(value, tuple | list):
        return [_plain(part, store) for part in value]
    if isinstance(value, Mapping):
        return {key: _plain(part, store) for key, part in value.items()}
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _typed(kind: Any, value: Any, archive: zipfile.ZipFile) -> Any:
    kind = _unaliased(kind)
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if kind is Any:
        return value
    if origin is Union:
        fitting = [part for part in map(_unaliased, parts) if _suits(get_origin(part) or part, value)]
        return _typed((fitting or parts)[0], value, archive)
    if not _suits(origin, value):
        raise ValueError(f"{str(value)[:40]} stands where a {origin.__name__} belongs")
    if isinstance(origin, type) and is_dataclass(origin):
        return origin(**{name: _typed(_hints(origin)[name], part, archive) for name, part in value.items()})
    if origin is np.ndarray:
        return _array(archive, value["array"])
    if origin is tuple:
        kinds = [parts[0]] * len(value) if parts[-1] is Ellipsis else parts
        return tuple(_typed(*pair, archive) for pair in zip(kinds, value, strict=True))
    if origin in (dict, Mapping):
        return {key: _typed(parts[1], part, archive) for key, part in value.items()}
    if issubclass(origin, Enum):
        return origin[value.upper()]
    return float(value) if origin is float else value


def _unaliased(kind: Any) -> Any:
    """What a `type` statement stands for. NumPy's NDArray is one too."""
    alias = get_origin(kind) or kind
    return _unaliased(alias.__value__) if isinstance(alias, TypeAliasType) else kind


def _suits(origin: Any, value: Any) -> bool:
    if is_dataclass(origin) or origin is np.ndarray:
        return isinstance(value, dict)
    if origin is float:
        return isinstance(value, int | float) or value in _NOT_FINITE
    return isinstance(value, list if origin is tuple else str if issubclass(origin, Enum) else origin)


@cache
def _hints(kind: type) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in fields(kind) if field.metadata.get("saved", True)}


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with _member(archive, name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1) or array.dtype.kind not in "biuf":  # reaching the end also checks the checksum
            raise ValueError(f"{name} is not an array of numbers")
    return array


def _member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    """Nothing is stored compressed, so nothing can unpack to more than the file's size."""
    if archive.getinfo(name).compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{name} is compressed")
    return archive.open(name)
