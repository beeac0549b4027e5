"""Predictions for a table, batch by batch, and which of its rows the model has no business predicting."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from footpoint.arrays import Floats
from footpoint.diagnostics import Inference
from footpoint.errors import warn
from footpoint.tables.batch import Batch, Parser
from footpoint.tables.batches import stream
from footpoint.tables.columns import Column, Kind, date_order
from footpoint.tables.dataset import Dataset
from footpoint.tables.design import Design
from footpoint.tables.inputs import Data, open_sources
from footpoint.tables.reading import Reading

FAR = 0.5
"""A value is far outside when it is beyond the training range by this share of the range's width. Of new
rows like thirty normal ones, about one in a thousand goes so far."""


@dataclass(frozen=True)
class Extent:
    """Where the training rows lay."""

    low: Floats
    high: Floats
    """The range of each input that is a number or a date."""
    reach: float
    """The greatest Mahalanobis distance of a row of A."""

    @staticmethod
    def of(dataset: Dataset, reach: float | None) -> Extent:
        """A reach that was not measured is taken to be the greatest possible: that of a leverage of one."""
        count, tally = len(dataset.design.numeric_inputs), dataset.tally
        return Extent(tally.low[:count], tally.high[:count], tally.used**0.5 if reach is None else reach)

    def reasons(self, design: Design, inference: Inference, batch: Batch, A: Floats) -> pl.Series:
        """For each row, why it is far outside the training data; null if it is not."""
        values = batch.matrix(design.numeric_inputs)
        margin = FAR * (self.high - self.low)
        far = (values < self.low - margin) | (values > self.high + margin)
        rows = np.flatnonzero(far.any(axis=1))
        reasons = pl.repeat(None, len(batch), dtype=pl.String, eager=True)
        strange = np.flatnonzero(inference.outside(A, self.reach))
        reasons.scatter(strange, "its combination of values is unlike any fitted")
        if len(rows):
            reasons.scatter(rows, self._describe(design, values[rows], far[rows].argmax(axis=1)))
        return reasons

    def _describe(self, design: Design, values: Floats, places: np.ndarray) -> list[str]:
        dated = {column.name for column in design.inputs if column.kind is Kind.DATE}
        texts = []
        for value, place in zip(values[np.arange(len(places)), places], places, strict=True):
            name = design.numeric_inputs[place]
            shown = (value, self.low[place], self.high[place])
            new, low, high = (np.datetime64(int(v // 1), "D") if name in dated else f"{v:.6g}" for v in shown)
            texts.append(f"{name} is {new}, but was fitted from {low} to {high}")
        return texts


def read_inputs(
    design: Design, data: Data, reading: Reading, keep: Sequence[str] = (), weights: str | None = None
) -> Iterator[Batch]:
    """The model's columns of a table, by name, with the columns `keep` as text. No row is dropped."""
    sources = open_sources(data, [*(column.name for column in design.inputs), *keep], reading)
    sources[0].names.require([column.name for column in design.inputs])
    columns = [
        replace(column, order=date_order(sources, column.name, reading, column.order))
        if column.kind is Kind.DATE
        else column
        for column in design.inputs
    ]
    if weights is not None and not all(source.names.named(weights) for source in sources):
        warn(UserWarning(f"the rows have no column {weights!r}, so their intervals are those for a weight of 1"))
    elif weights is not None and weights not in design.numeric_inputs:
        columns.append(Column(weights, Kind.NUMBER))
    kept = tuple(sources[0].names.select(keep))
    for batch in stream(sources, Parser(tuple(columns), reading, verbatim=kept)):
        yield from design.slices(batch)


def first_outside(batch: Batch, reasons: pl.Series) -> str | None:
    """The place and the reason of the first row that has one."""
    rows = reasons.is_not_null().arg_true()
    return f"{batch.locate(batch.lines[rows[0]])}: {reasons[rows[0]]}" if len(rows) else None
