"""Absolute loss: minimise Σ w·|b − Ax|, exactly.

Each round solves for a correction to x, in coordinates where A is well conditioned, from residuals that are in
double-double if need be. The answer is returned only with its certificate: a y with AᵀWy = 0 and |y| ≤ 1 that
is sign(r) wherever r is not zero. Then Σ w·|r| = bᵀWy, which no other x can beat.
"""

from dataclasses import replace
from math import sqrt

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, column_norms, ratio
from footpoint.errors import ConvergenceError, physical_memory
from footpoint.factor.doubled import Doubled
from footpoint.factor.record import Estimate
from footpoint.factor.tall import Tall
from footpoint.factor.tiny import Tiny
from footpoint.methods.components import in_row_space
from footpoint.methods.robust.bands import banded
from footpoint.methods.robust.design import Design
from footpoint.methods.robust.interior_point import NOISE
from footpoint.methods.robust.median import middle
from footpoint.methods.robust.survey import residuals
from footpoint.rows import ArrayRows, Block

TOLERANCE = 1e-12
"""For a residual that counts as zero, relative to the fitted values, and for AᵀWy, relative to its terms."""

WELL_CONDITIONED = 100.0
"""Up to this condition number, offsets included, scaling the columns is change of coordinates enough."""

OFFSET = 16.0
"""Float64 residuals serve a first round if, besides, the target's mean is within this many deviations of zero."""

DENSE_SHARE = 1 / 16
"""A sparse matrix is made dense in better coordinates only if that takes no more of the memory than this."""

POLISHED = 32 * ROUNDOFF
"""A round that misses by no more than this has left nothing to polish."""

CLOSE, MOST_POLISHES = 1e-6, 3
"""After a round that misses by less than the first, the next ones only polish its answer."""

MOST_ROUNDS = 40
"""One is usual. A round gains twelve digits or more on a start that gross outliers have spoilt."""


def absolute(problem: Tall | Tiny, block: Block) -> Estimate:
    """The optimum for each target. `problem` is the reduction of `block`, whose weights are all positive.

    Raises:
        ConvergenceError: No certificate was found.
    """
    start, factor = problem.solve(), problem.factor
    design, basis = _coordinates(problem, block)
    cancelling = (np.abs(factor.mean_B) * factor.root_weight > OFFSET * factor.spread()) | (design.A is not block.A)
    starts = np.vstack([start.X, start.intercept])
    fits = [
        _certified(design, basis, replace(block, B=block.B[:, [t]]), Doubled.of(starts[:, [t]], cancelling[t]), t)
        for t in range(block.B.shape[1])
    ]
    x, norms, violations = map(np.array, zip(*fits, strict=True))
    X = in_row_space(problem, np.ascontiguousarray(x[:, :-1].T))
    intercept = x[:, -1] + factor.mean_A @ (x[:, :-1].T - X)
    error = max(float(violations.max()), 8 * ROUNDOFF) * min(problem.condition, WELL_CONDITIONED)
    return Estimate(X, intercept, norms, error, start.route.then("an interior point"), float(violations.max()))


def _coordinates(problem: Tall | Tiny, block: Block) -> tuple[Design, Doubled]:
    """A well-conditioned Z, and the basis P for which Z = [A 1]·P."""
    factor, (m, n) = problem.factor, block.A.shape
    weights, root_weight = np.ones(m), sqrt(m)
    if block.weights is not None:
        root_weight = float(column_norms(np.sqrt(block.weights)))
        weights = block.weights / root_weight / root_weight * m
    kept, ones = np.sort(factor.kept), factor.centred
    basis = np.zeros((n + 1, factor.rank + ones))
    basis[-1, factor.rank :] = 1.0
    offset = ratio(factor.norms, column_norms(factor.R))[kept].max(initial=1.0)
    tame = offset * problem.condition <= WELL_CONDITIONED and (
        isinstance(problem, Tiny) or not problem.moments.exponents.any()
    )
    if tame or (block.sparse and 8.0 * m * n > DENSE_SHARE * physical_memory()):
        scales = root_weight / factor.norms[kept]
        basis[kept, np.arange(factor.rank)] = scales
        return Design.of(block.A, kept, scales, ones, weights), Doubled.of(basis)
    basis[:n, : factor.rank] = factor.inverse * root_weight
    basis[-1, : factor.rank] = -factor.mean_A @ basis[:n, : factor.rank]
    Z = _residuals(replace(block, B=np.broadcast_to(0.0, (m, basis.shape[1]))), -Doubled.of(basis, True))
    return Design.of(Z, np.arange(Z.shape[1]), np.ones(Z.shape[1]), False, weights), Doubled.of(basis)


def _residuals(block: Block, X: Doubled) -> Floats:
    return ArrayRows(block).collect(lambda part: residuals(part, part.B, X))


def _certified(design: Design, basis: Doubled, block: Block, x: Doubled, target: int) -> tuple[Floats, float, float]:
    """x with its intercept, the residual norm, and the certificate's largest relative violation."""
    b = np.asarray(block.B[:, 0], dtype=np.float64)
    r, m = _residuals(block, x)[:, 0], len(b)
    centred = bool(basis.high[-1].any())
    distances = np.abs(b - middle(b) * centred)
    least = float(distances.min(initial=distances.max() or abs(b[0]) or 1.0, where=distances > 0))
    least = max(least, middle(distances))  # the nearest may differ from the median only by rounding

    def size() -> float:
        """The spread of the fitted values; if they are all alike, how far the other targets are."""
        fitted = b - r
        level = float(design.weights @ fitted) / m * centred
        return max(float(design.weights @ np.abs(fitted - level)) / m, ROUNDOFF * abs(level), least)

    violation, polished = np.inf, 0
    for _ in range(MOST_ROUNDS):
        close = violation < CLOSE
        z, y = banded(design, r, NOISE * size(), close=close) if design.width else (np.zeros(0), np.sign(r))
        x = x + (basis.T * Doubled.of(z[:, None], x.extended)).sum()[:, None]
        r = _residuals(block, x)[:, 0]
        slackness = float(((np.abs(r) - y * r) / np.maximum(design.leverage, 1.0)).max()) / size()
        violation = max(slackness, float(np.abs(design.sums(y[None])).max(initial=0.0)) / m)
        if violation <= (TOLERANCE if close else POLISHED):
            norm = column_norms(r if block.weights is None else r * np.sqrt(block.weights))
            return x.high[:, 0], float(norm), violation
        if (polished := polished + close) == MOST_POLISHES:
            break
        if not x.extended:
            x = Doubled.of(x, True)
            r = _residuals(block, x)[:, 0]
    raise ConvergenceError(
        f"the absolute-loss fit of target {target} misses its optimality conditions by {violation:.0e}: columns "
        'may be all but dependent, or weights out of all proportion. Remove a column, or use loss="huber"'
    )
