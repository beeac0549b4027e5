"""Findings about the residuals: each target is examined, and each kind of pattern is reported once."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, Integers, Mask, column_norms, ratio
from footpoint.diagnostics.bench import Bench, Shape, standardised
from footpoint.diagnostics.findings import Code, Finding, Labels, Option, Severity, figure, percent
from footpoint.diagnostics.influence import DECISIVE, Predictor, cell_weights, term_sizes
from footpoint.diagnostics.patterns import Curve, Outliers, Patterns, Spread, examine
from footpoint.diagnostics.survey import EXTREMES, Survey
from footpoint.factor.record import Factor
from footpoint.solution import Loss, Solution

MOST_TARGETS = 128
"""Beyond this many, half are spread evenly and half are those with the most extreme residuals."""

HINTS = 4
"""Targets whose residuals choose the products of columns to try."""

EXACT = 1e-7
"""Residuals under this share of the target's spread are taken for the rounding of the data."""

FORMULAS = {Shape.SQUARE: "I({0}**2)", Shape.CUBE: "I({0}**3)", Shape.PRODUCT: "{0}:{1}"}

ROBUST = (Loss.HUBER, Loss.ABSOLUTE)


def residual_findings(found: Survey, solution: Solution, labels: Labels) -> Iterator[Finding]:
    r = Predictor.of(solution).residuals(found.kept)
    chosen = _chosen_targets(r, solution)
    patterns: dict[int, Patterns] = {}
    for factor, targets in solution.parts():
        patterns.update(_examine_part(found, r, solution, factor, targets, chosen))
    words = _Wording(labels, int(chosen.sum()), len(chosen))
    if curves := {t: seen.curve for t, seen in patterns.items() if seen.curve}:
        yield words.curvature(curves)
    if outliers := {t: seen.outliers for t, seen in patterns.items() if seen.outliers}:
        yield words.outliers(outliers, found, solution.loss in ROBUST)
    if spreads := {t: seen.spread for t, seen in patterns.items() if seen.spread}:
        yield words.heteroscedasticity(spreads)
    if serials := {t: seen.serial for t, seen in patterns.items() if seen.serial}:
        yield words.autocorrelation(serials)


