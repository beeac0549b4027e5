"""`solve` with options that are "auto"."""

from dataclasses import replace
from typing import Any

import numpy as np

from footpoint.api.options import Options
from footpoint.api.squared import solve_reduced
from footpoint.arrays import Floats
from footpoint.factor.reduction import Reduction, reduce
from footpoint.factor.tall import Tall
from footpoint.rows import Rows
from footpoint.selection.auto import choose
from footpoint.selection.curves import Fold, Setting
from footpoint.selection.folds import fold_labels, leave_each_out, narrowed, part_moments
from footpoint.solution import Solution


def solve_automatic(rows: Rows, options: Options) -> Solution:
    """Choose by cross-validation, then fit on all rows. The folds' moments add up to those of the whole."""
    automatic, centre, covariance = options.automatic, options.intercept, options.target_components is not None
    options.limits(rows.n, rows.k)  # impossible bounds are refused before the work
    options = replace(options, **{name: 0.0 if name == "ridge" else None for name in automatic})  # type: ignore[arg-type]
    judged = validation_rows(rows, options, covariance)
    parts = part_moments(judged, fold_labels(rows, options.folds), options.folds.count, centre, covariance)
    folds, whole = leave_each_out(parts, centre)

    def bounded_curve(fold: Fold, _: Setting, option: str, values: Floats) -> Floats:
        return np.array([fold.error(solve_reduced(fold.train, replace(options, ridge=value)).X) for value in values])

    curve = Fold.errors if options.bounds is None else bounded_curve
    _, validations = choose(folds, as_setting(options, rows.k), automatic, curve)
    chosen: dict[str, Any] = {v.option: v.chosen if v.option == "ridge" else int(v.chosen) for v in validations}
    problem: Reduction = (
        Tall.from_moments(whole, centre, "one for each fold", rows)
        if judged is rows
        else reduce(rows, centre, covariance)
    )
    solution = solve_reduced(problem, replace(options, **chosen))
    route = solution.route.then(f"{' and '.join(automatic)} chosen on {len(folds)} folds")
    return replace(solution, validations=validations, route=route)


def as_setting(options: Options, k: int) -> Setting:
    """For options of which none is "auto"."""
    ridges = options.ridges(k)
    counts: tuple[Any, Any] = options.components, options.target_components
    return Setting(ridges if np.ndim(options.ridge) else ridges[:1], *counts, options.clip)


def validation_rows(rows: Rows, options: Options, covariance: bool) -> Rows:
    """The rows, or narrower ones with the same errors, unless an option ties the fit to the columns themselves."""
    if options.clip or options.bounds is not None:
        return rows
    return narrowed(rows, options.intercept, covariance and not np.ndim(options.ridge))
