"""`footpoint fit`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np

from footpoint.cli.console import note, print_json, progress_bar
from footpoint.cli.options import Columns, Files, HowToRead, Json, Method, Repeats, Seed, Share, Split, option
from footpoint.errors import InputError, require
from footpoint.model import Model
from footpoint.model.fitting import as_holdout, fit_table
from footpoint.tables.inputs import input_paths
from footpoint.tables.output import check_outputs


def fit(
    files: Files,
    choice: Columns,
    options: Method,
    reading: HowToRead,
    holdout: Share = None,
    repeats: Repeats = 1,
    split: Split = "grouped",
    seed: Seed = 0,
    as_json: Json = False,
    output: Annotated[Path | None, option("Output", "Save the model.", "MODEL", "-o", "--output")] = None,
    coefficients: Annotated[Path | None, option("Output", "Write the coefficients as CSV.", "FILE")] = None,
    report: Annotated[Path | None, option("Output", "Write a page with the findings and plots.", "PAGE.html")] = None,
    findings: Annotated[bool, option("Output", "Diagnose the fit, as is the default.")] = True,
    scheduler: Annotated[str | None, option(None, "A Dask scheduler, whose workers read the files.", "ADDRESS")] = None,
) -> None:
    """Fit columns of a table by least squares, and say how well they fit."""
    check_outputs([output, coefficients, report], input_paths(files))
    for module in ("matplotlib", "jinja2") if report else ():  # before the work, not after it
        require(module, "report")
    if output and output.suffix.lower() == ".csv":
        raise InputError(f"-o saves a model, which is not CSV: for a table give --coefficients {output}")
    splitting = as_holdout(holdout, repeats, seed, split, bool(choice.group))
    with progress_bar() as progress:
        model = fit_table(
            files,
            choice,
            reading,
            options,
            splitting,
            findings=findings or bool(report),
            scheduler=scheduler,
            progress=progress,
            flags=True,
        )
    if output:
        model.save(output)
    if coefficients:
        model.export(coefficients)
    if report:
        model.report(report)
    for text in model.notes:
        note(text)
    if as_json:
        print_json(_as_json(model))
    else:
        print(model)


def _as_json(model: Model) -> dict[str, Any]:
    solution, scores = model.solution, model.scores
    return {
        "rows": model.rows,
        "dropped": model.dropped,
        "missing": model.gaps,
        "terms": model.terms,
        "targets": model.targets,
        "coef": solution.X,
        "intercept": solution.intercepts,
        "stderr": solution.stderr.reshape(solution.X.shape),
        "intercept_stderr": np.ravel(solution.intercept_stderr),
        "r_squared": np.ravel(model.inference.r_squared),
        "rank": solution.rank,
        "ridge": solution.ridge,
        "components": solution.components,
        "target_components": solution.target_components,
        "train_error": model.train_error,
        "test_error": model.test_error,
        "splits": scores and {"train_error": scores.train, "test_error": scores.test},
        "error_estimate": solution.error_estimate,
        "route": str(solution.route),
        "notes": model.notes,
        "findings": [finding.as_dict() for finding in model.findings],
    }
