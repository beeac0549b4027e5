"""Refinement on the rows: X += (RᵀR)⁻¹(AᵀW(B − AX) − λX).

Each pass shrinks the error by the factor's own relative error. It ends at the error of the gradient: about
κ·u + κ²·u·‖r‖ in float64, which is LAPACK's, and the same with u² in double-double.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, Integers, Matrix, column_norms, ratio
from footpoint.factor.accumulate import floating
from footpoint.factor.doubled import Doubled
from footpoint.factor.normal import Iterate, NormalEquations
from footpoint.factor.scaling import rescale
from footpoint.rows import Block, Rows

MOST_PASSES = 10
"""Passes go on only while each halves the error, and they usually gain six digits or more."""


@dataclass(frozen=True)
class Gradient:
    """[A 1]ᵀW·r and rᵀW·r."""

    products: Doubled
    squares: Floats

    def __add__(self, other: "Gradient") -> "Gradient":
        return Gradient(self.products + other.products, self.squares + other.squares)


def residual_and_gradient(A: Matrix, B: Matrix, weights: Floats | None, X: Doubled) -> tuple[Floats, Doubled]:
    """r = B − [A 1]X and [A 1]ᵀW·r, in the precision of X."""
    if X.extended:
        from footpoint.kernels import residual

        r, products = residual.residual_and_gradient(floating(A), np.asarray(B, np.float64), weights, X.parts)
        return r, Doubled(products)
    A = A.astype(np.float64, copy=False)
    r = B - A @ X.high[:-1] - X.high[-1]
    weighted = r if weights is None else r * weights[:, None]
    return r, Doubled.of(np.concatenate([A.T @ weighted, weighted.sum(axis=0, keepdims=True)]))


def refine(equations: NormalEquations, rows: Rows, extended: bool) -> Iterate:
    """Correct the first solution once and, in double-double, go on until it is accurate or stops improving."""
    iterate, last = equations.first, np.inf
    iterate = replace(iterate, X=Doubled.of(iterate.X, extended), intercept=Doubled.of(iterate.intercept, extended))
    for _ in range(MOST_PASSES):
        iterate, step = _corrected(equations, iterate, rows.reduce(partial(_gradient, _Pass.of(equations, iterate))))
        if not extended or equations.accurate(iterate) or step <= ROUNDOFF or step > last / 2:
            break
        last = step
    return iterate


@dataclass(frozen=True)
class _Pass:
    """What a block needs for its gradient: small, because it may travel."""

    X: Doubled
    targets: Integers | slice
    exponents: Integers
    exponent_ones: int

    @staticmethod
    def of(equations: NormalEquations, iterate: Iterate) -> "_Pass":
        X = Doubled.join([iterate.X, iterate.intercept[None]])
        exponents = np.concatenate([equations.exponents_A, equations.exponents_B]) - equations.exponent_ones
        return _Pass(X, equations.targets, exponents, equations.exponent_ones)


def _gradient(at: _Pass, block: Block) -> Gradient:
    block = replace(block, B=block.B[:, at.targets])
    if at.exponent_ones or at.exponents.any():
        block = rescale(block, at.exponents, at.exponent_ones)
    r, products = residual_and_gradient(block.A, block.B, block.weights, at.X)
    return Gradient(products, np.einsum("ij,ij->j", r, r if block.weights is None else r * block.weights[:, None]))


def _corrected(equations: NormalEquations, old: Iterate, gradient: Gradient) -> tuple[Iterate, float]:
    """The next iterate, and the relative size of the step to it."""
    products, total = gradient.products[:-1], gradient.products[-1]
    objective, intercept = gradient.squares, old.intercept
    if equations.centre:
        means = equations.moments.means(total.extended)[: len(products.high), None]
        products, level = products - means * total, total / equations.weight
        objective = objective - level.high * total.high
    if equations.ridge:
        products = products - old.X * equations.penalty[:, None]
        objective = objective + equations.penalty @ old.X.high**2
    gain = equations.cholesky.forward(products)
    step = equations.cholesky.backward(gain)
    X = old.X + step
    if equations.centre:
        intercept = intercept + level - (means * step).sum()
    objective = np.maximum(objective - column_norms(gain.high) ** 2, 0.0)

    size, condition = equations.size(X.high), equations.cholesky.condition
    moved = ratio(column_norms(equations.lengths[:, None] * step.high), size)
    # The gradient is taken about the origin, so an offset adds to its rounding error.
    offset = ratio(equations.norms, equations.lengths)[equations.cholesky.kept].max(initial=1.0)
    terms = size + (np.abs(intercept.high) * np.sqrt(equations.weight.high))
    rounding = ROUNDOFF ** (1 + X.extended) * offset * condition
    floor = rounding * ratio(4 * terms + condition * np.sqrt(objective) / 2, size)
    error = min(equations.contraction, 1.0) * moved + floor + 2 * ROUNDOFF
    return Iterate(X, intercept, objective, error, 0 * objective, old.refinements + 1), float(moved.max(initial=0))
