"""Some rows of a problem, held in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from footpoint.arrays import Floats, Integers, Mask, Matrix
from footpoint.errors import InputError, MissingValueError


@dataclass(frozen=True)
class Block:
    """Rows of A and B with what belongs to each. The arrays may be the caller's: never write to them."""

    A: Matrix
    """(rows, n): dense, of any real type and strides, or CSR."""
    B: Matrix
    """(rows, k): dense, of any real type and strides."""
    weights: Floats | None = None
    """(rows,); or (rows, k) until the targets have been parted by their weights."""
    numbers: range | Integers | None = None
    """Each row's place in the source, which selecting rows leaves as it is. None counts from zero."""
    groups: NDArray[np.uint64] | None = None
    """(rows,): rows with the same key stay on one side of every split."""

    def __len__(self) -> int:
        return len(self.B)

    def __getitem__(self, rows: slice | Mask | Integers) -> Block:
        numbers = range(len(self)) if self.numbers is None else self.numbers
        if isinstance(rows, slice):
            numbers = numbers[rows]
        else:
            rows = np.flatnonzero(rows) if rows.dtype == bool else rows
            numbers = numbers.start + numbers.step * rows if isinstance(numbers, range) else numbers[rows]
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        return Block(self.A[rows], self.B[rows], weights, numbers, groups)

    @property
    def sparse(self) -> bool:
        return not isinstance(self.A, np.ndarray)

    @property
    def row_numbers(self) -> Integers:
        numbers = range(len(self)) if self.numbers is None else self.numbers
        return np.arange(numbers.start, numbers.stop, numbers.step) if isinstance(numbers, range) else numbers

    def dense(self) -> Floats:
        """A as a float64 array, which is a view where it can be."""
        return np.asarray(self.A.toarray() if self.sparse else self.A, dtype=np.float64)

    def weighted_rows(self) -> Block:
        """The rows that count: those of non-zero weight."""
        if self.weights is None or self.weights.all():
            return self
        return self[np.flatnonzero(self.weights if self.weights.ndim == 1 else self.weights.any(axis=1))]

    def as_root(self, centre: bool, of_A: bool) -> Floats:
        """√w·[A B] or √w·B, about the weighted means if asked: the rows as their own factor."""
        block = self.weighted_rows()
        Z = np.hstack([block.dense(), block.B]) if of_A else np.array(block.B, dtype=np.float64)
        for _ in range(2 * centre):  # the second round removes what rounding left of a large mean
            Z -= np.average(Z, axis=0, weights=block.weights)
        return Z if block.weights is None else Z * np.sqrt(block.weights)[:, None]

    def require_finite(self) -> None:
        """Raise an error that names the first cell of A or B that is NaN or infinite."""
        for name, matrix in (("A", self.A), ("B", self.B)):
            dense = isinstance(matrix, np.ndarray)
            values = matrix if dense else matrix.data
            if np.isfinite(values).all():
                continue
            first = int(np.isfinite(values).argmin())
            if dense:
                row, column = divmod(first, matrix.shape[1])
            else:
                row, column = np.searchsorted(matrix.indptr, first, side="right") - 1, matrix.indices[first]
            raise non_finite(name, (self.row_numbers[row], column), values.flat[first])

    @staticmethod
    def join(blocks: Sequence[Block]) -> Block:
        """One block with the rows of all."""
        if len(blocks) == 1:
            return blocks[0]
        return Block(
            _stack([block.A for block in blocks]),
            _stack([block.B for block in blocks]),
            _stack([block.weights for block in blocks]),
            _stack([block.row_numbers for block in blocks]),
            _stack([block.groups for block in blocks]),
        )


def non_finite(name: str, cell: Sequence[Any], value: Any) -> InputError:
    """The error for a cell that is NaN or infinite."""
    remedy = 'fill in each NaN, or use solve with missing="drop"' if np.isnan(value) else "correct or remove that row"
    kind = MissingValueError if np.isnan(value) else InputError
    return kind(f"{name}[{', '.join(map(str, cell))}] is {value}, and every value must be finite: {remedy}")


def _stack(parts: list[Any]) -> Any:
    if parts[0] is None:
        return None
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    from scipy.sparse import vstack

    return vstack(parts, format="csr")
