"""A fit as plain text."""

import textwrap
import unicodedata
from collections.abc import Sequence

from footpoint.diagnostics.findings import Finding
from footpoint.report.summary import Fitted, Table, coefficient_tables, facts, headline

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


def describe_fit(model: Fitted) -> str:
    """What was fitted, how well, the coefficients and the findings."""
    terms = MOST_TERMS if len(model.terms) <= MOST_TERMS else MOST_TERMS // 4
    parts = [
        [printable(headline(model))],
        table(list(facts(model)), left=2),
        *map(_coefficients, coefficient_tables(model, terms, MOST_TARGETS)),
        *map(_finding, model.findings),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _coefficients(numbers: Table) -> list[str]:
    return [*table([numbers.header, *numbers.rows]), *(line for note in numbers.notes for line in wrapped(note, "  "))]


def _finding(finding: Finding) -> list[str]:
    heading = f"{finding.severity.value.capitalize()}: {finding.code.value}"
    return [heading, *wrapped(finding.message, "  "), *wrapped(finding.remedy, "  ")]


def wrapped(text: str, indent: str) -> list[str]:
    return textwrap.wrap(
        printable(text), WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )


def _width(text: str) -> int:
    return sum((unicodedata.east_asian_width(c) in "WF") + (not unicodedata.combining(c)) for c in text)
