"""The absolute loss on many rows, from a band of them (Portnoy and Koenker, 1997).

Only the rows near the fit decide it: of the others, just the sign matters. So a quarter of the rows is solved
first, in the same way. The rows well above that fit are merged into one, those well below into another, and the
interior-point method gets these two and a band of O(√(mn)) rows between them. Rows that turn out to be on the
wrong side join the band.
"""

from math import sqrt

import numpy as np

from footpoint.arrays import Floats, Mask
from footpoint.methods.robust.design import Design
from footpoint.methods.robust.interior_point import NOISE, interior_point

BAND = 4.0
"""The band's rows, over √(mn). It spans over twice the 2√(n/m) deviations by which a quarter's fit is off."""

FEW = 1 / 16
"""Rows on the wrong side move the fit little if they are under this share of the band."""

FEWEST_BANDED = 3000
"""With fewer rows, the fixed cost of a step outweighs what a band saves."""


def banded(design: Design, b: Floats, noise: float, exact: bool = True, close: bool = False) -> tuple[Floats, Floats]:
    """The primal and the dual solution. `close` says that zero is a better guess than a sample would give."""
    m, width = len(b), design.width
    count = int(BAND * sqrt(m * width))
    if m < max(2 * count, FEWEST_BANDED):
        Z = design.matrix(np.ones(m, dtype=bool), np.empty((0, width)))
        return interior_point(Z, b, design.weights, noise)
    z = np.zeros(width)
    if not close:
        sample, rows = design.sample()
        z = banded(sample, b[rows], noise, exact=False)[0]
    r, noise = b - design.times(z), max(noise, NOISE * float(np.abs(z).sum()))
    band, recentred = _nearest(design, r, count, noise), False
    while True:
        step, y = _solve_band(design, r, band, noise)
        after = r - design.times(step)
        wrong = ~band & (np.abs(after) - y * after > noise)
        if np.count_nonzero(wrong) > count * FEW:  # the band was too narrow to hold the fit
            count = min(2 * count, m - 1)
            band |= _nearest(design, r, count, noise)
        elif not (exact and wrong.any()):
            return z + step, y
        elif recentred:
            band |= wrong
        else:  # the fit is all but found, so a narrow band about it will do
            z, r, count, recentred = z + step, after, max(count // 4, 2 * width), True
            band = _nearest(design, r, count, noise) | wrong


def _nearest(design: Design, r: Floats, count: int, noise: float) -> Mask:
    """The rows that the least change in the fit would bring to zero, with all that are there already."""
    distances = np.where(np.abs(r) > noise, np.abs(r) / design.leverage, 0.0)
    return np.asarray(distances <= np.partition(distances, count)[count])


def _solve_band(design: Design, r: Floats, band: Mask, noise: float) -> tuple[Floats, Floats]:
    """The solutions when the rows outside the band are merged, by the sign of r, into two."""
    sides = np.array([side for side in ((r > 0) & ~band, (r < 0) & ~band) if side.any()]).reshape(-1, len(r))
    Z = design.matrix(band, design.sums(sides))
    b, weights = np.append(r[band], sides @ (design.weights * r)), np.append(design.weights[band], np.ones(len(sides)))
    step, dual = interior_point(Z, b, weights, noise)
    y = dual[len(dual) - len(sides) :] @ sides
    y[band] = dual[: len(dual) - len(sides)]
    return step, y
