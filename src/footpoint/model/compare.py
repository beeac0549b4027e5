"""`compare`: the error and the time of several methods, on the same splits of one table."""

import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from footpoint.api.holdout import error_norms
from footpoint.api.options import Components, Options, Ridge
from footpoint.arrays import Floats, column_norms, ratio
from footpoint.errors import ConvergenceError, InputError
from footpoint.model.comparison import Comparison, Result
from footpoint.model.contenders import METHODS, SLOW, Predictor, Training, chosen
from footpoint.rows import Access, ArrayRows, Block, Rows
from footpoint.selection.splits import Folds, Holdout
from footpoint.tables.batches import Progress
from footpoint.tables.choice import Choice, Patterns
from footpoint.tables.dataset import Dataset, read_dataset
from footpoint.tables.inputs import Data
from footpoint.tables.reading import Reading

# What a method raises when the data does not suit it. InputError and LinAlgError are kinds of ValueError.
_UNSUITED = (ValueError, ArithmeticError, ConvergenceError, MemoryError)


def compare(
    data: Data,
    y: Patterns = (),
    x: Patterns = (),
    *,
    methods: str | Sequence[str] = (),
    slow: bool = False,
    ridge: Ridge = "auto",
    components: Components = "auto",
    target_components: Components = None,
    cv: int = 5,
    holdout: float = 0.2,
    repeats: int = 10,
    split: str = "grouped",
    group: Patterns = (),
    seed: int = 0,
    formula: str | None = None,
    intercept: bool = True,
    weights: str | None = None,
    categories: Patterns = (),
    normalize_rows: str | None = None,
    missing: str = "drop",
    **reading: Any,
) -> Comparison:
    """Fit each method on the training rows of the same seeded splits, and score it on the rest.

    The cost is one fit for each method and split. Every "auto" is chosen from the training rows alone. A method that
    the data does not suit, such as NMF with negative values, gets the reason in place of its figures.

    Args:
        methods: By default "mean", "least-squares", "clipped", "non-negative", "ridge", "pca", "pca-clipped" and
            "centred-pca". Any of the slow ones can be named too.
        slow: Add "nmf", "ica" and ten of scikit-learn's regressors on the reduced system, such as "Lasso".
        ridge: The penalty of "ridge".
        components, target_components: For the methods that reduce A and B.
        intercept: For the methods that do not settle it themselves: "pca" has none, and "centred-pca" has one.
        data, y, x and the others: As for `fit`.

    Raises:
        InputError: The table or an option cannot be used, or there are too few rows to split.
        ImportError: A slow method is asked for, and scikit-learn is not installed.

    >>> import numpy as np, footpoint as fp
    >>> t = np.arange(50.0)
    >>> fp.compare({"t": t, "height": 100 - 2 * t}, y="height", methods=["mean", "least-squares", "clipped"]).best
    'least-squares'
    """
    choice = Choice(y, x, formula, intercept, weights, group, categories, normalize_rows, missing)
    options = Options(intercept, ridge, components, target_components, cv=Folds(cv, seed=seed))
    splitting = Holdout.of(holdout, repeats, seed, split, bool(choice.group))
    return compare_table(data, choice, Reading(**reading), options, splitting, chosen(methods, slow))


def compare_table(
    data: Data,
    choice: Choice,
    reading: Reading,
    options: Options,
    holdout: Holdout,
    methods: Sequence[str],
    progress: Progress | None = None,
) -> Comparison:
    """`compare`, with its options already gathered into records."""
    dataset, options = read_for_splits(data, choice, reading, options, progress)
    trials = [_Trial(name) for name in methods]
    for train, test in dataset.splits(holdout):
        training, test = Training(_held(train), options), _held(test)
        for trial in trials:
            trial.run(training, test)
    results = {trial.method: trial.result(holdout.repeats) for trial in trials}
    return Comparison(results, holdout, dataset.tally.used, dataset.notes)


def read_for_splits(
    data: Data, choice: Choice, reading: Reading, options: Options, progress: Progress | None
) -> tuple[Dataset, Options]:
    """The table, and the options with what the table settles: the intercept, and whether targets have gaps."""
    dataset = read_dataset(data, choice, reading, progress)
    missing = "drop" if dataset.tally.partial else "error"
    return dataset, replace(options, intercept=dataset.design.intercept, missing=missing)


@dataclass
class _Trial:
    """A method's way through the splits. It stops at its first failure: a mean over the others would flatter it."""

    method: str
    figures: list[tuple[float, float, float]] = field(default_factory=list)
    failure: str | None = None
    unconverged: int = 0

    def run(self, training: Training, test: Rows) -> None:
        if self.failure is not None:
            return
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                if self.method in SLOW:
                    _ = training.counts  # shared, so no one method is charged for it
                elif not self.figures and training.rows.access is Access.MEMORY:
                    METHODS[self.method](training)  # untimed: a first call may load compiled code
                start = time.perf_counter()
                predict = METHODS[self.method](training)
                seconds = time.perf_counter() - start
                self.figures.append((_error(training.rows, predict), _error(test, predict), seconds))
        except _UNSUITED as error:
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            self.failure = f"on split {len(self.figures) + 1}, {reason}" if self.figures else reason
        else:
            self.unconverged += any(warning.category.__name__ == "ConvergenceWarning" for warning in caught)

    def result(self, repeats: int) -> Result:
        train, test, times = np.full((3, repeats), np.nan) if self.failure else np.transpose(self.figures)
        return Result(train, test, times, self.failure, self.unconverged)


def _held(rows: Rows) -> Rows:
    """Rows in memory are selected once, so that the times are those of the fits."""
    return ArrayRows(rows.load()) if rows.access is Access.MEMORY else rows


def _error(rows: Rows, predict: Predictor) -> float:
    def norms(block: Block) -> Floats:
        predicted = predict(block.A) if len(block) else block.B
        if not (np.isfinite(predicted) | np.isnan(block.B)).all():
            raise InputError("some of its predictions are not finite, as for a target with no training rows")
        return error_norms(block, predicted)

    return float(ratio(*column_norms(np.array(rows.map(norms)))))
