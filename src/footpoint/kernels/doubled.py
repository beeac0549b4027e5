"""Double-double arithmetic on numbers or lanes: a value is an unevaluated sum high + low, of about 106 bits."""

from typing import Any

from footpoint.arrays import Floats
from footpoint.kernels.compile import inline
from footpoint.kernels.lanes import fma, load, sqrt, store

type Pair = tuple[Any, Any]


@inline
def two_sum(a: Any, b: Any) -> Pair:
    """a + b, rounded, and what the rounding lost (Knuth)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@inline
def accumulate(high: Any, low: Any, a: Any, a_low: Any, b: Any, b_low: Any) -> Pair:
    """(high + low) + (a + a_low)(b + b_low). Low parts pile up, so this is for short sums."""
    total = high + a * b
    part = total - high  # as in `two_sum`, with one fused step for what the product and the sum both lost of a·b
    return total, low + ((high - (total - part)) + fma(a, b_low, fma(a_low, b, fma(a, b, -part))))


@inline
def accumulate_normalised(high: Any, low: Any, a: Any, a_low: Any, b: Any, b_low: Any) -> Pair:
    """`accumulate` for sums of any length: the low part stays low."""
    high, low = accumulate(high, low, a, a_low, b, b_low)
    total = high + low
    return total, low - (total - high)


@inline
def add(a: Any, a_low: Any, b: Any, b_low: Any) -> Pair:
    high, lost = two_sum(a, b)
    return two_sum(high, lost + (a_low + b_low))


@inline
def multiply(a: Any, a_low: Any, b: Any, b_low: Any) -> Pair:
    product = a * b
    return product, fma(a, b_low, fma(a_low, b, fma(a, b, -product)))


@inline
def divide(a: Any, a_low: Any, b: Any, b_low: Any) -> Pair:
    quotient = a / b
    return two_sum(quotient, fma(-quotient, b_low, fma(-quotient, b, a) + a_low) / b)


@inline
def root(a: float, a_low: float) -> Pair:
    high = sqrt(a)
    return high, (fma(-high, high, a) + a_low) / (2 * high) if high else 0.0


@inline
def add_into(sums: Floats, row: int, column: int, high: Any, low: Any) -> None:
    """Add lanes to the matrix sums[0] + sums[1], from [row, column] on."""
    high, low = add(load(sums, (0, row, column)), load(sums, (1, row, column)), high, low)
    store(sums, (0, row, column), high)
    store(sums, (1, row, column), low)
