"""Dates and times, as days since 1970-01-01. Times with a zone are taken in UTC, and a time alone on that day."""

from itertools import product

import polars as pl

UNIT = "days since 1970-01-01"

_DAY = 86_400e6  # microseconds
_TIMES = ("", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %H:%M%#z", " %I:%M:%S %p", " %I:%M %p")
_ORDERS = {"dmy": "%d-%m-%y", "mdy": "%m-%d-%y", "ymd": "%y-%m-%d"}

# Other spellings, in the order in which they are brought to the shapes below.
_SPELLINGS = {
    r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ": "",
    r"^(\d+)[./年](\d+)[./月](\d+)日?": "${1}-${2}-${3}",
    r"^(\d{4})[/年](\d\d)月?$": "${1}-${2}",
    r"^(\d\d?)/(\d{4})$": "${2}-${1}-01",
    r"^([A-Za-z]+)[- ](\d{4})$": "1 ${1} ${2}",
    r"(\d)(?:T|, )(\d\d?:)": "${1} ${2}",
    r"(:\d\d),(\d)": "${1}.${2}",
    r" (?:UTC|GMT)$": "Z",
    r"^(\d\d?:\d\d:\d\d)": "1970-01-01 ${1}",
}

# The shape of a cell picks its formats, because %Y alone would take the 24 of 01-02-24 for a year.
_SHAPES = {
    r"^\d{4}-\d\d?-\d": ("%Y-%m-%d",),
    r"^\d{4}-\d\d$": ("%Y-%m",),
    r"^\d\d?-\d\d?-\d{4}": ("{long}",),
    r"^\d\d?-\d\d?-\d\d( |$)": ("{short}",),
    r"^\d\d?[- ][A-Za-z]+[- ]\d{4}": ("%d %B %Y", "%d-%B-%Y"),
    r"^\d\d?-[A-Za-z]+-\d\d( |$)": ("%d-%B-%y",),
    r"^[A-Za-z]+ \d\d?,? \d{4}": ("%B %d, %Y", "%B %d %Y"),
}


def parse_dates(text: pl.Series, order: str) -> pl.Series:
    """The day of each cell, or null. `order` is "dmy", "mdy" or "ymd", for dates that do not show theirs."""
    text, short = text.str.strip_chars(), _ORDERS[order]
    for other, usual in _SPELLINGS.items():
        if text.str.contains(other).any():  # which is several times faster than replacing nothing
            text = text.str.replace(other, usual)
    days = pl.repeat(None, len(text), dtype=pl.Float64, eager=True)
    for shape, dates in _SHAPES.items():
        shaped = text.str.contains(shape)
        for date, time in product(dates, _TIMES):
            if not (left := shaped & days.is_null()).any():
                break
            form = date.format(short=short, long=short.replace("-%y", "-%Y")) + time
            moments = text.set(~left.fill_null(False), None).str.to_datetime(form, time_unit="us", strict=False)
            days = days.fill_null(to_days(moments))
    return days


def to_days(moments: pl.Series) -> pl.Series:
    """Dates, times of day and durations as a number of days."""
    if moments.dtype == pl.Time:
        moments = moments.cast(pl.Duration("us"))
    ticks = moments.dt.total_microseconds() if moments.dtype == pl.Duration else moments.dt.epoch("us")
    # Polars would multiply by the reciprocal, and whole days would not come out whole.
    return pl.Series(ticks.cast(pl.Float64).to_numpy() / _DAY, nan_to_null=True)
