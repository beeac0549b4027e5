"""What Huber's iteration asks of the rows, and the sharing of each pass among the targets."""

import operator
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import hypot
from typing import Any

import numpy as np
from scipy.linalg import norm

from footpoint.arrays import Floats
from footpoint.factor.accumulate import Plan, block_moments
from footpoint.factor.doubled import Doubled
from footpoint.factor.moments import Moments
from footpoint.factor.products import floating
from footpoint.factor.refine import residual_and_gradient
from footpoint.methods.robust.median import Histogram
from footpoint.rows import Block, Rows

type Passes[T] = Generator[Callable[[Block], Any], Any, T]
"""An iteration that yields a function of a block, and is sent its sum over all blocks."""

NARROWINGS = 3
"""The most further passes of a line search. Each narrows the length sixteenfold."""

LEVEL = 1 / 64
"""A line search is near enough to the minimum where the slope is this share of the first."""

_LONG: Floats = np.geomspace(1.0, 4.0**16, 17)
_SHORT: Floats = np.concatenate([[0.0], 8.0 ** np.arange(-11, 0), [1 / 4, 1 / 2, 3 / 4, 63 / 64, 1.0]])


def side_by_side[T](rows: Rows, iterations: Sequence[Passes[T]]) -> list[T]:
    """Run the iterations to their ends, with one pass over the rows for each step of the longest."""
    results: dict[int, T] = {}
    answers: dict[int, Any] = dict.fromkeys(range(len(iterations)))
    while True:
        questions = {}
        for index, answer in answers.items():
            try:
                questions[index] = iterations[index].send(answer)
            except StopIteration as end:
                results[index] = end.value
        if not questions:
            return [results[index] for index in range(len(iterations))]
        sums = rows.reduce(partial(_ask, list(questions.values())), _add_each)
        answers = dict(zip(questions, sums, strict=True))


def _ask(questions: list[Callable[[Block], Any]], block: Block) -> list[Any]:
    block = block.weighted_rows()
    if (A := floating(block.A)) is not block.A:
        block = replace(block, A=A)
    with np.errstate(over="ignore"):  # a residual too large to divide by the threshold is clipped all the same
        return [question(block) for question in questions]


def _add_each(left: list[Any], right: list[Any]) -> list[Any]:
    return list(map(operator.add, left, right, strict=True))


@dataclass(frozen=True)
class Survey:
    """The rows as seen from a point x with a threshold c. A row is outside if |r| > c."""

    pull: Doubled
    """[A 1]ᵀW·clip(r/c, −1, 1): the direction of steepest descent."""
    push: Doubled
    """The part of `pull` that comes from the rows outside."""
    inside: float
    """The weight of the rows inside."""
    norm: float
    """‖√w·r‖."""
    sizes: Histogram
    """Of |r|."""
    moments: Moments | None
    """Of A, weighted by the curvature of the loss."""

    def __add__(self, other: Survey) -> Survey:
        return Survey(
            self.pull + other.pull,
            self.push + other.push,
            self.inside + other.inside,
            hypot(self.norm, other.norm),
            self.sizes + other.sizes,
            self.moments and other.moments and self.moments + other.moments,
        )


