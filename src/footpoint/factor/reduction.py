"""From rows to a reduced problem, by the route that suits their shape."""

from contextlib import suppress
from typing import TypeAlias

import numpy as np

from footpoint.factor.tall import Tall
from footpoint.factor.tolerances import RANK_TOLERANCE
from footpoint.factor.wide import UnitsTooUnequal, Wide
from footpoint.rows import Access, Rows

Reduction: TypeAlias = Tall | Wide
"""Either has a `factor`, a factor `over_columns`, the `root` of [A B], a `route` and a `solve`."""


def reduce(rows: Rows, centre: bool, covariance: bool = False, tolerance: float = RANK_TOLERANCE) -> Reduction:
    """Read the rows. `covariance` asks for what `root` needs; `tolerance` is that of the rank."""
    if rows.access is Access.MEMORY and rows.count is not None:
        if rows.count < rows.n:
            whole = rows.load()
            if len(whole) > centre and (whole.weights is None or np.count_nonzero(whole.weights) > centre):
                with suppress(UnitsTooUnequal):
                    return Wide(whole, centre, tolerance)
        covariance = covariance and rows.k <= rows.count  # otherwise B is smaller than its covariance
    return Tall.from_rows(rows, centre, covariance, tolerance)
