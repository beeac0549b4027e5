"""Least squares, AX = B: as fast as the normal equations, more accurate than LAPACK, and never silently wrong."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from footpoint.api.lstsq import lstsq
    from footpoint.api.operators import pinv, projector
    from footpoint.api.solve import solve
    from footpoint.api.summary import Summary, summarize
    from footpoint.api.sweep import sweep
    from footpoint.diagnostics import Diagnosis, Inference, diagnose
    from footpoint.errors import AccuracyWarning, ConvergenceError, ExtrapolationWarning, InputError, RankWarning
    from footpoint.methods.huber import Huber
    from footpoint.model import Model, fit, load
    from footpoint.model.compare import compare
    from footpoint.report.curves import plot_sweep
    from footpoint.selection.record import Sweep
    from footpoint.selection.splits import Folds
    from footpoint.solution import Solution

__version__ = "0.1.0"

__all__ = [
    "AccuracyWarning",
    "ConvergenceError",
    "Diagnosis",
    "ExtrapolationWarning",
    "Folds",
    "Huber",
    "Inference",
    "InputError",
    "Model",
    "RankWarning",
    "Solution",
    "Summary",
    "Sweep",
    "compare",
    "diagnose",
    "fit",
    "load",
    "lstsq",
    "pinv",
    "plot_sweep",
    "projector",
    "solve",
    "summarize",
    "sweep",
]

# Each is imported on first use: a solve needs no Polars, and the command can prepare its process before NumPy loads.
_MODULES = {
    "AccuracyWarning": "footpoint.errors",
    "ConvergenceError": "footpoint.errors",
    "Diagnosis": "footpoint.diagnostics",
    "ExtrapolationWarning": "footpoint.errors",
    "Folds": "footpoint.selection.splits",
    "Huber": "footpoint.methods.huber",
    "Inference": "footpoint.diagnostics",
    "InputError": "footpoint.errors",
    "Model": "footpoint.model",
    "RankWarning": "footpoint.errors",
    "Solution": "footpoint.solution",
    "Summary": "footpoint.api.summary",
    "Sweep": "footpoint.selection.record",
    "compare": "footpoint.model.compare",
    "diagnose": "footpoint.diagnostics",
    "fit": "footpoint.model",
    "load": "footpoint.model",
    "lstsq": "footpoint.api.lstsq",
    "pinv": "footpoint.api.operators",
    "plot_sweep": "footpoint.report.curves",
    "projector": "footpoint.api.operators",
    "solve": "footpoint.api.solve",
    "summarize": "footpoint.api.summary",
    "sweep": "footpoint.api.sweep",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'footpoint' has no attribute {name!r}")
    return globals().setdefault(name, getattr(import_module(_MODULES[name]), name))


def __dir__() -> list[str]:
    return __all__
