"""A tiny, well-conditioned problem as the other methods see it, without the tall route's bookkeeping."""

from dataclasses import replace
from math import sqrt

from footpoint.arrays import Floats, Integers
from footpoint.factor.direct import direct_fit, is_tiny
from footpoint.factor.record import Estimate, Factor
from footpoint.factor.tall import Tall
from footpoint.factor.tolerances import PLAIN_NOISE
from footpoint.rows import ArrayRows, Block, Rows


def tiny_block(rows: Rows) -> Block | None:
    """The rows, if they are few, dense and at hand."""
    small = isinstance(rows, ArrayRows) and is_tiny(rows.count, rows.n, rows.k) and not rows.whole.sparse
    return rows.load() if small else None


class Tiny:
    """It answers the same questions as `Tall`."""

    def __init__(self, block: Block, fit: Estimate, factor: Factor) -> None:
        self.block, self.fit, self.factor, self.over_columns = block, fit, factor, factor
        self.route, self.noise, self.condition = fit.route, fit.error, sqrt(fit.error / PLAIN_NOISE)

    @staticmethod
    def of(rows: Rows, centre: bool) -> Tiny | None:
        block = tiny_block(rows)
        found = None if block is None else direct_fit(block, centre, 0.0)
        return None if found is None else Tiny(rows.load(), *found)

    def solve(self, ridge: float = 0.0, targets: Integers | slice = slice(None)) -> Estimate:
        if not ridge and isinstance(targets, slice):
            return self.fit
        own, centre = replace(self.block, B=self.block.B[:, targets]), self.factor.centred
        found = direct_fit(own, centre, ridge)
        return found[0] if found else Tall.from_rows(ArrayRows(own), centre).solve(ridge)

    def root(self, of_A: bool) -> Floats:
        return self.block.as_root(self.factor.centred, of_A)