def _chosen_targets(r: Floats, solution: Solution) -> Mask:
    k = r.shape[1]
    chosen = np.full(k, k <= MOST_TARGETS)
    if k > MOST_TARGETS:
        peaks = ratio(np.fmax.reduce(np.abs(r), axis=0), solution.residual_norms)
        chosen[np.argsort(-peaks)[: MOST_TARGETS // 2]] = True
        chosen[np.linspace(0, k - 1, MOST_TARGETS // 2).astype(np.intp)] = True
    return chosen


def _examine_part(
    found: Survey, r: Floats, solution: Solution, factor: Factor, targets: Integers, chosen: Mask
) -> Iterator[tuple[int, Patterns]]:
    X, weights = solution.X[:, targets], cell_weights(found.kept, targets[0])
    floors = (EXACT * factor.spread() + 64 * ROUNDOFF * term_sizes(factor, X)) / np.sqrt(factor.count)
    wanted, present = chosen[targets] & (floors > 0), np.flatnonzero(weights)
    if not wanted.any() or found.drawn[present].sum() < 5:
        return
    targets = targets[wanted]
    own = np.ascontiguousarray(r[np.ix_(present, targets)].T)
    hints = standardised(own[:: -(-len(own) // HINTS)])
    bench = Bench(found, present, weights[present], factor, column_norms(ratio(X, factor.spread()).T), hints)
    if len(present) - len(bench.Q) < 3 or not (bench.leverage[bench.drawn] < 1 - DECISIVE).any():
        return
    weighted = own * np.sqrt(weights[present]) / floors[wanted, None]
    fitted = found.kept.B[np.ix_(present, targets)].T - own
    examined = examine(bench, weighted, fitted, len(chosen), solution.loss in ROBUST)
    for target, seen in zip(targets.tolist(), examined, strict=True):
        if seen.outliers is not None:
            deviations = np.zeros(len(r))
            deviations[present] = seen.outliers.deviations
            seen = replace(seen, outliers=Outliers(deviations, seen.outliers.share))
        # In a wide problem the residuals follow the penalty, which would pass for any pattern.
        yield target, seen if factor.count > len(X) else Patterns(None, seen.outliers, None, None)


@dataclass(frozen=True)
class _Wording:
    """From the patterns of one kind, by target, to their finding. Its figures are those of the worst target."""

    labels: Labels
    examined: int
    k: int

    def curvature(self, curves: dict[int, Curve]) -> Finding:
        worst, labels = max(curves, key=lambda t: curves[t].share), self.labels
        term, share = curves[worst].term, curves[worst].share
        names = [labels.column(j) for j in term.columns]
        written = term.shape.value.format(*(name if name.isidentifier() else f"({name})" for name in names))
        added = f"{written} {labels.option(Option.TERM)}"
        if labels.command_line and term.shape in FORMULAS and all(map(str.isidentifier, names)):
            added = f"{FORMULAS[term.shape].format(*names)} to --formula"
        remedy = {
            Shape.CONSTANT: f"Fit an intercept: {labels.option(Option.INTERCEPT)}.",
            Shape.FITTED: "Transform the target, such as by its logarithm, or add powers and products of the columns.",
        }.get(term.shape, f"Add {added}, or transform {' or '.join(names)}.")
        return Finding(
            Code.CURVATURE,
            Severity.of(share >= 0.1),
            f"{self._the(curves, worst)} residuals follow a pattern that the model lacks: adding {written} would "
            f"remove {percent(share)} of their sum of squares.",
            remedy,
            {"share": share},
            labels.column_keys([*term.columns, *(j for curve in curves.values() for j in curve.term.columns)]),
            targets=labels.target_keys(curves),
        )

    def outliers(self, outliers: dict[int, Outliers], found: Survey, robust: bool) -> Finding:
        worst, labels = max(outliers, key=lambda t: outliers[t].deviations.max()), self.labels
        deviations: Floats = np.stack([seen.deviations for seen in outliers.values()]).max(axis=0)
        order = np.argsort(-deviations, kind="stable")[: np.count_nonzero(deviations)]
        numbers, count, about = found.kept.row_numbers[order], len(order), ""
        if (estimate := round(found.stands_for[deviations > 0].sum())) > count >= EXTREMES / 2:  # some were not kept
            count, about = estimate, "about "
        share, farthest = outliers[worst].share, deviations[order[0]]
        subject = "residual of one row lies" if count == 1 else f"residuals of {about}{count:,} rows lie"
        far = f"{'up to ' * (count > 1)}{figure(farthest)} standard deviations" if farthest < 1e5 else "far"
        then = (
            "The loss already limits their pull."
            if robust
            else f"If they are right, use {labels.option(Option.HUBER)}."
        )
        return Finding(
            Code.OUTLIERS,
            Severity.of(not robust and share >= 0.1),
            f"{self._the(outliers, worst)} {subject} {far} from the fit of the others, with {percent(share)} of the "
            f"squared error: {labels.rows(numbers.tolist(), count)}.",
            f"Check these values. {then}",
            {"rows": count, "deviations": farthest, "share": share},
            rows=tuple(numbers.tolist()),
            targets=labels.target_keys(outliers),
        )

    def heteroscedasticity(self, spreads: dict[int, Spread]) -> Finding:
        worst, labels = max(spreads, key=lambda t: spreads[t].ratio), self.labels
        spread, by_ratio = spreads[worst], sorted(spreads.values(), key=lambda one: -one.ratio)
        along = "the fitted value" if spread.column is None else labels.column(spread.column)
        return Finding(
            Code.HETEROSCEDASTICITY,
            Severity.of(spread.ratio >= 2),
            f"{self._the(spreads, worst)} residuals are {figure(spread.ratio)} times as wide where {along} is "
            f"{spread.place}. The noisy rows count for too much, and standard errors and intervals are off.",
            f"Give the rows weights of 1/variance with {labels.option(Option.WEIGHTS)}, or transform the target.",
            {"ratio": spread.ratio},
            labels.column_keys(one.column for one in by_ratio if one.column is not None),
            targets=labels.target_keys(spreads),
        )

    def autocorrelation(self, serials: dict[int, float]) -> Finding:
        worst = max(serials, key=lambda t: abs(serials[t]))
        return Finding(
            Code.AUTOCORRELATION,
            Severity.of(abs(serials[worst]) >= 0.5),
            f"{self._the(serials, worst)} residuals of neighbouring rows have a correlation of {serials[worst]:.2f}. "
            "The rows are not independent, or are sorted by something the model lacks, so standard errors are off.",
            "Add what changes from row to row as a column (time, batch, the previous value), and validate on whole "
            f"groups with {self.labels.option(Option.GROUPS)}.",
            {"correlation": serials[worst]},
            targets=self.labels.target_keys(serials),
        )

    def _the(self, affected: Mapping[int, Any], worst: int) -> str:
        """The start of a sentence about the worst of these targets."""
        if self.k == 1:
            return "The"
        if len(affected) == 1:
            return f"For {self.labels.target(worst)}, the"
        count = "all" if len(affected) == self.examined else f"{len(affected)} of"
        among = f"{self.examined} targets" + " examined" * (self.examined < self.k)
        which = "both targets" if self.k == 2 else f"{count} {among}"
        return f"In {which}, most clearly {self.labels.target(worst)}, the"
