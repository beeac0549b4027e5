"""From rows to a reduced problem, by the route that suits their shape."""

from footpoint.errors import require_memory
from footpoint.factor.accumulate import moments_size
from footpoint.factor.tall import Tall
from footpoint.factor.tiny import Tiny
from footpoint.factor.tolerances import RANK_TOLERANCE
from footpoint.factor.wide import UnitsTooUnequal, Wide
from footpoint.rows import Rows

type Reduction = Tall | Wide | Tiny
"""Each has a `factor`, a factor `over_columns`, the `root` of [A B], a `route` and a `solve`."""


def reduce(rows: Rows, centre: bool, covariance: bool = False, tolerance: float = RANK_TOLERANCE) -> Reduction:
    """Read the rows. `covariance` asks for what `root` needs; `tolerance` is that of the rank."""
    if rows.count is not None:
        if rows.count < rows.n:  # the rows take less memory than their moments would
            whole = rows.load()
            if len(whole.weighted_rows()):
                try:
                    return Wide(whole, centre, tolerance)
                except UnitsTooUnequal:
                    purpose = "a wide problem whose columns differ in size by over 1e14, or are of extreme size,"
                    require_memory(moments_size(rows.n, rows.n + rows.k), purpose, "give the columns similar units")
        covariance = covariance and rows.k <= rows.count  # likewise
    return Tall.from_rows(rows, centre, covariance, tolerance)
