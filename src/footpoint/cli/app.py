"""The commands."""

import typer

from footpoint import __version__
from footpoint.cli import compare, dye, fit, playground, predict, solve, sweep
from footpoint.cli.groups import expanded

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

app.command()(expanded(fit.fit))
app.command()(expanded(predict.predict))
app.command()(expanded(solve.solve))
app.command()(expanded(sweep.sweep))
app.command()(expanded(compare.compare))
app.add_typer(dye.app, name="dye")
app.command()(playground.playground)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"footpoint {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True, help="Show the version."),
) -> None:
    """Least squares, AX = B, from files of any size."""
