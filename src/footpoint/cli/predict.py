"""`footpoint predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from footpoint.cli.console import note
from footpoint.cli.options import Files, HowToRead, option
from footpoint.diagnostics.findings import counted
from footpoint.model import load
from footpoint.model.prediction import first_outside
from footpoint.tables.inputs import input_paths
from footpoint.tables.output import check_outputs, text_output, write_csv


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file written by footpoint fit -o.")],
    files: Files,
    reading: HowToRead,
    output: Annotated[Path | None, option("Output", "Write the CSV here.", "FILE", "-o", "--output")] = None,
    interval: Annotated[float | None, option("Output", "Add prediction intervals, such as 0.95.", "LEVEL")] = None,
    keep: Annotated[list[str] | None, option("Output", "Copy these columns of the input.", "PATTERN")] = None,
) -> None:
    """Predict each row of a table, as CSV. The column 'outside' flags rows far from the training data."""
    check_outputs([output], [model, *input_paths(files)])
    fitted = load(model)
    outside, incomplete, empty, first = 0, 0, 0, None
    notes: dict[str, None] = {}
    with text_output(output) as stream:
        for part, (frame, batch) in enumerate(fitted.predict_batches(files, interval, keep or (), reading)):
            write_csv(frame, stream, header=part == 0)
            reasons = frame[:, -1]
            first = first or first_outside(batch, reasons)
            outside += reasons.count()
            incomplete += int(fitted.design.incomplete(batch).sum())
            empty += batch.tally.empty
            notes |= dict.fromkeys(batch.tally.notes)
    for text in notes:
        note(text)
    if outside:
        note(f"warning: {counted(outside, 'row')} far outside the training data; first, {first}")
    if incomplete:
        note(f"Left empty, for a missing value: {counted(incomplete, 'prediction')}.")
    if empty:
        note(f"Passed over: {counted(empty, 'empty row')}. Use --keep to match predictions with their rows.")
