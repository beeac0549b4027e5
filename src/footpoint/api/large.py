"""Sparse problems with too many columns for a dense factor."""

from dataclasses import replace
from typing import Any

import numpy as np

from footpoint.api.options import Options
from footpoint.api.squared import as_solution
from footpoint.errors import ConvergenceError, InputError
from footpoint.factor.iterative import Iterative
from footpoint.factor.record import Estimate
from footpoint.rows import Access, Rows
from footpoint.solution import Loss, Solution

ITERATE_FROM = 4000
"""Beyond this size a factor takes seconds and gigabytes, so iteration is tried first."""

FACTOR_UP_TO = 10_000
"""Beyond this size a factor takes many minutes."""


def solve_large(rows: Rows, options: Options) -> Solution | None:
    """The solution by iteration, or None if the problem is one for a factor."""
    size = min(rows.n, rows.count or 0)
    if size <= ITERATE_FROM or rows.access is not Access.MEMORY or not rows.sample(1).sparse:
        return None
    others = [name for name in options.used if name != "ridge"] + ['ridge="auto"'] * ("ridge" in options.automatic)
    others += [f'loss="{options.loss_kind.value}"'] * (options.loss_kind is not Loss.SQUARED)
    if not others:
        try:
            return _iterate(rows, options)
        except ConvergenceError:
            if size > FACTOR_UP_TO:
                raise
    if size > FACTOR_UP_TO:
        raise InputError(
            f"{' and '.join(others)} would need a dense {size:,} × {size:,} factor ({16e-9 * size**2:,.1f} GB a copy). "
            f"Beyond {FACTOR_UP_TO:,} sparse columns, only an intercept, weights and a numeric ridge are offered"
        )
    return None


def _iterate(rows: Rows, options: Options) -> Solution | None:
    whole, ridges = rows.load(), options.ridges(rows.k)
    if whole.weights is not None and not whole.weights.any():
        return None  # the usual route says that there is nothing to fit
    groups = [np.flatnonzero(ridges == ridge) for ridge in np.unique(ridges)]
    fits = [
        Iterative(replace(whole, B=whole.B[:, group]), options.intercept, ridges[group[0]]).solve() for group in groups
    ]
    order = np.argsort(np.concatenate(groups))
    per_target: dict[str, Any] = {
        name: np.concatenate([getattr(factor, name) for _, factor in fits], axis=-1)[..., order]
        for name in ("C", "leftover", "mean_B")
    }
    return as_solution(Estimate.join([fit for fit, _ in fits], groups), replace(fits[0][1], **per_target), options)
