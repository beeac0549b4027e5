"""Arrays that may carry a second float64 for each value, so that one formula serves both precisions."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from footpoint.arrays import Floats

type Operand = Doubled | Floats | float

_OPERATIONS: list[Any] = [np.add, np.subtract, np.multiply, np.divide, np.sqrt]  # in the kernel's order


class Doubled:
    """A number, vector or matrix held as `parts`: [high] if plain, [high, low] if extended.

    Arithmetic is double-double (about 32 digits) if either side is extended. Otherwise it is NumPy's own,
    and needs no compiler.
    """

    __slots__ = ("parts",)
    __array_ufunc__: ClassVar[None] = None  # an array on the left must not swallow the low part

    def __init__(self, parts: Floats) -> None:
        self.parts = parts

    @staticmethod
    def of(value: Operand, extended: bool = False) -> Doubled:
        parts = value.parts if isinstance(value, Doubled) else np.asarray(value, dtype=np.float64)[None]
        return Doubled(np.concatenate([parts, np.zeros_like(parts)]) if extended and len(parts) == 1 else parts)

    @staticmethod
    def join(pieces: Sequence[Doubled]) -> Doubled:
        """Concatenate along the first axis."""
        extended = any(piece.extended for piece in pieces)
        return Doubled(np.concatenate([Doubled.of(piece, extended).parts for piece in pieces], axis=1))

    @property
    def high(self) -> Floats:
        """The values, rounded to float64."""
        return self.parts[0]  # type: ignore[no-any-return]

    @property
    def extended(self) -> bool:
        return len(self.parts) == 2

    @property
    def T(self) -> Doubled:
        return Doubled(self.parts.swapaxes(1, 2))

    def diagonal(self) -> Doubled:
        return Doubled(self.parts.diagonal(0, 1, 2))

    def plus_diagonal(self, values: Floats | float) -> Doubled:
        parts, index = self.parts.copy(), np.arange(self.parts.shape[1])
        parts[:, index, index] = (self.diagonal() + values).parts
        return Doubled(parts)

    def symmetric(self) -> Doubled:
        """The symmetric matrix with this upper triangle."""
        return Doubled(np.where(np.tri(len(self.high), dtype=bool), self.T.parts, self.parts))

    def ldexp(self, exponents: Any) -> Doubled:
        """Times 2**exponents, which is exact."""
        if not np.count_nonzero(exponents):
            return self
        representable = np.abs(exponents).max() < 1000  # then a product does it, many times faster
        return Doubled(self.parts * np.ldexp(1.0, exponents) if representable else np.ldexp(self.parts, exponents))

    def sum(self) -> Doubled:
        """The sum of a matrix's rows."""
        if not self.extended:
            return Doubled(self.parts.sum(axis=1))
        from footpoint.kernels.elementwise import column_sums

        out = np.zeros((2, self.parts.shape[2]))
        column_sums(self.parts, out)
        return Doubled(out)

    def sqrt(self) -> Doubled:
        return self._apply(np.sqrt, self) if self.extended else Doubled(np.sqrt(self.parts))

    def __getitem__(self, index: Any) -> Doubled:
        return Doubled(self.parts[(slice(None), *index) if isinstance(index, tuple) else (slice(None), index)])

    def __neg__(self) -> Doubled:
        return Doubled(-self.parts)

    def __add__(self, other: Operand) -> Doubled:
        return self._apply(np.add, other)

    def __sub__(self, other: Operand) -> Doubled:
        return self._apply(np.subtract, other)

    def __mul__(self, other: Operand) -> Doubled:
        return self._apply(np.multiply, other)

    def __truediv__(self, other: Operand) -> Doubled:
        return self._apply(np.divide, other)

    def _apply(self, operation: Any, other: Operand) -> Doubled:
        x, y = self.parts, Doubled.of(other).parts
        if len(x) == len(y) == 1:
            return Doubled(operation(x[0], y[0])[None])
        from footpoint.kernels.elementwise import elementwise

        out = np.empty((2, *np.broadcast(x[0], y[0]).shape))
        elementwise(_as_matrix(x), _as_matrix(y), _OPERATIONS.index(operation), _as_matrix(out))
        return Doubled(out)


def _as_matrix(parts: Floats) -> Floats:
    return parts if parts.ndim == 3 else parts[:, None] if parts.ndim == 2 else parts[:, None, None]
