"""What all commands do at the terminal: errors, warnings, notes, progress and JSON."""

import io
import json
import math
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

import numpy as np

from footpoint.errors import ConvergenceError, InputError, MissingExtraError
from footpoint.report.terminal import printable
from footpoint.tables.batches import Progress

PATIENCE = 0.5
"""Seconds before a progress bar is worth showing."""


def run(command: Callable[[], object]) -> None:
    """Run a command, with messages in place of tracebacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # unwind, so that drafts of files are removed
            previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            stack.callback(signal.signal, signal.SIGTERM, previous)
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("default", category=UserWarning)
        warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
        try:
            command()
        except (InputError, MissingExtraError) as error:
            _fail(str(error), 2)
        except ConvergenceError as error:
            _fail(str(error), 1)
        except MemoryError as error:
            _fail(f"out of memory ({error}): use fewer columns, or a larger machine", 1)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would fail to flush it once more
            _fail(str(error), 1)


def note(text: str) -> None:
    """A line on standard error."""
    print(printable(text), file=sys.stderr)


def print_json(content: dict[str, Any]) -> None:
    """One line of strict JSON: arrays become lists, complex numbers pairs, and NaN and infinity null."""
    print(json.dumps(_plain(content), allow_nan=False))


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """A bar on standard error, if that is a terminal and reading takes a while."""
    start = time.monotonic()
    bars: list[Any] = []

    def show(passes: int, share: float) -> None:
        if not bars and time.monotonic() - start > PATIENCE:
            from rich import console, progress

            bars.append(stack.enter_context(progress.Progress(console=console.Console(stderr=True), transient=True)))
            bars[0].add_task("", total=1)
        for bar in bars:
            bar.update(bar.task_ids[0], completed=share, description=f"Reading, pass {passes}")

    with ExitStack() as stack:
        yield show if sys.stderr.isatty() else None


def _fail(message: str, status: int) -> NoReturn:
    note(f"error: {message}")
    sys.exit(status)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, complex):
        value = [value.real, value.imag]
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
