"""The look that all of footpoint's plots share.

Plots are plain `Figure` objects: no pyplot, no backend, and no lasting change to Matplotlib's settings.
"""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from footpoint.errors import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

INK, MUTED, RULE = "#1f2733", "#5b6675", "#e2e6ec"
BLUE, ORANGE, GREEN, PURPLE, RED, TEAL = COLOURS = "#2463a8", "#d9730d", "#2f8a5b", "#8456b8", "#c4372f", "#1c98a8"

FALLBACK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei", "WenQuanYi Micro Hei"),
    *("PingFang SC", "Hiragino Sans GB", "Microsoft YaHei"),
)
"""For Chinese names, which Matplotlib's own fonts lack: the usual ones of Linux, macOS and Windows."""

_SETTINGS: dict[Any, Any] = {
    "font.size": 10,
    "text.color": INK,
    "text.parse_math": False,  # a $ in a name is a dollar
    "text.usetex": False,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.use_mathtext": False,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
    "lines.linewidth": 1.6,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "svg.fonttype": "none",  # real text, which the viewer draws in its own fonts
    "svg.hashsalt": "footpoint",
}

_lock = threading.RLock()


@contextmanager
def styled() -> Iterator[None]:
    """Make, draw on and save figures inside this. Matplotlib's settings are process-wide, so one thread at a time."""
    matplotlib = require("matplotlib", "report")
    with _lock, matplotlib.rc_context(_SETTINGS):
        matplotlib.rcParams["axes.prop_cycle"] = matplotlib.rcsetup.cycler(color=COLOURS)
        installed = require("matplotlib.font_manager", "report").get_font_names()
        matplotlib.rcParams["font.family"] = ["sans-serif", *(name for name in FALLBACK_FONTS if name in installed)]
        yield


def figure(width: float = 4.6, height: float = 3.3) -> tuple[Figure, Axes]:
    """A figure with one pair of axes, sized in inches. Call it inside `styled`."""
    from matplotlib.figure import Figure

    sheet = Figure((width, height), layout="constrained")
    return sheet, sheet.add_subplot()


def log_scale(axes: Axes, axis: str) -> None:
    """Make the "x" or "y" axis logarithmic, with plain labels: Matplotlib's own are formulas, which are off."""
    from matplotlib.ticker import FuncFormatter, LogFormatter

    def label(value: float, _: Any) -> str:
        return f"{value:g}" if 1e-3 <= value < 1e5 else np.format_float_scientific(value, 2, trim="-", exp_digits=1)

    axes.set(**{f"{axis}scale": "log"})
    getattr(axes, f"{axis}axis").set(major_formatter=FuncFormatter(label), minor_formatter=LogFormatter())


def rendered(sheet: Figure, kind: str = "svg") -> bytes:
    """The figure as the bytes of a file of this kind, such as "svg", "png" or "pdf"."""
    buffer = io.BytesIO()
    with styled(), warnings.catch_warnings():
        if kind == "svg":  # the glyphs only measure the text
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type")) if kind == "svg" else None
        sheet.savefig(buffer, format=kind, dpi=170, metadata=metadata)
    return buffer.getvalue()
