"""A fitted model: what it predicts from, its solution, and its file."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from footpoint.api.holdout import Scores
from footpoint.arrays import Floats
from footpoint.diagnostics import Finding, Inference, Labels
from footpoint.diagnostics.survey import Survey
from footpoint.errors import ExtrapolationWarning, InputError, MissingExtraError, warn
from footpoint.model import archive
from footpoint.model.prediction import Extent, first_outside, read_inputs
from footpoint.report.terminal import describe_fit
from footpoint.selection.splits import Holdout
from footpoint.solution import Solution
from footpoint.tables.batch import Batch
from footpoint.tables.choice import Patterns
from footpoint.tables.design import Design
from footpoint.tables.inputs import Data
from footpoint.tables.output import PathLike, atomic, check_outputs, text_output, write_csv
from footpoint.tables.reading import Reading


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """What `fit` returns and `load` reads. `print` shows the fit, its coefficients and its findings."""

    design: Design
    solution: Solution
    extent: Extent
    rows: int
    """How many were used."""
    dropped: int
    """Rows left out for missing values."""
    gaps: dict[str, int]
    """Missing cells, by column."""
    notes: tuple[str, ...] = ()
    """Choices made in reading the table."""
    holdout: Holdout | None = None
    scores: Scores | None = None
    findings: tuple[Finding, ...] = ()
    weights: str | None = None
    """The column that held the rows' weights."""
    na: tuple[str, ...] = ()
    """The user's ways to write a missing value, which hold for new rows too unless they come with their own."""
    survey: Survey | None = field(default=None, metadata={"saved": False})
    """The sample of rows behind the findings. No row is saved."""
    sources: tuple[str, ...] = field(default=(), metadata={"saved": False})
    """The files it was fitted on, which it refuses to write over."""

    @property
    def terms(self) -> tuple[str, ...]:
        """The name of each row of the coefficients."""
        return self.design.names

    @property
    def targets(self) -> tuple[str, ...]:
        return self.design.target_names

    @cached_property
    def inference(self) -> Inference:
        """Standard errors, t, p, confidence intervals, R² and the like."""
        return Inference(self.solution, Labels(self.terms, self.targets))

    @property
    def train_error(self) -> float:
        """‖AX − B‖ / ‖B‖: the mean over the splits' training rows, or of all rows if none were held out."""
        return self.solution.relative_error if self.scores is None else float(self.scores.train.mean())

    @property
    def test_error(self) -> float | None:
        """The same on held-out rows."""
        return None if self.scores is None else float(self.scores.test.mean())

    def predict(self, data: Data, **reading: Any) -> Floats:
        """The targets for each row of a table: (rows,) for one target, else (rows, k).

        Columns are matched by name. A row with a missing input gets NaN. `reading` is as for `fit`.

        Raises:
            InputError: A column is absent, a category was not seen in fitting, or a cell cannot be read.

        Warns:
            ExtrapolationWarning: Rows lie far outside the training data. `predict_table` says which.
        """
        parts, outside, first = [], 0, None
        for batch in read_inputs(self.design, data, self._reading(Reading(**reading))):
            _, predicted, reasons = self._predict(batch)
            parts.append(predicted)
            first = first or first_outside(batch, reasons)
            outside += reasons.count()
        if first:
            warn(ExtrapolationWarning(f"{outside:,} of the rows lie far outside the training data; first, {first}"))
        predicted = np.concatenate(parts)
        return predicted[:, 0] if self.solution.vector else predicted

    def predict_table(
        self, data: Data, *, interval: float | None = None, keep: Patterns = (), **reading: Any
    ) -> pl.DataFrame:
        """`predict` as a frame: the columns `keep` of the data, each target, and `outside`.

        `outside` says why a row is far from the training data, and is null for the others. An `interval`, such
        as 0.95, adds `<target>_lower` and `<target>_upper`, between which a new measurement should fall.

        >>> import footpoint as fp
        >>> model = fp.fit({"t": [0, 1, 2], "height": [1, 2, 2]}, y="height")
        >>> model.predict_table({"t": [1, 50]})["outside"].to_list()
        [None, 't is 50, but was fitted from 0 to 2']
        """
        return pl.concat(frame for frame, _ in self.predict_batches(data, interval, keep, Reading(**reading)))

    def predict_batches(
        self, data: Data, interval: float | None, keep: Patterns, reading: Reading
    ) -> Iterator[tuple[pl.DataFrame, Batch]]:
        """`predict_table` in parts, each with the rows that it came from, for tables larger than memory."""
        if interval is not None and self.inference.caveat:
            raise InputError(f"this model has no standard errors, and so no intervals: {self.inference.caveat}")
        keep, weights = [keep] if isinstance(keep, str) else keep, None if interval is None else self.weights
        for batch in read_inputs(self.design, data, self._reading(reading), keep, weights):
            A, predicted, reasons = self._predict(batch)
            parts = {"": predicted}
            if interval is not None:
                parts["_lower"], parts["_upper"] = self._interval(A, interval, batch)
            columns = [
                pl.Series(target + suffix, values[:, place], nan_to_null=True)
                for place, target in enumerate(self.targets)
                for suffix, values in parts.items()
            ]
            yield joined([*columns, reasons.alias("outside")], before=list(batch.verbatim)), batch

    def coefficients(self) -> pl.DataFrame:
        """A row for each term, after "(intercept)" if there is one, and a column for each target."""
        skipped = not self.design.intercept
        values = np.vstack([self.solution.intercepts, self.solution.X])[skipped:]
        names = pl.Series("term", ["(intercept)", *self.terms][skipped:])
        return joined([pl.Series(*pair) for pair in zip(self.targets, values.T, strict=True)], before=[names])

    def export(self, path: PathLike) -> None:
        """Write `coefficients` as CSV, with all their digits. A name such as =1+1 stays text in a spreadsheet."""
        check_outputs([path], self.sources)
        with text_output(path) as stream:
            write_csv(self.coefficients(), stream)

    def save(self, path: PathLike) -> None:
        """Write the model for `load`. If that fails, an earlier file of this name is left as it was."""
        check_outputs([path], self.sources)
        with atomic(path) as stream:
            archive.write(self, stream)

    def report(self, path: PathLike) -> None:
        """Write one HTML page that works offline: the findings, the coefficients and plots of the residuals.

        A loaded model has no rows, so its page lacks the residuals. This needs the `report` extra.
        """
        from footpoint.report.page import page

        check_outputs([path], self.sources)
        with atomic(path) as stream:
            stream.write(page(self).encode())

    def __repr__(self) -> str:
        return describe_fit(self)

    def _repr_html_(self) -> str | None:
        """For notebooks, which fall back on the text if there is none."""
        from footpoint.report.page import fragment

        with suppress(MissingExtraError):
            return fragment(self)
        return None

    def _reading(self, reading: Reading) -> Reading:
        return replace(reading, na=reading.na or self.na)

    def _predict(self, batch: Batch) -> tuple[Floats, Floats, pl.Series]:
        A = self.design.A(batch)
        # BLAS rounds by the layout of its operands, which saving need not keep.
        predicted = A @ np.ascontiguousarray(self.solution.X) + self.solution.intercepts
        return A, predicted, self.extent.reasons(self.design, self.inference, batch, A)

    def _interval(self, A: Floats, level: float, batch: Batch) -> tuple[Floats, Floats]:
        weights = batch.column(self.weights) if self.weights and self.weights in batch.places else np.ones(len(A))
        known = weights > 0  # without a weight, a row's noise could be anything
        limits = self.inference.intervals(A, level, np.where(known, weights, 1.0)).prediction
        lower, upper = (np.where(known[:, None], limit.reshape(len(A), len(self.targets)), np.nan) for limit in limits)
        return lower, upper


