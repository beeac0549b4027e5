"""Minimise ‖b − Ax‖² + Σ penalty·x² between bounds, from AᵀA and Aᵀb, by an active-set method.

Each coefficient is either held, usually at a bound, or free. A round moves the free ones toward their joint
optimum and holds those that meet a bound. Once none does, it frees held ones that the gradient pulls inward.
Bold rounds clip the whole step and free as many as they can, and a handful usually finds the answer. When
one fails to lower the objective, the rounds become Lawson and Hanson's, which always do.

The search runs in float64, and can then be repeated in double-double from the pattern that it found.
"""

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats
from footpoint.kernels.compile import inline, kernel
from footpoint.kernels.doubled import add
from footpoint.kernels.free_set import (
    Matrices,
    Search,
    clear,
    eliminate,
    get_pair,
    product,
    put_pair,
    refactor,
    renew_gradient,
    set_free,
    subtract,
)
from footpoint.kernels.lanes import get, put
from footpoint.kernels.tile import aligned_zeros, padded

SLACK = 4 * ROUNDOFF
"""A gradient under this share of its terms is rounding noise. In double-double the share is squared."""

MARGIN = 16.0
"""A gradient within this many slacks of zero might have either sign, given the moments' own errors."""

ALIKE = 0.3
"""Guesses that differ by less than this share tend to meet the same bounds."""

ROUNDS_PER_COLUMN = 5
"""A search that takes more is circling on noise, so from there on each round doubles the slack."""


def minimise(
    matrices: Matrices,
    most: int,
    negligible: float,
    doubt: bool,
    cross: Floats,
    sizes: Floats,
    lower: Floats,
    upper: Floats,
    penalties: Floats,
    start: Floats,
    X: Floats,
) -> Floats:
    """Fill in X, which is [high], or [high, low] for double-double, with at most `most` coefficients free.

    `sizes` are the targets' norms. `start` is a guess at which bounds are met, where NaN stands for none.
    Returns, for each target, the largest relative violation of the optimality conditions by X's high part and, if
    there is `doubt`, an estimate of the free columns' squared condition number; otherwise infinity.
    """
    n, k = lower.shape
    vectors, quality = aligned_zeros(5, 2, padded(n)), np.full((2, k), np.inf)
    U, L = aligned_zeros(most, 2, padded(n)), aligned_zeros(most, 2, padded(most))
    limits, free, order = np.empty((3, n)), np.empty(n, bool), np.empty(most, np.intp)
    search = Search(*limits, free, *vectors[:3], U, order, L, *vectors[3:])  # type: ignore[call-arg]
    answer = np.empty(X.shape)
    _minimise(cross, sizes, lower, upper, penalties, start, matrices, search, negligible, doubt, answer, quality)
    X[:] = answer
    return quality


@kernel(inputs=6)
def _minimise(
    cross: Floats,
    sizes: Floats,
    lower: Floats,
    upper: Floats,
    penalties: Floats,
    start: Floats,
    q: Matrices,
    s: Search,
    negligible: float,
    doubt: bool,
    X: Floats,
    quality: Floats,
) -> None:
    n, count, slack = len(q.G), 0, 0.0
    for t in range(X.shape[2]):
        like_last = t > 0 and _alike(q, start, t)
        for j in range(n):
            s.lower[j], s.upper[j], s.penalty[j] = get(lower, (j, t)), get(upper, (j, t)), get(penalties, (j, t))
            s.x[0, j] = s.x[0, j] if like_last else get(start, (j, t))
            put_pair(s.cross, j, (get(cross, (0, j, t)), get(cross, (1, j, t)) if len(cross) > 1 else 0.0))
        for part in range(len(X)):
            count, slack = _search(q, s, sizes[t], negligible, part == 1)
        for part in range(len(X)):
            for j in range(n):
                put(X, (part, j, t), s.x[part, j])
        if doubt:
            excess = slack / (SLACK**2 if len(X) > 1 else SLACK)
            quality[1, t] = excess * _sensitivity(q, s, count, MARGIN * slack * _reach(q, s, sizes[t]), len(X) > 1)
        quality[0, t] = _violation(q, s, sizes[t])


@inline
def _alike(q: Matrices, start: Floats, t: int) -> bool:
    """Whether a target is so like the one before, as at neighbouring wavelengths, that its answer is the best guess."""
    size = change = 0.0
    for j in range(len(start)):
        size += abs(get(start, (j, t))) * q.lengths[j]
        change += abs(get(start, (j, t)) - get(start, (j, t - 1))) * q.lengths[j]
    return change < ALIKE * size


