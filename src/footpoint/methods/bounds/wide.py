"""Bounds on so many more columns than rows that no n × n matrix may be formed.

Without a penalty, no more columns are free than there are rows. So the active-set method is given only those
that are free or pulled hardest, again and again, and one product with R shows which come next.

A penalty may free any number of columns. Then the m multipliers y are the better unknowns: x = clip(Rᵀy), where
c − Rx − λy = 0. That is the gradient of a concave, piecewise quadratic function, which Newton's method maximises.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, Mask, column_norms, ratio
from footpoint.factor.record import Estimate, Factor

LEAST_BATCH = 128
"""Columns offered at a time, if the rows are fewer: a smaller problem is solved no sooner."""

SETTLED = 8 * ROUNDOFF
"""A violation this small is the rounding error of the gradient itself."""

TRUSTED = 1e-14
"""A penalty far below the columns' squares can stall the multipliers short of this. The search then goes on."""

MOST_STEPS = 2000
"""Newton's method needs ten or so, but hundreds where narrow bounds meet columns of very unequal size."""


@dataclass(frozen=True)
class Target:
    """One target's problem. The bounds are (n,)."""

    factor: Factor
    lengths: Floats
    ridge: float
    lower: Floats
    upper: Floats

    def optimum(self, among: Callable[[Factor, Floats, Floats, Floats, Floats], Estimate]) -> tuple[Floats, float]:
        """x and its estimated error. `among` solves a narrow problem, given ridges, bounds and a start."""
        x, error, batch = np.clip(0.0, self.lower, self.upper), ROUNDOFF, max(2 * len(self.factor.R), LEAST_BATCH)
        untried = self.ridge > 0
        while (pulls := self.violations(x)).max() > SETTLED:
            offered = self._free(x)
            hardest = np.argpartition(-pulls, batch)[:batch]
            offered[hardest[pulls[hardest] > 0]] = True
            columns = (v[offered, None] for v in (self.lower, self.upper, x))
            estimate = among(self._narrowed(offered, x), np.array([self.ridge]), *columns)
            step, x[offered], error = estimate.X[:, 0] - x[offered], estimate.X[:, 0], estimate.error
            # Free columns that span the rows leave the rest to the penalty, whose pull may be under rounding.
            if untried and self._free(x).sum() >= len(self.factor.R):
                (found, doubt), untried = self._by_multipliers(x), False
                if self.violations(found).max() <= TRUSTED:
                    return found, doubt
            if not np.abs(step) @ self.lengths[offered] > SETTLED * self._reach(x):
                break
        return x, error

    def violations(self, x: Floats) -> Floats:
        """(n,): the gradient that the bounds let x follow, in the measure of the optimality tolerance."""
        pull = self._residual(x) @ self.factor.R - self.ridge * x
        inward = np.maximum(pull * (x < self.upper), -pull * (x > self.lower))
        return ratio(ratio(inward, self.factor.norms), self._reach(x))

    def _free(self, x: Floats) -> Mask:
        return np.asarray((x > self.lower) & (x < self.upper) & (x != 0))

    def _narrowed(self, offered: Mask, x: Floats) -> Factor:
        factor = self.factor
        by_column = {name: getattr(factor, name)[..., offered] for name in ("R", "norms", "mean_A", "identified")}
        return replace(factor, C=self._residual(x * ~offered)[:, None], **by_column)

    def _by_multipliers(self, x: Floats) -> tuple[Floats, float]:
        # Rᵀy is updated, never recomputed, so that the steps correct its rounding errors too.
        R, free = self.factor.R, (x > self.lower) & (x < self.upper)
        y, unclipped = np.zeros(len(R)), np.zeros(len(x))
        lift = _lift(R, self.factor.rank)

        def curvature(free: Mask) -> tuple[Floats, Floats]:
            values, V = np.linalg.eigh((columns := R[:, free]) @ columns.T + lift)
            return np.maximum(values, 0.0), V

        for _ in range(MOST_STEPS):
            x = np.clip(unclipped, self.lower, self.upper)
            gap = self._residual(x) - self.ridge * y
            if column_norms(gap) <= SETTLED * self._reach(x):
                break
            values, V = curvature(free)
            step = V @ (gap @ V / (values + self.ridge))
            share = self._share(unclipped, shift := step @ R, float(step @ gap), self.ridge * float(step @ step))
            y, unclipped = y + share * step, unclipped + share * shift
            free = (unclipped > self.lower) & (unclipped < self.upper)
        squares = 1 + self.lengths[free].max(initial=0.0) ** 2 / (curvature(free)[0][0] + self.ridge)
        misfit = ratio(column_norms(self._residual(x)), max(column_norms(self.lengths * x), self.factor.spread()[0]))
        return x, float(SETTLED * (np.sqrt(squares * len(x)) + squares * misfit))

    def _share(self, unclipped: Floats, shift: Floats, rise: float, bend: float) -> float:
        """How much of a step to take: all, or as much as goes uphill."""
        from scipy.optimize import brentq

        x = np.clip(unclipped, self.lower, self.upper)

        def slope(share: float) -> float:
            return float(rise - share * bend - shift @ (np.clip(unclipped + share * shift, self.lower, self.upper) - x))

        return 1.0 if slope(1.0) >= 0 or rise <= 0 else float(brentq(slope, 0, 1, xtol=1e-300, rtol=1e-8, disp=False))

    def _residual(self, x: Floats) -> Floats:
        return self.factor.C[:, 0] - self.factor.R @ x

    def _reach(self, x: Floats) -> float:
        return float(column_norms(self.factor.C[:, 0]) + self.lengths @ np.abs(x))


def _lift(R: Floats, rank: int) -> Floats | float:
    """Curvature along the rows' dependences, such as centring leaves. They move no x, but rounding over λ would."""
    if not 0 < rank < len(R):
        return 0.0
    values, V = np.linalg.eigh(R @ R.T)
    return np.asarray(abs(values[-rank]) * V[:, :-rank] @ V[:, :-rank].T)
