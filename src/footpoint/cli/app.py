"""The commands."""

from collections.abc import Sequence
from importlib import import_module

import typer

from footpoint import __version__
from footpoint.cli.groups import expanded

COMMANDS = ("fit", "predict", "solve", "sweep", "compare", "playground", "dye")
"""Each is a module, with a function of the same name or an `app` of further commands."""


def application(arguments: Sequence[str]) -> typer.Typer:
    """All commands, or only the one that is called for, since loading the others would delay it."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_about)
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        module = import_module(f"footpoint.cli.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command()(expanded(getattr(module, name)))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"footpoint {__version__}")
        raise typer.Exit


def _about(
    version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True, help="Show the version."),
) -> None:
    """Least squares, AX = B, from files of any size."""
