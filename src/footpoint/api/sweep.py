"""`sweep`: training and test error along one option."""

import timeit
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from footpoint.api.automatic import as_setting, validator
from footpoint.api.holdout import relative_error
from footpoint.api.options import Options
from footpoint.api.solve import solve_quietly
from footpoint.arrays import Floats, column_norms, ratio
from footpoint.errors import InputError
from footpoint.factor.record import singular_values
from footpoint.factor.reduction import reduce
from footpoint.methods.components import shares
from footpoint.rows import Access, ArrayRows, Block, Rows
from footpoint.rows.inputs import as_matrix, as_rows
from footpoint.rows.threads import serial_blas
from footpoint.selection.auto import ridge_range
from footpoint.selection.curves import Fold, Judge, Setting, as_wanted
from footpoint.selection.folds import Validator
from footpoint.selection.keys import label_keys
from footpoint.selection.lottery import Lottery
from footpoint.selection.record import Sweep
from footpoint.selection.splits import Holdout, between, draws, splits
from footpoint.solution import Loss

SWEEPS = ("components", "target_components", "ridge", "rows")

PENALTIES, ROW_COUNTS = 32, 12
"""About the most values that are tried by default."""

SAMPLE_SEEDS = 1 << 32
"""Added to the seeds that sample rows, so that they are not those that split them."""

MOST_SHARES = 2000
"""With more targets than this, their cumulative shares are computed only if the sweep is over them."""


def sweep(
    A: ArrayLike,
    B: ArrayLike,
    *,
    over: str = "components",
    values: ArrayLike | None = None,
    holdout: float = 0.2,
    repeats: int = 10,
    split: str = "grouped",
    groups: ArrayLike | None = None,
    seed: int = 0,
    timings: bool = False,
    weights: ArrayLike | None = None,
    **options: Any,
) -> Sweep:
    """Training and test error against one option, over repeated seeded splits.

    A split costs one fit for the whole curve. Over "rows", or with bounds, "auto", missing cells
    or another loss among the options, each value costs a fit.

    Args:
        A, B, weights, options: As for `solve`. The options are held fixed.
        over: "components", "target_components", "ridge", or "rows" for a random sample of the training rows.
        values: Those to try; by default every count, or a range that suits the data.
        holdout: The share of the rows that each split tests on.
        split: "grouped" keeps identical rows, and rows with the same label in `groups`, on one side. "random" does not.
        timings: Also time one whole fit for each value.

    Raises:
        InputError: As for `solve`, or there are too few rows to split.

    >>> import numpy as np, footpoint as fp
    >>> rng = np.random.default_rng(0)
    >>> A = rng.normal(size=(500, 3)) * [9, 3, 1]
    >>> fp.sweep(A, A @ [1, 1, 1], over="components").test_error.round(1)
    array([0.3, 0.1, 0. ])
    """
    splitting = Holdout.of(holdout, repeats, seed, split, groups is not None)
    fixed = Options(**options)
    rows, _ = as_rows(A, B, weights, label_keys(fixed.folds.groups if groups is None else groups))
    return sweep_rows(rows, fixed, splitting, over, values, timings)


def sweep_rows(
    rows: Rows, options: Options, holdout: Holdout, over: str, values: ArrayLike | None = None, timings: bool = False
) -> Sweep:
    """`sweep` for any kind of rows."""
    if over not in SWEEPS:
        raise InputError(f"over must be one of {', '.join(map(repr, SWEEPS))}, not {over!r}")
    if over in options.used:
        raise InputError(f"the sweep is over {over}, so it cannot also be fixed: give the values to try instead")
    if rows.complex:
        raise InputError("sweep takes real data")
    with serial_blas():
        per_cell, covariance = _per_cell(rows, options), over == "target_components" or rows.k <= MOST_SHARES
        problem = reduce(rows.transform(_complete) if per_cell else rows, options.intercept, covariance)
        spectrum = problem.factor.singular_values[: problem.factor.rank]
        targets = singular_values(problem.root(of_A=False)) if covariance else np.empty(0)
        training = problem.factor.count * (1 - holdout.share)
        tried = _default_values(over, spectrum, targets, training) if values is None else _checked(over, values)
        runs = [_Run(options, over, value, training, holdout.seed) for value in tried.tolist()]

        linear = options.loss_kind is Loss.SQUARED and options.bounds is None and not options.automatic
        if linear and not per_cell and over != "rows":
            judged = validator(rows, problem, options, "target_components" in (over, *options.used))
            path = partial(_path, judged, holdout.share, as_setting(options, rows.k), over, tried)
            tables = [path(places) for places in draws(rows, holdout)]
        else:
            sides = enumerate(splits(rows, holdout))
            tables = [np.transpose([run.errors(*split, repeat) for run in runs]) for repeat, split in sides]
        seconds = None
        if timings:
            train, _ = next(splits(rows, holdout))
            seconds = np.array([run.seconds(train) for run in runs])
    train_errors, test_errors, floors = np.transpose(tables, (1, 0, 2))
    return Sweep(over, tried, train_errors, test_errors, floors, shares(spectrum), shares(targets), seconds)


