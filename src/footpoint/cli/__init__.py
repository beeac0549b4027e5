"""The command line. Commands translate arguments and print results; the work is done below them."""

import sys

from footpoint.cli.startup import hasten_imports


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit: with 2 for bad input, 1 for other failures, and 0 otherwise."""
    if arguments is None:  # the process is ours
        hasten_imports()
        arguments = sys.argv[1:]
    from footpoint.cli.app import application
    from footpoint.cli.console import run

    run(lambda: application(arguments)(arguments, prog_name="footpoint"))