@inline
def _search(q: Matrices, s: Search, norm: float, negligible: float, extended: bool) -> tuple[int, float]:
    """Take x from a guess to the optimum. Return how many columns are free, and the slack in the end."""
    n, count = len(q.G), 0
    for j in range(n):
        guess, s.free[j] = s.x[0, j], False
        inside = not (guess <= s.lower[j] or guess >= s.upper[j] or s.lower[j] == s.upper[j])
        s.x[0, j], s.x[1, j] = min(max(0.0 if inside else guess, s.lower[j]), s.upper[j]), 0.0
        if inside and guess != 0:
            count += set_free(q, s, j, count, extended)
    bold, lowest, rounds, slack = True, np.inf, 0, SLACK**2 if extended else SLACK
    stale = True
    while True:
        if stale:
            renew_gradient(q, s, extended)
            for place in range(count):
                eliminate(s, place, extended)
        for place in range(count - 1, 0, -1):
            subtract(s.step, s.step, s.step, s.L, place, place + 1, place, extended)
        stale = _move(s, count, bold, extended)
        if stale:
            count = refactor(q, s, count, extended)
            continue
        objective = 0.0
        for j in range(n):
            objective -= s.x[0, j] * (s.cross[0, j] + s.gradient[0, j])
        bold, lowest, rounds = bold and objective < lowest, objective, rounds + 1
        slack *= 2.0 if rounds > ROUNDS_PER_COLUMN * n else 1.0
        noise, before = max(slack * _reach(q, s, norm), negligible), count
        count = _free_steepest(q, s, count, len(s.U) if bold else min(count + 1, len(s.U)), noise, extended)
        if count == before:
            return count, slack


@inline
def _free_steepest(q: Matrices, s: Search, count: int, most: int, noise: float, extended: bool) -> int:
    """Free the columns that are pulled hardest, each time allowing for those freed so far."""
    clear(s.step)
    while count < most:
        best, steepest = -1, noise
        for j in range(len(q.G)):
            pull = _pull(q, s, j) * (not s.free[j])
            if pull > steepest:
                best, steepest = j, pull
        if best < 0:
            break
        if set_free(q, s, best, count, extended):
            eliminate(s, count, extended)
            count += 1
        else:
            s.gradient[0, best] = s.gradient[1, best] = 0.0
    return count


@inline
def _move(s: Search, count: int, bold: bool, extended: bool) -> bool:
    """Take the step: clipped if bold, and otherwise as far as the first bound. Say whether it met any."""
    share, first, blocked = 1.0, -1, False
    for place in range(0 if bold else count):
        j, step = s.order[place], s.step[0, place]
        room = (s.upper[j] if step > 0 else s.lower[j]) - s.x[0, j] - s.x[1, j]
        if abs(room) < share * abs(step):
            share, first = abs(room / step), place
    for place in range(count):
        j, step = s.order[place], product(get_pair(s.step, place), (share, 0.0), extended)
        high, low = add(*get_pair(s.x, j), *step) if extended else (get(s.x, (0, j)) + step[0], 0.0)
        if place == first:
            high, low = s.upper[j] if s.step[0, place] > 0 else s.lower[j], 0.0
        met = (place == first) | (high - s.lower[j] + low < 0) | (high - s.upper[j] + low > 0)
        put_pair(s.x, j, (min(max(high, s.lower[j]), s.upper[j]), 0.0 if met else low))
        s.free[j] = not met
        blocked |= met
    return blocked


@inline
def _pull(q: Matrices, s: Search, j: int) -> float:
    """The gradient of column j at unit length, if its bounds let it follow."""
    x, pull = get(s.x, (0, j)), get(s.gradient, (0, j)) * get(q.units, (j,))
    return max(pull * (x < get(s.upper, (j,))), -pull * (x > get(s.lower, (j,))))  # type: ignore[no-any-return]


@inline
def _reach(q: Matrices, s: Search, norm: float) -> float:
    """The size of the terms of b − Ax; never zero."""
    for j in range(len(q.G)):
        norm += abs(get(s.x, (0, j))) * get(q.lengths, (j,))
    return max(norm, 1e-250)


@inline
def _violation(q: Matrices, s: Search, norm: float) -> float:
    """Of the optimality conditions, from a gradient that owes nothing to the factor. NaN if x is not finite."""
    renew_gradient(q, s, False)
    worst, reach = 0.0, _reach(q, s, norm)
    for j in range(len(q.G)):
        worst = max(worst, _pull(q, s, j))
    return worst / reach if reach < np.inf else np.nan


@inline
def _sensitivity(q: Matrices, s: Search, count: int, noise: float, extended: bool) -> float:
    """eᵀG⁻¹e over the columns that are free or all but so, with signs e chosen for growth, as LINPACK does.

    One that has no pivot is dependent, but only double-double can say so, and then a penalty would still part it.
    """
    for j in range(len(q.G)):
        if s.free[j] or s.lower[j] == s.upper[j] or q.lengths[j] == 0 or abs(s.gradient[0, j]) * q.units[j] > noise:
            continue
        if set_free(q, s, j, count, extended):
            count += 1
        elif s.penalty[j] > 0 or not (extended or count == len(s.U)):
            return np.inf
    clear(s.gradient)
    total = 1.0
    for place in range(count):
        j = s.order[place]
        s.gradient[0, j] += np.copysign(q.lengths[j], s.gradient[0, j])
        total += s.gradient[0, j] * s.reciprocals[0, place] * s.gradient[0, j]
        eliminate(s, place, False)
    return total
