"""Dates and times, as days since 1970-01-01. Times with a zone are taken in UTC."""

from itertools import product

import polars as pl

UNIT = "days since 1970-01-01"

_DAY = 86_400e6  # microseconds
_TIMES = ("", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %H:%M%#z", " %I:%M:%S %p", " %I:%M %p")
_NUMERIC = {"dmy": "%d-%m", "mdy": "%m-%d"}

# The shape of a cell picks its formats, because %Y alone would take the 24 of 01-02-24 for a year.
_SHAPES = {
    r"^\d{4}-\d\d?-\d": ("%Y-%m-%d",),
    r"^\d{4}-\d\d$": ("%Y-%m",),
    r"^\d\d?-\d\d?-\d{4}": ("{}-%Y",),
    r"^\d\d?-\d\d?-\d\d( |$)": ("{}-%y",),
    r"^\d\d?[- ][A-Za-z]+[- ]\d{4}": ("%d %B %Y", "%d-%B-%Y"),
    r"^\d\d?-[A-Za-z]+-\d\d( |$)": ("%d-%B-%y",),
    r"^[A-Za-z]+ \d\d?,? \d{4}": ("%B %d, %Y", "%B %d %Y"),
}


def parse_dates(text: pl.Series, order: str) -> pl.Series:
    """The day of each cell, or null. `order` is "dmy" or "mdy", for dates that end with the year."""
    text = text.str.strip_chars().str.replace(r"^(\d+)[./](\d+)[./](\d+)", "${1}-${2}-${3}")
    text = text.str.replace(r"(\d)T(\d)", "${1} ${2}").str.replace(r" UTC$", "Z")
    days = pl.repeat(None, len(text), dtype=pl.Float64, eager=True)
    for shape, dates in _SHAPES.items():
        shaped = text.str.contains(shape)
        for date, time in product(dates, _TIMES):
            if not (left := shaped & days.is_null()).any():
                break
            form = date.format(_NUMERIC[order]) + time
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
