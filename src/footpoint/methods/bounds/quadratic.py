"""The least of xᵀGx − 2·crossᵀx + λ‖x‖² between bounds, for each target.

G has a relative error ε, so the optimum has one of εκ², where κ is the condition number of the columns that are
off their bounds. As for the free problem, a gradient from the rows then corrects it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, Integers, Mask, column_norms, ratio
from footpoint.errors import require_memory
from footpoint.factor.accumulate import Plan, block_moments
from footpoint.factor.doubled import Doubled
from footpoint.factor.normal import NormalEquations
from footpoint.factor.refine import MOST_PASSES
from footpoint.factor.tolerances import EXTENDED_NOISE, PLAIN_NOISE, RANK_TOLERANCE
from footpoint.rows import Block
from footpoint.rows.threads import THREADS, threaded_map

if TYPE_CHECKING:
    from footpoint.kernels.free_set import Matrices

SHARE_WORK = 1 << 17
"""Targets times n² in one thread's share: with less, waking the thread would cost more than it saves."""

MOST_TARGETS = 1 << 12
"""A share with no more targets than this stays in cache."""

SURE = 1e-13
"""Under this error for all columns together, it is not worth estimating that for the free ones."""


@dataclass(frozen=True)
class Task:
    """What belongs to each target, in the units of the quadratic. All but the sizes are (n, k)."""

    cross: Doubled
    sizes: Floats
    """The targets' norms."""
    penalties: Floats
    lower: Floats
    upper: Floats
    negligible: float = 0.0
    """A gradient under this, for a column of unit length, frees no column."""


@dataclass(frozen=True)
class Optimum:
    """Each estimate is (k,)."""

    X: Doubled
    """In the units of the quadratic."""
    violations: Floats
    """The gradient that the bounds leave, with columns of unit length, relative to the terms of b − Ax."""
    squares: Floats
    """About κ². Infinite if the precision of G cannot settle the answer."""
    errors: Floats
    refinements: int = 0