def load(path: PathLike) -> Model:
    """The model that `Model.save` or `footpoint fit -o` wrote. Its predictions are the same to the bit.

    Nothing in the file is run, its formula included, so a model from a stranger is safe to load.

    Raises:
        InputError: The file is missing, truncated, damaged, of a later version, or not a model.
    """
    return archive.read(Model, path, _check)


def _check(model: Model) -> None:
    """Raise a ValueError unless the parts of a model agree."""
    design, solution = model.design, model.solution
    n, k, inputs = design.n, len(design.targets), len(design.numeric_inputs)
    shapes: list[tuple[Any, tuple[int, ...]]] = [
        (solution.X, (n, k)),
        (solution.intercepts, (k,)),
        (solution.residual_norms, (k,)),
    ]
    shapes += [(model.extent.low, (inputs,)), (model.extent.high, (inputs,))]
    for factor, targets in solution.parts():
        shapes += [(factor.mean_A, (n,)), (factor.norms, (n,)), (factor.identified, (n,))]
        shapes += [(part, targets.shape) for part in (factor.mean_B, factor.leftover)]
        if factor.triangular:
            shapes += [(factor.R, (factor.rank, n)), (factor.inverse, (n, factor.rank))]
    for array, shape in shapes:
        if array.shape != shape:
            raise ValueError(f"an array has the shape {array.shape} where its terms need {shape}")
    if (model.holdout is None) != (model.scores is None):
        raise ValueError("it has scores without a holdout, or a holdout without scores")
    design.check()
    model.inference.intervals(np.zeros((1, n)))
    model.inference.distance(np.zeros((1, n)))


def joined(columns: list[pl.Series], before: list[pl.Series]) -> pl.DataFrame:
    """A frame. A name that is taken gets an underscore; the columns `before` yield theirs first."""
    named: dict[str, pl.Series] = {}
    for column in [*columns, *before]:
        name = column.name
        while name in named:
            name += "_"
        named[name] = column.alias(name)
    ordered = list(named.values())
    return pl.DataFrame([*ordered[len(columns) :], *ordered[: len(columns)]])
