"""A model's coefficients as pictures. Each is to be called inside `style.styled`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from footpoint.arrays import Floats, Integers, column_norms, ratio
from footpoint.diagnostics import Inference
from footpoint.report.plots import Plot
from footpoint.report.points import alike, target_moments
from footpoint.report.style import BLUE, COLOURS, INK, figure
from footpoint.report.terminal import printable
from footpoint.solution import Solution

MOST_TERMS = 30
"""Rows that stay legible on a phone."""

LONGEST_LABEL = 22


def effects(inference: Inference, target: int, terms: Sequence[str], name: str) -> Plot:
    """One target's coefficients on a common scale, with their confidence intervals where those hold."""
    solution, sizes = inference.solution, term_spreads(inference.solution)
    values = solution.X[:, target] * sizes
    low, high = (limit.reshape(solution.X.shape)[:, target] * sizes for limit in inference.confidence())
    shown = _leading(np.abs(values))
    sheet, axes = figure(height=max(1.1 + 0.22 * len(shown), 2.0))
    axes.hlines(range(len(shown)), low[shown], high[shown], color=BLUE)
    axes.plot(values[shown], range(len(shown)), "o", color=BLUE, markersize=5)
    axes.axvline(0, color=INK, linewidth=0.8)
    _name_rows(axes, terms, shown)
    axes.set_xlabel(f"change in {label(name)}")
    axes.locator_params("x", nbins=4)  # long names leave little room for long numbers
    intervals = ", with its 95% confidence interval" * bool(np.isfinite(low[shown]).any())
    return Plot(f"Effects on {name}", f"{_scaled(solution, shown)}{intervals}.", sheet)


def heat_map(solution: Solution, terms: Sequence[str], targets: Sequence[str]) -> Plot:
    values, unit = _effects(solution)
    shown = _leading(column_norms(values.T))
    limit = np.quantile(np.abs(values[shown]), 0.99) or 1.0
    sheet, axes = figure(height=max(1.2 + 0.17 * len(shown), 2.6))
    image = axes.imshow(values[shown], cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest")
    sheet.colorbar(image, label=f"change in the target{unit}", aspect=30).outline.set_visible(False)
    _name_rows(axes, terms, shown)
    _name_targets(axes.xaxis, targets)
    axes.grid(False)
    return Plot("Effects on each target", f"{_scaled(solution, shown)}.", sheet)


def curves(solution: Solution, terms: Sequence[str], targets: Sequence[str]) -> Plot:
    sheet, axes = figure()
    values = _effects(solution)[0]
    shown = _leading(column_norms(values.T))[: len(COLOURS)]
    lines = axes.plot(values[shown].T, rasterized=len(targets) > 2000)
    axes.axhline(0, color=INK, linewidth=0.8)
    _name_targets(axes.xaxis, targets)
    axes.set_ylabel("change in the target")
    legend = sheet.legend(lines, ["term"] * len(lines), loc="outside right upper", handlelength=1.2)
    for text, j in zip(legend.get_texts(), shown, strict=True):  # given at once, a leading underscore would hide one
        text.set_text(label(terms[j]))
    return Plot("Coefficient curves", f"{_scaled(solution, shown)}.", sheet)


def fit_by_target(inference: Inference, targets: Sequence[str]) -> Plot:
    sheet, axes = figure(height=2.4)
    many = len(targets) > 60
    axes.plot(inference.r_squared, "-" if many else "o", markersize=4, color=BLUE, rasterized=len(targets) > 2000)
    _name_targets(axes.xaxis, targets)
    axes.set(ylabel="R²", ylim=(min(axes.get_ylim()[0], 0), 1.03))
    return Plot("Fit of each target", "The share of its sum of squares that the model accounts for.", sheet)


def term_spreads(solution: Solution) -> Floats:
    """(n,): each column's standard deviation or, without an intercept, its root mean square."""
    factor = solution.factor
    lengths = factor.norms * np.sqrt(np.maximum(1 - ratio(factor.root_weight * factor.mean_A, factor.norms) ** 2, 0))
    return np.asarray(
        (column_norms(factor.R) if factor.triangular else lengths) / (factor.root_weight or factor.count**0.5)
    )


def label(name: str) -> str:
    name = printable(name)
    return name if len(name) <= LONGEST_LABEL else f"{name[: LONGEST_LABEL - 8]}…{name[-7:]}"


def _effects(solution: Solution) -> tuple[Floats, str]:
    values = np.nan_to_num(solution.X) * term_spreads(solution)[:, None]
    return (values, "") if alike(solution) else (ratio(values, target_moments(solution)[1]), ", in its deviations")


def _leading(sizes: Floats) -> Integers:
    return np.argsort(-sizes, kind="stable")[:MOST_TERMS]


def _scaled(solution: Solution, shown: Integers) -> str:
    spread = "standard deviation" if solution.factor.centred else "root mean square"
    some = f" (the largest {len(shown)} of {len(solution.X):,})" * (len(shown) < len(solution.X))
    return f"Each coefficient times its term's {spread}{some}"


def _name_rows(axes: Axes, terms: Sequence[str], shown: Integers) -> None:
    axes.set_yticks(range(len(shown)), [label(terms[j]) for j in shown], color=INK)
    axes.set_ylim(len(shown) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def _name_targets(axis: Axis, targets: Sequence[str]) -> None:
    places = range(0, len(targets), -(-len(targets) // 8))
    axis.set_ticks(places, [label(targets[t]) for t in places], rotation=40, ha="right", rotation_mode="anchor")
