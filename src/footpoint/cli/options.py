"""The options that commands share: files, columns, reading, method and splitting."""

import math
from typing import Annotated, Any

from typer import Argument, Option

from footpoint.api.options import Options
from footpoint.cli.groups import Group
from footpoint.errors import InputError
from footpoint.selection.splits import Folds
from footpoint.tables.choice import Choice
from footpoint.tables.reading import Reading


def option(panel: str | None, text: str, metavar: str | None = None, *flags: str) -> Any:
    return Option(*flags, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


Files = Annotated[
    list[str], Argument(metavar="FILE...", help="Text, xlsx or Parquet files, or globs; - is standard input.")
]
Json = Annotated[bool, option("Output", "Print one JSON object, and nothing else.", None, "--json")]
Seed = Annotated[int, option("Validation", "The seed of splits and folds; 0 by default.", "N")]
Repeats = Annotated[int, option("Validation", "How many splits to average over.", "N")]
Share = Annotated[float | None, option("Validation", "The share of rows to hold out.", "SHARE")]
Split = Annotated[
    str, option("Validation", "grouped (the default) keeps identical rows together; random does not.", "KIND")
]


def _columns(
    y: Annotated[list[str] | None, option("Columns", "Targets, by name or glob. Repeats.", "PATTERN", "-y")] = None,
    x: Annotated[
        list[str] | None, option("Columns", "Predictors; by default the other numeric columns.", "PATTERN", "-x")
    ] = None,
    formula: Annotated[str | None, option("Columns", "Such as 'y ~ log(x) + shop'.", "TEXT")] = None,
    intercept: Annotated[bool, option("Columns", "Fit a constant, as is the default.")] = True,
    weights: Annotated[str | None, option("Columns", "The column of the rows' weights.", "COLUMN")] = None,
    category: Annotated[list[str] | None, option("Columns", "Read these as labels, not numbers.", "PATTERN")] = None,
    normalize_rows: Annotated[
        str | None, option("Columns", "Divide each row's predictors by their mean or sum.", "mean|sum")
    ] = None,
    missing: Annotated[str, option("Columns", "What a missing value does; drop by default.", "drop|error")] = "drop",
    group: Annotated[
        list[str] | None, option("Validation", "Rows that agree in these columns stay together.", "PATTERN")
    ] = None,
) -> Choice:
    return Choice(y or (), x or (), formula, intercept, weights, group or (), category or (), normalize_rows, missing)


def _reading(
    sep: Annotated[str | None, option("Reading", "The separator: a character, tab or space.", "C")] = None,
    skip: Annotated[int, option("Reading", "Lines to pass over at the top.", "N")] = 0,
    footer: Annotated[int, option("Reading", "Rows to leave out at the bottom.", "N")] = 0,
    encoding: Annotated[str | None, option("Reading", "Such as cp1252 or gbk; UTF-8 by default.", "NAME")] = None,
    na: Annotated[list[str] | None, option("Reading", "A cell that means missing. Repeats.", "TEXT")] = None,
    decimal: Annotated[str | None, option("Reading", "The decimal mark, a point or a comma.", "MARK")] = None,
    dates: Annotated[str | None, option("Reading", "How to read 01/02/2024.", "dmy|mdy|ymd")] = None,
    sheet: Annotated[str | None, option("Reading", "The sheet of a workbook.", "NAME")] = None,
    totals: Annotated[str | None, option("Reading", "Settle rows that look like totals.", "keep|drop")] = None,
) -> Reading:
    return Reading(sep, skip, footer, encoding, tuple(na or ()), decimal, dates, sheet, totals)


def _method(
    ridge: Annotated[str, option("Method", "The penalty on the squared coefficients, or auto.", "VALUE")] = "0",
    components: Annotated[
        str | None, option("Method", "Principal components of the predictors: a count, a share or auto.", "VALUE")
    ] = None,
    target_components: Annotated[str | None, option("Method", "The same for the targets.", "VALUE")] = None,
    nonneg: Annotated[bool, option("Method", "The best coefficients that are not negative.", None, "--nonneg")] = False,
    bounds: Annotated[
        tuple[float, float] | None, option("Method", "Limits on every coefficient; inf is allowed.", "LO HI")
    ] = None,
    clip: Annotated[bool, option("Method", "Set negative coefficients to zero afterwards.", None, "--clip")] = False,
    loss: Annotated[str, option("Method", "squared (the default), huber, absolute or total.", "LOSS")] = "squared",
    cv: Annotated[int, option("Validation", "Folds for auto; 5 by default.", "N")] = 5,
    seed: Seed = 0,
) -> Options:
    if nonneg and bounds:
        raise InputError("--nonneg is --bounds 0 inf: give one of the two")
    return Options(
        ridge=amount("--ridge", ridge),
        components=amount("--components", components),
        target_components=amount("--target-components", target_components),
        bounds=(0.0, math.inf) if nonneg else bounds,
        clip=clip,
        loss=loss,
        cv=Folds(cv, seed=seed),
    )


def amount(flag: str, text: str | None) -> Any:
    """A whole number is a count, and any other a share or a penalty."""
    if text is None or text == "auto":
        return text
    try:
        return int(text) if text.lstrip("+-").isdecimal() and flag != "--ridge" else float(text)
    except ValueError:
        raise InputError(f"{flag} is {text!r}: give a number or auto") from None


Columns = Annotated[Choice, Group(_columns)]
HowToRead = Annotated[Reading, Group(_reading)]
Method = Annotated[Options, Group(_method)]
"""Its intercept is False: a table's is `dataset.design.intercept`."""
