"""The least absolute residuals of a well-conditioned matrix Z, by a primal-dual interior-point method.

    primal: minimise Σ w·|r|, r = b − Zx            dual: maximise bᵀWy, with ZᵀWy = 0 and |y| ≤ 1

Both are optimal when y = sign(r) wherever r is not zero. Write r = p − q with p, q > 0. The method follows the
path (1 − y)·p = (1 + y)·q = μ toward μ = 0, with Mehrotra's predictor and corrector. Near the end it is plain
which rows have zero residual, and projecting x and y onto that face lands on the optimum itself.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from footpoint.arrays import ROUNDOFF, Floats, Mask, Matrix
from footpoint.factor.accumulate import Plan, accumulate
from footpoint.methods.robust.median import middle
from footpoint.rows import ArrayRows, Block

NOISE = 256 * ROUNDOFF
"""What counts as zero, relative to the terms of a sum."""

NEAR = 1e-5
"""Under this μ, in typical residuals, a projection is tried after each step."""

LEAST_BARRIER = 1e-16
"""Under this μ, rounding is all that is left to follow."""

PIVOTS = 4
"""For each column, at the end of the path. It stops short of the optimum where a face is all but level."""

GRAZING = 1e-10
"""A row that nears zero at under this share of the fastest rate moves only by rounding."""

MOST_STEPS = 200
"""Twenty are usual."""

DIVERGED, STALLED, PATIENCE = 100.0, 0.1, 20
"""A start is given up if μ rises to the first, or is still over the second after that many steps."""

FIRST_GROWTH, MOST_GROWTH = 30.0, 1e6
"""The first start is at the median residual, which outliers do not inflate. Each next one is this much larger."""

FAR = 1e30
"""Residuals are cut to this many typical ones, so that their squares stay in range. Only their signs matter."""

DIRECT_VALUES = 1 << 17
"""Up to this many numbers, a weighted copy stays in cache."""

REGULARISATION = 1e-14
"""Added to the diagonal, this share of it lets Cholesky through directions that the rows do not determine."""

CORRECTIONS = 3
"""Solves in a projection: each removes what regularisation and rounding left of the one before."""


def interior_point(Z: Matrix, b: Floats, weights: Floats, noise: float) -> tuple[Floats, Floats]:
    """x and y, best when x is small. Residuals under `noise` count as zero. The caller checks the answer."""
    tied = np.abs(b) <= noise
    x, y = np.zeros(Z.shape[1]), np.sign(b) * ~tied
    if tied.any() and (answer := _onto_face(Z, b, weights, x, y, tied, noise)) is not None:
        return answer
    if tied.all():
        return x, y
    scale, growth = middle(np.abs(b[~tied])), FIRST_GROWTH
    while True:
        with np.errstate(over="ignore"):
            answer = _follow_path(Z, np.clip(b / scale, -FAR, FAR), weights, noise / scale)
        if answer is not None:
            return answer[0] * scale, answer[1]
        scale, growth = scale * growth, min(growth**2, MOST_GROWTH)
        if not scale < np.inf:
            return x, y


def _follow_path(Z: Matrix, b: Floats, weights: Floats, noise: float) -> tuple[Floats, Floats] | None:
    """x and y from a start at μ = 1, or None if that is too small for the distance that x has to go."""
    from footpoint.kernels.barrier import Path

    x, path = np.zeros(Z.shape[1]), Path(b, weights)
    for steps in range(MOST_STEPS):
        solve = _solver(Z, path.curvature)
        path.predict(Z @ solve(path.load @ Z))
        step = solve(path.load @ Z)
        x, barrier = x + path.correct(Z @ step) * step, path.barrier
        if not barrier < DIVERGED or (steps == PATIENCE and barrier > STALLED):
            return None
        if barrier < NEAR:
            pivots = PIVOTS * len(x) * (barrier < LEAST_BARRIER)
            if (answer := _onto_face(Z, b, weights, x, path.y, path.vanishing, noise, pivots)) is not None:
                return answer
        if barrier < LEAST_BARRIER:
            break
    return x, path.y


def _onto_face(
    Z: Matrix, b: Floats, weights: Floats, x: Floats, y: Floats, zero: Mask, noise: float, pivots: int = 0
) -> tuple[Floats, Floats] | None:
    """The x and y nearest to these for which the rows marked `zero` are fitted exactly, if they are optimal.

    If they are not, up to `pivots` rows may join or leave, as in the simplex method.
    """
    zero, allowed = zero.copy(), NOISE * (weights @ abs(Z))
    for _ in range(pivots + 1):
        S, w = Z[zero], weights[zero]
        solve = _solver(S, w)
        for _ in range(CORRECTIONS):
            x = x + solve((w * (b[zero] - S @ x)) @ S)
        r, blur = b - Z @ x, max(noise, NOISE * float(np.abs(S @ x).max(initial=0.0)))
        if not np.abs(r[zero]).max(initial=0.0) <= blur:
            return None
        y = np.where(zero, y, np.where(np.abs(r) > blur, np.sign(r), np.sign(y)))
        others = (weights * y * ~zero) @ Z
        for _ in range(CORRECTIONS):
            y[zero] -= S @ solve(others + (w * y[zero]) @ S)
        imbalance = others + (w * y[zero]) @ S
        if (np.abs(imbalance) <= allowed).all():
            if np.abs(y).max() <= 1 + NOISE:
                return x, y.clip(-1.0, 1.0)
            zero[np.abs(y).argmax()] = False
        elif pivots:  # the loss falls along the face, until another row's residual reaches zero
            downhill = solve(imbalance)
            for _ in range(CORRECTIONS):
                downhill -= solve((w * (S @ downhill)) @ S)
            approach = y * (Z @ downhill) * ~zero
            closing = np.flatnonzero(approach > GRAZING * np.abs(approach).max())
            if len(closing) == 0:
                return None
            lengths = np.maximum(y * r, 0.0)[closing] / approach[closing]
            x, zero[closing[lengths.argmin()]] = x + lengths.min() * downhill, True
        y = y.clip(-1.0, 1.0)
    return None


def _solver(Z: Matrix, weights: Floats) -> Callable[[Floats], Floats]:
    """The inverse of ZᵀWZ."""
    gram, shift = _gram(Z, weights), REGULARISATION
    diagonal = gram.reshape(-1)[:: len(gram) + 1]
    squares = diagonal + (NOISE**2 * max(diagonal.tolist()) or 1.0)
    while True:
        diagonal += shift * squares
        R, failed = lapack.dpotrf(gram)
        if not failed or (shift := 100 * shift) > 1:
            return lambda v: lapack.dpotrs(R, v)[0]


def _gram(Z: Matrix, weights: Floats) -> Floats:
    """Valid from the diagonal on."""
    if isinstance(Z, np.ndarray) and Z.size <= DIRECT_VALUES:
        return np.ascontiguousarray((Z.T * weights) @ Z)
    rows = ArrayRows(Block(Z, np.empty((len(weights), 0)), weights))
    moments = accumulate(rows, Plan(ones=False, shift=np.zeros(rows.n), extended=rows.whole.sparse))
    return np.ascontiguousarray(moments.scaled(0 * moments.exponents).gram.high)
