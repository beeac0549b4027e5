"""Whether float64 moments will do: what a sample of the rows predicts, and what their equations then show."""

import numpy as np

from footpoint.factor.accumulate import Plan, block_moments
from footpoint.factor.cholesky import cholesky
from footpoint.factor.doubled import Doubled
from footpoint.factor.normal import PLAIN_FIRST, NormalEquations
from footpoint.factor.origin import FAR_PLAIN, ORIGIN_ROWS, glance_at, shift_for
from footpoint.factor.products import SMALL_VALUES, mostly_zero
from footpoint.factor.scaling import SQUARE_RANGE
from footpoint.factor.tolerances import COEFFICIENT_TOLERANCE, PLAIN_NOISE, STATISTIC_TOLERANCE
from footpoint.rows import Access, Block, Rows

PILOT_ROWS_PER_COLUMN = 8
"""A sample this tall overstates a Gaussian matrix's condition number by a factor of two."""

PILOT_SHARE = 1 / 12
"""A larger sample would cost more than the wrong guesses that it saves."""

COLUMNS_PER_REFINED_TARGET = 16
"""With fewer columns for each target, refining costs more than double-double moments do."""

NEARLY_SQUARE = 1.01
"""With fewer rows than this for each column, even random numbers are too ill-conditioned for float64 moments."""

SPARSE_TARGETS = 4
"""With more targets, the plain sparse kernel is no faster than the extended one, which has lanes for them."""


def flaw_of(equations: NormalEquations) -> str | None:
    """Why the first solution of plain equations is not yet the answer."""
    if equations.contraction > STATISTIC_TOLERANCE or not equations.accurate(equations.first):
        far = equations.contraction <= COEFFICIENT_TOLERANCE
        return "columns far from zero" if far else _conditioning(equations.cholesky.condition)
    return None if equations.objective_settled(equations.first) else "a very close fit"


def against_plain(rows: Rows, centre: bool) -> str | None:
    """A reason not even to try float64 moments."""
    if rows.count is None:
        return "reading the rows costs more than the arithmetic"
    small = values_in(rows) <= SMALL_VALUES
    glance = glance_at(rows)
    if glance.sparse:
        if small or rows.k > SPARSE_TARGETS:
            return "mostly zeros"
        if rows.n >= PLAIN_FIRST:
            return None  # a sample would miss most columns, and a pass in vain costs little
    elif small:
        return _evident_flaw(glance, centre)
    elif mostly_zero(glance.A):
        return "mostly zeros"
    if rows.count < NEARLY_SQUARE * rows.n:
        return "nearly square"
    size = max(PILOT_ROWS_PER_COLUMN * rows.n, 4 * ORIGIN_ROWS)
    if size > PILOT_SHARE * rows.count:
        return None
    pilot = block_moments(rows.sample(size), Plan(centre, shift_for(rows, centre, FAR_PLAIN), False, compiled=False))
    if pilot.count < size / 4:
        return None
    equations = NormalEquations(pilot, centre)
    return None if equations.contraction <= STATISTIC_TOLERANCE and refinable(rows, 1) else flaw_of(equations)


def _evident_flaw(glance: Block, centre: bool) -> str | None:
    """Ill-conditioning that a few rows show in a few calls, where a pilot would cost as much as the problem."""
    if not 0 < 2 * glance.A.shape[1] <= len(glance):
        return None
    with np.errstate(all="ignore"):  # bad values and columns that these rows miss are left to the pass
        Z = glance.dense() - glance.A[0] if centre else glance.dense()
        gram = Z.T @ Z
    squares = gram.diagonal()
    if not 1 / SQUARE_RANGE < squares.min() <= squares.max() < SQUARE_RANGE:
        return None
    condition = cholesky(Doubled.of(gram), squares).condition
    return _conditioning(condition) if PLAIN_NOISE * condition**2 > STATISTIC_TOLERANCE else None


def _conditioning(condition: float) -> str:
    return "dependent or nearly dependent columns" if condition > 1e7 else f"condition number {condition:.2g}"


def refinable(rows: Rows, leeway: int) -> bool:
    return rows.access is Access.MEMORY and leeway * rows.n >= COLUMNS_PER_REFINED_TARGET * rows.k


def values_in(rows: Rows) -> int:
    return (rows.count or 0) * (rows.n + rows.k)