def _path(
    judged: Validator, share: float, setting: Setting, over: str, values: Floats, places: Callable[[Block], Floats]
) -> Floats:
    """The training errors, test errors and floors of one split, from one fit."""
    (test,), _ = judged.folds(lambda block: (places(block) < share).astype(np.intp), 2, held=slice(1, None))
    train = Fold(test.train, Judge.of(test.train.factor, test.train.factor))
    curves = [ratio(side.errors(setting, over, values), side.judge.size) for side in (train, test)]
    return np.array([*curves, np.full(len(values), ratio(train.judge.floor, train.judge.size))])


class _Run:
    """A whole fit for one value of the option."""

    def __init__(self, options: Options, over: str, value: float, training: float, seed: int) -> None:
        self.share, self.seed = value / training if over == "rows" else 1.0, seed
        fixed: dict[str, Any] = {} if over == "rows" else {over: value if over == "ridge" else as_wanted(value)}
        self.options = replace(options, **fixed)

    def errors(self, train: Rows, test: Rows, repeat: int) -> tuple[float, float, float]:
        solution = solve_quietly(self._sampled(train, repeat), self.options)
        least = column_norms(np.concatenate([factor.leftover for factor in solution.factors]))
        size = column_norms(np.concatenate([factor.target_norms() for factor in solution.factors]))
        return solution.relative_error, relative_error(test, solution), float(ratio(least, size))

    def seconds(self, train: Rows) -> float:
        """The least of three tries, on rows that are already selected."""
        rows = self._sampled(train, 0)
        rows = ArrayRows(rows.load()) if rows.access is Access.MEMORY else rows
        return min(timeit.repeat(lambda: solve_quietly(rows, self.options), number=1, repeat=3))

    def _sampled(self, train: Rows, repeat: int) -> Rows:
        if self.share >= 1:
            return train
        return between(train, Lottery(train, random=True).draw(self.seed + repeat + SAMPLE_SEEDS), 0.0, self.share)


def _per_cell(rows: Rows, options: Options) -> bool:
    return options.missing == "drop" or np.ndim(rows.sample(1).weights) == 2  # type: ignore[arg-type]


def _complete(block: Block) -> Block:
    """The rows with no missing cell, each with its mean weight: what the cumulative shares describe."""
    weights = block.weights if block.weights is None or block.weights.ndim == 1 else block.weights.mean(axis=1)
    return replace(block, weights=weights)[~np.isnan(block.A @ np.zeros(block.A.shape[1]) + block.B.sum(axis=1))]


def _default_values(over: str, spectrum: Floats, targets: Floats, training: float) -> Any:
    if over == "ridge":
        low, high = ridge_range([spectrum])
        step = 2 ** np.ceil(np.log2((high - low) / PENALTIES))  # so that powers of ten are among them
        return 10 ** (step * np.arange(np.floor(low / step), np.ceil(high / step) + 1))
    if over == "rows":
        least = min(max(len(spectrum) / 2, 4), training)
        return np.unique(np.geomspace(least, training, ROW_COUNTS).round().astype(np.intp))
    return np.arange(1, max(len(spectrum if over == "components" else targets), 1) + 1)


def _checked(over: str, values: ArrayLike) -> Any:
    array = np.atleast_1d(as_matrix(values, "values"))
    if array.ndim != 1 or len(array) == 0 or np.iscomplexobj(array) or not np.isfinite(array).all():
        raise InputError(f"values must be a list of finite numbers, not {values!r:.60}")
    if over == "ridge":
        return array.astype(np.float64)
    whole = (array >= 1) & (array == np.round(array))
    if not (whole | ((array > 0) & (array < 1) & (over != "rows"))).all():
        raise InputError(f"values of {over} must be whole counts, or shares in (0, 1) for components: {values!r:.60}")
    return array.astype(np.intp) if whole.all() else array
