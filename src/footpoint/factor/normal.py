"""The normal equations (AᵀWA + λI)X = AᵀWB, solved from moments in the precision that those have.

Moments with relative error ε give X an error of about εκ², so float64 serves up to κ ≈ 10 and double-double
up to κ ≈ 1e8. Everything here is in the moments' scaled units until it is handed out.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, Integers, column_norms, ratio
from footpoint.factor.cholesky import cholesky
from footpoint.factor.dependence import INDEPENDENT, Dependence
from footpoint.factor.doubled import Doubled
from footpoint.factor.moments import Moments
from footpoint.factor.record import Factor
from footpoint.factor.scaling import require_finite_norms, require_representable
from footpoint.factor.tolerances import COEFFICIENT_TOLERANCE, RANK_TOLERANCE, STATISTIC_TOLERANCE

TALL = 1.2
"""With fewer rows than this for each column, even random numbers need more than a float64 factor."""

PLAIN_FIRST = 128
"""From this many columns on, it pays to try a float64 factor of double-double moments first."""


@dataclass(frozen=True)
class Iterate:
    """A solution with zeros for the dependent columns. Each error is an estimate for each target."""

    X: Doubled
    intercept: Doubled
    objective: Floats
    """The weighted residual sum plus the penalty."""
    error: Floats
    """Of X, in the measure of the promise."""
    objective_error: Floats
    refinements: int = 0


class NormalEquations:
    """Given A's `dependence`, ridge is solved among the shortest solutions, so λ need not lift the null space."""

    def __init__(
        self,
        moments: Moments,
        centre: bool,
        ridge: float = 0.0,
        targets: Integers | slice = slice(None),
        tolerance: float = RANK_TOLERANCE,
        dependence: Dependence | None = None,
    ) -> None:
        n = moments.n
        if not centre:
            moments = moments.shifted(np.zeros_like(moments.shift))
        if ridge and (moments.exponents.any() or not 1e-200 < ridge < 1e200):
            exponents = moments.exponents.copy()  # a penalty may be far larger than its column
            exponents[:n] = np.maximum(exponents[:n], np.frexp(np.sqrt(ridge))[1])
            moments = moments.scaled(exponents)
        self.moments, self.centre, self.ridge, self.targets = moments, centre, ridge, targets
        self.tolerance = tolerance
        self.exponents_A, self.exponents_B = (
            moments.exponents[:n],
            moments.exponents[moments.targets][targets],
        )
        self.exponent_ones = int(moments.exponents[n]) if moments.ones else 0
        self.penalty = np.ldexp(ridge, -2 * self.exponents_A)

        gram, squares = moments.centred() if centre else (moments.gram, moments.squares)
        means = moments.means() if centre else Doubled.of(np.zeros(len(moments.shift)))
        self.weight = moments.gram[n, n] if centre else Doubled.of(0.0)
        self.mean_A, self.mean_B = means[:n], means[moments.targets][targets]
        self.cross, self.squares = gram[:n, moments.targets][:, targets], squares[targets]
        gram = gram[:n, :n].plus_diagonal(self.penalty) if ridge else gram[:n, :n]

        self.lengths = np.sqrt(np.maximum(gram.high.diagonal(), 0.0))
        self.lengths_B = np.sqrt(np.maximum(self.squares.high, 0.0))
        self.norms = np.hypot(self.lengths, np.sqrt(self.weight.high) * self.mean_A.high)
        self.relief: Floats | None = None
        if dependence is not None:
            # The shortest x with the fit A[:, basic]·y has ‖x‖² = yᵀy − yᵀ(I + MMᵀ)⁻¹MMᵀy.
            self.dependence, (basic, free, M) = dependence, dependence.balanced()
            roots, self.relief, basis = np.sqrt(self.penalty[basic]), np.zeros((n, n)), np.ones(n)
            shared = np.linalg.solve(np.eye(len(M)) + M @ M.T, M @ M.T)
            self.relief[np.ix_(basic, basic)], basis[free] = roots[:, None] * shared * roots, 0.0
            gram = (gram - self.relief) * np.outer(basis, basis)
        self.cholesky = cholesky(gram, self.norms**2, tolerance)

    @staticmethod
    def cheapest(moments: Moments, centre: bool, **settings: Any) -> NormalEquations:
        """Factored in float64 if that is enough, and otherwise in the moments' own precision."""
        if moments.gram.extended and PLAIN_FIRST <= moments.n < moments.count / TALL:
            about = moments if centre else moments.shifted(np.zeros_like(moments.shift))
            plain = NormalEquations(about.rounded(), centre, **settings)
            if plain.contraction <= STATISTIC_TOLERANCE and plain.settled(plain.first):
                return plain
        return NormalEquations(moments, centre, **settings)

    @property
    def extended(self) -> bool:
        return self.moments.gram.extended

    @cached_property
    def inflation(self) -> float:
        """How far the columns' sizes about the shift, which set the rounding errors, exceed those about the mean."""
        if not self.centre:
            return 1.0
        kept = self.cholesky.kept
        return float((np.sqrt(self.moments.diagonal()[kept]) / self.lengths[kept]).max(initial=1.0))

    @cached_property
    def noise(self) -> float:
        return self.moments.noise * self.inflation**2

    @cached_property
    def contraction(self) -> float:
        """The relative error of a solve with this factor, and of its smallest singular value."""
        return self.noise * self.cholesky.condition**2

    @cached_property
    def C(self) -> Doubled:
        return self.cholesky.forward(self.cross)

    @cached_property
    def first(self) -> Iterate:
        """The solution from the moments alone."""
        X = self.cholesky.backward(self.C)
        objective = np.maximum((self.squares - (self.C * self.C).sum()).high, 0.0)
        size = self.size(X.high)
        reach = np.maximum(size, np.sqrt(self.moments.squares.high[self.targets]) / self.inflation)
        error = self.contraction * ratio(reach, size) + ROUNDOFF
        return Iterate(X, self.mean_B - self.at_mean(X), objective, error, self.noise * reach**2)

    def size(self, X: Floats) -> Floats:
        """max(‖Dx‖, ‖b‖), which the promise measures errors against."""
        return np.maximum(column_norms(self.lengths[:, None] * X), self.lengths_B)

    def at_mean(self, X: Doubled) -> Doubled:
        return (self.mean_A[:, None] * X).sum() if self.centre else Doubled.of(np.zeros(X.high.shape[1]))

    def pull(self, X: Doubled) -> Doubled:
        """Half the gradient of the penalty."""
        pull = X * self.penalty[:, None]
        return pull if self.relief is None else pull - self.relief @ X.high

    def settled(self, iterate: Iterate) -> bool:
        return self.accurate(iterate) and self.objective_settled(iterate)

    def accurate(self, iterate: Iterate) -> bool:
        """Whether X keeps the promise, and the intercept too, which inherits X's error times the means."""
        if not iterate.error.max(initial=0.0) <= COEFFICIENT_TOLERANCE:
            return False
        if not self.centre or iterate.X.extended:
            return True
        lever = np.linalg.norm(ratio(self.mean_A.high, self.lengths))
        scale = np.maximum(np.abs(iterate.intercept.high), self.lengths_B / np.sqrt(self.weight.high))
        return bool((lever * iterate.error * self.size(iterate.X.high) <= STATISTIC_TOLERANCE * scale).all())

    def objective_settled(self, iterate: Iterate) -> bool:
        """Whether the residual sum has survived being a difference. In double-double it is as good as QR's."""
        return self.extended or bool((iterate.objective_error <= STATISTIC_TOLERANCE * iterate.objective).all())

    @cached_property
    def dependence(self) -> Dependence:
        if self.cholesky.rank == len(self.norms):
            return INDEPENDENT
        return self.dependence_from(self.cholesky.null_vectors(), self.contraction)

    def dependence_from(self, null: Doubled, error: float) -> Dependence:
        return Dependence.of(self.cholesky, null, self.lengths, self.norms, self.exponents_A, error)

    def coefficients(self, iterate: Iterate, dependence: Dependence) -> tuple[Floats, Floats]:
        """The shortest X that fits as the iterate does, and its intercept, in the user's units."""
        to_user = self.exponents_B - self.exponents_A[:, None]
        if to_user.any():
            require_representable(iterate.X.high, to_user, self.lengths, self.size(iterate.X.high))
        X, intercept = iterate.X.ldexp(to_user), iterate.intercept
        if self.cholesky.rank < len(self.norms):
            shortest = dependence.shortest(X.high)
            involved = ~dependence.identified(len(self.norms))
            change = (-X + shortest) * involved[:, None].astype(np.float64)
            X, intercept = Doubled.of(shortest), intercept - self.at_mean(change.ldexp(-to_user))
        return np.ascontiguousarray(X.high), intercept.ldexp(self.exponents_B - self.exponent_ones).high

    def factor(self, iterate: Iterate) -> Factor:
        """The record for the methods, with the residual sums of the iterate."""
        require_finite_norms(self.norms, self.exponents_A, "A")
        require_finite_norms(self.lengths_B, self.exponents_B, "B")
        R, rank = self.cholesky.root(), self.cholesky.rank
        C = R @ iterate.X.high if iterate.refinements and not self.extended else self.C.high
        interpolates = rank + self.centre >= self.moments.count
        return Factor(
            R=Doubled.of(R).ldexp(self.exponents_A).high,
            C=np.ldexp(C, self.exponents_B),
            leftover=np.ldexp(np.sqrt(iterate.objective), self.exponents_B) * (not interpolates),
            kept=self.cholesky.kept,
            rank=rank,
            count=self.moments.count,
            root_weight=float(np.ldexp(np.sqrt(self.weight.high), self.exponent_ones)),
            mean_A=np.ldexp(self.mean_A.high, self.exponents_A - self.exponent_ones),
            mean_B=np.ldexp(self.mean_B.high, self.exponents_B - self.exponent_ones),
            norms=np.ldexp(self.norms, self.exponents_A),
            identified=self.dependence.identified(len(self.norms)),
        )
