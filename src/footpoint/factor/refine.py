"""Refinement on the rows: X += (RᵀR)⁻¹(AᵀW(B − AX) − λX).

Each pass shrinks the error by the factor's own relative error. It ends at the error of the gradient: about
κ·u + κ²·u·‖r‖ in float64, which is LAPACK's, and the same with u² in double-double.
"""

from dataclasses import dataclass, replace

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, Integers, Matrix, column_norms, ratio, transposed_product
from footpoint.factor.dependence import Dependence
from footpoint.factor.doubled import Doubled
from footpoint.factor.normal import Iterate, NormalEquations
from footpoint.factor.products import floating
from footpoint.factor.scaling import rescale
from footpoint.factor.tolerances import PLAIN_NOISE, RANK_TOLERANCE
from footpoint.rows import Block, Rows

MOST_PASSES = 10
"""Passes go on only while each halves the error, and they usually gain six digits or more."""

RESIDUAL_VALUES = 1 << 21
"""The most residuals held at once: with many null vectors they could dwarf the rows."""


@dataclass(frozen=True)
class Gradient:
    """[A 1]ᵀW·r and rᵀW·r."""

    products: Doubled
    squares: Floats

    def __add__(self, other: Gradient) -> Gradient:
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
    products = transposed_product(A, weighted) if isinstance(A, np.ndarray) and A.size else A.T @ weighted
    return r, Doubled.of(np.concatenate([products, weighted.sum(axis=0, keepdims=True)]))


def fitted(A: Matrix, X: Doubled) -> Floats:
    """[A 1]X, computed in the precision of X."""
    return residual_and_gradient(A, np.zeros((A.shape[0], X.high.shape[1])), None, -X)[0]


def without_intercept(X: Doubled) -> Doubled:
    """X with the last row that stands for an intercept, as zeros."""
    return Doubled.join([X, Doubled.of(np.zeros((1, X.high.shape[1])))])


def refine(equations: NormalEquations, rows: Rows, extended: bool) -> Iterate:
    """Correct the first solution once and, in double-double, go on until it is accurate or stops improving."""
    iterate, last = equations.first, np.inf
    iterate = replace(iterate, X=Doubled.of(iterate.X, extended), intercept=Doubled.of(iterate.intercept, extended))
    for _ in range(MOST_PASSES):
        iterate, step = _corrected(equations, iterate, rows.reduce(_Pass.of(equations, iterate)))
        if not extended or equations.accurate(iterate) or step <= ROUNDOFF or step > last / 2:
            break
        last = step
    return iterate


def refined_dependence(equations: NormalEquations, rows: Rows) -> Dependence:
    """The dependence from null vectors that have been corrected as the solutions for targets of zero.

    Their error must fall under the rank tolerance, where it is told from a true multiple and removed.
    """
    null, error = equations.cholesky.null_vectors(), equations.contraction
    count = null.high.shape[1]
    zeros = rows.transform(lambda block: replace(block, B=np.broadcast_to(0.0, (len(block), count))), k=count)
    for _ in range(MOST_PASSES):
        gradient = centred_gradient(equations, zeros, null, -equations.at_mean(null), np.zeros(count, np.intp))
        null = null + equations.cholesky.solve(gradient)
        if (error := error * min(equations.contraction, 1.0)) <= RANK_TOLERANCE:
            break
    return equations.dependence_from(null, error)


def centred_gradient(
    equations: NormalEquations, rows: Rows, X: Doubled, intercept: Doubled, units: Integers
) -> Doubled:
    """AᵀW(B − AX − intercept) in the equations' units, about their means. `units` are the exponents of B."""
    exponents = np.concatenate([equations.exponents_A, units]) - equations.exponent_ones
    each = _Pass(Doubled.join([X, intercept[None]]), slice(None), exponents, equations.exponent_ones, None)
    products = rows.reduce(each).products
    return products[:-1] - equations.mean_A[:, None] * products[-1]


