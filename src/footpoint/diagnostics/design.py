"""Findings about how the rows were collected: rare columns and copies."""

from collections.abc import Iterator

import numpy as np

from footpoint.arrays import Mask
from footpoint.diagnostics.collinearity import is_steadied
from footpoint.diagnostics.findings import (
    SHOWN,
    Code,
    Finding,
    Labels,
    Option,
    Severity,
    counted,
    listed,
    percent,
)
from footpoint.diagnostics.survey import RARE, Survey
from footpoint.solution import Solution

RARE_SHARE = 0.05
"""In few rows, five entries are an ordinary group: a rare column also fills at most this share of them."""

COPIED_SHARE, MANY_COPIES = 0.01, 0.1
"""Shares of the rows from which copies are reported, and from which they are a warning."""


def rare_columns(found: Survey, solution: Solution, labels: Labels) -> Iterator[Finding]:
    rare = np.flatnonzero(is_rare(found))
    if len(rare):
        rare = rare[np.argsort(found.nonzero[rare], kind="stable")]
        most, one = int(found.nonzero[rare].max()), len(rare) == 1
        names = listed([labels.column(j) for j in rare[: 5 * SHOWN]], len(rare))
        extent = f"only {counted(most, 'row')}" if one or most == 1 else f"{most} rows or fewer"
        subject, rests = (
            ("One column is", "Its coefficient rests")
            if one
            else (f"{len(rare):,} columns are", "Their coefficients rest")
        )
        steadied = is_steadied(solution)
        ridge = "" if steadied else f", or hold them down with {labels.option(Option.RIDGE)}"
        yield Finding(
            Code.RARE_COLUMN,
            Severity.of(not steadied),
            f"{subject} non-zero in {extent} of {found.count:,}: {names}. {rests} on so little data that an error in "
            "it would go unseen.",
            f"Collect more such rows, or merge or drop these columns{ridge}.",
            {"columns": len(rare), "most_rows": most},
            labels.column_keys(rare),
        )


def duplicate_rows(found: Survey, labels: Labels) -> Iterator[Finding]:
    # Columns with few levels make rows coincide by chance, as they still do with B shuffled.
    copies, chance = (counter.among(found.count) for counter in found.copies)
    if copies >= COPIED_SHARE * found.count and copies > 2 * chance + 1:
        about = "About " if found.copies[0].share < 1 else ""
        yield Finding(
            Code.DUPLICATE_ROWS,
            Severity.of(copies >= MANY_COPIES * found.count),
            f"{about}{copies:,} of {found.count:,} rows ({percent(copies / found.count)}) are exact copies of others. "
            "Copies make standard errors too small, and a random split leaks them from training into testing.",
            "Remove them unless they are separate measurements. footpoint's own splits keep copies together; keep "
            f"other related rows together with {labels.option(Option.GROUPS)}.",
            {"copies": copies, "distinct": found.count - copies},
        )


def is_rare(found: Survey) -> Mask:
    limit = min(RARE, max(RARE_SHARE * found.count, found.count >= 2 * RARE))
    return (found.nonzero > 0) & (found.nonzero <= limit)
