"""Findings about the residuals: each target is examined, and each kind of pattern is reported once."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, Integers, column_norms, ratio
from footpoint.diagnostics.basis import Basis
from footpoint.diagnostics.findings import Code, Finding, Labels, Severity, figure, percent
from footpoint.diagnostics.influence import Predictor, cell_weights
from footpoint.diagnostics.patterns import Bench, Patterns, Shape, examine
from footpoint.diagnostics.survey import EXTREMES, RUN, Survey, residual_units
from footpoint.factor.record import Factor
from footpoint.rows import Block
from footpoint.solution import Loss, Solution

MOST_COLUMNS = 128
"""Beyond this many, only the columns that add most to the fitted values are examined."""

MOST_TARGETS = 128
"""Beyond this many, half are spread evenly and half are those with the most extreme residuals."""

EXACT = 1e-7
"""Residuals under this share of the target's spread are taken for the rounding of the data."""

HEAVY_OUTLIERS, GROSS_OUTLIER = 0.01, 7.0
"""Outliers matter if they hold this share of the residual sum, or if one is this many deviations out."""


@dataclass(frozen=True)
class _Scope:
    """What the wording of every kind needs."""

    solution: Solution
    labels: Labels
    examined: int

    def where(self, targets: list[int], worst: int) -> str:
        """The start of a sentence about the worst of these targets."""
        if len(self.solution.intercepts) == 1:
            return "The"
        if len(targets) == 1:
            return f"For {self.labels.target(worst)}, the"
        among = f"{self.examined} targets" + " examined" * (self.examined < len(self.solution.intercepts))
        count = "all" if len(targets) == self.examined else f"{len(targets)} of"
        return f"In {count} {among}, most clearly {self.labels.target(worst)}, the"


def residual_findings(found: Survey, solution: Solution, labels: Labels) -> Iterator[Finding]:
    r = Predictor.of(solution).residuals(found.kept)
    chosen = _chosen_targets(r, solution)
    patterns: dict[int, Patterns] = {}
    outliers = np.zeros(len(r))
    for factor, targets in solution.parts():
        if chosen[targets].any():
            present = np.flatnonzero(cell_weights(found.kept, targets[0]))
            for t, seen in _examine_part(found, present, r, solution, factor, targets, chosen):
                patterns[t] = seen
                if seen.outlier_share >= HEAVY_OUTLIERS or seen.outliers.max() >= GROSS_OUTLIER:
                    outliers[present] = np.maximum(outliers[present], seen.outliers)
    scope = _Scope(solution, labels, int(chosen.sum()))
    yield from _curvature(patterns, scope)
    yield from _outliers(patterns, outliers, found, scope)
    yield from _heteroscedasticity(patterns, scope)
    yield from _autocorrelation(patterns, scope)


