"""`solve` with options that are "auto"."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from footpoint.api.options import Options
from footpoint.api.squared import solve_reduced, solve_tiny
from footpoint.arrays import Floats
from footpoint.factor.reduction import Reduction, reduce
from footpoint.factor.tall import Tall
from footpoint.factor.wide import Wide
from footpoint.methods.bounded import bounded
from footpoint.rows import Rows
from footpoint.selection.auto import best_ridge, choose
from footpoint.selection.curves import Fold, Setting
from footpoint.selection.direct import Doubt
from footpoint.selection.dual import Dual
from footpoint.selection.folds import Validator, fold_labels
from footpoint.solution import Solution, Validation


def solve_automatic(rows: Rows, options: Options) -> Solution:
    """Choose by cross-validation, then fit on all rows, from what the validation has left if that serves."""
    automatic, centre, covariance = options.automatic, options.intercept, options.target_components is not None
    unrestricted: dict[str, Any] = {name: 0.0 if name == "ridge" else None for name in automatic}
    options = replace(options, **unrestricted)
    problem = reduce(rows, centre, covariance) if rows.count is not None and rows.count < rows.n else None
    validations, count, problem = _validated(rows, problem, options, automatic, covariance)
    chosen: dict[str, Any] = {v.option: v.chosen if v.option == "ridge" else int(v.chosen) for v in validations}
    options = replace(options, **chosen)
    solution = solve_tiny(rows, options) or solve_reduced(problem or reduce(rows, centre, covariance), options)
    route = solution.route.then(f"{' and '.join(automatic)} chosen on {count} folds")
    return replace(solution, validations=validations, route=route)


def _validated(
    rows: Rows, problem: Reduction | None, options: Options, automatic: list[str], covariance: bool
) -> tuple[tuple[Validation, ...], int, Reduction | None]:
    """The evidence, the number of folds, and the reduction of all rows if there is one by now."""
    limits, label = options.limits(rows.n, rows.k), fold_labels(rows, options.folds)
    if isinstance(problem, Wide) and automatic == ["ridge"] and not options.used:
        with suppress(Doubt):
            dual = Dual(problem, label(problem.block))
            return (best_ridge([dual.values], dual.errors),), len(dual.held), problem
    judged = validator(rows, problem, options, covariance)
    folds, whole = judged.folds(label, options.folds.count)
    if whole is not None and judged.rows is rows:
        problem = Tall.from_moments(whole, options.intercept, "one for each fold", rows)
    curve = Fold.errors if limits is None else partial(_bounded_errors, limits)
    return choose(folds, as_setting(options, rows.k), automatic, curve), len(folds), problem


def as_setting(options: Options, k: int) -> Setting:
    """For options of which none is "auto"."""
    ridges = options.ridges(k)
    counts: tuple[Any, Any] = options.components, options.target_components
    return Setting(ridges if np.ndim(options.ridge) else ridges[:1], *counts, options.clip)


def validator(rows: Rows, problem: Reduction | None, options: Options, covariance: bool) -> Validator:
    """On narrower rows with the same errors, unless an option ties the fit to the columns themselves."""
    whole = Validator(rows, options.intercept, covariance)
    return whole if options.clip or options.bounds is not None else whole.narrowed(problem, not np.ndim(options.ridge))


def _bounded_errors(limits: tuple[Floats, Floats], fold: Fold, _: Setting, __: str, ridges: Floats) -> Floats:
    """From the greatest penalty down, each fit starting at the last."""
    errors, X = [], None
    for ridge in ridges[::-1]:
        X = bounded(fold.train.factor, np.full(limits[0].shape[1], ridge), *limits, X).X
        errors.append(fold.judge.error(X))
    return np.array(errors[::-1])
