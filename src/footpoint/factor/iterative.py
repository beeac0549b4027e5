"""The route for sparse problems whose factor would be too large: refinement, with conjugate gradients for a factor.

A small gradient proves nothing about directions that A nearly annihilates. So a probe is solved beside the
targets: a zero target, started from random coefficients. It must shrink to nothing, or to a null vector of A.
The first shows that the iteration reaches every direction. The second finds the dependent columns.
"""

from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, Mask, Matrix, column_norms, ratio
from footpoint.errors import ConvergenceError
from footpoint.factor.conjugate import Operator, conjugate_gradients, factored
from footpoint.factor.doubled import Doubled
from footpoint.factor.record import Estimate, Factor, Precision, Route
from footpoint.factor.refine import Gradient, gradient_of
from footpoint.factor.scaling import SQUARE_RANGE
from footpoint.factor.tolerances import COEFFICIENT_TOLERANCE, RANK_TOLERANCE
from footpoint.rows import ArrayRows, Block
from footpoint.rows.threads import threaded_reduce

REDUCTION = 1e-7
"""Of the gradient in each round. Going on in float64 would feed rounding errors to the null space."""

PATIENCE = 150
"""Steps with column scaling alone before a sparse factor is tried."""

UNSEEN_RIDGE = 1e-8
"""A penalty whose root is under this share of the columns' norms is lost in a float64 product."""

ORDINARY = 1e40
"""Values and weights between this and its reciprocal cannot take a column's square out of range."""

MOST_STEPS = 20_000
MOST_ROUNDS = 12

PROBES = 12
"""With fewer dependences than this they are all found. With more, their number is estimated."""


