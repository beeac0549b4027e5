"""`footpoint dye fit`, `predict` and `match`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import polars as pl
from typer import Argument, Typer

from footpoint.cli.console import note, print_json
from footpoint.cli.groups import expanded
from footpoint.cli.options import Files, HowToRead, Json, Repeats, Seed, option
from footpoint.errors import InputError
from footpoint.tables.inputs import input_paths
from footpoint.tables.output import check_outputs, text_output, write_csv

if TYPE_CHECKING:  # each command imports the dye house for itself, so that other commands start without it
    from footpoint.dye import DyeHouse, Match

app = Typer(no_args_is_help=True, help="A dye house: dyes' spectra, recipes' colours, and recipes for a shade.")

Saved = Annotated[Path, Argument(metavar="MODEL", help="A file written by footpoint dye fit -o.")]
Readings = Annotated[
    list[str] | None, option("Columns", "Reflectances, named by wavelength; LS* by default.", "PATTERN", "-y")
]
InUnit = Annotated[str | None, option("Columns", "Of reflectance, if the readings do not show it.", "percent|fraction")]
Keep = Annotated[list[str] | None, option("Output", "Label the rows with these columns.", "PATTERN")]
Table = Annotated[Path | None, option("Output", "Write CSV here.", "FILE", "-o", "--output")]
Plot = Annotated[Path | None, option("Output", "Draw the spectra: .png, .svg or .pdf.", "FILE")]


def fit(
    files: Files,
    reading: HowToRead,
    y: Readings = None,
    x: Annotated[list[str] | None, option("Columns", "Doses; D* by default.", "PATTERN", "-x")] = None,
    unit: InUnit = None,
    weights: Annotated[str | None, option("Columns", "The column of the rows' weights.", "COLUMN")] = None,
    missing: Annotated[str, option("Columns", "What an incomplete row does; drop by default.", "drop|error")] = "drop",
    holdout: Annotated[float, option("Validation", "The share to hold out: 0.2 by default, or 0.", "SHARE")] = 0.2,
    repeats: Repeats = 1,
    split: Annotated[str, option("Validation", "grouped (the default) or random.", "KIND")] = "grouped",
    group: Annotated[
        list[str] | None, option("Validation", "Rows that agree here stay together; by default -y.", "PATTERN")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
    output: Annotated[Path | None, option("Output", "Save the model.", "MODEL", "-o", "--output")] = None,
    spectra: Annotated[Path | None, option("Output", "Write the dyes' spectra as CSV.", "FILE")] = None,
    plot: Plot = None,
) -> None:
    """Learn from past dyeings, and say how well new ones are predicted."""
    from footpoint import dye

    _check([output, spectra], plot, input_paths(files))
    if output and output.suffix.lower() == ".csv":
        raise InputError(f"-o saves a model, which is not CSV: for a table give --spectra {output}")
    splitting: dict[str, Any] = {"holdout": holdout, "repeats": repeats, "split": split, "group": group, "seed": seed}
    house = dye.fit(files, y or (), x or (), unit=unit, weights=weights, missing=missing, **splitting, **vars(reading))
    if output:
        house.save(output)
    if spectra:
        _write(house.spectra(), spectra)
    if plot:
        house.plot(plot)
    for text in house.notes:
        note(text)
    if as_json:
        print_json(_as_json(house))
    else:
        print(house)


def predict(
    model: Saved,
    recipes: Annotated[
        list[str], Argument(metavar="FILE... | DYE=DOSE...", help="Tables of recipes, or one: D100=0.5 D120=0.1.")
    ],
    reading: HowToRead,
    using: Annotated[str, option(None, "The model: kernel (the default) or physical.", "NAME")] = "kernel",
    keep: Keep = None,
    as_json: Json = False,
    output: Table = None,
) -> None:
    """The spectrum and the colour of recipes. A table gives CSV, whose column 'caution' flags rare dyes."""
    from footpoint.dye import load, text

    typed = _typed_recipe(recipes)
    _check([output], None, [model, *([] if typed else input_paths(recipes))])
    house = load(model)
    prediction = house.predict(typed or recipes, using=using, keep=keep or (), **vars(reading))
    if output or not (typed or as_json):
        _write(prediction.table, output)
    if as_json:
        parts = ("labels", "reflectances", "lab", "colours", "cautions")
        print_json({"wavelengths": house.wavelengths, **{name: getattr(prediction, name) for name in parts}})
    elif typed and not output:
        print(text.describe_prediction(" ".join(recipes), prediction, house))


def match(
    model: Saved,
    files: Files,
    reading: HowToRead,
    max_dyes: Annotated[int | None, option(None, "The most dyes in a recipe; no limit by default.", "N")] = None,
    count: Annotated[int, option(None, "Proposals for each target; 3 by default.", "N")] = 3,
    illuminant: Annotated[str, option(None, "The second light: A (the default), F11, LED-B3...", "NAME")] = "A",
    y: Readings = None,
    unit: InUnit = None,
    keep: Keep = None,
    as_json: Json = False,
    output: Table = None,
    plot: Plot = None,
) -> None:
    """Propose recipes for each target spectrum in a table. They are first trials: none has been dyed."""
    from footpoint.dye import load, plots, text

    _check([output], plot, [model, *input_paths(files)])
    house = load(model)
    options: dict[str, Any] = {"max_dyes": max_dyes, "count": count, "illuminant": illuminant, "unit": unit}
    matches = house.match(files, y or (), keep=keep or (), **options, **vars(reading))
    if output:
        _write(_as_table(matches, house), output)
    if plot:
        plots.save(plot, lambda: plots.matches(matches, house.wavelengths, house.unit.value))
        if len(matches) > plots.MOST_TARGETS:
            note(f"The plot shows the first {plots.MOST_TARGETS} of {len(matches):,} targets.")
    if as_json:
        print_json({"wavelengths": house.wavelengths, "matches": [asdict(match) for match in matches]})
    elif not output:
        print(text.describe_matches(matches, house))


for _command in (fit, predict, match):
    app.command()(expanded(_command))


def _check(outputs: list[Path | None], plot: Path | None, inputs: list[Path]) -> None:
    from footpoint.dye.plots import kind_of

    check_outputs([*outputs, plot], inputs)
    if plot:
        kind_of(plot)


def _typed_recipe(arguments: list[str]) -> dict[str, float]:
    """The recipe that the arguments spell out; empty if they are files."""
    if not all("=" in argument and not Path(argument).exists() for argument in arguments):
        return {}
    recipe: dict[str, float] = {}
    for argument in arguments:
        dye, _, dose = argument.rpartition("=")
        if dye in recipe:
            raise InputError(f"{dye!r} is given twice: give its total dose once")
        try:
            if not 0 <= (value := float(dose)) < float("inf") or not dye.strip() or "=" in dye:
                raise ValueError
        except ValueError:
            raise InputError(
                f"{argument!r} is neither a file nor a dye with a dose that is not negative, as in D100=0.5"
            ) from None
        recipe[dye] = value
    return recipe


def _write(frame: pl.DataFrame, path: Path | None) -> None:
    with text_output(path) as stream:
        write_csv(frame, stream)


def _as_json(house: DyeHouse) -> dict[str, Any]:
    palette = house.palette
    return {
        "rows": house.rows,
        "distinct": len(house.models.past),
        "dyes": palette.names,
        "wavelengths": house.wavelengths,
        "unit": house.unit.name.lower(),
        "test_error": house.test_error or None,
        "delta_e": house.delta_e or None,
        "splits": {name: {"test_error": s.errors, "delta_e": s.differences} for name, s in house.scores.items()},
        "cloth": house.models.physical.cloth,
        "spectra": house.models.physical.spectra,
        "recipes": palette.uses,
        "rare": palette.among(palette.rare),
        "inseparable": palette.among(~palette.separable),
        "brighteners": palette.among(palette.brighteners),
        "notes": house.notes,
    }


def _as_table(matches: list[Match], house: DyeHouse) -> pl.DataFrame:
    """A row for each proposal, with a column for every dye, so that `predict` can read it."""
    from footpoint.model.record import joined

    rows = [(match.label, place, p) for match in matches for place, p in enumerate(match.proposals, start=1)]
    facts = ("delta_e", "second_delta_e", "origin_delta_e", "colour", "caution")
    before = [pl.Series("target", [row[0] for row in rows]), pl.Series("proposal", [row[1] for row in rows])]
    before += [pl.Series(name, [getattr(p, name) for *_, p in rows]) for name in facts]
    return joined([pl.Series(dye, [p.recipe.get(dye, 0.0) for *_, p in rows]) for dye in house.palette.names], before)
