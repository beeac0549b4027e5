"""A quadratic model of a loss, as a factor of A's reweighted moments, and the step to its minimum."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import hypot

import numpy as np

from footpoint.arrays import Floats, column_norms
from footpoint.factor.doubled import Doubled
from footpoint.factor.normal import NormalEquations
from footpoint.factor.record import Factor
from footpoint.methods.bounded import bounded


@dataclass(frozen=True)
class Curvature:
    """H = share·([A 1]ᵀW[A 1] + λI), for the weights and the penalty in `equations`."""

    equations: NormalEquations
    share: float = 1.0

    def step(self, pull: Doubled, room: tuple[Floats, Floats] | None) -> tuple[Doubled, float]:
        """The shortest s that minimises ½sᵀHs − sᵀpull, and √(sᵀHs).

        `pull` and s are (n + 1, 1) with the intercept last. `room` bounds the rest of s from below and above.
        """
        equations, exponents = self.equations, self.equations.exponents_A[:, None]
        products, total = pull[:-1], pull[-1]
        if equations.centre:
            products = products - self._means * total
        gain = equations.cholesky.forward(products.ldexp(-exponents))
        if room is not None:
            factor = replace(self._factor, C=gain.high / self.share, leftover=np.zeros(1), mean_B=np.zeros(1))
            step = Doubled.of(bounded(factor, np.zeros(1), *room).X)
            length = float(column_norms(factor.R @ step.high)[0]) * self.share
        else:
            step, length = equations.cholesky.backward(gain).ldexp(-exponents), float(column_norms(gain.high)[0])
            step = self._shortest(step) / self.share
        level = total * 0.0
        if equations.centre:
            root_weight = float(np.ldexp(np.sqrt(equations.weight.high), equations.exponent_ones))
            level = total / root_weight / root_weight / self.share - (self._means * step).sum()
            length = hypot(length, total.high[0] / root_weight)
        return Doubled.join([step, level[None]]), length / self.share**0.5

    def _shortest(self, step: Doubled) -> Doubled:
        dependence = self.equations.dependence
        return Doubled.of(dependence.shortest(step.high)) if len(dependence.free) else step

    @cached_property
    def _means(self) -> Doubled:
        equations = self.equations
        return equations.mean_A.ldexp(equations.exponents_A - equations.exponent_ones)[:, None]

    @cached_property
    def _factor(self) -> Factor:
        return self.equations.factor(self.equations.first)
