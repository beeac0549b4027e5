"""The finding about rows of high leverage: beyond a gap in some direction, or at the end of a tail and at odds."""

from collections.abc import Iterator

import numpy as np

from footpoint.arrays import Floats, Integers, column_norms, ratio
from footpoint.diagnostics.basis import centred_product
from footpoint.diagnostics.design import is_rare
from footpoint.diagnostics.findings import (
    SHOWN,
    Code,
    Finding,
    Labels,
    Option,
    Severity,
    figure,
    listed,
)
from footpoint.diagnostics.influence import DECISIVE
from footpoint.diagnostics.survey import EXTREMES, RARE, Survey, columns_of
from footpoint.solution import Solution

HEAVY_LEVERAGE = 0.2
"""Huber's rule of thumb for a row that is risky to rely on."""

PULL_ALARMS = 1e-3
"""A bound on how often noise alone makes such a row seem to disagree with the others."""

CANDIDATES = 8
"""Rows of the highest leverage whose directions are searched for a gap."""

UNUSUAL = 3.0
"""A row far out in no one column needs this many times the leverage of the rows just after the candidates."""

LEAST_GAP, SURE_GAP = 2.0, 12.0
"""Far rows lie this many times as far out as any other in their direction: the more, the longer the others' tail."""

FEW_ROWS = 60
"""Gaps are wider among few rows: among this many, the least gap is greater by one."""

GAP_GROWTH = 6.3
"""The gap's logarithm over the square of the tail's index. It is set by simulation, on log-normal columns."""


def far_rows(found: Survey, solution: Solution, labels: Labels) -> Iterator[Finding]:
    factor, kept = solution.factor, found.kept
    if not factor.triangular or factor.rank == 0:
        return
    # Rows of rare columns have high leverage for a reason that is reported already.
    explained = np.asarray(columns_of(kept, np.flatnonzero(is_rare(found))).any(axis=1))
    leverage, far, widest = np.where(explained, 0.0, found.leverage), np.zeros(len(explained), dtype=bool), 0.0
    order, P, lengths = np.argsort(-leverage, kind="stable"), factor.inverse, column_norms(factor.R)
    usual = max(leverage[order[: CANDIDATES + 1][-1]], (factor.rank + factor.centred) / factor.count)
    thinning, candidates = found.count / len(order), order[:CANDIDATES]
    columns: list[int] = []
    for row, a in zip(candidates, kept[candidates].dense() - factor.mean_A, strict=True):
        if far[row] or explained[row]:
            continue
        among, j = np.flatnonzero(~explained & ~far), int(ratio(np.abs(a), lengths).argmax())
        offsets = _offsets(columns_of(kept, [j])[among, 0])
        # Where most rows share a value, as in a category's column, only the others can show what is ordinary.
        group, gap = _beyond_gap(among[offsets > 0], offsets[offsets > 0], max(RARE, len(among) // 10), thinning)
        in_column = row in group or np.count_nonzero(offsets) == 1
        if row not in group and leverage[row] >= UNUSUAL * usual:
            along = centred_product(kept.A, factor.mean_A, P @ (a @ P))[among]
            group, gap = _beyond_gap(among, _offsets(along), RARE, thinning)
        if row in group:
            far[group], columns, widest = True, columns + [j] * bool(in_column), max(widest, gap)
    if far.any():
        order = order[far[order]]
        yield _leverage_finding(kept.row_numbers[order].tolist(), leverage[order], columns, widest, labels)
    elif (cooks := _pulls(found, leverage, solution)).any():
        order = np.argsort(-cooks, kind="stable")[: np.count_nonzero(cooks)]
        yield _pull_finding(kept.row_numbers[order].tolist(), leverage[order[0]], cooks[order[0]], labels)


def _pulls(found: Survey, leverage: Floats, solution: Solution) -> Floats:
    """Cook's distance of the rows that lie at the end of a long tail, with no gap, and tilt the fit; else zero."""
    if solution.caveat is not None or solution.pattern is not None:
        return np.zeros(len(leverage))
    terms = solution.factor.rank + solution.factor.centred
    slack = np.where(leverage < 1 - DECISIVE, 1 - leverage, np.inf)
    squares = found.misfit**2 * solution.dof / slack  # of the standardised residual, in the worst target
    cooks = squares * leverage / (slack * terms)
    heavy = leverage >= max(HEAVY_LEVERAGE, UNUSUAL * terms / found.count)
    return np.asarray(cooks * (heavy & (cooks >= 1) & (squares >= 2 * np.log(solution.X.shape[1] / PULL_ALARMS))))


def _pull_finding(rows: list[int], leverage: float, cooks: float, labels: Labels) -> Finding:
    one = len(rows) == 1
    subject = "One row lies far out and pulls" if one else f"{len(rows):,} rows lie far out and pull"
    return Finding(
        Code.LEVERAGE,
        Severity.WARNING,
        f"{subject} the fit away from the others: {labels.rows(rows)}. {'It' if one else 'The first'} has a leverage "
        f"of {leverage:.2g} and a Cook's distance of {figure(cooks)}, where 1 means moving the coefficients by "
        "about their standard errors.",
        _leverage_remedy(labels),
        {"leverage": leverage, "rows": len(rows), "cooks": cooks},
        rows=tuple(rows),
    )


def _leverage_remedy(labels: Labels) -> str:
    return (
        "Check these values. If they are right, transform the column or collect rows in between, and compare the "
        f"fit with one that gives them zero weight ({labels.option(Option.WEIGHTS)})."
    )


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
        _leverage_remedy(labels),
        {"leverage": leverage[0], "rows": len(rows)},
        labels.column_keys(columns),
        tuple(rows),
    )


def _offsets(values: Floats) -> Floats:
    """From the median."""
    ordered = np.sort(values)
    return np.abs(values - (ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2)  # type: ignore[no-any-return]


def _beyond_gap(rows: Integers, offsets: Floats, most: int, thinning: float) -> tuple[Integers, float]:
    """Up to `most` of the rows, if a wide gap parts their offsets from the others', and that gap as a ratio."""
    ordered, most = np.sort(offsets)[::-1], min(most, len(rows) // 8)
    if most == 0 or ordered[0] == 0:
        return rows[:0], 1.0
    sizes = np.maximum(ordered / ordered[0], 1e-9)
    gaps, least = sizes[:most] / sizes[1 : most + 1], LEAST_GAP + FEW_ROWS / len(rows)
    if gaps.max() < min(least, SURE_GAP):
        return rows[:0], 1.0
    # In a Pareto tail, the j-th largest of m values is the median times (m/2j) to the power of the tail's index.
    heights = np.log(sizes[1 : most + 1] / sizes[len(sizes) // 2])
    indices = heights / np.log(thinning * len(rows) / 2 / np.arange(1, most + 1))
    wide = np.flatnonzero(np.log(gaps) >= np.clip(GAP_GROWTH * indices**2, np.log(least), np.log(SURE_GAP)))
    return (rows[offsets >= ordered[wide[-1]]], float(gaps[wide[-1]])) if len(wide) else (rows[:0], 1.0)
