"""Absolute loss: minimise Σ w·|b − Ax|, exactly.

Only the rows near the fit decide it: of the others, just the sign matters (Portnoy and Koenker, 1997). So a
quarter of the rows is solved first, in the same way. The rows well above that fit are merged into one, those
well below into another, and the interior-point method gets these two and a band of O(√(mn)) rows between them.
Rows that turn out to be on the wrong side join the band.

Each round solves for a correction to x, in coordinates where A is well conditioned, from residuals that are in
double-double if need be. The answer is returned only with its certificate: a y with AᵀWy = 0 and |y| ≤ 1 that
is sign(r) wherever r is not zero. Then Σ w·|r| = bᵀWy, which no other x can beat.
"""

from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, Integers, Mask, Matrix, column_norms, ratio
from footpoint.errors import ConvergenceError, physical_memory
from footpoint.factor.doubled import Doubled
from footpoint.factor.record import Estimate
from footpoint.factor.tall import Tall
from footpoint.methods.robust.interior_point import NOISE, interior_point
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

BAND = 4.0
"""The band's rows, over √(mn). It spans over twice the 2√(n/m) deviations by which a quarter's fit is off."""

FEW = 1 / 16
"""Rows on the wrong side move the fit little if they are under this share of the band."""

FEWEST_BANDED = 3000
"""With fewer rows, the fixed cost of a step outweighs what a band saves."""

SHORT_ROW = 16
"""NumPy and BLAS are slow along rows shorter than this, so such a matrix is stored by columns."""

POLISHED = 32 * ROUNDOFF
"""A round that misses by no more than this has left nothing to polish."""

CLOSE, MOST_POLISHES = 1e-6, 3
"""After a round that misses by less than the first, the next ones only polish its answer."""

MOST_ROUNDS = 40
"""One is usual. A round gains twelve digits or more on a start that gross outliers have spoilt."""


def absolute(problem: Tall, block: Block) -> Estimate:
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
    X = problem.equations.dependence.shortest(np.ascontiguousarray(x[:, :-1].T))
    intercept = x[:, -1] + factor.mean_A @ (x[:, :-1].T - X)
    error = max(float(violations.max()), 8 * ROUNDOFF) * min(problem.equations.cholesky.condition, WELL_CONDITIONED)
    return Estimate(X, intercept, norms, error, start.route.then("an interior point"), float(violations.max()))


@dataclass(frozen=True)
class _Design:
    """Z = [A[:, columns]·scales 1], which is formed for a few rows at a time. Its columns have unit mean square."""

    A: Matrix
    columns: Integers
    scales: Floats
    ones: bool
    weights: Floats
    """Their mean is about one."""
    leverage: Floats
    """Each row's length, over the usual one: how far an error in the fit moves its residual."""

    @property
    def width(self) -> int:
        return len(self.columns) + self.ones

    @staticmethod
    def of(A: Matrix, columns: Integers, scales: Floats, ones: bool, weights: Floats) -> "_Design":
        factors = np.zeros(A.shape[1])
        factors[columns] = scales

        def squares(block: Block) -> Floats:
            if block.sparse:
                return np.asarray(block.A.multiply(factors).power(2).sum(axis=1))
            return np.einsum("ij,ij,j->i", block.A, block.A, factors**2)  # type: ignore[no-any-return]

        lengths = np.sqrt((_as_rows(A).collect(squares) + ones) / max(len(columns) + ones, 1))
        return _Design(A, columns, scales, ones, weights, np.maximum(lengths, ROUNDOFF))

    def sample(self) -> tuple["_Design", Integers]:
        """A quarter of the rows or fewer, drawn by their influence on the fit and weighted to stand for all."""
        influence = self.weights * self.leverage
        chances = np.minimum(influence / (4 * influence.mean()), 1.0)
        rows = np.flatnonzero(np.random.default_rng(len(chances)).random(len(chances)) < chances)
        weights = self.weights[rows] / chances[rows]
        return replace(self, A=self.A[rows], weights=weights / weights.mean(), leverage=self.leverage[rows]), rows

    def times(self, z: Floats) -> Floats:
        x = np.zeros(self.A.shape[1])
        x[self.columns] = z[: len(self.columns)] * self.scales
        return _as_rows(self.A).collect(lambda block: block.A.dot(x) + (z[-1] if self.ones else 0.0))

    def sums(self, V: Floats | Mask) -> Floats:
        """V·W·Z, for V of shape (count, m)."""
        V = V * self.weights
        sums = ArrayRows(Block(self.A, V.T)).reduce(lambda block: block.B.T @ block.A)[:, self.columns] * self.scales
        return np.column_stack([sums, V.sum(axis=1)]) if self.ones else sums

    def matrix(self, rows: Mask, extra: Floats) -> Matrix:
        """These rows of Z, and the extra ones under them."""
        part, count = self.A[rows], len(self.columns)
        part = part if np.array_equal(self.columns, np.arange(part.shape[1])) else part[:, self.columns]
        if not isinstance(part, np.ndarray):
            from scipy import sparse

            part = sparse.hstack([part.multiply(self.scales), np.ones((part.shape[0], int(self.ones)))])
            return sparse.vstack([part, sparse.csr_array(extra)], format="csr")
        Z = np.empty((len(part) + len(extra), self.width), order="F" if self.width < SHORT_ROW else "C")
        np.multiply(part, self.scales, out=Z[: len(part), :count])
        Z[:, count:], Z[len(part) :] = 1.0, extra
        return Z


