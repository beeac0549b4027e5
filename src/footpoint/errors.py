"""What footpoint raises and warns of."""

import importlib
import os
import sys
import warnings
from types import ModuleType

_PACKAGE = os.path.dirname(__file__) + os.sep


class InputError(ValueError):
    """The data or the options cannot be used. The message names the cause and the remedy."""


class MissingValueError(InputError):
    """A or B holds a NaN."""


class ConvergenceError(RuntimeError):
    """An iterative method could not produce an answer that meets its optimality conditions."""


class RankWarning(UserWarning):
    """Columns depend on each other, or one is so small that it may be rounding noise."""


class AccuracyWarning(UserWarning):
    """The problem is so ill-conditioned that the answer has fewer correct digits than usual."""


class ExtrapolationWarning(UserWarning):
    """Rows lie so far from those that a model was fitted on that its predictions for them are guesses."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


def warn(warning: Warning) -> None:
    """Issue a warning that points at the line where the user called into the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'this needs {module}, which is not installed: run pip install ".[{extra}]" in footpoint\'s source folder'
        ) from error


def require_memory(size: float, purpose: str, remedy: str) -> None:
    """Refuse at once what needs `size` bytes, if that is more than the machine has."""
    if size > physical_memory():
        raise InputError(
            f"{purpose} would need {size / 1e9:,.1f} GB of memory, and this machine has "
            f"{physical_memory() / 1e9:,.1f} GB; {remedy}"
        )


def physical_memory() -> float:
    """Bytes of memory, or infinity where the system does not say."""
    if not hasattr(os, "sysconf"):
        return float("inf")
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
