"""The part of an interior-point step for the absolute loss that is done row by row.

A row has the slacks u = 1 − y and v = 1 + y, and the parts p and q of its residual. For u·p to move by u·aim_p
and v·q by v·aim_q while the fit moves by f, Newton's changes are

    Δy = give·(aim_q − aim_p − f)        Δp = aim_p + (p/u)·Δy        Δq = aim_q − (q/v)·Δy

with give = 1 / (p/u + q/v). Keeping ZᵀW(y + Δy) at zero makes f the least-squares fit, with weights w·give, that
balances the `load` w·(y + give·(aim_q − aim_p)). Keeping both slacks preserves the digits of one next to zero.
"""

import numpy as np

from footpoint.arrays import Floats, Mask
from footpoint.kernels.compile import inline, kernel
from footpoint.kernels.lanes import WIDTH, Lanes, if_greater, load, spread, store, sum_of
from footpoint.kernels.tile import aligned_zeros, padded

STEP_SHARE = 0.9995
"""Of the way to the boundary."""

U, V, P, Q, WEIGHT, FIT, LOAD, CURVATURE, GIVE, AIM_P, AIM_Q, CHANGE_Y, CHANGE_P, CHANGE_Q = _ROWS = range(14)

START, PREDICT, CORRECT = range(3)


class Path:
    """It starts at μ = 1 for the residuals r, though y is not yet balanced."""

    def __init__(self, r: Floats, weights: Floats) -> None:
        self._state, self._weight = aligned_zeros(len(_ROWS), padded(len(r))), 2 * float(weights.sum())
        self._state[:WEIGHT] = 1.0  # for the padding, which has no weight
        rows = self._rows = self._state[:, : len(r)]
        rows[P : Q + 1] = (1 + 1 / (np.sqrt(1 + r * r) + np.abs(r))) / 2 + np.maximum([r, -r], 0.0)
        rows[U : V + 1], rows[WEIGHT] = 1 / rows[P : Q + 1], weights
        self.load, self.curvature = rows[LOAD], rows[CURVATURE]
        self._products = _advance(self._state, START, 0.0, 0.0)[1]

    @property
    def barrier(self) -> float:
        """μ: the weighted mean of u·p and v·q."""
        return self._products / self._weight

    @property
    def y(self) -> Floats:
        return np.asarray((self._rows[V] - self._rows[U]) / 2)

    @property
    def vanishing(self) -> Mask:
        """The rows whose residuals are nearer to zero than their y is to ±1."""
        rows = self._rows
        return np.asarray(np.maximum(rows[P], rows[Q]) < np.minimum(rows[U], rows[V]))

    def predict(self, fit: Floats) -> None:
        """See how far the step toward μ = 0 would get, and set the load for a better one (Mehrotra)."""
        self._rows[FIT] = fit
        _advance(self._state, PREDICT, self._products, self.barrier)

    def correct(self, fit: Floats) -> float:
        """Take as much of that one as stays inside, and return the share of `fit` that this is."""
        self._rows[FIT] = fit
        share, self._products = _advance(self._state, CORRECT, 0.0, 0.0)
        return share


@kernel()
def _advance(s: Floats, stage: int, products: float, barrier: float) -> tuple[float, float]:
    dual, primal = (0.0, 0.0) if stage == START else _changes(s)
    total = spread(0.0)
    for i in range(0, s.shape[1], WIDTH):
        change = dual * load(s, (CHANGE_Y, i))
        u, v = load(s, (U, i)) - change, load(s, (V, i)) + change
        p, q = load(s, (P, i)) + primal * load(s, (CHANGE_P, i)), load(s, (Q, i)) + primal * load(s, (CHANGE_Q, i))
        total += load(s, (WEIGHT, i)) * (u * p + v * q)
        if stage != PREDICT:
            give = u * v / (p * v + q * u)
            store(s, (U, i), u)
            store(s, (V, i), v)
            store(s, (P, i), p)
            store(s, (Q, i), q)
            store(s, (GIVE, i), give)
            store(s, (CURVATURE, i), give * load(s, (WEIGHT, i)))
            _aim(s, i, -p, -q)
    reached = sum_of(total)
    if stage == PREDICT:
        goal = barrier * (reached / products) ** 3
        for i in range(0, s.shape[1], WIDTH):
            change = load(s, (CHANGE_Y, i))
            aim_p = (goal + change * load(s, (CHANGE_P, i))) / load(s, (U, i)) - load(s, (P, i))
            _aim(s, i, aim_p, (goal - change * load(s, (CHANGE_Q, i))) / load(s, (V, i)) - load(s, (Q, i)))
    return primal, reached


@inline
def _aim(s: Floats, i: int, aim_p: Lanes, aim_q: Lanes) -> None:
    y = (load(s, (V, i)) - load(s, (U, i))) * 0.5
    store(s, (AIM_P, i), aim_p)
    store(s, (AIM_Q, i), aim_q)
    store(s, (LOAD, i), load(s, (WEIGHT, i)) * (y + load(s, (GIVE, i)) * (aim_q - aim_p)))


@inline
def _changes(s: Floats) -> tuple[float, float]:
    """Store Newton's changes. Return the longest shares of them that keep the slacks, and the parts, positive."""
    slacks = parts = spread(STEP_SHARE)
    for i in range(0, s.shape[1], WIDTH):
        p, q, aim_p, aim_q = load(s, (P, i)), load(s, (Q, i)), load(s, (AIM_P, i)), load(s, (AIM_Q, i))
        change = load(s, (GIVE, i)) * (aim_q - aim_p - load(s, (FIT, i)))
        fall_u, fall_v = change / load(s, (U, i)), -change / load(s, (V, i))
        change_p, change_q = aim_p + p * fall_u, aim_q + q * fall_v
        slacks = _larger(slacks, _larger(fall_u, fall_v))
        parts = _larger(parts, _larger(-change_p / p, -change_q / q))
        store(s, (CHANGE_Y, i), change)
        store(s, (CHANGE_P, i), change_p)
        store(s, (CHANGE_Q, i), change_q)
    return STEP_SHARE / _largest(s, slacks), STEP_SHARE / _largest(s, parts)


@inline
def _larger(a: Lanes, b: Lanes) -> Lanes:
    return if_greater(a, b, a, b)


@inline
def _largest(s: Floats, lanes: Lanes) -> float:
    """The fit has been used, so its row can hold the lanes."""
    store(s, (FIT, 0), lanes)
    largest = 0.0
    for lane in range(WIDTH):
        largest, s[FIT, lane] = max(largest, s[FIT, lane]), 0.0
    return largest
