"""Pictures of the dyes' spectra, and of recipes beside their targets."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from footpoint.arrays import Floats
from footpoint.diagnostics.findings import counted
from footpoint.dye.colorimetry import Light
from footpoint.dye.matching import Match
from footpoint.dye.palette import Palette
from footpoint.dye.physical import Physical
from footpoint.errors import InputError
from footpoint.report.style import COLOURS, INK, MUTED, RULE, rendered, styled
from footpoint.report.terminal import printable
from footpoint.tables.output import PathLike, atomic

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_TARGETS = 12
"""More do not fit on a page."""


def kind_of(path: PathLike) -> str:
    if (kind := Path(path).suffix.lower().lstrip(".")) not in ("png", "svg", "pdf"):
        raise InputError(f"the plot {path} must end in .png, .svg or .pdf")
    return kind


def save(path: PathLike, draw: Callable[[], Figure]) -> None:
    kind = kind_of(path)
    with styled():
        content = rendered(draw(), kind)
    with atomic(path) as stream:
        stream.write(content)


def dyes(palette: Palette, physical: Physical, wavelengths: Floats, daylight: Light) -> Figure:
    """A small panel for each dye, the most used first, filled with the colour that it gives by itself.

    The panels share one pair of axes: a hundred of their own would take Matplotlib several seconds.
    """
    from matplotlib.figure import Figure

    n = len(palette.names)
    columns = min(n, max(4, round(np.sqrt(0.75 * n))))
    rows = -(-n // columns)
    width, height = 1.6 * max(columns, 4), 1.2 * rows + 0.9
    sheet = Figure((width, height))
    axes = sheet.add_axes((0.15 / width, 0, 1 - 0.15 / width, 1 - 0.9 / height))
    axes.set(xlim=(0, max(columns, 4)), ylim=(rows, 0))
    axes.set_axis_off()
    colours = daylight.codes(physical.predict(np.diag(palette.most)))
    for place, dye in enumerate(np.argsort(-palette.uses, kind="stable")):
        _dye(axes, *divmod(place, columns), palette, dye, wavelengths, physical.spectra[dye], colours[dye])
    sheet.text(
        0.15 / width, 1 - 0.3 / height, "What each dye absorbs: K/S per unit of dose, by wavelength (nm)", size=12
    )
    legend = (
        "Each is scaled to its own peak, and coloured as it would dye alone at its highest dose.\nDashed and pale: "
    )
    sheet.text(0.15 / width, 1 - 0.42 / height, legend + "too few recipes to be sure.", color=MUTED, size=9, va="top")
    return sheet


def matches(found: Sequence[Match], wavelengths: Floats, white: float) -> Figure:
    """For each of the first targets, its spectrum and its proposals', above their colours side by side."""
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    found = found[:MOST_TARGETS]
    columns = 2 if len(found) == 4 else min(len(found), 3)
    rows = -(-len(found) // columns)
    sheet = Figure((5.2 * columns, 4.4 * rows), layout=ConstrainedLayoutEngine(h_pad=0.1, w_pad=0.15))
    grid = sheet.add_gridspec(2 * rows, columns, height_ratios=[5, 1] * rows)
    for place, match in enumerate(found):
        row, column = divmod(place, columns)
        curves, swatches = (sheet.add_subplot(grid[2 * row + part, column]) for part in (0, 1))
        curves.plot(wavelengths, 100 / white * match.reflectance, color=INK, linewidth=2.6, label="Target")
        for number, proposal in enumerate(match.proposals):
            label = f"{number + 1}: ΔE {proposal.delta_e:.1f}; under {match.illuminant}, {proposal.second_delta_e:.1f}"
            colour = COLOURS[number % len(COLOURS)]
            curves.plot(wavelengths, 100 / white * proposal.reflectance, color=colour, linewidth=1.3, label=label)
        title = printable(f"Target {match.label[:20]}, and proposals as predicted")
        curves.set(title=title, xlabel="Wavelength (nm)", ylabel="Reflectance (%)", ylim=(0, None))
        curves.legend()
        names = ["Target", *map(str, range(1, len(match.proposals) + 1))]
        colours = [match.colour, *(proposal.colour for proposal in match.proposals)]
        swatches.bar(names, 1, width=1, color=colours, edgecolor=RULE, linewidth=0.5)
        swatches.set(yticks=[], xmargin=0, frame_on=False)
        swatches.grid(False)
        swatches.tick_params(length=0)
    return sheet


def _dye(
    axes: Axes, row: int, column: int, palette: Palette, dye: int, wavelengths: Floats, spectrum: Floats, colour: str
) -> None:
    def across(at: Floats) -> Floats:
        return np.asarray(column + 0.88 * (at - wavelengths[0]) / np.ptp(wavelengths))

    base, doubtful = row + 0.8, palette.rare[dye] or not palette.separable[dye]
    x, y = across(wavelengths), base - 0.5 * spectrum / (spectrum.max() or 1)
    axes.fill_between(x, y, base, color=colour, alpha=0.3 if doubtful else 1, linewidth=0)
    axes.plot(x, y, color=MUTED if doubtful else INK, linewidth=0.8, linestyle="--" if doubtful else "-")
    axes.plot(x[[0, -1]], [base, base], color=MUTED, linewidth=0.6)
    name = printable(palette.names[dye])
    name = name if len(name) <= 20 else f"{name[:9]}…{name[-10:]}"
    axes.text(column, row + 0.12, name + " (brightener)" * bool(palette.brighteners[dye] and len(name) < 9), size=9)
    facts = f"{counted(int(palette.uses[dye]), 'recipe')}, peak {spectrum.max():.3g}"
    axes.text(column, row + 0.24, facts, size=7.5, color=MUTED)
    for tick in (at for at in (400, 500, 600, 700) if wavelengths[0] <= at <= wavelengths[-1]):
        axes.text(float(across(np.array(tick))), base + 0.03, str(tick), size=6.5, color=MUTED, ha="center", va="top")
