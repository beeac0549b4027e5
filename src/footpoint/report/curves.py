"""A sweep as a table and as a plot."""

from typing import TYPE_CHECKING

import numpy as np

from footpoint.arrays import Floats
from footpoint.report.style import BLUE, GREEN, INK, MUTED, ORANGE, PURPLE, figure, log_scale, styled
from footpoint.report.terminal import table
from footpoint.selection.record import Sweep

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LABELS = {
    "components": "components of A",
    "target_components": "components of B",
    "ridge": "ridge",
    "rows": "training rows",
}

PANEL_WIDTH, PANEL_HEIGHT = 4.6, 3.5

HEADROOM = 2.5
"""The error axis ends at this multiple of the typical test error, or a few wild splits would flatten the rest."""


def describe_sweep(sweep: Sweep) -> str:
    """A line for each value."""
    columns = {
        LABELS[sweep.over]: [f"{value:.4g}" if isinstance(value, float) else str(value) for value in sweep.values],
        "train": _cells(sweep.train_error),
        "test": _cells(sweep.test_error),
        "+/-": _cells(sweep.test_spread, "#.2g"),
        "median": _cells(sweep.test_median),
        "floor": _cells(sweep.floor),
        "truncation": _cells(sweep.truncation),
    }
    shares = {"components": sweep.shares, "target_components": sweep.target_shares}.get(sweep.over, ())
    if len(shares) and sweep.values.min() >= 1:
        columns["share"] = _cells(np.take(shares, sweep.values.astype(np.intp) - 1, mode="clip"), ".4f")
    if sweep.seconds is not None:
        columns["ms"] = _cells(1e3 * sweep.seconds, ",.1f")
    lines = table([list(columns), *zip(*columns.values(), strict=True)], left=0)
    lines[1 + int(np.argmin(sweep.test_error))] += "  lowest test error"
    return "\n".join(lines)


def plot_sweep(sweep: Sweep, shares: bool = True) -> "Figure":  # noqa: UP037 (inspect.signature would look it up)
    """A Matplotlib figure of the errors, the times if they were taken, and the cumulative shares.

    Lines are means over the splits, and a band holds the middle 80% of the splits. Shares are drawn for a sweep
    over components, unless `shares` is False.

    Raises:
        ImportError: Matplotlib is not installed.

    >>> import numpy as np, footpoint as fp
    >>> A = np.random.default_rng(0).normal(size=(200, 4)) * [9, 3, 1, 1]
    >>> len(fp.plot_sweep(fp.sweep(A, A.sum(axis=1))).axes)  # then .savefig("sweep.png")
    2
    """
    panels = [draw_errors] + [draw_times] * (sweep.seconds is not None)
    panels += [draw_shares] * (shares and sweep.over.endswith("components"))
    with styled():
        sheet, whole = figure(PANEL_WIDTH * len(panels), PANEL_HEIGHT)
        whole.remove()
        for draw, axes in zip(panels, sheet.subplots(1, len(panels), squeeze=False)[0], strict=True):
            draw(axes, sweep)
    return sheet


def draw_errors(axes: Axes, sweep: Sweep) -> None:
    order = np.argsort(sweep.values)
    values, best = sweep.values[order], int(np.argmin(sweep.test_error))
    for name, errors, colour in (("test", sweep.test_errors, ORANGE), ("training", sweep.train_errors, BLUE)):
        axes.fill_between(values, *np.quantile(errors[:, order], (0.1, 0.9), axis=0), color=colour, alpha=0.15, lw=0)
        axes.plot(values, errors.mean(axis=0)[order], color=colour, label=name, marker=_marker(values))
    if sweep.over != "rows":  # there the floor is the training error itself, or follows it
        axes.plot(values, sweep.floor[order], color=MUTED, linestyle="--", lw=1, label="least-squares floor")
    label = f"lowest test error, at {sweep.best:.5g}"
    axes.plot(sweep.values[best], sweep.test_error[best], "o", color=INK, markersize=4, label=label)
    ceiling = max(HEADROOM * np.median(sweep.test_median), 1.1 * sweep.train_error.max())
    if axes.get_ylim()[1] > ceiling > 0:
        least = min(sweep.floor.min(), sweep.test_errors.min())
        axes.set_ylim(max(least - 0.05 * (ceiling - least), 0.0), ceiling)
    axes.set(title="Error", ylabel="|AX − B| / |B|")
    _along(axes, sweep)
    axes.legend()


def draw_times(axes: Axes, sweep: Sweep) -> None:
    order = np.argsort(sweep.values)
    times = 1e3 * np.asarray(sweep.seconds)[order]
    axes.plot(sweep.values[order], times, color=PURPLE, marker=_marker(times))
    axes.set(title="Time of one fit", ylabel="milliseconds", ylim=(0, 1.15 * times.max()))
    _along(axes, sweep)


def draw_shares(axes: Axes, sweep: Sweep) -> None:
    for name, shares, colour in (("A", sweep.shares, BLUE), ("B", sweep.target_shares, GREEN)):
        if len(shares) > 1 or name == "A":
            axes.plot(np.arange(1, len(shares) + 1), shares, color=colour, label=name, marker=_marker(shares))
    axes.set(title="Cumulative share of squared singular values", xlabel="components", ylabel="share")
    axes.locator_params("x", integer=True, min_n_ticks=1)
    axes.legend(loc="lower right")


def _along(axes: Axes, sweep: Sweep) -> None:
    axes.set_xlabel(LABELS[sweep.over])
    if sweep.over in ("ridge", "rows") and sweep.values.min() > 0:
        log_scale(axes, "x")
    elif sweep.values.dtype.kind == "i":
        axes.locator_params("x", integer=True, min_n_ticks=1)


def _marker(points: Floats) -> str | None:
    """A few points are drawn one by one, as a line alone would hide how few they are."""
    return "." if len(points) <= 15 else None


def _cells(numbers: Floats, style: str = "#.4g") -> list[str]:
    return [format(number, style) for number in numbers]
