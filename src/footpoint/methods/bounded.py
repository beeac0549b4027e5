"""Least squares between bounds: minimise ‖√w·(b − Ax)‖² + λ‖x‖² subject to lower ≤ x ≤ upper.

The factor turns this into ‖c − Rx‖², whatever the number of rows. The problem is convex, so x is the optimum
if and only if each entry of the gradient Rᵀ(c − Rx) − λx is zero or pushes against a bound that x meets.

Unlike the free problem, this one leaves a residual in c − Rx, which multiplies the rounding of R by κ². So
unless A is well conditioned, R and c are taken in double-double.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, Integers, Mask, column_norms, ratio
from footpoint.errors import ConvergenceError, require_memory
from footpoint.factor.accumulate import Plan, block_moments
from footpoint.factor.doubled import Doubled
from footpoint.factor.normal import NormalEquations
from footpoint.factor.record import Estimate, Factor, Precision, Route
from footpoint.factor.reduction import Reduction
from footpoint.factor.tall import Tall, extended_moments
from footpoint.factor.tolerances import EXTENDED_NOISE, RANK_TOLERANCE
from footpoint.methods.bounded_wide import LEAST_BATCH, Target
from footpoint.rows import Block
from footpoint.rows.threads import THREADS, threaded_map

OPTIMALITY_TOLERANCE = 1e-12
"""For the gradient that the bounds leave, with columns of unit length, relative to the terms of c − Rx."""

WIDE = 4
"""With this many times more columns than rows, it is faster to search a few of them at a time."""

SHARE_WORK = 1 << 16
"""Targets times n² in one thread's share: with less, waking the thread would cost more than it saves."""

MOST_TARGETS = 1 << 12
"""A share with no more targets than this stays in cache."""


def bounded(
    problem: Reduction | Factor, ridges: Floats, lower: Floats, upper: Floats, start: Floats | None = None
) -> Estimate:
    """The optimum for each target. The bounds are (n, k); `start` may guess at X, to shorten the search.

    Raises:
        ConvergenceError: The answer does not meet its optimality conditions.
    """
    if isinstance(problem, Tall):
        return _from_moments(problem, ridges, lower, upper, start)
    if isinstance(problem, Factor):
        factor, route = problem, Route(Precision.PLAIN, "from a factor")
    else:
        factor, route = problem.over_columns, problem.route
    if len(lower) > WIDE * max(len(factor.R), LEAST_BATCH):
        return _target_by_target(factor, route, ridges, lower, upper)
    return _from_factor(factor, route, ridges, lower, upper, start)


@dataclass(frozen=True)
class _Scaled:
    """R and C with their columns divided by 2**exponents, and the uncentred norms of R's in the same units."""

    R: Doubled
    C: Doubled
    exponents_A: Integers
    exponents_B: Integers
    norms: Floats
    identified: Mask

    @property
    def to_user(self) -> Integers | int:
        """The exponents that take X to the user's units."""
        plain = not (self.exponents_A.any() or self.exponents_B.any())
        return 0 if plain else self.exponents_B - self.exponents_A[:, None]


@dataclass(frozen=True)
class _Optimum:
    X: Floats
    scaled: Doubled
    """X in the units of `_Scaled`, and in its precision."""
    violation: float
    sensitivities: Floats
    """(k,): about the squared condition number of the free columns; zero in float64."""


def _from_moments(problem: Tall, ridges: Floats, lower: Floats, upper: Floats, start: Floats | None) -> Estimate:
    shared = float(ridges.min())
    equations, route = _equations(problem, shared)
    cholesky, n = equations.cholesky, len(lower)
    R = cholesky.R[:, np.argsort(cholesky.order)]
    scaled = _Scaled(
        R, equations.C, equations.exponents_A, equations.exponents_B, equations.norms, problem.factor.identified
    )
    guess = equations.first.X.ldexp(scaled.to_user).high if start is None else start
    optimum = _optimum(scaled, ridges - shared, lower, upper, guess)
    error = equations.contraction if cholesky.rank == n else np.inf
    if equations.extended:
        error = min(error, equations.noise * optimum.sensitivities.max())
    intercept = equations.mean_B - equations.at_mean(optimum.scaled)
    return Estimate(
        optimum.X,
        intercept.ldexp(equations.exponents_B - equations.exponent_ones).high,
        problem.factor.residual(optimum.X),
        error + 2 * ROUNDOFF,
        route.then("an active set"),
        optimum.violation,
    )


def _equations(problem: Tall, ridge: float) -> tuple[NormalEquations, Route]:
    """Equations that are accurate as they stand, since no refinement follows."""
    equations, centre = problem.equations, problem.equations.centre
    route = replace(problem.route, refinements=0)
    if ridge:
        equations = NormalEquations.cheapest(problem.moments, centre, ridge=ridge)
    if equations.extended or problem.rows is None or equations.accurate(equations.first):
        return equations, route
    moments = extended_moments(problem.rows, centre)
    return NormalEquations(moments, centre, ridge), replace(route, precision=Precision.EXTENDED)


