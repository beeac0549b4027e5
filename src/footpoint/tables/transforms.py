"""The functions of a formula that learn from the data: centring, polynomials and splines.

The bases are formulaic's. What they learn from is a `Spread`, which is the same however the rows were cut
into pieces, so a table in memory, streamed or on a cluster gets the same basis.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from footpoint.arrays import Floats, Integers
from footpoint.errors import InputError, require

type State = dict[str, Any]
"""What one transform has learnt: numbers and lists of numbers, by name."""

_SPLINES = ("bs", "cr", "cs", "cc")
TRANSFORMS = ("center", "scale", "poly", *_SPLINES)

SAMPLE = 1 << 18
"""Values from which knots and polynomials are learnt. A quantile of so many is off by 0.1% of the rows."""

LARGEST_OPTION = 500
"""No degree or number of basis functions is usefully larger, and a huge one would fill the memory."""

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴/φ: its multiples spread evenly


@dataclass(frozen=True)
class Spread:
    """The values of one expression over some rows: their moments and ends exactly, and a sample."""

    count: int
    mean: float
    squares: float
    """The sum of squared distances from the mean."""
    low: float
    high: float
    sample: Floats
    ranks: NDArray[np.uint64]
    """The sample is the values whose rows have the least ranks."""

    @staticmethod
    def of(values: Floats, numbers: Integers) -> Spread:
        finite = np.isfinite(values)  # the others are refused later, with their lines
        values, ranks = values[finite], numbers[finite].astype(np.uint64) * _GOLDEN
        mean = float(values.mean()) if len(values) else 0.0
        low, high = float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))
        return Spread(len(values), mean, float(np.square(values - mean).sum()), low, high, values, ranks)

    def __add__(self, other: Spread) -> Spread:
        count, step = self.count + other.count, other.mean - self.mean
        share = other.count / max(count, 1)
        squares = self.squares + other.squares + step * step * self.count * share
        sample, ranks = _thinned(np.r_[self.sample, other.sample], np.r_[self.ranks, other.ranks])
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Spread(count, self.mean + step * share, squares, low, high, sample, ranks)


def _thinned(sample: Floats, ranks: NDArray[np.uint64]) -> tuple[Floats, NDArray[np.uint64]]:
    if len(ranks) <= SAMPLE:
        return sample, ranks
    kept = ranks < np.partition(ranks, SAMPLE)[SAMPLE]
    return sample[kept], ranks[kept]


def learn_transform(name: str, spread: Spread, arguments: list[Any], keywords: dict[str, Any]) -> State:
    """What the transform `name` learns from these values."""
    if not spread.count:
        raise InputError(f"{name}() has no rows with a finite value to learn from")
    if name in ("center", "scale"):
        if arguments or keywords:
            raise InputError(f"{name}() takes one column and no options")
        if name == "scale" and spread.low == spread.high:
            raise InputError(f"scale() is given a column that is always {spread.low:g}: leave that term out")
        deviation = np.sqrt(spread.squares / (spread.count - 1)) if name == "scale" else 1.0
        return {"center": spread.mean, "scale": float(deviation)}
    sample, _ = _thinned(spread.sample, spread.ranks)
    if len(sample) < spread.count:
        sample = np.r_[sample, spread.low, spread.high]
    state: dict[str, Any] = {}
    width = _basis(name, sample, arguments, keywords, state).shape[1]
    if name == "poly" and state and (distinct := len(np.unique(sample))) <= width:
        raise InputError(f"poly() of degree {width} needs more than {distinct} distinct values: lower it")
    return {
        key: np.asarray([value[i] for i in sorted(value)] if isinstance(value, dict) else value).tolist()
        for key, value in state.items()
    }


def apply_transform(name: str, values: Floats, arguments: list[Any], keywords: dict[str, Any], state: State) -> Floats:
    """The (rows, width) basis at (rows, 1) values. NaN gives a row of NaN."""
    if values.shape[1] != 1:
        raise InputError(f"{name}() takes one column, but is given {values.shape[1]}")
    if name in ("center", "scale"):
        return (values - np.float64(state["center"])) / np.float64(state["scale"])
    finite = np.isfinite(values[:, 0])
    learnt = {key: np.asarray(value) if isinstance(value, list) else value for key, value in state.items()}
    basis = _basis(name, values[finite, 0], arguments, keywords, learnt)
    result = np.full((len(values), basis.shape[1]), np.nan, order="F")
    result[finite] = basis
    return result


def spans_constant(name: str, keywords: dict[str, Any]) -> bool:
    """Whether the basis sums to one, so that beside an intercept it must give up a column."""
    if name == "bs":
        return bool(keywords.get("include_intercept"))
    return name in _SPLINES and keywords.get("constraints") is None


def _basis(name: str, x: Floats, arguments: list[Any], keywords: dict[str, Any], state: State) -> Floats:
    function = require("formulaic.transforms", "tables").TRANSFORMS[name]
    sizes = [*arguments[:1], *arguments[2:3], keywords.get("df"), keywords.get("degree")]
    if any(isinstance(size, int | float) and size > LARGEST_OPTION for size in sizes):
        raise InputError(f"{name}() is asked for more than {LARGEST_OPTION} columns: lower df or the degree")
    if name in _SPLINES:  # rows beyond the ends are flagged when predicting, not refused
        keywords = {"extrapolation": "extend", **keywords}
    try:
        basis = function(x, *arguments, **keywords, _state=state)
    except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, np.linalg.LinAlgError) as error:
        raise InputError(f"{name}() cannot be computed with these options: {error}") from None
    basis = getattr(basis, "__wrapped__", basis)
    if not len(basis) and isinstance(basis, dict):
        raise InputError(f"{name}() has no columns with these options: raise df or the degree")
    return np.column_stack(list(basis.values())) if isinstance(basis, dict) else np.asarray(basis)
