"""A fit as plain text."""

import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from footpoint.diagnostics.findings import Finding, counted
from footpoint.solution import Loss, Solution

# A `footpoint.Model`, which lies in a layer above this one.
Fitted: TypeAlias = Any

WIDTH = 100
MOST_TERMS = 40
MOST_TARGETS = 6
"""A larger table of coefficients is cut short: it is for a file, not for the eye."""

DETAILED_TARGETS = 3
"""Up to so many targets each get a table with standard errors and tests."""


def printable(text: str) -> str:
    """Text from a user's file with its control characters spelt out, so that it cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\u200d" else c.encode("unicode_escape").decode() for c in text)


def table(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """Lines of aligned cells: the first `left` columns to the left, the others to the right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, place: int) -> str:
        gap = " " * (widths[place] - _width(cell))
        return cell + gap if place < left else gap + cell

    return ["  ".join(["", *(padded(cell, place) for place, cell in enumerate(row))]).rstrip() for row in rows]


def describe_fit(model: Fitted) -> str:
    """What was fitted, how well, the coefficients and the findings."""
    parts = [
        [printable(headline(model))],
        table(list(facts(model)), left=2),
        *_coefficients(model),
        *map(_finding, model.findings),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def headline(model: Fitted) -> str:
    targets = model.targets
    subject = targets[0] if len(targets) == 1 else f"{len(targets):,} targets ({targets[0]} to {targets[-1]})"
    return f"Fit of {subject} on {counted(len(model.terms), 'term')}, from {counted(model.rows, 'row')}"


def facts(model: Fitted) -> Iterator[tuple[str, str]]:
    solution: Solution = model.solution
    if model.design.formula:
        yield "Formula", model.design.formula
    if model.gaps:
        gaps = [f"{name} {count:,}" for name, count in model.gaps.items()]
        cells = ", ".join(gaps[:5] + ["..."] * (len(gaps) > 5))
        yield "Dropped", f"{counted(model.dropped, 'row')} with missing values (missing cells: {cells})"
    yield "Method", ", ".join(_method(model))
    yield "Rank", f"{solution.rank:,} of {len(model.terms):,}"
    fitted = np.ravel(model.inference.r_squared)
    if len(fitted := fitted[np.isfinite(fitted)]):
        yield "R-squared", " to ".join(dict.fromkeys(f"{value:.4f}" for value in (fitted.min(), fitted.max())))
    if model.scores is None:
        yield "Training error", f"{model.train_error:.4g}  (relative: |AX - B| / |B|)"
        return
    holdout = model.holdout
    for name, errors in (("Training error", model.scores.train), ("Test error", model.scores.test)):
        yield name, f"{errors.mean():.4g}" + (f" +/- {errors.std(ddof=1):.2g}" if len(errors) > 1 else "")
    splits = counted(holdout.repeats, "random split" if holdout.random else "grouped split")
    yield "", f"relative, |AX - B| / |B|, over {splits} holding out {100 * holdout.share:.4g}% of the rows"


def _method(model: Fitted) -> Iterator[str]:
    solution: Solution = model.solution
    if not any(f"{solution.loss.value}'s" in step.lower() for step in solution.route.steps):
        yield "least squares" if solution.loss is Loss.SQUARED else f"{solution.loss.value} loss"
    if not model.design.intercept:
        yield "no intercept"
    if model.design.normalize_rows:
        yield f"rows divided by their {model.design.normalize_rows}"
    yield from solution.route.steps
    if np.any(solution.ridge) and not any("ridge" in step for step in solution.route.steps):
        yield f"ridge {solution.ridge:.4g}" if np.ndim(solution.ridge) == 0 else "a ridge for each target"


def _coefficients(model: Fitted) -> list[list[str]]:
    """One table or several."""
    solution, inference = model.solution, model.inference
    n, k = solution.X.shape
    shown = n if n <= MOST_TERMS else MOST_TERMS // 4
    names = ["(intercept)", *model.terms[:shown]]

    def column(title: str, intercept: Any, values: Any, target: int, digits: int = 6) -> list[str]:
        numbers = [np.ravel(intercept)[target], *np.reshape(values, (n, k))[:shown, target]]
        return [title, *(_number(number, digits) for number in numbers)]

    def tabulated(columns: list[list[str]]) -> list[str]:
        header, intercept, *rows = zip(["term", *names], *columns, strict=True)
        return table([header, *[intercept] * model.design.intercept, *rows])

    targets = np.unique(np.linspace(0, k - 1, min(k, MOST_TARGETS)).round().astype(int))
    estimates = [column(model.targets[target], solution.intercepts, solution.X, target) for target in targets]
    if k > DETAILED_TARGETS or inference.caveat:
        tables = [tabulated(estimates)]
    else:
        statistics = {
            "std. error": (inference.intercept_stderr, inference.stderr),
            "t": (inference.intercept_t, inference.t),
            "p": (inference.intercept_p, inference.p),
        }
        tables = [
            tabulated([estimates[target], *(column(title, *pair, target, 3) for title, pair in statistics.items())])
            for target in range(k)
        ]
    if shown < n or len(targets) < k:
        tables[-1].append(
            f"  ({shown} of {n:,} terms, {len(targets)} of {k:,} targets; --coefficients FILE writes all)"
        )
    if k <= DETAILED_TARGETS and inference.caveat:
        tables[-1] += wrapped(f"No standard errors: {inference.caveat}.", "  ")
    return tables


def _finding(finding: Finding) -> list[str]:
    heading = f"{finding.severity.value.capitalize()}: {finding.code.value}"
    return [heading, *wrapped(finding.message, "  "), *wrapped(finding.remedy, "  ")]


def wrapped(text: str, indent: str) -> list[str]:
    return textwrap.wrap(
        printable(text), WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )


def _number(value: float, digits: int = 6) -> str:
    return "-" if np.isnan(value) else f"{value + 0.0:.{digits}g}"


def _width(text: str) -> int:
    return sum((unicodedata.east_asian_width(c) in "WF") + (not unicodedata.combining(c)) for c in text)