def _from_factor(
    factor: Factor, route: Route, ridges: Floats, lower: Floats, upper: Floats, start: Floats | None
) -> Estimate:
    """From float64 R and C, whose rounding gives X an error of u·(κ + κ²·‖c − Rx‖)."""
    exponents_A = np.frexp(np.maximum(factor.norms, np.sqrt(ridges.max())))[1].astype(np.intp)
    exponents_B = np.frexp(column_norms(factor.C))[1].astype(np.intp)
    R, C = Doubled.of(np.ldexp(factor.R, -exponents_A), True), Doubled.of(np.ldexp(factor.C, -exponents_B))
    scaled = _Scaled(R, C, exponents_A, exponents_B, np.ldexp(factor.norms, -exponents_A), factor.identified)
    optimum = _optimum(scaled, ridges, lower, upper, np.zeros(lower.shape) if start is None else start)
    X, squares = optimum.X, optimum.sensitivities
    size = np.maximum(column_norms(column_norms(factor.R)[:, None] * X), factor.spread())
    misfit = ratio(column_norms(factor.C - factor.R @ X), size)
    errors = 4 * ROUNDOFF * (np.sqrt(squares) + squares * misfit) + EXTENDED_NOISE * squares
    return Estimate.of(factor, X, float(errors.max()), route.then("an active set"), optimum.violation)


def _target_by_target(factor: Factor, route: Route, ridges: Floats, lower: Floats, upper: Floats) -> Estimate:
    lengths = column_norms(factor.R)

    def solve(t: int) -> tuple[Floats, float, float]:
        own = replace(factor, C=factor.C[:, [t]], leftover=factor.leftover[[t]], mean_B=factor.mean_B[[t]])
        target = Target(own, lengths, float(ridges[t]), lower[:, t], upper[:, t])
        x, error = target.optimum(lambda narrow, *rest: _from_factor(narrow, route, *rest))
        return x, error, target.violations(x).max()

    X, errors, violations = map(np.array, zip(*threaded_map(solve, range(len(ridges))), strict=True))
    return Estimate.of(factor, X.T, float(errors.max()), route.then("an active set"), _checked(violations))


def _optimum(scaled: _Scaled, ridges: Floats, lower: Floats, upper: Floats, start: Floats) -> _Optimum:
    """The search, in the precision of R, with the targets shared among the threads."""
    from footpoint.kernels.active_set import minimise
    from footpoint.kernels.free_set import Quadratic

    (n, k), to_user = lower.shape, scaled.to_user
    require_memory(16.0 * n * n * (3 + 2 * min(k, THREADS)), f"bounds on {n:,} columns", "use fewer columns")
    G = _gram(scaled.R)
    # A dependent column's gradient is only as small as the rank tolerance makes it, which goes by its norm.
    units = ratio(1.0, np.where(scaled.identified, np.sqrt(G.high.diagonal()), scaled.norms))
    quadratic = Quadratic.of(scaled.R.parts, G.parts, units, (RANK_TOLERANCE * scaled.norms) ** 2)
    penalties = np.ldexp(ridges, -2 * scaled.exponents_A[:, None]) if ridges.any() else 0.0
    with np.errstate(over="ignore"):  # a bound out of range is as good as none
        least, most, guess = (Doubled.of(M).ldexp(-to_user).high for M in (lower, upper, start))
    inputs = scaled.C.parts, least, most, np.broadcast_to(penalties, (n, k)), guess
    X = Doubled(np.empty((len(scaled.R.parts), n, k)))

    def search(targets: slice) -> Floats:
        return minimise(quadratic, *(M[..., targets] for M in (*inputs, X.parts)))

    shares = _shares(n, k)
    violations, sensitivities = np.hstack([*(threaded_map if len(shares) > 1 else map)(search, shares)])
    # Scaling is exact, unless it underflows.
    restored = np.clip(X.ldexp(to_user).high, lower, upper) if np.ndim(to_user) else X.high
    return _Optimum(restored, X, _checked(violations), sensitivities)


def _checked(violations: Floats) -> float:
    if not violations.max() <= OPTIMALITY_TOLERANCE:
        raise ConvergenceError(
            f"the bounded fit of target {violations.argmax()} misses its optimality conditions by "
            f"{violations.max():.0e}: columns are all but dependent, or a bound is out of all proportion to "
            "the data. Add a ridge, or check the bounds"
        )
    return float(violations.max())


def _gram(R: Doubled) -> Doubled:
    if not R.extended:
        return Doubled.of(R.high.T @ R.high)
    plan = Plan(ones=False, shift=np.zeros(R.high.shape[1]), extended=True)
    moments = block_moments(Block(R.high, R.high[:, :0]), plan)
    mixed = R.high.T @ R.parts[1]
    return moments.scaled(0 * moments.exponents).gram.symmetric() + np.asarray(mixed + mixed.T)


def _shares(n: int, k: int) -> list[slice]:
    count = max(min(k * n * n // SHARE_WORK, THREADS, k), -(-k // MOST_TARGETS))
    return [slice(*span) for span in pairwise(k * share // count for share in range(count + 1))]
