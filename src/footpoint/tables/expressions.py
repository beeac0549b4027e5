"""The arithmetic inside a formula's terms, such as `log(x + 1)` or `bs(x, df=5)`.

An expression is checked against a short list of syntax and then walked here. It is never compiled or given
to `eval`, so one that comes from a model file can do nothing but compute numbers.
"""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from footpoint.arrays import Floats
from footpoint.errors import InputError
from footpoint.tables.transforms import TRANSFORMS, State, apply_transform

type States = Mapping[str, State]
"""What each transform has learnt, by the text of its call."""

LONGEST = 2000
"""Characters in an expression, which also bounds the depth of its tree."""

_ELEMENTWISE = "abs sqrt cbrt square exp exp2 expm1 log log2 log10 log1p sign floor ceil minimum maximum"
_ANGLES = "sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh radians degrees hypot power"
FUNCTIONS: dict[str, np.ufunc] = {name: getattr(np, name) for name in f"{_ELEMENTWISE} {_ANGLES}".split()}
FUNCTIONS["I"] = np.positive

_OPERATORS: dict[type[ast.AST], np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.UAdd: np.positive,
    ast.USub: np.negative,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}


def syntax(text: str) -> ast.expr:
    """The unchecked tree of an expression, in which a name in backticks is a call of Q."""
    quoted = re.sub(r"""('[^']*'|"[^"]*")|`([^`]*)`""", lambda match: match[1] or f"Q({match[2]!r})", text)
    try:
        if len(text) > LONGEST:
            raise SyntaxError(f"it is longer than {LONGEST} characters")
        return ast.parse(quoted.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"the term {text[:80]!r} cannot be read: {getattr(error, 'msg', error)}") from None


def column_name(node: ast.expr) -> str | None:
    """The column that a node names: x, Air.Flow or Q("any name")."""
    match node:
        case ast.Call(ast.Name("Q"), [ast.Constant(str(name))], []) | ast.Name(name):
            return name
        case ast.Attribute(ast.Name() | ast.Attribute() as owner, part) if stem := column_name(owner):
            return f"{stem}.{part}"
    return None


def canonical(node: ast.expr, resolve: Callable[[str], str | None]) -> str:
    """The checked text of an expression, with each column as Q of its name in the table.

    `resolve` gives that name, or None if there is no such column and the name may be a constant.
    """

    def rebuilt(node: ast.expr) -> ast.expr:
        if (name := column_name(node)) is not None:
            if (found := resolve(name)) is None:
                return ast.Constant(np.pi)
            return ast.Call(ast.Name("Q"), [ast.Constant(found)], [])
        match node:
            case ast.Constant(int() | float()):
                return node
            case ast.BinOp(left, ast.BitXor(), right):
                raise InputError("inside a term, a power is written with **, as in I(x**2), and not with ^")
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return ast.BinOp(rebuilt(left), operator, rebuilt(right))
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                return ast.UnaryOp(sign, rebuilt(operand))
            case ast.Compare(left, [relation], [right]) if type(relation) in _OPERATORS:
                return ast.Compare(rebuilt(left), [relation], [rebuilt(right)])
            case ast.Call(callee, [first, *rest], keywords):
                function = re.sub(r"^(np|numpy)\.", "", column_name(callee) or "")
                if function in FUNCTIONS and not keywords and len(node.args) == FUNCTIONS[function].nin:
                    return ast.Call(ast.Name(function), [rebuilt(argument) for argument in node.args], [])
                if function in TRANSFORMS:
                    options(node)
                    return ast.Call(ast.Name(function), [rebuilt(first), *rest], keywords)
        raise InputError(
            f"{ast.unparse(node)[:80]!r} is not allowed in a formula. A term may hold columns, numbers, "
            f"arithmetic, comparisons and these functions: {', '.join([*FUNCTIONS, *TRANSFORMS])}"
        )

    try:
        return ast.unparse(rebuilt(node))
    except RecursionError:
        raise InputError("a term of the formula is nested too deeply: simplify it") from None


def options(call: ast.Call) -> tuple[list[Any], dict[str, Any]]:
    """The arguments of a call after the first, which must be literals."""
    try:
        keywords = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
        return [ast.literal_eval(argument) for argument in call.args[1:]], keywords
    except ValueError, TypeError:
        raise InputError(
            f"in {ast.unparse(call)[:80]!r}, options must be written out, as in df=5 or knots=[1, 2]"
        ) from None


@lru_cache(maxsize=1024)
def tree(code: str) -> ast.expr:
    """The checked tree of a canonical text."""
    return syntax(canonical(syntax(code), lambda name: name))


def columns_in(node: ast.expr) -> list[str]:
    """The columns that a checked tree uses."""
    calls = (part for part in ast.walk(node) if isinstance(part, ast.Call))
    return [name for call in calls if (name := column_name(call)) is not None]


def transforms_in(node: ast.expr) -> Iterator[ast.Call]:
    """The calls in a checked tree that learn from the data."""
    for part in ast.walk(node):
        if isinstance(part, ast.Call) and column_name(part.func) in TRANSFORMS:
            yield part


def evaluate(node: ast.expr, column: Callable[[str], Floats], states: States, rows: int) -> Floats:
    """The (rows, width) values of a checked tree. What is undefined comes out as NaN or infinity."""

    def value(node: ast.expr) -> Any:
        if (name := column_name(node)) is not None:
            return column(name)[:, None]
        match node:
            case ast.Constant(int(number) | float(number)):
                return np.full((rows, 1), float(number))
            case ast.BinOp(left, operator, right):
                return _OPERATORS[type(operator)](value(left), value(right))
            case ast.UnaryOp(sign, operand):
                return _OPERATORS[type(sign)](value(operand))
            case ast.Compare(left, [relation], [right]):
                sides = value(left), value(right)
                return np.where(np.isnan(sides[0] - sides[1]), np.nan, _OPERATORS[type(relation)](*sides))
        assert isinstance(node, ast.Call) and isinstance(node.func, ast.Name)  # noqa: PT018
        if node.func.id in FUNCTIONS:
            return FUNCTIONS[node.func.id](*map(value, node.args))
        return apply_transform(node.func.id, value(node.args[0]), *options(node), states[ast.unparse(node)])

    try:
        with np.errstate(all="ignore"):
            return np.asarray(value(node), dtype=np.float64)
    except InputError:
        raise
    except (ValueError, KeyError, OverflowError) as error:
        raise InputError(f"the term {readable(node)!r} cannot be computed: {error}") from None


def readable(node: ast.expr) -> str:
    """A checked tree as a user would write it."""
    return re.sub(r"Q\('(\w+)'\)", r"\1", ast.unparse(node))
