"""Numbers as people write them: decimal commas, thousands marks, signs of currency, and gaps."""

from collections.abc import Iterable

import polars as pl

from footpoint.errors import InputError

MISSING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "?")
"""Missing values in any column. `--na` replaces these in text columns, where NA may be Namibia."""

NO_NUMBER = r"(?i)^(|n\.?/?a\.?|#n/a|<na>|nan|nat|null|none|\\n|[-–—?*.]+)$"
_DRESS = r"^[-+(\s]*(?:[A-Z]{0,2}\p{Sc})?[-+(\s]*|[\s)]*[%\p{Sc}]?[\s)]*$"
_GROUPED = r"[1-9]\d{0,2}(?:(?:G\d{2,3})*G\d{3}|(?:[\s'’]\d{3})+)"
_SIGNS = dict(zip("−–－．，０１２３４５６７８９", "---.,0123456789", strict=True))
_AMBIGUOUS = r"^[1-9]\d{0,2}[.,]\d{3}$"


def _form(mark: str) -> str:
    """The pattern of an unsigned number with this decimal mark."""
    grouped = _GROUPED.replace("G", "," if mark == "." else r"\.")
    return rf"^(?:{grouped}|\d*)(?:[{mark}]\d*)?(?:[eEdD][-+]?\d+)?$"


def is_missing(text: pl.Series, na: tuple[str, ...]) -> pl.Series:
    """Whether each cell of a numeric column says that there is no value."""
    text = text.str.strip_chars().fill_null("")
    return text.str.contains(NO_NUMBER) | text.is_in(na)


def parse_numbers(text: pl.Series, mark: str) -> pl.Series:
    """The value of each cell, or null. Signs of percent and currency are dropped: 12% is 12."""
    text = text.str.strip_chars()
    values = _parse_plain(text, mark)
    if values.null_count() == text.null_count():
        return values
    rest = (values.is_null() & text.is_not_null()).arg_true()
    return values.scatter(rest, _parse_dressed(text.gather(rest), mark))


def is_dressed(text: pl.Series, mark: str, na: tuple[str, ...]) -> pl.Series:
    """Whether each cell is anything but a plain number, a blank or one of these words."""
    return _parse_plain(text.str.strip_chars_start(), mark).is_null() & ~text.is_in(["", *na])


def _parse_plain(text: pl.Series, mark: str) -> pl.Series:
    # A point among decimal commas must not pass for a plain number: it sets off thousands.
    return (text if mark == "." else text.str.replace_many([",", "."], [".", "_"])).cast(pl.Float64, strict=False)


def _parse_dressed(text: pl.Series, mark: str) -> pl.Series:
    cell = pl.col("cell")
    bare = cell.str.replace_all(_DRESS, "")
    thousands = r"[,\s'’]" if mark == "." else r"[.\s'’]"
    digits = bare.str.replace_all(thousands, "").str.replace(",", ".", literal=True).str.replace("[dD]", "e")
    size = digits.cast(pl.Float64, strict=False)
    negative = cell.str.contains(r"^[^\d.,]*-|^[^\d.,]*\(.*\)")
    value = (
        pl.when(cell.str.contains(r"^\p{Sc}\s*-$|^-\s*\p{Sc}$"))  # zero, in a spreadsheet's accounting format
        .then(0.0)
        .when(bare.str.contains(_form(mark)) & ~cell.str.contains(r"^[^\d.,]*[-+][^\d.,]*[-+]"))
        .then(pl.when(negative).then(-size).otherwise(size))
        .when(cell.str.contains("(?i)^(true|false)$"))
        .then(cell.str.contains("(?i)true").cast(pl.Float64))
        .when(cell.str.contains("(?i)^[-+]?inf(inity)?$"))
        .then(float("inf"))
    )
    text = text.str.replace_many(_SIGNS).str.replace(r"^(.*\d)-$", "-${1}")  # ledgers put the minus last
    return text.to_frame("cell").select(value).to_series()


def odd_unit(text: pl.Series, values: pl.Series) -> int | None:
    """The first cell in another unit than those before it: € among $, or 0.5 among percentages."""
    if not text.str.contains(r"[%\p{Sc}]").any():
        return None
    units = text.str.extract(r"([%\p{Sc}])")
    if (units == "%").any():
        units = units.fill_null("")
    places = (units.is_not_null() & (values != 0)).arg_true()
    units = units.gather(places)
    odd = places.filter(units != units.first()) if len(places) else places
    return int(odd[0]) if len(odd) else None


def decimal_mark(samples: Iterable[pl.Series], usual: str, owner: str) -> str:
    """The mark shown by the first sample of cells that shows one.

    1,234 and 1.234 show nothing. If there is no more to go by, they are read with a decimal point,
    provided that the mark they hold is among the `usual` ones for this kind of file.
    """
    doubtful = None
    for cells in samples:
        cells = cells.filter(cells.str.contains("[.,]")).str.replace_all(_DRESS, "")
        cells = cells.filter(cells.str.contains(r"\d"))
        point, comma = cells.str.contains(_form(".")), cells.str.contains(_form(","))
        points, commas = int((point & ~comma).sum()), int((comma & ~point).sum())
        if points or commas:
            return "." if points >= commas else ","
        unusual = cells.str.contains(_AMBIGUOUS) & ~cells.str.contains_any(list(usual) or ["\0"])
        doubtful = doubtful or cells.filter(unusual).first()
    if doubtful is not None:
        raise InputError(
            f"{owner} holds numbers such as {doubtful!r}, where the mark may set off decimals or thousands, "
            'and no other number shows which: name the decimal mark with --decimal "," or --decimal "."'
        )
    return "."
