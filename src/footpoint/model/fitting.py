"""`fit`: a table in, a model out."""

from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

from footpoint.api.holdout import score
from footpoint.api.options import Options
from footpoint.api.solve import solve_rows
from footpoint.diagnostics import Diagnosis, Labels
from footpoint.errors import InputError, MissingValueError
from footpoint.model.prediction import Extent
from footpoint.model.record import Model
from footpoint.selection.splits import Folds, Holdout
from footpoint.solution import Loss, Solution
from footpoint.tables.batches import Progress
from footpoint.tables.choice import Choice, Patterns
from footpoint.tables.cluster import connect
from footpoint.tables.dataset import Dataset, read_dataset
from footpoint.tables.inputs import Data, input_paths
from footpoint.tables.reading import Reading


def fit(
    data: Data,
    y: Patterns = (),
    x: Patterns = (),
    *,
    formula: str | None = None,
    intercept: bool = True,
    weights: str | None = None,
    categories: Patterns = (),
    normalize_rows: str | None = None,
    missing: str = "drop",
    holdout: float | None = None,
    repeats: int = 1,
    split: str = "grouped",
    group: Patterns = (),
    seed: int = 0,
    findings: bool = True,
    scheduler: Any = None,
    **options: Any,
) -> Model:
    """Fit the columns `y` of a table on the columns `x` by least squares.

    A table that fits in 350 MB is parsed once. A larger one is streamed in bounded memory: once for the fit,
    and again for the levels of categories, the findings and each split.

    Args:
        data: A path, a glob or a list of them (text, workbooks, Parquet; "-" is standard input), a pandas,
            Polars or Arrow frame, or a dictionary of columns.
        y, x: Names or globs. Without `x`, the other numeric columns are used. Text becomes categories, and
            dates become days since 1970-01-01.
        formula: Such as "log(y) ~ bs(t, df=5) + shop", in place of `x` and `y`.
        weights: The column that holds each row's weight.
        categories: Columns that are categories although they look like numbers.
        normalize_rows: "mean" or "sum": divide the numeric predictors of each row by theirs, here and when
            predicting.
        missing: "drop" leaves out rows with a missing value, and counts them; "error" names the first.
        holdout: The share of rows on which to score each of `repeats` splits. The model is still fitted on all.
        split: "grouped" keeps identical rows, and those that agree in the columns `group`, on one side.
            "random" does not.
        findings: Whether to diagnose the fit, which takes another pass.
        scheduler: A Dask client or a scheduler's address. Its workers read the files.
        **options: Those of `footpoint.solve` (ridge, components, target_components, bounds, clip, loss, cv)
            and those for reading (sep, skip, footer, encoding, na, decimal, dates, sheet, totals).

    Raises:
        InputError: A file, a cell or an option cannot be used. The message names the line and the remedy.

    >>> import footpoint as fp
    >>> model = fp.fit({"t": [0, 1, 2], "height": [1, 2, 2]}, y="height")
    >>> model.terms, model.solution.coef, model.predict({"t": [2.5]}).round(4)
    (('t',), array([0.5]), array([2.4167]))
    """
    reading = Reading(**{field.name: options.pop(field.name) for field in fields(Reading) if field.name in options})
    if unknown := set(options) - {field.name for field in fields(Options)}:
        raise TypeError(f"fit() got an unexpected keyword argument {min(unknown)!r}")
    choice = Choice(y, x, formula, intercept, weights, group, categories, normalize_rows, missing)
    splitting = as_holdout(holdout, repeats, seed, split, bool(choice.group))
    cv = options.pop("cv", Options.cv)
    method = Options(intercept, cv=cv if isinstance(cv, Folds) else Folds(cv, seed=seed), **options)
    return fit_table(data, choice, reading, method, splitting, findings=findings, scheduler=scheduler)


def as_holdout(share: float | None, repeats: int, seed: int, split: str, has_groups: bool) -> Holdout | None:
    if share is None and (repeats != 1 or split != "grouped"):
        raise InputError("--repeats and --split describe a holdout: give its share too, as in --holdout 0.2")
    return None if share is None else Holdout.of(share, repeats, seed, split, has_groups)


def fit_table(
    data: Data,
    choice: Choice,
    reading: Reading,
    options: Options,
    holdout: Holdout | None = None,
    *,
    findings: bool = True,
    scheduler: Any = None,
    progress: Progress | None = None,
    flags: bool = False,
) -> Model:
    """`fit`, with its options already gathered into records. With `flags`, remedies speak of the command line."""
    if isinstance(options.cv, Folds) and options.cv.groups is not None:
        raise InputError("a table names its groups by column: give group=... in place of Folds(groups=...)")
    if scheduler is not None and options.loss_kind is Loss.ABSOLUTE:
        raise InputError("--loss absolute needs all rows on one machine: use --loss huber, or fit without --scheduler")
    with connect(scheduler) as client:
        dataset = read_dataset(data, choice, reading, progress, client)
        solution, options = _solve(dataset, replace(options, intercept=dataset.design.intercept))
        scores = score(dataset.splits(holdout), options) if holdout else None
        solution = replace(solution, vector=len(dataset.targets) == 1)
        diagnosis = Diagnosis(dataset.rows, solution, Labels(dataset.terms, dataset.targets, dataset.where, flags))
        return Model(
            dataset.design,
            solution,
            Extent.of(dataset, diagnosis.reach if findings else None),
            dataset.tally.used,
            dataset.tally.dropped,
            dict(dataset.tally.gaps.most_common()),
            dataset.notes,
            holdout,
            scores,
            diagnosis.findings if findings else (),
            dataset.assembly.weights,
            reading.na,
            diagnosis.survey if findings else None,
            tuple(str(path.absolute()) for path in input_paths(data)),
        )


def _solve(dataset: Dataset, options: Options) -> tuple[Solution, Options]:
    """The solution, and the options that it took: rows that lack only some targets still serve the others."""
    if not (dataset.batches.whole and dataset.tally.partial):
        # A streamed table shows such rows only by failing: to look first would cost every fit a pass.
        with suppress(MissingValueError):
            return solve_rows(dataset.rows, options, dataset.terms), options
    options = replace(options, missing="drop")
    return solve_rows(dataset.rows, options, dataset.terms), options
