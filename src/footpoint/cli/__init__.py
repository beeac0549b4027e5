"""The command line. Commands translate arguments and print results; the work is done below them."""

import atexit
import gc

YOUNG_OBJECTS = 1_000_000
"""Loading Polars and Numba makes several hundred thousand objects, none of them garbage. Searching them for
cycles, on the way and again at exit, would take a fifth of a small fit's time."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit: with 2 for bad input, 1 for other failures, and 0 otherwise."""
    if arguments is None:  # the process is ours
        gc.set_threshold(YOUNG_OBJECTS)
        atexit.register(gc.freeze)
    from footpoint.cli.app import app
    from footpoint.cli.console import run

    run(lambda: app(arguments, prog_name="footpoint"))
