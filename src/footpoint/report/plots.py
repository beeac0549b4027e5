"""The plots of residuals and of what was chosen. Each is to be called inside `style.styled`."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy.special import ndtri

from footpoint.arrays import Floats
from footpoint.methods.components import shares
from footpoint.report.points import Points
from footpoint.report.style import BLUE, GREEN, INK, MUTED, ORANGE, RED, figure, log_scale
from footpoint.solution import Validation

MOST_POINTS = 12_000
"""More would only darken the cloud."""

VECTOR_POINTS = 400
"""More than this are drawn as an image, which keeps the page small and quick."""

TREND_BINS, LEAST_PER_BIN = 16, 15


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    """How to read it."""
    figure: Figure


def agreement(points: Points, unit: str) -> Plot:
    sheet, axes = figure()
    _cloud(axes, points, points.observed, points.fitted)
    axes.axline((points.observed[0], points.observed[0]), slope=1, color=INK, linewidth=0.8)
    axes.set(xlabel=f"observed {unit}", ylabel="fitted")
    return Plot("Fitted against observed", "A perfect fit would lie on the line.", sheet)


def residuals(points: Points, unit: str) -> Plot:
    sheet, axes = figure()
    values = points.observed - points.fitted
    _cloud(axes, points, points.fitted, values)
    _trend(axes, points, points.fitted, values)
    axes.axhline(0, color=INK, linewidth=0.8)
    axes.set(xlabel=f"fitted {unit}", ylabel="residual")
    return Plot(
        "Residuals against fitted", "They should scatter evenly about zero. A bend means a missing term.", sheet
    )


def residuals_along(points: Points, x: Floats, name: str, caption: str) -> Plot:
    """`x` has a value for each surveyed row."""
    sheet, axes = figure()
    _cloud(axes, points, x[points.row], points.deviations)
    _trend(axes, points, x[points.row], points.deviations)
    axes.axhline(0, color=INK, linewidth=0.8)
    axes.set(xlabel=name, ylabel="standardised residual")
    return Plot(f"Residuals against {name}", caption, sheet)


def line(points: Points, x: Floats, names: tuple[str, str]) -> Plot:
    """The data and the fit, where there is one column and one target."""
    sheet, axes = figure()
    x = x[points.row]
    _cloud(axes, points, x, points.observed)
    ends = [x.argmin(), x.argmax()]
    axes.plot(x[ends], points.fitted[ends], color=INK, linewidth=1.2)
    axes.set(xlabel=names[0], ylabel=names[1])
    return Plot("The data and the fit", "The line is the model.", sheet)


def spread(points: Points, unit: str) -> Plot:
    sheet, axes = figure()
    sizes = np.sqrt(np.abs(points.deviations))
    _cloud(axes, points, points.fitted, sizes)
    _trend(axes, points, points.fitted, sizes)
    axes.set(xlabel=f"fitted {unit}", ylabel="√|standardised residual|")
    return Plot("Spread", "The band should be level. A slope means that the rows need weights.", sheet)


def normal_quantiles(points: Points) -> Plot:
    sheet, axes = figure()
    points = points[points.stands_for > 0]
    order = np.argsort(points.deviations)
    values, weights = points.deviations[order], points.stands_for[order]
    normal = ndtri((np.cumsum(weights) - weights / 2) / weights.sum())
    # Points too close to be told apart are drawn once.
    steps = np.floor(150 * (normal / max(np.ptp(normal), 1) + values / max(np.ptp(values), 1)))
    shown = np.unique(steps, return_index=True)[1] if len(values) > VECTOR_POINTS else slice(None)
    axes.plot(normal[shown], values[shown], "o", markersize=max(_dot(len(values)), 3.5), markeredgewidth=0, color=BLUE)
    low, high = np.interp([-0.6745, 0.6745], normal, values)
    axes.axline((0, (low + high) / 2), slope=(high - low) / (2 * 0.6745), color=INK, linewidth=0.8)
    axes.set(xlabel="normal quantile", ylabel="standardised residual")
    return Plot("Normal quantiles", "Normal noise follows the line. Ends that turn away are heavy tails.", sheet)


def influence(points: Points, terms: int, cooks: bool) -> Plot:
    sheet, axes = figure()
    points = points[points.leverage > 0] if points.leverage.any() else points
    _cloud(axes, points, points.leverage, points.deviations)
    axes.axhline(0, color=INK, linewidth=0.8)
    if points.leverage.max() > 30 * np.median(points.leverage):
        log_scale(axes, "x")
        axes.set_xlim(np.quantile(points.leverage, 0.02) / 3, 2 * points.leverage.max())
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim(), xlabel="leverage", ylabel="standardised residual")
    caption = "Rows far to the right decide much of the fit."
    h = np.geomspace(points.leverage.max() / 1e3 + 1e-12, 1, 400)
    limit = np.sqrt(0.5 * terms * (1 - h) / h)
    if cooks and limit[h <= axes.get_xlim()[1]].min(initial=np.inf) < np.abs(axes.get_ylim()).max():
        axes.plot(h, limit, h, -limit, color=RED, linewidth=0.9, linestyle="--")
        caption += " Beyond a dashed line, one row visibly moves the coefficients (Cook's distance over 0.5)."
    return Plot("Leverage against residual", caption, sheet)


def cumulative_shares(values: Floats, target_values: Floats | None, components: tuple[int | None, int | None]) -> Plot:
    sheet, axes = figure()
    curves = zip((values, target_values), components, ("columns", "targets"), (BLUE, GREEN), strict=True)
    for singular, count, name, colour in curves:
        if singular is None:
            continue
        totals, marker = shares(singular), "o" if len(singular) <= 20 else ""
        axes.plot(np.arange(1, len(totals) + 1), totals, marker=marker, markersize=3.5, color=colour, label=name)
        if count:
            axes.axvline(count, color=colour, linewidth=0.9, linestyle="--", label=f"{count} kept")
    axes.set(xlabel="principal components", ylabel="cumulative share", ylim=(0, 1.04))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1.0))
    axes.legend(loc="lower right")
    caption = "The share of the sum of squares in the leading components, in the data's own units."
    return Plot("Cumulative shares", caption, sheet)


def validation(curve: Validation) -> Plot:
    sheet, axes = figure()
    name, least = curve.option.replace("_", " "), np.nanmin(curve.errors)
    axes.plot(curve.values, curve.errors, marker="o" if len(curve.values) <= 40 else "", markersize=3, color=BLUE)
    axes.axvline(curve.chosen, color=ORANGE, linewidth=1.2, linestyle="--", label=f"chosen: {curve.chosen:.4g}")
    if curve.option == "ridge":
        log_scale(axes, "x")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if np.nanmax(curve.errors) > 20 * least > 0:
        log_scale(axes, "y")
    axes.set(xlabel=name, ylabel="held-out relative error")
    axes.legend(frameon=True, edgecolor="none")
    return Plot(f"Choice of {name}", "The error on rows that each fold left out of its fit.", sheet)


def _cloud(axes: Axes, points: Points, x: Floats, y: Floats) -> None:
    """The sample, the extreme rows that it missed, and on top the rows that the findings name."""
    even = np.arange(len(x)) * 0.6180339887498949 % 1 < MOST_POINTS / max(len(x), 1)
    far = np.abs(points.deviations) > 4
    for which, colour in (
        (points.drawn & ~points.named & (even | far), BLUE),
        (points.notable & ~points.drawn & ~points.named, MUTED),
        (points.named, ORANGE),
    ):
        if count := int(which.sum()):
            axes.plot(
                x[which],
                y[which],
                "o",
                markersize=_dot(len(x)) if colour == BLUE else max(_dot(len(x)), 3.5),
                markeredgewidth=0,
                color=colour,
                alpha=float(np.clip(24 / np.sqrt(count), 0.25, 0.9)),
                rasterized=len(x) > VECTOR_POINTS,
            )


def _dot(count: int) -> float:
    return float(np.clip(22 / max(count, 1) ** 0.25, 2.2, 6.0))


def _trend(axes: Axes, points: Points, x: Floats, y: Floats) -> None:
    """The medians of equally full bins, if there are enough points for it to mean something."""
    x, y = x[points.drawn], y[points.drawn]
    if (count := min(TREND_BINS, len(x) // LEAST_PER_BIN)) >= 3:
        bins = np.array_split(np.argsort(x), count)
        axes.plot([np.median(x[rows]) for rows in bins], [np.median(y[rows]) for rows in bins], color=RED)
