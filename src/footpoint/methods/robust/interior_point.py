"""The least absolute residuals of a well-conditioned matrix Z, by a primal-dual interior-point method.

    primal: minimise Σ w·|r|, r = b − Zx            dual: maximise bᵀWy, with ZᵀWy = 0 and |y| ≤ 1

Both are optimal when y = sign(r) wherever r is not zero. Write r = p − q with p, q > 0. The method follows the
path (1 − y)·p = (1 + y)·q = μ toward μ = 0, with Mehrotra's predictor and corrector. Near the end it is plain
which rows have zero residual, and projecting x and y onto that face lands on the optimum itself.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from footpoint.arrays import ROUNDOFF, Floats, Mask, Matrix
from footpoint.factor.accumulate import Plan, accumulate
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

STEP_SHARE = 0.9995
"""Of the way to the boundary."""

FAR = 1e30
"""Residuals are cut to this many typical ones, so that their squares stay in range. Only their signs matter."""

DIRECT_VALUES = 1 << 17
"""Up to this many numbers, a weighted copy stays in cache and no kernel is worth loading."""

REGULARISATION = 1e-14
"""Added to a unit diagonal, this lets Cholesky through directions that the rows do not determine."""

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
    scale, growth = float(np.median(np.abs(b[~tied]))), FIRST_GROWTH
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
    x, state, shares = np.zeros(Z.shape[1]), _State.centred(b), weights / (2 * weights.sum())
    for steps in range(MOST_STEPS):
        step, state = _advance(Z, weights, shares, state)
        x, barrier = x + step, state.barrier(shares)
        if not barrier < DIVERGED or (steps == PATIENCE and barrier > STALLED):
            return None
        if barrier < NEAR:
            zero = np.maximum(*state.parts) < np.minimum(*state.slacks)
            pivots = PIVOTS * len(x) * (barrier < LEAST_BARRIER)
            if (answer := _onto_face(Z, b, weights, x, state.y, zero, noise, pivots)) is not None:
                return answer
        if barrier < LEAST_BARRIER:
            break
    return x, state.y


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


@dataclass(frozen=True)
class _State:
    """Each is (2, rows). Keeping both slacks preserves the digits of one that is next to zero."""

    slacks: Floats
    """1 − y and 1 + y."""
    parts: Floats
    """p and q."""

    @staticmethod
    def centred(r: Floats) -> "_State":
        """On the path at μ = 1, though y is not yet balanced."""
        parts = (1 + 1 / (np.sqrt(1 + r * r) + np.abs(r))) / 2 + np.maximum([r, -r], 0.0)
        return _State(1 / parts, parts)

    @property
    def y(self) -> Floats:
        return np.asarray((self.slacks[1] - self.slacks[0]) / 2)

    def barrier(self, shares: Floats) -> float:
        return float(((self.slacks * self.parts) @ shares).sum())


_SIGNS = np.array([[-1.0], [1.0]])


def _advance(Z: Matrix, weights: Floats, shares: Floats, state: _State) -> tuple[Floats, _State]:
    """One step in x, and the state after it."""
    slacks, parts, y = state.slacks, state.parts, state.y
    stiffness = parts / slacks
    give = 1 / (stiffness[0] + stiffness[1])
    solve = _solver(Z, weights * give)

    def direction(aim: Floats) -> tuple[Floats, Floats, Floats, float, float]:
        """Newton's changes for slacks·parts to move by slacks·aim, and the longest lengths that stay inside."""
        free = give * (aim[1] - aim[0])
        step = solve((weights * (y + free)) @ Z)
        slack_change = _SIGNS * (free - give * (Z @ step))
        part_change = aim - stiffness * slack_change
        return step, slack_change, part_change, _length(slacks, slack_change), _length(parts, part_change)

    _, slack_change, part_change, dual, primal = direction(-parts)
    now = state.barrier(shares)
    reached = _State(slacks + dual * slack_change, parts + primal * part_change).barrier(shares)
    aim = (now * (reached / now) ** 3 - slack_change * part_change) / slacks - parts
    step, slack_change, part_change, dual, primal = direction(aim)
    return primal * step, _State(slacks + dual * slack_change, parts + primal * part_change)


def _length(values: Floats, change: Floats) -> float:
    return STEP_SHARE / max(-float((change / values).min()), STEP_SHARE)


def _solver(Z: Matrix, weights: Floats) -> Callable[[Floats], Floats]:
    """The inverse of ZᵀWZ."""
    gram = _gram(Z, weights)
    lengths = np.sqrt(gram.diagonal())
    lengths = np.maximum(lengths, NOISE * lengths.max(initial=0.0)) if lengths.any() else lengths + 1
    gram /= np.outer(lengths, lengths)
    shift, failed = REGULARISATION, True
    while failed and shift < 1:
        R, failed = lapack.dpotrf(gram + shift * np.eye(len(gram)))
        shift *= 100
    return lambda v: lapack.dpotrs(R, v / lengths)[0] / lengths


def _gram(Z: Matrix, weights: Floats) -> Floats:
    if isinstance(Z, np.ndarray) and Z.size <= DIRECT_VALUES:
        return np.asarray((Z.T * weights) @ Z)
    rows = ArrayRows(Block(Z, np.empty((len(weights), 0)), weights))
    moments = accumulate(rows, Plan(ones=False, shift=np.zeros(rows.n), extended=rows.whole.sparse))
    return moments.scaled(0 * moments.exponents).gram.symmetric().high
