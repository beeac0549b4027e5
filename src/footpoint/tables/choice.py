"""Which columns play which part, and the design that follows from the top of the table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from footpoint.errors import InputError
from footpoint.tables.batch import Parser
from footpoint.tables.columns import Column, Kind, date_order, infer_kinds
from footpoint.tables.dates import UNIT
from footpoint.tables.design import Design, Variable
from footpoint.tables.expressions import columns_in, tree
from footpoint.tables.formula import Formula, to_variable, with_contrasts
from footpoint.tables.names import Names, listing
from footpoint.tables.reading import Reading
from footpoint.tables.source import Source
from footpoint.tables.totals import Totals

Patterns = str | Sequence[str]

_CONSTANTS = ("pi", "np.pi")
_UNNAMED = re.compile(r"|Unnamed: \d+")  # the latter is what pandas calls such a column


@dataclass(frozen=True)
class Choice:
    """The columns of a fit. Each pattern is a name or a glob; one string stands for a list of one."""

    y: Patterns = ()
    x: Patterns = ()
    """Empty means the other numeric columns."""
    formula: str | None = None
    intercept: bool = True
    weights: str | None = None
    group: Patterns = ()
    """Rows that agree in all these columns stay on one side of every split."""
    categories: Patterns = ()
    """Columns that are categories whatever they look like."""
    normalize_rows: str | None = None
    missing: str = "drop"

    def __post_init__(self) -> None:
        for name in ("y", "x", "group", "categories"):
            given = getattr(self, name)
            patterns = () if given is None else [given] if isinstance(given, str | int) else given
            object.__setattr__(self, name, tuple(map(str, patterns)))
        if not isinstance(self.weights, str | None):
            raise InputError(f"weights is a {type(self.weights).__name__}: give the name of a column")
        if self.normalize_rows not in (None, "mean", "sum"):
            raise InputError(f'normalize_rows is {self.normalize_rows!r}: give "mean" or "sum"')
        if self.missing not in ("drop", "error"):
            raise InputError(f'missing is {self.missing!r}: give "drop" or "error"')
        if self.formula is not None and self.x:
            raise InputError("both -x and --formula are given: name the columns in one of them")
        if bool(self.y) == (self.formula is not None and bool(Formula.parse(self.formula).targets)):
            raise InputError("name the targets once: with -y, or to the left of ~ in --formula")

    def wanted(self) -> list[str]:
        """Names and globs that the header should have."""
        mentions = Formula.parse(self.formula).mentions() if self.formula is not None else []
        return [*self.y, *self.x, *mentions, *self.group, *filter(None, [self.weights])]


@dataclass(frozen=True)
class Plan:
    design: Design
    """Its levels and transforms are still to be learnt."""
    parser: Parser
    group: tuple[str, ...]
    declared: frozenset[str]
    """Columns that the user has called categories."""
    notes: tuple[str, ...]


def plan(sources: Sequence[Source], choice: Choice, reading: Reading) -> Plan:
    names = sources[0].names
    _require_same_columns(sources, [*choice.y, *choice.x])
    group, declared = names.select(choice.group), names.select(choice.categories)
    weights = None if choice.weights is None else names.all[names.place(choice.weights)]
    targets = [Variable(name, name) for name in names.select(choice.y)]
    formula = None if choice.formula is None else Formula.parse(choice.formula)
    if formula:
        targets += [to_variable(*factor, partial(_resolve, names)) for factor in formula.targets]
        declared += [names.all[names.place(name)] for name in formula.categories()]
    measured = list(dict.fromkeys(name for target in targets for name in _columns_of(target)))
    notes = list(sources[0].notes)

    def others() -> list[str]:
        taken = {*measured, *group, weights}
        return _numeric_columns(sources, [name for name in names.all if name not in taken], declared, reading, notes)

    if formula:
        factors = Formula.parse(formula.text, others()).terms if formula.has_dot else formula.terms
        terms = [[to_variable(*factor, partial(_resolve, names)) for factor in term] for term in factors]
    else:
        chosen = _predictors(names, choice.x, measured, weights) if choice.x else others()
        terms = [[Variable(name, name)] for name in chosen]
    if not terms:
        raise InputError(f"there is no column to predict from: name some with -x. {' '.join(notes)}".strip())
    terms, inputs = _classify(terms, sources, choice, declared, reading)
    intercept = choice.intercept and (formula is None or formula.intercept)
    design = Design(
        inputs,
        with_contrasts(terms, intercept) if formula else _with_references(terms, intercept),
        tuple(targets),
        intercept,
        choice.normalize_rows,
        choice.formula,
    )
    _require_apart(design, measured)
    notes += [f"Column {c.name!r} is in {UNIT}." for c in inputs if c.kind is Kind.DATE]
    types = zip(names.all, sources[0].head.dtypes, strict=True)
    declared += [name for name, kind in types if kind in (pl.Categorical, pl.Enum)]
    parser = replace(_parser(design, measured, weights, group, reading), missing=choice.missing)
    return Plan(design, parser, tuple(group), frozenset(declared), tuple(notes))


def _resolve(names: Names, name: str) -> str | None:
    return None if name in _CONSTANTS and not names.named(name) else names.all[names.place(name)]


def _columns_of(variable: Variable) -> list[str]:
    return columns_in(tree(variable.code)) if variable.code else [str(variable.column)]


def _require_same_columns(sources: Sequence[Source], patterns: list[str]) -> None:
    """A glob must not pass over a column that only a later file has."""
    first = sources[0].names
    for source in sources[1:]:
        if extra := [name for name in source.names.select(patterns) if not first.named(name)]:
            raise InputError(
                f"{source.names.owner} has {listing(extra)}, which {first.owner} lacks: give every file "
                "the same columns, or name those to use"
            )


def _predictors(names: Names, patterns: Patterns, measured: list[str], weights: str | None) -> list[str]:
    """A glob passes over the targets and the weights; a name does not."""
    named = set(names.select(pattern for pattern in patterns if names.named(pattern)))
    taken = {*measured, weights} - named
    return [name for name in names.select(patterns) if name not in taken]


def _numeric_columns(
    sources: Sequence[Source], candidates: list[str], declared: list[str], reading: Reading, notes: list[str]
) -> list[str]:
    """The numeric and the declared among the candidates. The others are noted."""
    first, named = sources[0], [name for name in candidates if not _UNNAMED.fullmatch(name)]
    kinds = infer_kinds(sources, named, reading)
    chosen = {name: None for name in named if kinds[name] is Kind.NUMBER or name in declared}
    if left := [name for name in named if name not in chosen]:
        notes.append(f"Left out, as not numeric: {listing(left, 30)}. Name columns with -x to use them.")
    unnamed = (first.head[:, place] for place, name in enumerate(first.names.all) if _UNNAMED.fullmatch(name))
    if any(cells.cast(str).str.strip_chars().str.len_bytes().sum() for cells in unnamed):
        notes.append("Left out: the columns that have no name.")
    for source in sources[1:]:
        if extra := [name for name in source.names.all if name and not first.names.named(name)]:
            notes.append(f"Left out, as not in the first file: {listing(extra)} of {source.names.owner}.")
            break
    return list(chosen)


def _classify(
    terms: list[list[Variable]], sources: Sequence[Source], choice: Choice, declared: list[str], reading: Reading
) -> tuple[list[list[Variable]], tuple[Column, ...]]:
    """The terms with their columns of text marked as categories, and the columns that they read."""
    variables = [variable for term in terms for variable in term]
    used = dict.fromkeys(name for v in variables if v.levels is None for name in _columns_of(v))
    kinds = infer_kinds(sources, list(used), reading)
    kinds |= dict.fromkeys(sources[0].names.select(choice.categories), Kind.TEXT)
    terms = [
        [replace(v, levels=()) if v.plain and kinds[str(v.column)] is Kind.TEXT else v for v in term] for term in terms
    ]
    columns: dict[tuple[str, Kind], None] = {}
    for variable in (variable for term in terms for variable in term):
        for name in _columns_of(variable):
            dated = variable.levels is None and kinds[name] is Kind.DATE
            columns[name, Kind.DATE if dated else Kind.NUMBER if variable.levels is None else Kind.TEXT] = None
    return terms, tuple(
        Column(name, kind, date_order(sources, name, reading, None) if kind is Kind.DATE else None)
        for name, kind in columns
    )


def _with_references(terms: list[list[Variable]], intercept: bool) -> tuple[tuple[Variable, ...], ...]:
    """Each category gives up its first level, except one that stands in for the intercept."""
    coded = []
    for (variable,) in terms:
        coded.append((replace(variable, reduced=intercept),) if variable.levels is not None else (variable,))
        intercept = intercept or variable.levels is not None
    return tuple(coded)


def _require_apart(design: Design, measured: list[str]) -> None:
    if any(target.levels is not None for target in design.targets):
        raise InputError("a target cannot be a category: least squares predicts numbers")
    alone = {term[0].column for term in design.terms if len(term) == 1}
    if both := [target.name for target in design.targets if target.plain and target.column in alone]:
        raise InputError(f"{listing(both)} is named both as a target and as a predictor: choose one")
    if design.normalize_rows and sum(column.kind is Kind.NUMBER for column in design.inputs) < 2:
        raise InputError("--normalize-rows needs two numeric predictors or more: one alone would become 1")


def _parser(design: Design, measured: list[str], weights: str | None, group: list[str], reading: Reading) -> Parser:
    """Inputs, then targets: in that order A and B are views of a batch."""
    columns = list(design.inputs)
    numeric = {column.name for column in columns if column.kind is not Kind.TEXT}
    more = [name for name in dict.fromkeys([*measured, *filter(None, [weights])]) if name not in numeric]
    columns += [Column(name, Kind.NUMBER) for name in more]
    known = {column.name for column in columns}
    columns += [Column(name, Kind.TEXT) for name in group if name not in known]
    plain = all(target.plain for target in design.targets)
    required = [*(column.name for column in design.inputs), *filter(None, [weights]), *([] if plain else measured)]
    totals: dict[str, Totals] | None = None if reading.totals == "keep" else {}
    return Parser(tuple(columns), reading, tuple(required), tuple(measured) if plain else (), weights, totals=totals)
