"""`summarize`: read rows once, in as many pieces as is convenient, and solve later."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from footpoint.api.notices import warn_of
from footpoint.api.options import Options
from footpoint.api.squared import solve_reduced
from footpoint.errors import InputError
from footpoint.factor.moments import Moments
from footpoint.factor.tall import Tall, extended_moments
from footpoint.rows.inputs import as_rows
from footpoint.rows.threads import serial_blas
from footpoint.solution import Loss, Solution


@dataclass(frozen=True, eq=False)
class Summary:
    """What least squares needs of some rows, in O(n·(n + k)) numbers. Summaries add, and they pickle."""

    moments: Moments
    vector: bool

    @property
    def count(self) -> int:
        """Rows of non-zero weight."""
        return self.moments.count

    def solve(self, **options: Any) -> Solution:
        """`footpoint.solve` for the rows summarised, with any of its options that need no second look at them."""
        if "weights" in options:
            raise InputError("a summary's weights are fixed: give them to summarize")
        checked = Options(**options)
        if checked.automatic or checked.missing != "error" or checked.loss_kind in (Loss.HUBER, Loss.ABSOLUTE):
            raise InputError('"auto", missing="drop" and the robust losses need the rows themselves: use solve')
        with serial_blas():
            solution = solve_reduced(Tall.from_moments(self.moments, checked.intercept, "from a summary"), checked)
        warn_of(solution, checked, None)
        return replace(solution, vector=self.vector)

    def __add__(self, other: Summary) -> Summary:
        if not isinstance(other, Summary):
            return NotImplemented
        mine, theirs = (self.moments.n, self.moments.k), (other.moments.n, other.moments.k)
        if mine != theirs:
            raise InputError(f"summaries with different (columns, targets) cannot be added: {mine} and {theirs}")
        return Summary(self.moments + other.moments, self.vector and other.vector)

    def __radd__(self, other: int) -> Summary:
        """So that the built-in `sum`, which starts from 0, works."""
        return self if other == 0 else NotImplemented

    def __repr__(self) -> str:
        return f"Summary(rows={self.count}, columns={self.moments.n}, targets={self.moments.k})"


def summarize(
    A: ArrayLike, B: ArrayLike, *, weights: ArrayLike | None = None, target_covariance: bool = False
) -> Summary:
    """Summarise the rows of A, (m, n), and B, (m,) or (m, k), in one pass of O(m·n·(n + k)).

    The sums are kept in double-double, so a solution from them is more accurate than Householder QR's, however
    the rows were divided and however far they lie from the origin. A piece may be empty.

    Args:
        weights: (m,).
        target_covariance: Keep B's k × k moments too, which `target_components` and `loss="total"` need.

    Raises:
        InputError: The shapes do not match, or a value is not finite.

    >>> import footpoint as fp
    >>> both = fp.summarize([[0], [1]], [1, 2]) + fp.summarize([[2]], [2])
    >>> both.solve(intercept=True).coef
    array([0.5])
    """
    rows, vector = as_rows(A, B, weights)
    if rows.complex:
        raise InputError("summarize takes real data: for complex data use solve or lstsq")
    if np.ndim(cast(Any, weights)) == 2:
        raise InputError("a summary takes one weight for each row: summarize each target apart, or use solve")
    return Summary(extended_moments(rows, ones=True, covariance=target_covariance), vector)
