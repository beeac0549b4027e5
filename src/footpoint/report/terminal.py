"""A fit as plain text."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from footpoint.solution import Loss, Solution

# A `footpoint.Model`, which lies in a layer above this one.
Fitted: TypeAlias = Any

WIDTH = 100
MOST_TERMS = 40
MOST_TARGETS = 6
"""A larger table of coefficients is cut short: it is for a file, not for the eye."""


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


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def describe_fit(model: Fitted) -> str:
    """What was fitted, how well, and the coefficients."""
    targets = model.targets
    subject = targets[0] if len(targets) == 1 else f"{len(targets):,} targets ({targets[0]} to {targets[-1]})"
    title = f"Fit of {subject} on {counted(len(model.terms), 'term')}, from {counted(model.rows, 'row')}"
    parts = [[printable(title)], table(list(_facts(model)), left=2), _coefficients(model)]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _facts(model: Fitted) -> Iterator[tuple[str, str]]:
    solution: Solution = model.solution
    if model.design.formula:
        yield "Formula", model.design.formula
    if model.gaps:
        gaps = [f"{name} {count:,}" for name, count in model.gaps.items()]
        cells = ", ".join(gaps[:5] + ["..."] * (len(gaps) > 5))
        yield "Dropped", f"{counted(model.dropped, 'row')} with missing values (missing cells: {cells})"
    yield "Method", ", ".join(_method(model))
    yield "Rank", f"{solution.rank:,} of {len(model.terms):,}"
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
    yield "least squares" if solution.loss is Loss.SQUARED else f"{solution.loss.value} loss"
    if not model.design.intercept:
        yield "no intercept"
    if model.design.normalize_rows:
        yield f"rows divided by their {model.design.normalize_rows}"
    yield from solution.route.steps
    if np.any(solution.ridge) and not any("ridge" in step for step in solution.route.steps):
        yield f"ridge {solution.ridge:.4g}" if np.ndim(solution.ridge) == 0 else "a ridge for each target"


def _coefficients(model: Fitted) -> list[str]:
    skipped = not model.design.intercept
    names = ["(intercept)", *model.terms][skipped:]
    values = np.vstack([model.solution.intercepts, model.solution.X])[skipped:]
    n, k = values.shape
    targets = np.unique(np.linspace(0, k - 1, min(k, MOST_TARGETS)).round().astype(int))
    shown = n if n <= MOST_TERMS else MOST_TERMS // 4
    rows = [["term", *(model.targets[target] for target in targets)]]
    rows += [[names[term], *(_number(value) for value in values[term, targets])] for term in range(shown)]
    lines = table(rows)
    if shown < n or len(targets) < k:
        lines.append(f"  ({shown} of {n:,} terms, {len(targets)} of {k:,} targets; --coefficients FILE.csv writes all)")
    return lines


def _number(value: float, digits: int = 6) -> str:
    return "-" if np.isnan(value) else f"{value + 0.0:.{digits}g}"


def _width(text: str) -> int:
    return sum((unicodedata.east_asian_width(c) in "WF") + (not unicodedata.combining(c)) for c in text)
