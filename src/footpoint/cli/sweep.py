"""`footpoint sweep`."""

from pathlib import Path
from typing import Annotated

from footpoint.api.sweep import sweep_rows
from footpoint.cli.console import note, print_json, progress_bar
from footpoint.cli.options import Columns, Files, HowToRead, Json, Method, Seed, Split, option
from footpoint.errors import InputError, require
from footpoint.model.compare import read_for_splits
from footpoint.model.comparison import title
from footpoint.report.curves import describe_sweep, plot_sweep
from footpoint.report.style import rendered
from footpoint.selection.splits import Holdout
from footpoint.tables.inputs import input_paths
from footpoint.tables.output import atomic, check_outputs

HeldOut = Annotated[float, option("Validation", "The share of rows to hold out; 0.2 by default.", "SHARE")]
Splits = Annotated[int, option("Validation", "How many splits to average over; 10 by default.", "N")]

PICTURES = (".png", ".svg", ".pdf")

MOST_VALUES = 100_000
"""A longer range is a slip of the hand."""


def sweep(
    files: Files,
    choice: Columns,
    options: Method,
    reading: HowToRead,
    over: Annotated[
        str, option("Sweep", "components (the default), target-components, ridge or rows.", "OPTION")
    ] = "components",
    values: Annotated[str | None, option("Sweep", "Those to try, such as 0.1,1,10 or 1-30,40.", "LIST")] = None,
    timings: Annotated[bool, option("Sweep", "Also time one fit for each value.", None, "--timings")] = False,
    holdout: HeldOut = 0.2,
    repeats: Splits = 10,
    split: Split = "grouped",
    seed: Seed = 0,
    as_json: Json = False,
    plot: Annotated[Path | None, option("Output", "Draw the curves, as PNG, SVG or PDF.", "FILE")] = None,
) -> None:
    """Show the training and test error along one option, over repeated splits."""
    check_outputs([plot], input_paths(files))
    if plot:
        if plot.suffix.lower() not in PICTURES:
            raise InputError(f"--plot is {plot}, which names no kind of picture: end it in {', '.join(PICTURES)}")
        require("matplotlib", "report")
    tried = None if values is None else _numbers(values)
    splitting = Holdout.of(holdout, repeats, seed, split, bool(choice.group))
    with progress_bar() as progress:
        dataset, options = read_for_splits(files, choice, reading, options, progress)
        curves = sweep_rows(dataset.rows, options, splitting, over.replace("-", "_"), tried, timings)
    if plot:
        with atomic(plot) as stream:
            stream.write(rendered(plot_sweep(curves), plot.suffix[1:].lower()))
    for text in dataset.notes:
        note(text)
    if as_json:
        print_json({"rows": dataset.tally.used, **curves.to_dict()})
    else:
        print(title(splitting, dataset.tally.used), describe_sweep(curves), sep="\n\n")


def _numbers(text: str) -> list[float]:
    numbers: list[float] = []
    for item in text.replace(",", " ").split():
        first, _, last = item.partition("-")
        if first.isdecimal() and last.isdecimal() and 0 <= int(last) - int(first) < MOST_VALUES:
            numbers += range(int(first), int(last) + 1)
            continue
        try:
            numbers.append(float(item))
        except ValueError:
            raise InputError(f"--values holds {item!r}: give numbers or rising ranges, as in 1-30,40") from None
    return numbers
