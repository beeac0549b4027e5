"""From named columns to A and B. A design is plain data, and is saved with a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import product
from math import prod
from operator import mul

import numpy as np
import polars as pl

from footpoint.arrays import ROUNDOFF, Floats, Mask, Matrix
from footpoint.rows.memory import BLOCK_VALUES
from footpoint.tables.batch import Batch
from footpoint.tables.columns import Column, Kind
from footpoint.tables.entries import Entries
from footpoint.tables.expressions import evaluate, tree
from footpoint.tables.names import listing
from footpoint.tables.transforms import State


@dataclass(frozen=True)
class Variable:
    """A numeric column, a category or an expression: one side of an interaction."""

    name: str
    """As it is shown."""
    column: str | None = None
    code: str | None = None
    """The canonical text of the expression, if this is no mere column."""
    levels: tuple[str, ...] | None = None
    """Those of a category. Empty until they have been learnt."""
    width: int = 1
    """Columns that an expression gives."""
    reduced: bool = False
    """Whether the first level or basis function is left out, because other terms span it."""

    @property
    def plain(self) -> bool:
        return self.code is None and self.levels is None

    @property
    def count(self) -> int:
        return (self.width if self.levels is None else len(self.levels)) - self.reduced

    @property
    def names(self) -> list[str]:
        if self.levels is None and self.width == 1 and not self.reduced:
            return [self.name]
        parts = range(1, self.width + 1) if self.levels is None else self.levels
        return [f"{self.name}[{part}]" for part in parts[self.reduced :]]


@dataclass(frozen=True)
class Design:
    inputs: tuple[Column, ...]
    """The columns that A is made from."""
    terms: tuple[tuple[Variable, ...], ...]
    """Each gives all products of one column from each of its variables."""
    targets: tuple[Variable, ...]
    intercept: bool
    normalize_rows: str | None = None
    """"mean" or "sum": the numeric inputs of each row are first divided by theirs."""
    formula: str | None = None
    states: dict[str, State] = field(default_factory=dict)

    @cached_property
    def numeric_inputs(self) -> list[str]:
        return [column.name for column in self.inputs if column.kind is not Kind.TEXT]

    @cached_property
    def n(self) -> int:
        return sum(prod(variable.count for variable in term) for term in self.terms)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Those of A's columns."""
        parts = (product(*(variable.names for variable in term)) for term in self.terms)
        return tuple(":".join(names) for part in parts for names in part)

    @property
    def target_names(self) -> tuple[str, ...]:
        return tuple(target.name for target in self.targets)

    @property
    def variables(self) -> Iterator[Variable]:
        yield from (variable for term in self.terms for variable in term)
        yield from self.targets

    @cached_property
    def stored(self) -> int:
        """The entries in a row of A that need not be zero."""
        return sum(prod(v.count if v.levels is None else min(v.count, 1) for v in term) for term in self.terms)

    def A(self, batch: Batch, sparse: bool = False) -> Matrix:
        """(rows, n), dense or CSR. A row with a missing input has NaN in it."""
        batch = self.normalized(batch)
        if self._plain_columns is not None:
            return batch.matrix(self._plain_columns)
        known = {variable: self._entries(variable, batch) for term in self.terms for variable in term}
        with np.errstate(all="ignore"):
            entries = Entries.beside([reduce(mul, (known[variable] for variable in term)) for term in self.terms])
        self._require_defined(entries, self.names, batch)
        return entries.sparse() if sparse else entries.dense()

    def B(self, batch: Batch) -> Floats:
        """(rows, k)."""
        if all(target.plain for target in self.targets):
            return batch.matrix([str(target.column) for target in self.targets])
        entries = Entries.beside([self._entries(target, batch) for target in self.targets])
        self._require_defined(entries, self.target_names, batch)
        return entries.dense()

    def slices(self, batch: Batch, sparse: bool = False) -> Iterator[Batch]:
        """The batch in parts whose blocks are small, however many columns its categories turn into."""
        n = self.stored if sparse else self.n
        step = max(BLOCK_VALUES // n, n)
        if len(batch) <= step or n <= batch.values.shape[1]:
            yield batch
        else:
            yield batch[:step]
            rest = replace(batch, tally=replace(batch.tally, empty=0))
            yield from (rest[start : start + step] for start in range(step, len(batch), step))

    def normalized(self, batch: Batch) -> Batch:
        """The batch as the terms see it."""
        if self.normalize_rows is None:
            return batch
        names = [column.name for column in self.inputs if column.kind is Kind.NUMBER]
        inputs = batch.matrix(names)
        totals = inputs.sum(axis=1)
        if (zero := np.abs(totals) <= len(names) * ROUNDOFF * np.abs(inputs).sum(axis=1)).any():
            problem = f"the inputs add up to zero, so the row cannot be divided by their {self.normalize_rows}"
            raise batch.refusal(zero, f"{problem}: remove the row, or do without --normalize-rows")
        divisors = totals / len(names) if self.normalize_rows == "mean" else totals
        values = batch.values.copy(order="F")
        values[:, [batch.places[name] for name in names]] = inputs / divisors[:, None]
        return replace(batch, values=values)

    def check(self) -> None:
        """Raise a ValueError unless every term can be computed from the inputs, as after loading."""
        ones = dict.fromkeys(self.numeric_inputs, np.ones(1))
        labelled = {column.name for column in self.inputs if column.kind is Kind.TEXT}
        for variable in (variable for term in self.terms for variable in term):
            if variable.code is not None:
                sound = evaluate(tree(variable.code), ones.__getitem__, self.states, 1).shape[1] == variable.width
            elif variable.levels is not None:
                sound = variable.column in labelled and len(set(variable.levels)) == len(variable.levels) > 0
            else:
                sound = variable.column in ones and variable.width == 1 and not variable.reduced
            if not sound:
                raise ValueError(f"the term {variable.name!r} does not follow from the inputs")
        if not all(self.terms) or len({(c.name, c.kind is Kind.TEXT) for c in self.inputs}) < len(self.inputs):
            raise ValueError("a term is empty, or an input is listed twice")

    @cached_property
    def _plain_columns(self) -> list[str] | None:
        plain = all(len(term) == 1 and term[0].plain for term in self.terms)
        return [str(term[0].column) for term in self.terms] if plain else None

    def _entries(self, variable: Variable, batch: Batch) -> Entries:
        if variable.code is not None:
            values = evaluate(tree(variable.code), batch.column, self.states, len(batch))
            return Entries.of(values[:, variable.reduced :])
        if variable.levels is None:
            return Entries.of(batch.matrix([str(variable.column)]))
        labels = batch.labels[str(variable.column)]
        codes = labels.cast(pl.Enum(variable.levels), strict=False).to_physical()
        if codes.null_count() > labels.null_count():
            unseen = codes.is_null() & labels.is_not_null()
            raise batch.refusal(
                unseen.to_numpy(),
                f"column {variable.column!r} holds {labels.filter(unseen)[0]!r}, which is not among the "
                f"model's categories ({listing(variable.levels)}): correct it, or fit again with such rows",
            )
        return Entries.indicators(codes.cast(pl.Float64).to_numpy() - variable.reduced, variable.count)

    def _require_defined(self, entries: Entries, names: Sequence[str], batch: Batch) -> None:
        """Refuse values such as log(0), which are not finite although nothing is missing."""
        undefined = np.asarray(~np.isfinite(entries.values).all(axis=1))
        if undefined.any() and (undefined := undefined & ~self.incomplete(batch)).any():
            row = undefined.argmax()
            entry = row, np.isfinite(entries.values[row]).argmin()
            problem = f"{names[entries.places[entry]]!r} is {entries.values[entry]} here"
            raise batch.refusal(undefined, f"{problem}: remove the row, or use a term that is defined there")

    def incomplete(self, batch: Batch) -> Mask:
        """The rows that lack an input."""
        lacking = np.isnan(batch.matrix(self.numeric_inputs)).any(axis=1)
        for column in self.inputs:
            if column.kind is Kind.TEXT:
                lacking |= batch.labels[column.name].is_null().to_numpy()
        return np.asarray(lacking)
