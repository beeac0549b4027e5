"""Least squares, AX = B: as fast as the normal equations, more accurate than LAPACK, and never silently wrong."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from footpoint.api.lstsq import lstsq
from footpoint.api.solve import solve
from footpoint.api.summary import Summary, summarize
from footpoint.api.sweep import sweep
from footpoint.errors import AccuracyWarning, ConvergenceError, ExtrapolationWarning, InputError, RankWarning
from footpoint.methods.huber import Huber
from footpoint.selection.record import Sweep
from footpoint.selection.splits import Folds
from footpoint.solution import Solution

if TYPE_CHECKING:
    from footpoint.api.operators import pinv, projector
    from footpoint.diagnostics import Diagnosis, Inference, diagnose
    from footpoint.model import Model, fit, load
    from footpoint.model.compare import compare
    from footpoint.report.curves import plot_sweep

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

# These bring in libraries that a plain solve does not need.
_ON_FIRST_USE = {
    "pinv": "footpoint.api.operators",
    "projector": "footpoint.api.operators",
    "Diagnosis": "footpoint.diagnostics",
    "Inference": "footpoint.diagnostics",
    "diagnose": "footpoint.diagnostics",
    "Model": "footpoint.model",
    "fit": "footpoint.model",
    "load": "footpoint.model",
    "compare": "footpoint.model.compare",
    "plot_sweep": "footpoint.report.curves",
}


def __getattr__(name: str) -> Any:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module 'footpoint' has no attribute {name!r}")
    return getattr(import_module(_ON_FIRST_USE[name]), name)


def __dir__() -> list[str]:
    return __all__
