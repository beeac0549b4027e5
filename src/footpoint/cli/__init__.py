"""The command line. Commands translate arguments and print results; the work is done below them."""

import typer

from footpoint import __version__
from footpoint.cli import fit, predict, solve
from footpoint.cli.console import run
from footpoint.cli.groups import expanded

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

app.command()(expanded(fit.fit))
app.command()(expanded(predict.predict))
app.command()(expanded(solve.solve))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"footpoint {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True, help="Show the version."),
) -> None:
    """Least squares, AX = B, from files of any size."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit: with 2 for bad input, 1 for other failures, and 0 otherwise."""
    run(lambda: app(arguments, prog_name="footpoint"))
