"""What a column holds, and turning its cells into values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np
import polars as pl

from footpoint.arrays import Integers
from footpoint.errors import InputError
from footpoint.tables.dates import parse_dates, to_days
from footpoint.tables.numbers import MISSING, is_missing, odd_unit, parse_numbers
from footpoint.tables.reading import Reading
from footpoint.tables.source import Source


class Kind(Enum):
    NUMBER = "number"
    DATE = "date"
    TEXT = "text"


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    order: str | None = None
    """For dates that do not show it: "dmy", "mdy" or "ymd"."""


def infer_kinds(sources: Sequence[Source], names: Sequence[str], reading: Reading) -> dict[str, Kind | None]:
    """The kind of each column, or None if it is empty, reading only as far as its first values.

    The first values decide nothing silently: a later word in a numeric column is an error, and a text
    column is judged again on all its rows when its levels are collected.
    """
    first = sources[0]
    numeric = first.plainly_numeric
    kinds: dict[str, Kind | None] = {name: Kind.NUMBER if numeric[first.names.place(name)] else None for name in names}
    for name in names:
        for source, cells in () if kinds[name] else _all_cells(sources, name):
            if kind := _kind(cells, source.decimal, reading):
                kinds[name] = kind
                break
    return kinds


def date_order(sources: Sequence[Source], name: str, reading: Reading, usual: str | None) -> str | None:
    """Whether the day or the month comes first, from the first dates that can be read only one way."""
    if reading.dates:
        return reading.dates
    doubtful: object = None
    for _, cells in _all_cells(sources, name):
        if cells.dtype.is_temporal():
            return None
        text = cells.cast(pl.String).unique(maintain_order=True)
        dmy, mdy = parse_dates(text, "dmy"), parse_dates(text, "mdy")
        if usual == "ymd" and parse_dates(text, usual).count() >= max(dmy.count(), mdy.count()):
            return usual
        if usual is None and dmy.count() > mdy.count() and (year_first := _year_first(text, dmy)):
            doubtful = year_first
            break
        if dmy.count() != mdy.count():
            return "dmy" if dmy.count() > mdy.count() else "mdy"
        doubtful = doubtful or text.filter(dmy != mdy).first()
        if doubtful is None and text.str.contains(r"\d{4}[-./]\d|[A-Za-z]{3}.*\d").any():
            return None
    if doubtful is not None and usual is None:
        raise InputError(
            f"column {name!r} holds dates such as {doubtful!r}, and none shows whether the day, the month or the "
            "year comes first: give --dates dmy, mdy or ymd"
        )
    return usual


def _year_first(text: pl.Series, dmy: pl.Series) -> str | None:
    """One of dates such as 24-01-31, if they would lie closer together with the year first."""
    ymd = parse_dates(text, "ymd")
    closer = ymd.count() >= dmy.count() > 1 and np.ptp(ymd.drop_nulls().to_numpy()) < np.ptp(
        dmy.drop_nulls().to_numpy()
    )
    return text.filter(ymd != dmy)[0] if closer else None


def _all_cells(sources: Sequence[Source], name: str) -> Iterator[tuple[Source, pl.Series]]:
    for source in sources:
        place = source.names.place(name)
        if source.head[:, place].dtype != pl.String or _is_wordy(source.head[:, place]):
            yield source, source.head[:, place]
        for piece in source.pieces(1):
            yield source, piece.read({place: False}).frame[str(place)]


def _is_wordy(cells: pl.Series) -> bool:
    """Whether the first rows leave no doubt, so that a whole piece need not be parsed."""
    return cells.n_unique() > 2 or (not cells.is_empty() and not is_missing(cells, ()).any())


def _kind(cells: pl.Series, mark: str, reading: Reading) -> Kind | None:
    if not (cells.drop_nans() if cells.dtype.is_float() else cells).count():
        return None
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Duration, pl.Time):
        return Kind.NUMBER
    if cells.dtype.is_temporal():
        return Kind.DATE
    if cells.dtype != pl.String:
        return Kind.TEXT
    cells = cells.filter(~is_missing(cells, reading.na))
    if cells.is_empty():
        return None
    if mostly(parse_numbers(cells, mark).is_not_null() | cells.str.contains(r"^\s*-?\d+[.,]\d+\s*$"), cells):
        return Kind.NUMBER
    is_date = parse_dates(cells, "dmy").is_not_null() | parse_dates(cells, "mdy").is_not_null()
    return Kind.DATE if mostly(is_date, cells) else Kind.TEXT


def mostly(holds: pl.Series, cells: pl.Series) -> bool:
    """Whether something holds for half of the cells, or for half of their distinct values."""
    return 2 * int(holds.sum()) >= len(cells) or 2 * cells.filter(holds).n_unique() > cells.n_unique()


def to_values(
    cells: pl.Series, column: Column, source: Source, lines: Integers, reading: Reading, predictor: bool = False
) -> pl.Series:
    """A column of numbers or dates as float64, with null or NaN where a value is missing.

    Only a `predictor` of a fit could be a category instead, which a refusal then suggests.
    """

    def refusal(row: int, problem: str) -> InputError:
        cell = str(cells[row])[:60]
        return InputError(f"{source.where(lines[row])}: column {column.name!r} holds {cell!r}, {problem}")

    dated = cells.dtype in (pl.Date, pl.Datetime)
    if (column.kind is Kind.DATE and dated) or cells.dtype in (pl.Duration, pl.Time):
        return to_days(cells)
    if column.kind is Kind.NUMBER and (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
        return _without_sentinels(cells.cast(pl.Float64), reading, source.decimal)
    cells = as_text(cells, column.name)
    if column.kind is Kind.DATE:
        values = parse_dates(cells, column.order or "dmy")
        if column.order is None:
            values = values.set(values.ne_missing(parse_dates(cells, "mdy")), None)
    else:
        values = parse_numbers(cells, source.decimal)
        if (row := odd_unit(cells, values)) is not None:
            raise refusal(row, "which is not in the unit of the cells above it: use one unit in a column")
    unread = values.is_null().arg_true()
    if len(stray := unread.filter(~is_missing(cells.gather(unread), reading.na))):
        raise refusal(stray[0], _remedy(cells[stray[0]], column, source.decimal, predictor))
    return _without_sentinels(values, reading, source.decimal)


def to_labels(cells: pl.Series, name: str, reading: Reading) -> pl.Series:
    """A column as the names of categories, null where missing. 3.0 and 3 are the same category."""
    text = as_text(cells, name)
    spellings = text.unique()
    labels = spellings.str.normalize("NFC").str.replace_all(r"[\s\x00]+", " ").str.strip_chars()
    labels = labels.str.replace(r"^(-?\d+)\.0+$", "${1}").str.replace(r" 00:00:00(\.0+)?$", "")
    labels = labels.set(labels.is_in(["", *(reading.na or MISSING)]).fill_null(False), None)
    return text if labels.equals(spellings) else text.replace(spellings, labels)


def as_text(cells: pl.Series, name: str) -> pl.Series:
    try:
        return (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String)
    except pl.exceptions.PolarsError:
        raise InputError(f"column {name!r} holds {cells.dtype}: use numbers, dates or text") from None


def _without_sentinels(values: pl.Series, reading: Reading, mark: str) -> pl.Series:
    """`--na -999` stands for -999.0 as well."""
    if not reading.na:
        return values
    sentinels = parse_numbers(pl.Series(reading.na), mark).drop_nulls().to_list()
    return values.set(values.is_in(sentinels).fill_null(False), None) if sentinels else values


def _remedy(cell: str, column: Column, mark: str, predictor: bool) -> str:
    if column.kind is Kind.DATE:
        return "which is not a date like the others: write it as 2024-01-31, or give --dates or --na"
    other = "," if mark == "." else "."
    if parse_numbers(pl.Series([cell]), other).count():
        return f'but the decimal mark was taken to be "{mark}": correct the cell, or give --decimal "{other}"'
    remedy = f"correct it or delete the line, or give --na {cell[:60]!r} if it marks a missing value"
    return (
        f"which is not a number: {remedy}" + f", or --category {column.name!r} if the column holds labels" * predictor
    )