@dataclass(frozen=True)
class _Pass:
    """What a block needs for its gradient: small, because it may travel."""

    X: Doubled
    targets: Integers | slice
    exponents: Integers
    exponent_ones: int
    origin: tuple[Floats, Floats] | None

    @staticmethod
    def of(equations: NormalEquations, iterate: Iterate) -> _Pass:
        exponents = np.concatenate([equations.exponents_A, equations.exponents_B]) - equations.exponent_ones
        intercept, origin, moments = iterate.intercept, None, equations.moments
        if equations.centre and not iterate.X.extended:  # float64 would lose the residual of data far from zero
            offsets = moments.offsets()
            intercept = offsets[moments.targets][equations.targets] - (offsets[: moments.n, None] * iterate.X).sum()
            shift = np.ldexp(moments.shift, equations.exponent_ones - moments.exponents)
            origin = shift[: moments.n], shift[moments.targets][equations.targets]
        X = Doubled.join([iterate.X, intercept[None]])
        return _Pass(X, equations.targets, exponents, equations.exponent_ones, origin)

    def __call__(self, block: Block) -> Gradient:
        if len(block) > 1 and block.B.size > RESIDUAL_VALUES:
            return self(block[: len(block) // 2]) + self(block[len(block) // 2 :])
        block = replace(block, B=block.B[:, self.targets])
        if self.exponent_ones or self.exponents.any():
            block = rescale(block, self.exponents, self.exponent_ones)
        if self.origin is not None:
            block = replace(block, A=block.A - self.origin[0], B=block.B - self.origin[1])
        return gradient_of(block, self.X)


def gradient_of(block: Block, X: Doubled) -> Gradient:
    r, products = residual_and_gradient(block.A, block.B, block.weights, X)
    return Gradient(products, np.einsum("ij,ij->j", r, r if block.weights is None else r * block.weights[:, None]))


def _corrected(equations: NormalEquations, old: Iterate, gradient: Gradient) -> tuple[Iterate, float]:
    """The next iterate, and the relative size of the step to it."""
    products, total = gradient.products[:-1], gradient.products[-1]
    objective, intercept = gradient.squares, old.intercept
    if equations.centre:
        means = equations.moments.means(extended=True) if total.extended else equations.moments.offsets()
        means, level = means[: len(products.high), None], total / equations.weight
        products, objective = products - means * total, objective - (level * total).high
    if equations.ridge:
        pull = equations.pull(old.X)
        products, objective = products - pull, objective + (pull.high * old.X.high).sum(axis=0)
    gain = equations.cholesky.forward(products)
    step = equations.cholesky.backward(gain)
    X, objective = old.X + step, np.maximum(objective - column_norms(gain.high) ** 2, 0.0)
    if equations.centre:
        intercept = intercept + level - (means * step).sum() if X.extended else equations.mean_B - equations.at_mean(X)

    size = equations.size(X.high)
    moved = ratio(column_norms(equations.lengths[:, None] * step.high), size)
    error = min(equations.contraction, 1.0) * moved + _floor(equations, ratio(np.sqrt(objective), size), X.extended)
    return Iterate(X, intercept, objective, error, 0 * objective, old.refinements + 1), float(moved.max(initial=0))


def _floor(equations: NormalEquations, residual: Floats, extended: bool) -> Floats:
    """The error that the gradient's own rounding leaves, for these relative residual norms."""
    rounding, condition = ROUNDOFF, equations.cholesky.condition
    if extended:  # its sums are about zero, so an offset adds to their error
        rounding *= ROUNDOFF * ratio(equations.norms, equations.lengths)[equations.cholesky.kept].max(initial=1.0)
    growth = 0.5 if extended else PLAIN_NOISE / ROUNDOFF / 4  # repeated values, as in the moments
    return rounding * condition * (4 + growth * condition * residual) + 2 * ROUNDOFF
