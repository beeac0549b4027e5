"""The passes that complete a design: the levels of its categories, and what its transforms learn."""

import ast
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import polars as pl

from footpoint.arrays import Mask
from footpoint.errors import InputError, require_memory
from footpoint.tables.batch import Batch
from footpoint.tables.batches import Batches
from footpoint.tables.design import Design, Variable
from footpoint.tables.expressions import evaluate, options, readable, transforms_in, tree
from footpoint.tables.names import fold
from footpoint.tables.numbers import parse_numbers
from footpoint.tables.transforms import Spread, learn_transform

SQUARES = 8
"""About how many n × n matrices a fit holds at once: the sums in flight, in two halves each, and the factor."""

_MOST_LEVELS = 2_000_000
"""Counting stops here, so that the count itself stays within bounds. No machine holds that factor."""

_OWN_LEVELS = 0.9
"""Labels with digits, and so many for each row, are numbers or dates in a form that is not known, or identifiers."""

_QUANTITY = r"^[-+]?\d[\d.,]*\s*([^\d\s.,].{0,7})$"


def require_factor_memory(n: int, cause: str, remedy: str) -> None:
    require_memory(SQUARES * 8.0 * n * n, f"{cause}, and a {n:,} × {n:,} factor", remedy)


def learn_levels(design: Design, batches: Batches, declared: Collection[str]) -> Design:
    """One pass, if there are categories. Columns that the user has not `declared` must look like them."""
    names = list(dict.fromkeys(str(v.column) for v in design.variables if v.levels == ()))
    if not names:
        return design
    found = batches.reduce(
        lambda batch: [_count(batch, name) for name in names],
        lambda left, right: [_merge(*pair) for pair in zip(left, right, strict=True)],
    )
    levels = {}
    for name, counts in zip(names, found, strict=True):
        _require_few(name, len(counts))
        if name not in declared:
            _require_labels(name, counts, batches)
        labels = counts.to_series().sort()
        numbers = labels.cast(pl.Float64, strict=False)
        levels[name] = tuple(labels if numbers.has_nulls() else labels.gather(numbers.arg_sort()))
    return _each_variable(design, lambda v: replace(v, levels=levels[str(v.column)]) if v.levels == () else v)


def learn_transforms(design: Design, batches: Batches, chosen: Callable[[Batch], Mask] | None = None) -> Design:
    """One pass for each depth of transforms within transforms, over the `chosen` rows or all."""
    trees = {variable.code: tree(variable.code) for variable in design.variables if variable.code}
    waiting = {ast.unparse(call): call for node in trees.values() for call in transforms_in(node)}
    design = replace(design, states={})
    while waiting:
        ready = {
            key: call
            for key, call in waiting.items()
            if not any(ast.unparse(inner) in waiting for inner in transforms_in(call.args[0]))
        }
        design = replace(design, states=design.states | _learn(design, ready, batches, chosen))
        waiting = {key: call for key, call in waiting.items() if key not in ready}
    widths = {code: evaluate(node, lambda _: np.ones(1), design.states, 1).shape[1] for code, node in trees.items()}
    for target in design.targets:
        if target.code and widths[target.code] != 1:
            raise InputError(f"the target {target.name!r} gives several columns, but each must give one")
    return _each_variable(design, lambda v: replace(v, width=widths[v.code]) if v.code else v)


def _learn(
    design: Design, calls: dict[str, ast.Call], batches: Batches, chosen: Callable[[Batch], Mask] | None
) -> dict[str, dict[str, object]]:
    def spreads(batch: Batch) -> list[Spread]:
        batch = design.normalized(batch[chosen(batch)] if chosen else batch)
        values = (evaluate(call.args[0], batch.column, design.states, len(batch)) for call in calls.values())
        return [Spread.of(matrix[:, 0], batch.numbers) for matrix in values]

    totals = batches.reduce(spreads, lambda left, right: [a + b for a, b in zip(left, right, strict=True)])
    states = {}
    for (key, call), spread in zip(calls.items(), totals, strict=True):
        try:
            states[key] = learn_transform(ast.unparse(call.func), spread, *options(call))
        except InputError as error:
            raise InputError(f"in the term {readable(call)!r}, {error}") from None
    return states


def _each_variable(design: Design, change: Callable[[Variable], Variable]) -> Design:
    return replace(design, terms=tuple(tuple(map(change, term)) for term in design.terms))


def _count(batch: Batch, name: str) -> pl.DataFrame:
    """A frame whose first column, which has the name of the table's, holds each label once."""
    return batch.labels[name].alias(f"={name}").value_counts(name="rows").cast({"rows": pl.Int64})


def _merge(left: pl.DataFrame, right: pl.DataFrame) -> pl.DataFrame:
    counts = pl.concat([left, right]).group_by(pl.nth(0)).agg(pl.sum("rows"))
    if len(counts) > _MOST_LEVELS:
        _require_few(counts.columns[0][1:], len(counts))
    return counts


def _require_few(name: str, levels: int) -> None:
    remedy = "leave it out if it is an identifier, merge its levels, or correct its words if it is numeric"
    require_factor_memory(levels, f"column {name!r} has at least {levels:,} categories", remedy)


def _require_labels(name: str, counts: pl.DataFrame, batches: Batches) -> None:
    """Refuse numbers that would turn into categories, and one category that would turn into two."""
    labels, rows = counts.sort(pl.nth(0)).get_columns()
    settle = f"give --category {name!r} if these are all labels"
    numeric = parse_numbers(labels, ".").is_not_null() | parse_numbers(labels, ",").is_not_null()
    if numeric.any() and (2 * rows.filter(numeric).sum() >= rows.sum() or 2 * numeric.sum() > len(labels)):
        problem = f"among numbers: correct it, give --na if it marks a missing value, or {settle}"
        _refuse_first(name, labels.filter(~numeric) if not numeric.all() else labels, problem, batches)
    units = labels.str.extract(_QUANTITY)
    if len(labels) > 2 and units.n_unique() == 1 and units[0] is not None:
        _refuse_first(name, labels, f"a number with a unit: remove {units[0]!r} from the cells, or {settle}", batches)
    if len(labels) > max(2, _OWN_LEVELS * int(rows.sum())) and labels.str.contains(r"\d").all():
        problem = "and nearly every row something else, so it cannot be a category: write plain numbers, or dates"
        _refuse_first(name, labels, f"{problem} such as 2024-01-31, or {settle}", batches)
    spellings: dict[str, str] = {}
    for label in labels.gather(rows.arg_sort(descending=True)):
        if (usual := spellings.setdefault(fold(label).rstrip("."), label)) != label:
            problem = f"but other rows have {usual!r}: use one spelling, or {settle} in their own right"
            _refuse_first(name, pl.Series([label]), problem, batches)


def _refuse_first(name: str, labels: pl.Series, problem: str, batches: Batches) -> None:
    def check(batch: Batch) -> int:
        cells = batch.labels[name]
        if (found := cells.is_in(labels.implode())).any():
            raise batch.refusal(found.to_numpy(), f"column {name!r} holds {cells.filter(found)[0]!r}, {problem}")
        return 0

    batches.reduce(check)
