"""`footpoint compare`."""

from typing import Annotated

from footpoint.api.options import Options
from footpoint.cli.console import note, print_json, progress_bar
from footpoint.cli.options import Columns, Files, HowToRead, Json, Seed, Split, amount, option
from footpoint.cli.sweep import HeldOut, Splits
from footpoint.errors import InputError
from footpoint.model.compare import compare_table
from footpoint.model.contenders import METHODS, chosen
from footpoint.selection.splits import Folds, Holdout


def compare(
    files: Files,
    choice: Columns,
    reading: HowToRead,
    method: Annotated[list[str] | None, option("Method", f"Only these: {', '.join(METHODS)}. Repeats.", "NAME")] = None,
    slow: Annotated[bool, option("Method", "Add NMF, ICA and scikit-learn's ten regressors.", None, "--slow")] = False,
    ridge: Annotated[str, option("Method", "The penalty of ridge; auto by default.", "VALUE")] = "auto",
    components: Annotated[
        str,
        option("Method", "For methods that reduce the predictors: a count, a share or auto (the default).", "VALUE"),
    ] = "auto",
    target_components: Annotated[
        str | None, option("Method", "The same for the targets; all by default.", "VALUE")
    ] = None,
    holdout: HeldOut = 0.2,
    repeats: Splits = 10,
    split: Split = "grouped",
    cv: Annotated[int, option("Validation", "Folds for auto; 5 by default.", "N")] = 5,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Show the error, spread and time of several methods on the same splits."""
    options = Options(
        ridge=amount("--ridge", ridge),
        components=amount("--components", components),
        target_components=amount("--target-components", target_components),
        cv=Folds(cv, seed=seed),
    )
    splitting = Holdout.of(holdout, repeats, seed, split, bool(choice.group))
    with progress_bar() as progress:
        comparison = compare_table(files, choice, reading, options, splitting, chosen(method or (), slow), progress)
    for text in comparison.notes:
        note(text)
    if as_json:
        print_json(comparison.to_dict())
    else:
        print(comparison)
    if comparison.best is None:
        raise InputError("no method could be fitted on this table, for the reasons given")
