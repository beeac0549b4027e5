"""What the terminal, the page and the notebook all say about a fit: its headline, its facts and its coefficients."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from footpoint.diagnostics import Inference
from footpoint.diagnostics.findings import counted
from footpoint.solution import Loss, Solution

# A `footpoint.Model`, which lies in a layer above this one.
type Fitted = Any

DETAILED_TARGETS = 3
"""Up to so many targets each get a table with standard errors and tests."""


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    notes: list[str]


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
    if len(model.targets) == 1 and not model.inference.caveat:
        yield from _tests(model.inference)
    if model.scores is None:
        yield "Training error", f"{model.train_error:.4g}  (relative: |AX - B| / |B|)"
        return
    holdout = model.holdout
    for name, errors in (("Training error", model.scores.train), ("Test error", model.scores.test)):
        yield name, f"{errors.mean():.4g}" + (f" +/- {errors.std(ddof=1):.2g}" if len(errors) > 1 else "")
    splits = counted(holdout.repeats, "random split" if holdout.random else "grouped split")
    yield "", f"relative, |AX - B| / |B|, over {splits} holding out {100 * holdout.share:.4g}% of the rows"


def _tests(inference: Inference) -> Iterator[tuple[str, str]]:
    if np.isfinite(inference.adjusted_r_squared):
        yield "Adjusted", f"{inference.adjusted_r_squared:.4f}"
    if not np.isnan(inference.f):
        yield "F", f"{inference.f:.4g}, p = {inference.f_p:.3g}"
    yield "Residual s.d.", f"{inference.sigma:.4g} on {counted(inference.solution.dof, 'degree')} of freedom"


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


def coefficient_tables(model: Fitted, most_terms: int, most_targets: int, limits: bool = False) -> list[Table]:
    """One for each of a few targets, with tests and perhaps confidence `limits`, or else one for all."""
    solution, inference = model.solution, model.inference
    (n, k), shown = solution.X.shape, slice(not model.design.intercept, most_terms + 1)
    targets = np.unique(np.linspace(0, k - 1, min(k, most_targets)).round().astype(int))

    def column(title: str, intercept: Any, values: Any, target: int, digits: int) -> list[str]:
        numbers = np.append(np.ravel(intercept)[target], np.reshape(values, (n, k))[:most_terms, target])[shown]
        return [title, *("-" if np.isnan(number) else f"{number + 0.0:.{digits}g}" for number in numbers)]

    tables = [[column(model.targets[t], solution.intercepts, solution.X, t, 6) for t in targets]]
    notes = [f"No standard errors: {inference.caveat}."] if inference.caveat else []
    if k <= DETAILED_TARGETS and not inference.caveat:
        statistics = [("std. error", inference.intercept_stderr, inference.stderr)]
        if limits:
            statistics += zip(("95% from", "to"), inference.intercept_confidence(), inference.confidence(), strict=True)
        statistics += [("t", inference.intercept_t, inference.t), ("p", inference.intercept_p, inference.p)]
        tables = [
            [estimates, *(column(*one, t, 3 + (one[0] in ("95% from", "to"))) for one in statistics)]
            for t, estimates in enumerate(tables[0])
        ]
        if not solution.identified.all():
            notes.append("A dash marks a coefficient that the data does not determine.")
    if n > most_terms or len(targets) < k:
        notes.append(
            f"This shows {min(n, most_terms)} of {n:,} terms, {len(targets)} of {k:,} targets; "
            "--coefficients FILE or model.export writes all."
        )
    names = ["term", *["(intercept)", *model.terms[:most_terms]][shown]]
    grids = [[list(row) for row in zip(names, *columns, strict=True)] for columns in tables]
    return [Table(grid[0], grid[1:], notes * (grid is grids[-1])) for grid in grids]