def _chosen_targets(r: Floats, solution: Solution) -> Integers:
    k = r.shape[1]
    chosen = np.full(k, k <= MOST_TARGETS)
    if k > MOST_TARGETS:
        peaks = ratio(np.fmax.reduce(np.abs(r), axis=0), residual_units(solution))
        chosen[np.argsort(-peaks)[: MOST_TARGETS // 2]] = True
        chosen[np.linspace(0, k - 1, MOST_TARGETS // 2).astype(np.intp)] = True
    return chosen


def _examine_part(
    found: Survey, present: Integers, r: Floats, solution: Solution, factor: Factor, targets: Integers, chosen: Integers
) -> Iterator[tuple[int, Patterns]]:
    block, drawn = found.kept[present], found.drawn[present]
    if drawn.sum() < 5:
        return
    roots = np.sqrt(cell_weights(block, targets[0]))
    bench = _bench(block, drawn, roots, factor, ratio(solution.X[:, targets], factor.spread()), found.complete)
    sizes = factor.norms @ np.abs(solution.X[:, targets]) + factor.root_weight * np.abs(factor.mean_B)
    floors = (EXACT * factor.spread() + 64 * ROUNDOFF * sizes) / np.sqrt(factor.count)
    robust = solution.loss in (Loss.HUBER, Loss.ABSOLUTE)
    for t, floor in zip(targets[chosen[targets]], floors[chosen[targets]], strict=True):
        if floor > 0:
            own = r[present, t]
            yield t, examine(bench, own * roots / floor, block.B[:, t] - own, 1.0, factor.count, chosen.sum(), robust)


def _bench(block: Block, drawn: Integers, roots: Floats, factor: Factor, X: Floats, complete: bool) -> Bench:
    whole = factor.triangular and len(factor.norms) <= MOST_COLUMNS
    lengths = column_norms(factor.R) if factor.triangular else factor.norms
    most = MOST_COLUMNS if whole else min(MOST_COLUMNS, len(block) // 8)
    columns = np.argsort(-lengths * column_norms(X.T), kind="stable")[:most]
    values = np.ascontiguousarray(Block(block.A[:, columns], block.B).dense().T)
    if whole:
        span = Basis.of(factor).coordinates(block.A).T
    else:
        span = np.vstack(
            [
                ratio((values.T - factor.mean_A[columns]), factor.norms[columns]).T,
                np.full(len(block), float(factor.centred)),
            ]
        )
    steps = np.diff(block.row_numbers, prepend=block.row_numbers[0])
    neighbours = drawn & np.append(False, drawn[:-1]) & (complete | (steps < RUN))
    roots = roots / roots.max()
    return Bench(span * roots, values, columns, roots, drawn, neighbours)


def _curvature(patterns: dict[int, Patterns], scope: _Scope) -> Iterator[Finding]:
    curves = {t: seen.curve for t, seen in patterns.items() if seen.curve is not None}
    if not curves:
        return
    worst = max(curves, key=lambda t: curves[t].share)
    term, share, labels = curves[worst].term, curves[worst].share, scope.labels
    names = [labels.column(j) for j in term.columns]
    written = term.shape.value.format(*(f"({name})" if " " in name else name for name in names))
    remedy = {
        Shape.CONSTANT: f"Fit an intercept: {labels.option('intercept=True', 'leave out --no-intercept')}.",
        Shape.FITTED: "Transform the target, such as by its logarithm, or add powers and products of the columns.",
    }.get(
        term.shape,
        f"Add the term {written}{labels.option(' as a column', ' with --formula')}, or transform {' or '.join(names)}.",
    )
    yield Finding(
        Code.CURVATURE,
        Severity.of(share >= 0.1),
        f"{scope.where(list(curves), worst)} residuals follow a pattern that the model lacks: {written} would remove "
        f"{percent(share)} of their sum of squares.",
        remedy,
        {"share": share},
        labels.column_keys([*term.columns, *(j for curve in curves.values() for j in curve.term.columns)]),
        targets=labels.target_keys(curves),
    )


def _outliers(patterns: dict[int, Patterns], distances: Floats, found: Survey, scope: _Scope) -> Iterator[Finding]:
    order = np.argsort(-distances, kind="stable")[: np.count_nonzero(distances)]
    if len(order) == 0:
        return
    affected = [
        t
        for t, seen in patterns.items()
        if seen.outlier_share >= HEAVY_OUTLIERS or seen.outliers.max() >= GROSS_OUTLIER
    ]
    worst = max(affected, key=lambda t: patterns[t].outliers.max())
    share, farthest, labels = patterns[worst].outlier_share, distances[order[0]], scope.labels
    count, about = len(order), ""
    if not found.complete and np.count_nonzero(~found.drawn[order]) > EXTREMES * 0.8:  # more than could be kept
        count, about = max(count, round(np.mean(distances[found.drawn] > 0) * found.count)), "about "
    numbers = found.kept.row_numbers[order]
    robust = scope.solution.loss in (Loss.HUBER, Loss.ABSOLUTE)
    far = f"{'' if count == 1 else 'up to '}{figure(farthest)} standard deviations" if farthest < 1e5 else "far"
    huber = labels.option('loss="huber"', "--loss huber")
    yield Finding(
        Code.OUTLIERS,
        Severity.of(not robust and share >= 0.1),
        f"{scope.where(affected, worst)} residual{' of one row lies' if count == 1 else f's of {about}{count:,} rows lie'} "
        f"{far} from the fit of the others, with {percent(share)} of the squared error: {labels.rows(numbers, count)}.",
        "Check the data there. " + ("The loss already limits the pull." if robust else f"If it is right, use {huber}."),
        {"rows": count, "deviations": farthest, "share": share},
        rows=tuple(numbers.tolist()),
        targets=labels.target_keys(affected),
    )


def _heteroscedasticity(patterns: dict[int, Patterns], scope: _Scope) -> Iterator[Finding]:
    spreads = {t: seen.spread for t, seen in patterns.items() if seen.spread is not None}
    if not spreads:
        return
    worst = max(spreads, key=lambda t: spreads[t].ratio)
    spread, labels = spreads[worst], scope.labels
    columns = Counter(one.column for one in spreads.values() if one.column is not None)
    along = "the fitted value" if spread.column is None else labels.column(spread.column)
    yield Finding(
        Code.HETEROSCEDASTICITY,
        Severity.of(spread.ratio >= 2),
        f"{scope.where(list(spreads), worst)} residuals are {figure(spread.ratio)} times as wide where {along} is "
        f"{spread.trend}. The noisy rows count for too much, and standard errors and intervals are off.",
        f"Give each row a weight of 1/variance with {labels.option('weights=', '--weights')}, or transform the target"
        f"{labels.option('; robust_stderr holds in either case', '')}.",
        {"ratio": spread.ratio},
        labels.column_keys(j for j, _ in columns.most_common()),
        targets=labels.target_keys(spreads),
    )


def _autocorrelation(patterns: dict[int, Patterns], scope: _Scope) -> Iterator[Finding]:
    serials = {t: seen.serial for t, seen in patterns.items() if seen.serial is not None}
    if not serials:
        return
    worst = max(serials, key=lambda t: abs(serials[t]))
    correlation, labels = serials[worst], scope.labels
    yield Finding(
        Code.AUTOCORRELATION,
        Severity.of(abs(correlation) >= 0.5),
        f"{scope.where(list(serials), worst)} residuals of neighbouring rows have a correlation of {correlation:.2f}. "
        "The rows are not independent, or are sorted by something that the model lacks, so standard errors are off.",
        "Add what changes from row to row as a column (time, batch, the previous value), and validate on whole "
        f"groups with {labels.option('fp.Folds(groups=...)', '--group')}.",
        {"correlation": correlation},
        targets=labels.target_keys(serials),
    )