@dataclass(frozen=True)
class Point:
    """Where one target's iteration stands. It is small, because it may travel."""

    target: int
    x: Doubled
    """(n + 1, 1), with the intercept last. Its precision is that of the passes."""
    threshold: float
    compiled: bool
    """Whether the problem is large enough to repay loading Numba."""

    def survey(self, guess: float, plan: Plan | None, damping: float, least: float, block: Block) -> Survey:
        """`guess` is of the median |r|. With a plan, rows outside get curvature max(damping·c/|r|, least)."""
        r, inner, push = self._products(block)
        sizes, weights = np.abs(r), block.weights
        outside = sizes > self.threshold
        moments = None
        if plan is not None:
            curvature = np.ones(len(r))
            curvature[outside] = np.maximum(damping * self.threshold / sizes[outside], least)
            weighted = Block(block.A, block.B[:, :0], curvature if weights is None else curvature * weights)
            moments = block_moments(weighted, plan)
        return Survey(
            inner + push,
            push,
            len(r) - int(np.count_nonzero(outside)) if weights is None else float(weights @ ~outside),
            float(norm(r if weights is None else r * np.sqrt(weights), check_finite=False)),
            Histogram.of(sizes, weights, guess),
            moments,
        )

    def slopes(self, step: Doubled, lengths: Floats, block: Block) -> Floats:
        """The derivative of the loss over 2c² along x + length·step, at each length."""
        B = np.column_stack([block.B[:, self.target], np.zeros(len(block))])
        r, change = np.ascontiguousarray(residuals(block, B, Doubled.join([self.x.T, step.T]).T).T)
        r, change = r / self.threshold, change / self.threshold
        weighted = change if block.weights is None else change * block.weights
        return np.array([weighted @ (r + length * change).clip(-1.0, 1.0) for length in lengths])

    def _products(self, block: Block) -> tuple[Floats, Doubled, Doubled]:
        """r, and the pulls of the rows inside and of those outside."""
        b, c = np.asarray(block.B[:, self.target], dtype=np.float64), self.threshold
        if self.compiled and not (self.x.extended or block.sparse):
            from footpoint.kernels.clipped import clipped_products

            r, sums = clipped_products(block.A, b, block.weights, self.x.high[:, 0], c)
            return r, Doubled.of(sums[0, :, None]), Doubled.of(sums[1, :, None])
        r = residuals(block, b[:, None], self.x)[:, 0]
        outside = np.abs(r) > c
        forces = np.array([~outside, outside]) * (r / c).clip(-1.0, 1.0)
        if self.x.extended:
            zero = Doubled(np.zeros((*self.x.parts.shape[:2], 2)))
            products = residual_and_gradient(block.A, forces.T, block.weights, zero)[1]
        else:
            forces = forces if block.weights is None else forces * block.weights
            products = Doubled.of(np.concatenate([(forces @ block.A).T, forces.sum(axis=1)[None]]))
        return r, products[:, :1], products[:, 1:]


def line_search(point: Point, step: Doubled, penalties: Floats, bounded: bool) -> Passes[float]:
    """The multiple of the step at which the penalised loss is least, from the zero of its derivative."""
    x, s = point.x.high / point.threshold, step.high / point.threshold

    def slopes_at(lengths: Floats) -> Passes[Floats]:
        slopes: Floats = yield partial(point.slopes, step, lengths)
        return slopes + (penalties * s * (x + s * lengths)).sum(axis=0) if penalties.any() else slopes

    lengths: Floats = _SHORT
    slopes = yield from slopes_at(lengths)
    level = -LEVEL * slopes[0]
    if slopes[-1] < slopes[0] / 2 < 0 and not bounded:
        lengths = _LONG
        slopes = yield from slopes_at(lengths)
    for narrowed in range(NARROWINGS + 1):
        if not slopes[0] < 0 < slopes[-1]:
            return float(lengths[-1 if slopes[0] < 0 else 0])
        end = int(np.argmax(slopes > 0))
        (short, long), (falling, rising) = lengths[end - 1 : end + 1], slopes[end - 1 : end + 1]
        if min(-falling, rising) > level and narrowed < NARROWINGS:
            lengths = np.linspace(short, long, len(lengths))
            slopes = yield from slopes_at(lengths)
    return float(short + (long - short) * falling / (falling - rising))


def least_magnitude(target: int, block: Block) -> list[float]:
    """The least |b| that is not zero, in a list so that the blocks' answers add."""
    sizes = np.abs(block.B[:, target], dtype=np.float64)
    return [float(sizes.min(initial=np.inf, where=sizes > 0))]


def residuals(block: Block, B: Floats, X: Doubled) -> Floats:
    """B − [A 1]X, in the precision of X."""
    if X.extended:
        return residual_and_gradient(block.A, B, None, X)[0]
    return np.asarray(B - (block.A @ X.high[:-1] + X.high[-1]), dtype=np.float64)