class Iterative:
    def __init__(self, whole: Block, centre: bool, ridge: float) -> None:
        whole.require_finite()
        block = whole.weighted_rows()
        self.block = block = replace(block, A=block.A.astype(np.float64, copy=False))
        self.centre, self.ridge, self.steps = centre, ridge, 0
        self.weights = np.ones(len(block)) if block.weights is None else block.weights
        _require_in_range(block, self.weights)
        self.parts = ArrayRows(block).map(lambda part: part)
        self.weight, self.means = (
            Doubled.of(self.weights.sum(keepdims=True)),
            Doubled.of(np.zeros((block.A.shape[1], 1))),
        )
        if centre:  # the sums of the columns are the gradient for a residual of one
            sums = self._gradient(np.ones((len(block), 1)), Doubled(np.zeros((2, block.A.shape[1] + 1, 1)))).products
            self.weight, self.means = sums[-1], sums[:-1] / sums[-1]
        lengths, self.norms = _column_norms(block.A, self.weights, self.means.high[:, 0])
        self.lengths = np.hypot(np.where(lengths > RANK_TOLERANCE * self.norms, lengths, 0.0), np.sqrt(ridge))[:, None]
        self.scale = ratio(1.0, self.lengths)
        self.precondition: Operator = partial(np.multiply, self.scale**2)
        self.may_factor = True

    def solve(self) -> tuple[Estimate, Factor]:
        block, n = self.block, len(self.norms)
        B = np.asarray(block.B, dtype=np.float64)
        spread = column_norms(block.as_root(self.centre, of_A=False))
        targets = np.maximum(spread, ROUNDOFF * column_norms(block.as_root(False, of_A=False)))  # one may be constant
        X, null, error = self._refine(B, targets, np.zeros((n, B.shape[1])), probes=1)
        rank, identified = int(np.count_nonzero(self.scale)), self.scale[:, 0] > 0
        if null.any():
            null = self._refine(B[:, :0], targets[:0], X.high[:-1, :0], PROBES)[1]
            identified &= ~null.any(axis=1)
            shortest, nullity = self._shortest(X.high[:-1], null)
            X, _, error = self._refine(B, targets, shortest, probes=0)
            rank -= nullity
        residual = np.sqrt(self._gradient(B, X).squares)
        route = Route(Precision.ITERATIVE, f"{n:,} sparse columns, {self.steps:,} steps")
        factor = Factor(
            R=np.empty((0, n)),
            C=np.sqrt(np.maximum(spread**2 - residual**2, 0.0))[None],
            leftover=residual,
            kept=np.empty(0, dtype=np.intp),
            rank=min(rank, len(block) - self.centre),
            count=len(block),
            root_weight=float(np.sqrt(self.weight.high[0])) * self.centre,
            mean_A=self.means.high[:, 0],
            mean_B=self.weights @ B / self.weight.high * self.centre,
            norms=self.norms,
            identified=identified,
            triangular=False,
        )
        return Estimate(X.high[:-1], X.high[-1], residual, error, route), factor

    def _refine(self, B: Floats, targets: Floats, start: Floats, probes: int) -> tuple[Doubled, Floats, float]:
        """[X; intercept], the null vectors that the probes became (or zeros), and X's estimated error."""
        (n, k), D = start.shape, self.lengths
        random = np.random.default_rng(0).standard_normal((n, probes)) * self.scale
        B, targets = np.hstack([B, np.zeros((len(B), probes))]), np.append(targets, column_norms(D * random))
        X = Doubled.of(np.vstack([np.hstack([start, random]), np.zeros(k + probes)]), extended=True)
        last: Floats | None = None
        for _ in range(MOST_ROUNDS):
            gradient = self._gradient(B, X)
            total, null = gradient.products[-1], self._null(X.high[:-1, k:], gradient.squares[k:])
            pull = X[:-1] * np.append(np.full(k, self.ridge), self.ridge * ~null)  # a null vector, once found, is kept
            step = self._step((gradient.products[:-1] - self.means * total - pull).high)
            level = total / self.weight * float(self.centre) - (self.means * step).sum()
            X = X + Doubled.join([Doubled.of(step), level[None]])
            moved = ratio(column_norms(D * step), np.maximum(column_norms(D * X.high[:-1]), targets))
            # Steps shrink geometrically, so the last two predict the next.
            error = moved if last is None else moved * np.minimum(10 * ratio(moved, last), 1.0)
            probe, last = X.high[:-1, k:], moved
            gone = column_norms(D * probe) <= COEFFICIENT_TOLERANCE * targets[k:]
            if (error[:k] <= COEFFICIENT_TOLERANCE).all() and (gone | null).all():
                probe = probe * ~gone * (np.abs(D * probe) > RANK_TOLERANCE * column_norms(D * probe))
                return X[:, :k], probe, float(error[:k].max(initial=0.0)) + 2 * ROUNDOFF
        raise self._failure()

    def _null(self, probes: Floats, squares: Floats) -> Mask:
        """Which probes A annihilates, given their images' `squares`, and the penalty is too small to remove."""
        size = column_norms(self.norms[:, None] * probes)
        unseen = np.sqrt(self.ridge) * column_norms(probes) <= UNSEEN_RIDGE * size
        return np.asarray(unseen & (np.sqrt(squares) <= RANK_TOLERANCE * size))

    def _gradient(self, B: Floats, X: Doubled) -> Gradient:
        return ArrayRows(replace(self.block, B=B)).reduce(partial(gradient_of, X=X))

    def _step(self, G: Floats) -> Floats:
        X, steps, converged = conjugate_gradients(
            self._normal, self.precondition, G, REDUCTION, PATIENCE if self.may_factor else MOST_STEPS - self.steps
        )
        self.steps += steps
        if converged:
            return X
        if not self.may_factor:
            raise self._failure()
        self.may_factor = False
        scale = ratio(self.scale[:, 0] > 0, np.hypot(self.norms, np.sqrt(self.ridge)))
        self.precondition = factored(self.block.A, self.weights, scale, self.ridge) or self.precondition
        return self._step(G)

    def _normal(self, P: Floats) -> Floats:
        """(ÃᵀÃ + λI)·P, for the centred and weighted Ã."""
        from footpoint.kernels.normal import normal_product

        means = self.means.high
        level = means[:, 0] @ P
        sums: Floats = threaded_reduce(lambda part: normal_product(part.A, part.weights, P, level), add, self.parts)
        products = sums[:-1]
        if self.centre:
            products -= means * sums[-1]
        return products + self.ridge * P if self.ridge else products

    def _shortest(self, X: Floats, null: Floats) -> tuple[Floats, int]:
        """X without its part in the null space, and that space's dimension, from random vectors in it."""
        scaled = self.lengths * null
        _, values, Vt = np.linalg.svd(scaled, full_matrices=False)
        nullity = int(np.count_nonzero(values > REDUCTION * values[0]))
        if nullity < PROBES:
            basis = np.linalg.qr(null @ Vt[:nullity].T)[0]
            return X - basis @ (basis.T @ X), nullity
        # The row space is the range of Ãᵀ, so the part wanted is a least-squares fit to X.
        A, means = self.block.A, self.means.high
        live = self.scale > 0

        def forward(P: Floats) -> Floats:
            return A @ P - means.T @ P  # type: ignore[no-any-return]

        def backward(Y: Floats) -> Floats:
            return (A.T @ Y - means * Y.sum(axis=0)) * live  # type: ignore[no-any-return]

        inverse = ratio(1.0, A.power(2).sum(axis=1) + (means**2).sum())[:, None]
        shortest = np.zeros_like(X)
        for _ in range(2):
            Y, _, converged = conjugate_gradients(
                lambda Y: forward(backward(Y)),
                partial(np.multiply, inverse),
                forward(X - shortest),
                REDUCTION,
                MOST_STEPS,
            )
            if not converged:
                raise self._failure()
            shortest += backward(Y)
        return shortest, round(float((scaled**2).sum()) / PROBES)  # a projector's trace is its mean gain

    def _failure(self) -> ConvergenceError:
        return ConvergenceError(
            f"{self.steps:,} steps did not reach the promised accuracy: the {len(self.norms):,} columns are too "
            "nearly dependent for an iterative solver, and too many for a dense factor. Add a ridge, or raise it"
        )


def _require_in_range(block: Block, weights: Floats) -> None:
    for name, matrix, values in (("A", block.A, block.A.data), ("B", block.B, block.B)):
        if all(1 / ORDINARY < size.min() <= size.max() < ORDINARY for size in (weights, np.abs(values)) if size.size):
            continue
        sizes = np.sqrt(weights) @ abs(matrix)
        outside = np.flatnonzero((sizes > SQUARE_RANGE**0.5) | ((sizes > 0) & (sizes < SQUARE_RANGE**-0.5)))
        if len(outside):
            raise ConvergenceError(
                f"column {outside[0]} of {name} has a weighted size of {sizes[outside[0]]:.0e}, whose square is too "
                "near the end of float64's range for an iterative solver: change its units"
            )


def _column_norms(A: Matrix, weights: Floats, means: Floats) -> tuple[Floats, Floats]:
    """About the means and about zero."""
    squares = weights @ type(A)((A.data**2, A.indices, A.indptr), A.shape)
    centred = squares - weights.sum() * means**2
    for j in np.flatnonzero(centred < 1e-6 * squares):  # the difference has cancelled, so the column is full
        centred[j] = weights @ (A[:, [j]].toarray()[:, 0] - means[j]) ** 2
    return np.sqrt(centred), np.sqrt(squares)
