"""Findings about how the rows were collected: rare columns, copies, and rows far from all others."""

from collections.abc import Iterator

import numpy as np

from footpoint.arrays import Floats, Integers, Mask, Matrix, ratio
from footpoint.diagnostics.basis import Basis, centred_product, column_ranges
from footpoint.diagnostics.findings import (
    SHOWN,
    Code,
    Finding,
    Labels,
    Option,
    Severity,
    counted,
    figure,
    listed,
    percent,
)
from footpoint.diagnostics.survey import EXTREMES, RARE, Survey
from footpoint.solution import Solution

RARE_SHARE = 0.05
"""In few rows, five entries are an ordinary group: a rare column also fills at most this share of them."""

COPIED_SHARE, MANY_COPIES = 0.01, 0.1
"""Shares of the rows from which copies are reported, and from which they are a warning."""

HEAVY_LEVERAGE = 0.2
"""Huber's rule of thumb for a row that is risky to rely on."""

CANDIDATES = 8
"""Rows of the highest leverage whose directions are searched for a gap."""

UNUSUAL = 3.0
"""A far row has this many times the average leverage, and that of the rows just after the candidates."""

GAP = 2.0
"""Far rows lie at least this many times as far out as any other row does in their direction."""

GAP_SPACINGS = 4.5
"""A long tail has wide gaps of its own, so the gap's logarithm must also be this many times their usual one."""

TAIL = 12
"""Rows after a gap that show how long the tail is."""


def rare_columns(found: Survey, labels: Labels) -> Iterator[Finding]:
    rare = np.flatnonzero(_rare(found))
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
        yield Finding(
            Code.RARE_COLUMN,
            Severity.WARNING,
            f"{subject} non-zero in {extent} of {found.count:,}: {names}. {rests} on so little data that an error in "
            "it would go unseen.",
            f"Collect more such rows, merge or drop these columns, or use {labels.option(Option.RIDGE)}.",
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


def far_rows(found: Survey, solution: Solution, labels: Labels) -> Iterator[Finding]:
    factor = solution.factor
    if not factor.triangular or factor.rank == 0:
        return
    # Rows of rare columns have high leverage for a reason that is reported already.
    explained = np.asarray((found.kept.A[:, np.flatnonzero(_rare(found))] != 0).sum(axis=1)) > 0
    leverage = np.where(explained, 0.0, found.leverage)
    far, columns, widest = np.zeros(len(leverage), dtype=bool), [], 0.0
    order = np.argsort(-leverage, kind="stable")
    for row in order[:CANDIDATES]:
        if leverage[row] < UNUSUAL * (factor.rank + factor.centred) / factor.count or far[row]:
            continue
        group, gap = _beyond_gap(found, Basis.of(factor), row, np.flatnonzero(~explained & ~far))
        if row not in group:
            continue
        # A large group may be one level of a category, and among many columns each row has a direction to itself.
        apart, others = _columns_apart(found.kept.A, row, group), leverage[order[~np.isin(order, group)]]
        if leverage[row] >= UNUSUAL * others[: CANDIDATES + 1][-1] and (len(group) <= RARE or len(apart)):
            far[group], columns, widest = True, [*columns, *apart], max(widest, gap)
    if far.any():
        order = order[far[order]]
        yield _leverage_finding(found.kept.row_numbers[order].tolist(), leverage[order], columns, widest, labels)


def _leverage_finding(rows: list[int], leverage: Floats, columns: list[int], gap: float, labels: Labels) -> Finding:
    one, names = len(rows) == 1, [labels.column(j) for j in dict.fromkeys(columns)]
    subject = "One row lies" if one else f"{'At least ' * (len(rows) >= EXTREMES)}{len(rows):,} rows lie"
    where = f" in {listed(names[:SHOWN], len(names))}" if names else ""
    distance = f", {figure(gap)} times as far out as the next" if gap < 1e6 else ""
    held = f"Its leverage is {leverage[0]:.2g}" if one else f"Their leverages add up to {leverage.sum():.2g}"
    return Finding(
        Code.LEVERAGE,
        Severity.of(leverage.sum() >= HEAVY_LEVERAGE),
        f"{subject} far from all the others{where}{distance}: {labels.rows(rows)}. {held}, where 1 means deciding "
        "a coefficient alone, so an error there would tilt the fit and leave no large residual.",
        "Check these values. If they are right, transform the column or collect rows in between, and compare the "
        f"fit with one that gives them zero weight ({labels.option(Option.WEIGHTS)}).",
        {"leverage": leverage[0], "rows": len(rows)},
        labels.column_keys(columns),
        tuple(rows),
    )


def _rare(found: Survey) -> Mask:
    limit = min(RARE, max(RARE_SHARE * found.count, found.count >= 2 * RARE))
    return (found.nonzero > 0) & (found.nonzero <= limit)


def _beyond_gap(found: Survey, basis: Basis, row: int, among: Integers) -> tuple[Integers, float]:
    """The rows beyond the first wide gap along this row's direction, if there is one, and the gap as a ratio."""
    A = found.kept.A
    direction = basis.P @ centred_product(A[[row]], basis.origin, basis.P)[0]
    along = centred_product(A, basis.origin, direction)[among]
    along = np.abs(along - np.median(along))
    order = np.argsort(-along, kind="stable")
    most = min(max(RARE, found.count // 20), len(order) // 5)
    logs = np.log(np.maximum(along[order[: most + TAIL + 1]], 1e-9 * along.max() + 1e-300))
    gaps = -np.diff(logs)
    for size in np.flatnonzero(gaps[:most] >= np.log(GAP)) + 1:
        tail = gaps[size : size + min(TAIL, len(order) // 4)]
        # Hill's estimate of the tail's length: the j-th gap is on average 1/j of it.
        if gaps[size - 1] >= GAP_SPACINGS * np.mean(tail * np.arange(1, len(tail) + 1)):
            return among[order[:size]], float(np.exp(gaps[size - 1]))
    return among[:0], 1.0


def _columns_apart(A: Matrix, row: int, group: Integers) -> Integers:
    """The columns in which the row lies beyond the other rows' range by over half its length."""
    if len(group) == 0:
        return group
    low, high = column_ranges(A[np.setdiff1d(np.arange(A.shape[0]), group)])
    value = column_ranges(A[[row]])[0]
    beyond = np.maximum(value - high, low - value)
    return np.flatnonzero((ratio(beyond, high - low) > 0.5) | ((beyond > 0) & (high == low) & (len(group) <= RARE)))