@dataclass(frozen=True)
class Quadratic:
    """The moments of A and B, with their columns divided by 2**exponents."""

    G: Doubled
    """Valid from the diagonal on."""
    cross: Doubled
    sizes: Floats
    """(k,): of the targets."""
    exponents_A: Integers
    exponents_B: Integers
    norms: Floats
    """Of A's columns, uncentred."""
    identified: Mask
    rank: int
    noise: float
    """The relative error of G."""
    condition: float = np.inf
    """Of all the columns, if that is known."""
    tolerance: float = RANK_TOLERANCE

    @staticmethod
    def of_equations(equations: NormalEquations, identified: Mask) -> Quadratic:
        """Without their penalty."""
        moments, cholesky, n = equations.moments, equations.cholesky, len(identified)
        gram = moments.centred()[0] if equations.centre else moments.gram
        return Quadratic(
            *(gram[:n, :n], equations.cross, equations.lengths_B, equations.exponents_A, equations.exponents_B),
            *(equations.norms, identified, cholesky.rank, equations.noise),
            cholesky.condition if cholesky.rank == n else np.inf,
            equations.tolerance,
        )

    @staticmethod
    def of_rows(
        R: Floats, C: Floats, norms: Floats, identified: Mask, rank: int, extended: bool, ridge: float = 0.0
    ) -> tuple[Quadratic, Block]:
        """Of ‖C − RX‖², with R and C in its units. `ridge` is the greatest penalty."""
        n, sizes = len(norms), column_norms(C)
        of_A, of_B = (np.frexp(values)[1].astype(np.intp) for values in (np.maximum(norms, np.sqrt(ridge)), sizes))
        R, C, norms, sizes = np.ldexp(R, -of_A), np.ldexp(C, -of_B), np.ldexp(norms, -of_A), np.ldexp(sizes, -of_B)
        if extended:
            moments = block_moments(Block(R, C), Plan(False, np.zeros(n + len(sizes)), extended=True))
            gram = moments.scaled(0 * moments.exponents).gram
            G, cross, noise = gram[:, :n], gram[:, n:], EXTENDED_NOISE
        else:
            G, cross, noise = Doubled.of(R.T @ R), Doubled.of(R.T @ C), PLAIN_NOISE
        return Quadratic(G, cross, sizes, of_A, of_B, norms, identified, rank, noise), Block(R, C)

    def scaled(self, X: Floats) -> Floats:
        """From the user's units."""
        with np.errstate(over="ignore"):  # a bound out of range is as good as none
            return Doubled.of(X).ldexp(-self._to_user).high

    def restored(self, X: Doubled, lower: Floats, upper: Floats) -> Floats:
        """In the user's units, and within these bounds even if scaling them underflowed."""
        return np.clip(X.ldexp(self._to_user).high, lower, upper) if np.ndim(self._to_user) else X.high

    def task(self, ridges: Floats, lower: Floats, upper: Floats) -> Task:
        """From the user's units."""
        penalties = np.ldexp(ridges, -2 * self.exponents_A[:, None]) if ridges.any() else np.zeros(len(ridges))
        lower, upper = self.scaled(lower), self.scaled(upper)
        return Task(self.cross, self.sizes, np.broadcast_to(penalties, lower.shape), lower, upper)

    def optimum(self, task: Task, start: Floats) -> Optimum:
        """`start` guesses at which bounds are met. The targets are shared among the threads."""
        from footpoint.kernels.active_set import minimise

        (n, k), matrices, sure = start.shape, self._matrices, self.noise * self.condition**2 <= SURE
        X, most = Doubled(np.empty((len(self.G.parts), n, k))), n if task.penalties.any() else self.rank
        arrays = task.cross.parts[: len(X.parts)], task.sizes, task.lower, task.upper, task.penalties, start, X.parts

        def search(targets: slice) -> Floats:
            return minimise(matrices, most, task.negligible, not sure, *(M[..., targets] for M in arrays))

        count = max(min(k * n * n // SHARE_WORK, THREADS, k), -(-k // MOST_TARGETS))
        shares = [slice(*span) for span in pairwise(k * share // count for share in range(count + 1))]
        violations, squares = np.hstack([*threaded_map(search, shares)]) if count > 1 else search(shares[0])
        squares = np.minimum(squares, self.condition**2)
        return Optimum(X, violations, squares, self.noise * squares + 2 * ROUNDOFF)

    def refined(self, task: Task, optimum: Optimum, pull: Callable[[Doubled], Doubled], aim: float) -> Optimum:
        """Corrected until its error is under `aim`, or stops falling. `pull` gives Aᵀ(b − Ax) in double-double."""
        last = np.inf
        while optimum.errors.max() > aim and optimum.refinements < MOST_PASSES:
            X = Doubled.of(optimum.X, True)
            size = np.maximum(column_norms(self._lengths[:, None] * X.high), task.sizes)
            below, above = room(X, task.lower), room(X, task.upper)
            local = Task(pull(X) - X * task.penalties, ROUNDOFF * size, task.penalties, below, above)
            step = self.optimum(local, np.where((below < 0) & (above > 0), np.nan, 0.0))
            moved = ratio(column_norms(self._lengths[:, None] * step.X.high), size)
            if not moved.max() < last / 2:
                break
            X, last = X + step.X, moved.max()
            for limit, met in ((task.lower, step.X.high <= below), (task.upper, step.X.high >= above)):
                X.parts[0, met], X.parts[1, met] = limit[met], 0.0
            errors = np.minimum(step.errors, 1.0) * moved + ROUNDOFF**2 * step.squares + 2 * ROUNDOFF
            optimum = Optimum(X, optimum.violations, step.squares, errors, optimum.refinements + 1)
        return optimum

    @cached_property
    def _lengths(self) -> Floats:
        return np.sqrt(np.maximum(self.G.high.diagonal(), 0.0))

    @cached_property
    def _to_user(self) -> Integers | int:
        plain = not (self.exponents_A.any() or self.exponents_B.any())
        return 0 if plain else self.exponents_B - self.exponents_A[:, None]

    @cached_property
    def _matrices(self) -> Matrices:
        from footpoint.kernels.free_set import Matrices

        n = len(self.norms)
        require_memory(16.0 * n * n * (2 + 2 * THREADS), f"bounds on {n:,} columns", "use fewer columns")
        # A dependent column's gradient is only as small as the rank tolerance makes it, which goes by its norm.
        units = ratio(1.0, np.where(self.identified, self._lengths, self.norms))
        return Matrices.of(self.G.parts, self._lengths, units, (self.tolerance * self.norms) ** 2)


def room(X: Doubled, limit: Floats) -> Floats:
    """limit − X, for a limit that may be infinite."""
    return np.asarray(limit - X.high - X.parts[1:].sum(axis=0))
