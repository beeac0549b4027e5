"""Choosing the options that are "auto": the values with the least squared error over all held-out folds."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from footpoint.arrays import Floats, column_norms, ratio
from footpoint.selection.curves import Fold, Setting
from footpoint.solution import Validation

type Curve = Callable[[Fold, Setting, str, Floats], Floats]

REACH = 4
"""A penalty this many decades above σ₁² leaves nothing of the fit, and one as far below σₙ² takes nothing visible."""

NEGLIGIBLE = (12, 8, 4)
"""Decades further below that stand in for no penalty at all, which data without noise calls for."""

FINE_STEPS = 8
"""Penalties tried between the neighbours of the best half decade: enough for a curve that is flat at its least."""

TIE = 1e-12
"""Errors that differ by less than this share are equal, and the simpler model wins."""

ROUNDS = 3
"""Several options are chosen in turn, each given the others; they rarely move after the second round."""


def choose(folds: Sequence[Fold], setting: Setting, options: Sequence[str], curve: Curve) -> tuple[Validation, ...]:
    """The evidence for the choice of each option. In the setting, they start as no restriction."""
    size = column_norms(np.array([fold.judge.size for fold in folds]))
    validations: dict[str, Validation] = {}

    def errors(option: str, values: Floats) -> Floats:
        return ratio(column_norms(np.array([curve(fold, setting, option, values) for fold in folds])), size)

    for _ in range(ROUNDS if len(options) > 1 else 1):
        before = [validation.chosen for validation in validations.values()]
        for option in options:
            spectra = [fold.train.targets[0] if option == "target_components" else fold.train.values for fold in folds]
            best = best_ridge if option == "ridge" else partial(_best_count, option)
            validations[option] = best(spectra, partial(errors, option))
            setting = setting.at(option, validations[option].chosen)
        if before == [validation.chosen for validation in validations.values()]:
            break
    return tuple(validations.values())


def ridge_range(spectra: Sequence[Floats]) -> tuple[float, float]:
    """The base-10 logarithms of the penalties between which a fit changes, kept within float64's range."""
    values = np.concatenate(spectra)
    values = values[values > 0]
    low, high = np.clip(2 * np.log10([values.min(), values.max()]), -280, 300) if len(values) else (0.0, 0.0)
    return float(low) - REACH, float(high) + REACH


def best_ridge(spectra: Sequence[Floats], errors: Callable[[Floats], Floats]) -> Validation:
    """Among the half decades that matter for these singular values, and then closely about the best of those."""
    low, high = ridge_range(spectra)
    decades = np.arange(np.floor(low), high + 0.5, 0.5)
    powers = np.concatenate([np.subtract(low, NEGLIGIBLE), decades])
    curve = errors(10.0**powers)
    best = _simplest(curve, last=True)
    fine = np.linspace(powers[max(best - 1, 0)], powers[min(best + 1, len(powers) - 1)], FINE_STEPS + 2)[1:-1]
    powers, first = np.unique(np.concatenate([powers, fine]), return_index=True)
    values, curve = 10.0**powers, np.concatenate([curve, errors(10.0**fine)])[first]
    return Validation("ridge", values, curve, float(values[_simplest(curve, last=True)]))


def _best_count(option: str, spectra: Sequence[Floats], errors: Callable[[Floats], Floats]) -> Validation:
    values = np.arange(1.0, max(1, *map(len, spectra)) + 1)
    curve = errors(values)
    return Validation(option, values, curve, float(values[_simplest(curve, last=False)]))


def _simplest(curve: Floats, last: bool) -> int:
    return int(np.flatnonzero(curve <= np.nanmin(curve) * (1 + TIE))[-1 if last else 0])
