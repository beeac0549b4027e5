"""Formulas such as `log(y) ~ bs(x, df=5) + shop * price`.

formulaic expands the formula into terms and decides which categories give up a level. It is shown only
placeholders for the latter, so it evaluates nothing that the user wrote.
"""

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from footpoint.errors import InputError, require
from footpoint.tables.design import Variable
from footpoint.tables.expressions import canonical, column_name, options, syntax
from footpoint.tables.transforms import spans_constant

_LONE_POWER = re.compile(r"(?:^|[~+*:/-])\s*([\w.]+|`[^`]*`|\w+\([^()]*\))\s*(?:\^|\*\*)\s*(\d+)")


@dataclass(frozen=True)
class Formula:
    """A formula's terms as trees that have not been checked yet, each with its text."""

    text: str
    targets: list[tuple[str, ast.expr]]
    terms: list[list[tuple[str, ast.expr]]]
    intercept: bool

    @staticmethod
    def parse(text: str, others: Sequence[str] = ()) -> Formula:
        """`others` are the columns that a dot stands for."""
        formulaic = require("formulaic", "tables")
        _refuse_lone_powers(text)
        try:
            parsed = formulaic.Formula.from_spec(text, context={"__formulaic_variables_available__": others})
            left, right = (parsed.lhs, parsed.rhs) if hasattr(parsed, "lhs") else ([], parsed)
            sides = [[list(term.factors) for term in side] for side in (left, right)]
        except Exception as error:  # its parser raises errors of many kinds
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"the formula {text!r} cannot be read ({cause}): write it like 'y ~ x + log(z)', with "
                "backticks around names that hold spaces or signs"
            ) from None
        if any(len(term) != 1 for term in sides[0]):
            raise InputError("the left of a formula lists targets with +; write a product as I(a * b)")
        terms = [term for term in sides[1] if [factor.expr for factor in term] != ["1"]]
        return Formula(
            text,
            [_factor(factor) for (factor,) in sides[0]],
            [[_factor(factor) for factor in term] for term in terms],
            len(terms) < len(sides[1]),
        )

    @property
    def has_dot(self) -> bool:
        """Whether its terms depend on what other columns there are."""
        return Formula.parse(self.text, ["\N{OBJECT REPLACEMENT CHARACTER}"]).mentions() != self.mentions()

    def mentions(self) -> list[str]:
        """The names in it that may be columns."""
        names: list[str] = []

        def note(name: str) -> str:
            names.append(name)
            return name

        for _, node in [*self.targets, *(factor for term in self.terms for factor in term)]:
            canonical(_category(node) or node, note)
        return list(dict.fromkeys(names))

    def categories(self) -> list[str]:
        """The names inside C()."""
        nodes = (_category(node) for term in self.terms for _, node in term)
        return [str(column_name(node)) for node in nodes if node]


def to_variable(text: str, node: ast.expr, resolve: Callable[[str], str | None]) -> Variable:
    """A factor of a formula. A column of text comes back as a plain column, for the caller to mark."""
    if isinstance(node, ast.Call) and (inner := _category(node)):
        arguments, keywords = options(node)
        levels = keywords.pop("levels", ())
        if arguments or keywords or not isinstance(levels, list | tuple) or len(set(map(str, levels))) < len(levels):
            raise InputError(f"{text!r}: C() takes a column, and may list its levels=[...], the reference first")
        return Variable(text, resolve(str(column_name(inner))), levels=tuple(map(str, levels)))
    if (name := column_name(node)) is not None and (column := resolve(name)) is not None:
        return Variable(column, column)
    return Variable(text, code=canonical(node, resolve))


def with_contrasts(terms: list[list[Variable]], intercept: bool) -> tuple[tuple[Variable, ...], ...]:
    """The terms, with as many levels left out as makes their columns independent."""
    variables = list(dict.fromkeys(variable for term in terms for variable in term))
    if not any(map(_spans_constant, variables)):
        return tuple(map(tuple, terms))
    placeholders = {variable: f"v{place}" for place, variable in enumerate(variables)}
    frame = {name: ["a", "b"] if _spans_constant(v) else [0.0, 1.0] for v, name in placeholders.items()}
    parts = [str(int(intercept)), *(":".join(placeholders[variable] for variable in term) for term in terms)]
    formula = require("formulaic", "tables").Formula(" + ".join(parts), _ordering="none")
    structure = formula.get_model_matrix(require("pandas", "tables").DataFrame(frame)).model_spec.structure
    return tuple(
        tuple(replace(variables[int(f.factor.expr[1:])], reduced=f.reduced) for f in scoped.factors)
        for term in structure
        for scoped in term.scoped_terms
        if scoped.factors
    )


def _spans_constant(variable: Variable) -> bool:
    match syntax(variable.code) if variable.code else None:
        case ast.Call(ast.Name(name)) as call if name in ("bs", "cr", "cs", "cc"):
            return spans_constant(name, options(call)[1])
    return variable.levels is not None


def _category(node: ast.expr) -> ast.expr | None:
    """The column inside C(column)."""
    match node:
        case ast.Call(ast.Name("C"), [inner, *_]) if column_name(inner) is not None:
            return inner
    return None


def _factor(factor: Any) -> tuple[str, ast.expr]:
    match factor.eval_method.value:
        case "lookup":
            return factor.expr, ast.Name(factor.expr)
        case "python":
            return factor.expr, syntax(factor.expr)
    raise InputError(f"the formula has {factor.expr} as a term: write arithmetic inside I(), as in I(2 * x)")


def _refuse_lone_powers(text: str) -> None:
    """In a formula x**2 is x crossed with itself, which is x. Nobody who writes it means that."""
    for match in _LONE_POWER.finditer(text):
        before = re.sub(r"`[^`]*`", "", text[: match.start(1)])
        opened: list[bool] = []  # for each bracket that is still open, whether it holds arithmetic
        for bracket in re.findall(r"\w\(|[({)}]", before):
            opened = opened[:-1] if bracket in ")}" else [*opened, bracket != "("]
        if not any(opened) and "`" not in before:
            power = f"{match[1]}**{match[2]}"
            raise InputError(f"in a formula, {power} means just {match[1]}: write I({power}) for the power")
