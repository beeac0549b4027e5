"""Choosing the options that are "auto": the values with the least squared error over all held-out folds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from footpoint.arrays import Floats, column_norms, ratio
from footpoint.selection.curves import Fold, Setting
from footpoint.solution import Validation

Curve: TypeAlias = Callable[[Fold, Setting, str, Floats], Floats]

REACH = 1e4
"""A penalty this far above σ₁² leaves nothing of the fit, and one this far below σₙ² takes nothing visible."""

NEGLIGIBLE = (1e-16, 1e-12, 1e-8)
"""Multiples of σₙ² that stand in for no penalty at all, which data without noise calls for."""

FINE_STEPS = 8
"""Penalties tried between the neighbours of the best half decade: enough for a curve that is flat at its least."""

TIE = 1e-12
"""Errors that differ by less than this share are equal, and the simpler model wins."""

ROUNDS = 3
"""Several options are chosen in turn, each given the others; they rarely move after the second round."""


def choose(
    folds: Sequence[Fold], setting: Setting, options: Sequence[str], curve: Curve = Fold.errors
) -> tuple[Setting, tuple[Validation, ...]]:
    """The setting with these options chosen, and the evidence for each. They start as no restriction."""
    size = column_norms(np.array([fold.size for fold in folds]))
    validations: dict[str, Validation] = {}

    def errors(option: str, values: Floats) -> Floats:
        return ratio(column_norms(np.array([curve(fold, setting, option, values) for fold in folds])), size)

    for _ in range(ROUNDS if len(options) > 1 else 1):
        before = [validation.chosen for validation in validations.values()]
        for option in options:
            if option == "ridge":
                validations[option] = found = _best_ridge(folds, errors)
                setting = replace(setting, ridge=np.array([found.chosen]))
            else:
                validations[option] = found = _best_count(folds, option, errors)
                setting = replace(setting, **{option: int(found.chosen)})  # type: ignore[arg-type]
        if before == [validation.chosen for validation in validations.values()]:
            break
    return setting, tuple(validations.values())


def ridge_range(spectra: Sequence[Floats]) -> tuple[float, float]:
    """The base-10 logarithms of the least and the greatest squared singular value, kept within float64's range."""
    values = np.concatenate(spectra)
    values = values[values > 0]
    low, high = np.clip(2 * np.log10([values.min(), values.max()]), -280, 300) if len(values) else (0.0, 0.0)
    return float(low), float(high)


def _best_ridge(folds: Sequence[Fold], errors: Callable[[str, Floats], Floats]) -> Validation:
    low, high = ridge_range([fold.train.factor.svd[1] for fold in folds])
    decades = np.arange(np.floor(low - np.log10(REACH)), high + np.log10(REACH) + 0.5, 0.5)
    values = np.concatenate([10.0**low * np.array(NEGLIGIBLE), 10.0**decades])
    curve = errors("ridge", values)
    best = _simplest(curve, last=True)
    fine = np.geomspace(values[max(best - 1, 0)], values[min(best + 1, len(values) - 1)], FINE_STEPS + 2)[1:-1]
    order = np.argsort(np.concatenate([values, fine]))
    values, curve = np.concatenate([values, fine])[order], np.concatenate([curve, errors("ridge", fine)])[order]
    return Validation("ridge", values, curve, float(values[_simplest(curve, last=True)]))


def _best_count(folds: Sequence[Fold], option: str, errors: Callable[[str, Floats], Floats]) -> Validation:
    most = max(fold.train.factor.rank if option == "components" else len(fold.targets[0]) for fold in folds)
    values = np.arange(1.0, max(most, 1) + 1)
    curve = errors(option, values)
    return Validation(option, values, curve, float(values[_simplest(curve, last=False)]))


def _simplest(curve: Floats, last: bool) -> int:
    return int(np.flatnonzero(curve <= np.nanmin(curve) * (1 + TIE))[-1 if last else 0])
