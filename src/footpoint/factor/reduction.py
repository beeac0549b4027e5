"""From rows to a reduced problem, by the route that suits their shape."""

from contextlib import suppress
from typing import TypeAlias

from footpoint.factor.tall import Tall
from footpoint.factor.tolerances import RANK_TOLERANCE
from footpoint.factor.wide import UnitsTooUnequal, Wide
from footpoint.rows import Access, Rows

Reduction: TypeAlias = Tall | Wide
"""Either has a `factor`, a factor `over_columns`, the `root` of [A B], a `route` and a `solve`."""


def reduce(rows: Rows, centre: bool, covariance: bool = False, tolerance: float = RANK_TOLERANCE) -> Reduction:
    """Read the rows. `covariance` asks for what `root` needs; `tolerance` is that of the rank."""
    if rows.count is not None and rows.access is not Access.ONCE:
        if rows.count < rows.n:  # the rows take less memory than their moments would
            whole = rows.load()
            if len(whole.weighted_rows()) > centre:
                with suppress(UnitsTooUnequal):
                    return Wide(whole, centre, tolerance)
        covariance = covariance and rows.k <= rows.count  # likewise
    return Tall.from_rows(rows, centre, covariance, tolerance)