def _as_rows(A: Matrix) -> ArrayRows:
    return ArrayRows(Block(A, np.empty((A.shape[0], 0))))


def _coordinates(problem: Tall, block: Block) -> tuple[_Design, Doubled]:
    """A well-conditioned Z, and the basis P for which Z = [A 1]·P."""
    factor, equations, (m, n) = problem.factor, problem.equations, block.A.shape
    weights, root_weight = np.ones(m), sqrt(m)
    if block.weights is not None:
        root_weight = float(column_norms(np.sqrt(block.weights)))
        weights = block.weights / root_weight / root_weight * m
    kept, ones = np.sort(factor.kept), factor.centred
    basis = np.zeros((n + 1, factor.rank + ones))
    basis[-1, factor.rank :] = 1.0
    offset = ratio(equations.norms, equations.lengths)[kept].max(initial=1.0)
    tame = offset * equations.cholesky.condition <= WELL_CONDITIONED and not problem.moments.exponents.any()
    if tame or (block.sparse and 8.0 * m * n > DENSE_SHARE * physical_memory()):
        scales = root_weight / factor.norms[kept]
        basis[kept, np.arange(factor.rank)] = scales
        return _Design.of(block.A, kept, scales, ones, weights), Doubled.of(basis)
    basis[:n, : factor.rank] = factor.inverse * root_weight
    basis[-1, : factor.rank] = -factor.mean_A @ basis[:n, : factor.rank]
    Z = _residuals(replace(block, B=np.broadcast_to(0.0, (m, basis.shape[1]))), -Doubled.of(basis, True))
    return _Design.of(Z, np.arange(Z.shape[1]), np.ones(Z.shape[1]), False, weights), Doubled.of(basis)


def _residuals(block: Block, X: Doubled) -> Floats:
    return ArrayRows(block).collect(lambda part: residuals(part, part.B, X))


def _certified(design: _Design, basis: Doubled, block: Block, x: Doubled, target: int) -> tuple[Floats, float, float]:
    """x with its intercept, the residual norm, and the certificate's largest relative violation."""
    b = np.asarray(block.B[:, 0], dtype=np.float64)
    r, m = _residuals(block, x)[:, 0], len(b)
    centred = bool(basis.high[-1].any())
    distances = np.abs(b - middle(b) * centred)
    least = float(distances.min(initial=distances.max() or abs(b[0]) or 1.0, where=distances > 0))

    def size() -> float:
        """The spread of the fitted values; if they are all alike, how far the nearest other target is."""
        fitted = b - r
        level = float(design.weights @ fitted) / m * centred
        return max(float(design.weights @ np.abs(fitted - level)) / m, ROUNDOFF * abs(level), least)

    violation, polished = np.inf, 0
    for _ in range(MOST_ROUNDS):
        close = violation < CLOSE
        z, y = _solve(design, r, NOISE * size(), close=close) if design.width else (np.zeros(0), np.sign(r))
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


def _solve(design: _Design, b: Floats, noise: float, exact: bool = True, close: bool = False) -> tuple[Floats, Floats]:
    """The primal and the dual solution. `close` says that zero is a better guess than a sample would give."""
    m, width = len(b), design.width
    count = int(BAND * sqrt(m * width))
    if m < max(2 * count, FEWEST_BANDED):
        Z = design.matrix(np.ones(m, dtype=bool), np.empty((0, width)))
        return interior_point(Z, b, design.weights, noise)
    z = np.zeros(width)
    if not close:
        sample, rows = design.sample()
        z = _solve(sample, b[rows], noise, exact=False)[0]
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


def _nearest(design: _Design, r: Floats, count: int, noise: float) -> Mask:
    """The rows that the least change in the fit would bring to zero, with all that are there already."""
    distances = np.where(np.abs(r) > noise, np.abs(r) / design.leverage, 0.0)
    return np.asarray(distances <= np.partition(distances, count)[count])


def _solve_band(design: _Design, r: Floats, band: Mask, noise: float) -> tuple[Floats, Floats]:
    """The solutions when the rows outside the band are merged, by the sign of r, into two."""
    sides = np.array([side for side in ((r > 0) & ~band, (r < 0) & ~band) if side.any()]).reshape(-1, len(r))
    Z = design.matrix(band, design.sums(sides))
    b, weights = np.append(r[band], sides @ (design.weights * r)), np.append(design.weights[band], np.ones(len(sides)))
    step, dual = interior_point(Z, b, weights, noise)
    y = dual[len(dual) - len(sides) :] @ sides
    y[band] = dual[: len(dual) - len(sides)]
    return step, y
