"""A quadratic model of a loss, as a factor of A's reweighted moments, and the step to its minimum."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import hypot

import numpy as np
from scipy.linalg import lapack

from footpoint.arrays import ROUNDOFF, Floats, column_norms, ratio
from footpoint.factor.doubled import Doubled
from footpoint.factor.moments import Moments
from footpoint.factor.normal import NormalEquations
from footpoint.factor.tall import Tall
from footpoint.factor.tolerances import RANK_TOLERANCE
from footpoint.methods.bounds.quadratic import Quadratic, room
from footpoint.methods.robust.survey import Point

REWEIGHTED_TOLERANCE = RANK_TOLERANCE / 100
"""The rank is already settled, and a column that barely counts must not be lost when outliers are discounted."""


@dataclass(frozen=True)
class Curvature:
    """H = [A 1]ᵀW[A 1] + λI, for the weights and the penalty in `equations`."""

    equations: NormalEquations
    negligible: float = 0.0
    """Between bounds, the pull that a column of unit length may have although it depends on the free ones."""

    def step(self, pull: Doubled, limits: tuple[Floats, Floats] | None) -> tuple[Doubled, float]:
        """An s that minimises ½sᵀHs − sᵀpull, and √(sᵀHs).

        `pull` and s are (n + 1, 1) with the intercept last. `limits` bound the rest of s from below and above.
        """
        if limits is None and not pull.extended and self._basis is not None:
            coordinates = self._basis.T @ pull.high
            return Doubled.of(self._basis @ coordinates), hypot(*coordinates[:, 0].tolist())
        equations, exponents = self.equations, self.equations.exponents_A[:, None]
        products, total = pull[:-1], pull[-1]
        if equations.centre:
            products = products - self._means * total
        gain = equations.cholesky.forward(products.ldexp(-exponents))
        if limits is None:
            step, length = equations.cholesky.backward(gain).ldexp(-exponents), float(column_norms(gain.high)[0])
        else:
            step, length = self._bounded(products.ldexp(-exponents), column_norms(gain.high), limits)
        level = total * 0.0
        if equations.centre:
            root_weight = float(np.ldexp(np.sqrt(equations.weight.high), equations.exponent_ones))
            level = total / root_weight / root_weight - (self._means * step).sum()
            length = hypot(length, total.high[0] / root_weight)
        return Doubled.join([step, level[None]]), length

    def _bounded(self, pull: Doubled, size: Floats, limits: tuple[Floats, Floats]) -> tuple[Doubled, float]:
        """It need not be checked: the iteration checks where it leads."""
        task = replace(self._quadratic.task(np.array([self.equations.ridge]), *limits), cross=pull, sizes=size)
        task = replace(task, negligible=self.negligible)
        step = self._quadratic.optimum(task, np.zeros(task.lower.shape)).X
        length = float(column_norms(self.equations.cholesky.root() @ step.high)[0])
        return step.ldexp(-self.equations.exponents_A[:, None]), length

    @cached_property
    def _quadratic(self) -> Quadratic:
        equations = self.equations
        quadratic = Quadratic.of_equations(equations, equations.dependence.identified(len(equations.norms)))
        return replace(quadratic, exponents_B=np.zeros(1, np.intp))

    @cached_property
    def _basis(self) -> Floats | None:
        """P with H⁻¹ = PPᵀ, where float64 serves. It makes a step two products, which matters in small problems."""
        equations, n = self.equations, len(self.equations.norms)
        if equations.extended or equations.moments.exponents.any() or not 0 < equations.cholesky.rank == n:
            return None
        basis = np.zeros((n + 1, n + 1))
        basis[equations.cholesky.order, :n] = lapack.dtrtri(equations.cholesky.R.high)[0]
        if equations.centre:
            basis[n, :n], basis[n, n] = -equations.mean_A.high @ basis[:n, :n], equations.weight.high**-0.5
        return basis

    @cached_property
    def _means(self) -> Doubled:
        equations = self.equations
        return equations.mean_A.ldexp(equations.exponents_A - equations.exponent_ones)[:, None]


@dataclass(frozen=True)
class Objective:
    """The penalty, the bounds and the units of one target's loss. Lengths are root mean squares over the rows."""

    problem: Tall
    least_squares: Curvature
    root_weight: float
    limits: tuple[Floats, Floats] | None

    def step(self, curvature: Curvature, point: Point, pull: Doubled, share: float = 1.0) -> tuple[Doubled, float]:
        """The step under a share of this curvature, with penalty and bounds, and its length in B's units."""
        x, c, limits = point.x, point.threshold, None
        if self.limits:
            with np.errstate(over="ignore"):
                limits = room(x[:-1], self.limits[0]) / c * share, room(x[:-1], self.limits[1]) / c * share
        if self.ridge:
            pull = pull - x * self.penalties / c
        step, length = curvature.step(pull, limits)
        return step * (c / share), length / self.root_weight * c / share**0.5

    def moved(self, x: Doubled, step: Doubled) -> Doubled:
        """x + step, exactly on each bound that it has come to."""
        x = Doubled((x + step).parts[: len(x.parts)].copy())
        for limit, outward in zip(self.limits or (), (-1, 1), strict=False):
            met = outward * room(x[:-1], limit) <= 8 * ROUNDOFF * np.abs(step.high[:-1])
            x.parts[0, :-1][met], x.parts[1:, :-1][:, met] = limit[met], 0.0
        return x

    def hessian(self, moments: Moments) -> NormalEquations:
        """Of reweighted moments. Unless a penalty or a bound tells dependent columns apart, they stay left out."""
        whole = self.least_squares.equations
        if len(dependent := whole.dependence.free):
            if whole.ridge or self.limits:
                return NormalEquations(moments, whole.centre, whole.ridge)
            used = np.ones(len(moments.shift))
            used[dependent] = 0.0
            moments = replace(moments, gram=moments.gram * np.outer(used, used), shift=moments.shift * used)
        return NormalEquations(moments, whole.centre, whole.ridge, tolerance=REWEIGHTED_TOLERANCE)

    def shortest(self, x: Doubled) -> Floats:
        """(n + 1,): the shortest x with the same fit. Steps are not shortened, as a dependence may be inexact."""
        slopes = x.high[:-1] if self.limits else self.least_squares.equations.dependence.shortest(x.high[:-1])
        return np.append(slopes, x.high[-1] + self.problem.factor.mean_A @ (x.high[:-1] - slopes))

    def sizes(self, x: Doubled) -> tuple[float, float, float]:
        """Of the fitted values about their mean, of that mean, and of the terms that add up to them."""
        factor, slopes, intercept = self.problem.factor, x.high[:-1, 0], x.high[-1, 0]
        spread = hypot(*(factor.R @ slopes).tolist()) / self.root_weight
        terms = hypot(*(factor.norms * slopes).tolist()) / self.root_weight + abs(intercept)
        return float(spread), float(abs(factor.mean_A @ slopes + intercept)), float(terms)

    def error(self, point: Point, step: Doubled) -> float:
        """The remaining step, in the measure of the accuracy promise."""
        lengths = column_norms(self.problem.factor.R)[:, None]
        size = max(column_norms(lengths * point.x.high[:-1])[0], self.problem.factor.spread()[point.target])
        return float(ratio(2 * column_norms(lengths * step.high[:-1])[0], size))

    @cached_property
    def ridge(self) -> float:
        return self.least_squares.equations.ridge

    @cached_property
    def penalties(self) -> Floats:
        return np.append(np.full(self.problem.moments.n, self.ridge), 0.0)[:, None]

    @cached_property
    def amplification(self) -> float:
        """How much the columns' offsets and near dependence enlarge a rounding error in the gradient."""
        equations = self.least_squares.equations
        offset = ratio(equations.norms, equations.lengths)[equations.cholesky.kept].max(initial=1.0)
        return float(offset * equations.cholesky.condition)
