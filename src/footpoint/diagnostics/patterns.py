"""Tests for patterns in one target's residuals, on the surveyed rows.

Each pattern can pass for the others, so they are peeled off in turn: a missing curve is fitted, then suspect rows
are set aside, and only what remains is searched for a changing spread and for likeness between neighbours.

A pattern must be both significant and large. Each test spends its own share of false alarms, divided over all the
terms and targets that it tries; benchmarks/findings.py measures the result.
"""

from dataclasses import dataclass
from enum import Enum
from itertools import combinations

import numpy as np
from scipy.special import stdtrit

from footpoint.arrays import Floats, Integers, Mask, ratio
from footpoint.diagnostics.influence import DECISIVE

CURVE_ALARMS, OUTLIER_ALARMS, SPREAD_ALARMS, SERIAL_ALARMS = 0.01, 0.005, 0.012, 0.005

LEAST_CURVE = 0.02
"""The share of the residual sum that a missing term must account for."""

MISSHAPEN = 0.3
"""One term only approximates a curve. What it leaves, up to this share of its size, says nothing about the noise."""

LEAST_SPREAD_RATIO = 1.4
"""Between the thirds of the rows with the widest and the narrowest residuals: twice the variance."""

LEAST_SERIAL = 0.2
"""With this correlation between neighbours, a trend's standard error is a fifth too small."""

SUSPECT = 3.0
"""Deviations beyond which a residual is set aside or clipped. Normal residuals within them have `TRIMMED` spread."""
TRIMMED = 0.9866

CROSSED = 10
"""The leading columns, whose products are tried as well as their powers."""

IN_SPAN = 1e-7
"""A term with less than this share of its sum of squares outside the model is in the model already."""


class Shape(Enum):
    SQUARE = "{0}²"
    CUBE = "{0}³"
    PRODUCT = "{0}·{1}"
    CONSTANT = "a constant"
    FITTED = "a curve in the fitted value"


@dataclass(frozen=True)
class Term:
    shape: Shape
    columns: tuple[int, ...] = ()


@dataclass(frozen=True)
class Curve:
    term: Term
    share: float
    """Of the residual sum."""


@dataclass(frozen=True)
class Spread:
    column: int | None
    """None for the fitted value."""
    ratio: float
    trend: str
    """Where the residuals are widest."""


@dataclass(frozen=True)
class Patterns:
    curve: Curve | None
    spread: Spread | None
    serial: float | None
    """The correlation between neighbours."""
    outliers: Floats
    """For each row, its distance from the fit in robust deviations if it is an outlier, and otherwise zero."""
    outlier_share: float
    """The share of the residual sum that the outliers hold."""


class Bench:
    """What the targets of one part share. Every matrix has the surveyed rows along its last axis.

    Args:
        span: Weighted vectors that span the model, or the part of it that is examined.
        values: The columns to examine, the most important first, and `columns` their indices.
        stands_for: How many of all the rows each row stands for: one if it is extreme, else one or more.
        neighbours: The drawn rows that come straight after another drawn row.
    """

    def __init__(
        self, span: Floats, values: Floats, columns: Integers, roots: Floats, drawn: Mask, neighbours: Mask
    ) -> None:
        self.Q, self.roots, self.drawn, self.neighbours = orthonormal(span), roots, drawn, neighbours
        self.leverage = np.einsum("ij,ij->j", self.Q, self.Q)
        Z = _standardised(values)
        graded = np.flatnonzero(
            ((values != values.min(axis=1)[:, None]) & (values != values.max(axis=1)[:, None])).any(1)
        )
        pairs = list(combinations(range(min(len(Z), CROSSED)), 2))
        self.terms = [
            Term(Shape.CONSTANT),
            *(Term(shape, (columns[j],)) for shape in (Shape.SQUARE, Shape.CUBE) for j in graded),
            *(Term(Shape.PRODUCT, (columns[i], columns[j])) for i, j in pairs),
        ]
        squares = Z[graded] * Z[graded]
        added = np.vstack([np.ones(len(roots)), squares, squares * Z[graded], *(Z[i] * Z[j] for i, j in pairs)])
        self.added = _outside(self.Q, added * roots)
        self.features = np.vstack([_features(Z[:, drawn], bent=False), _features(Z[graded][:, drawn], bent=True)])
        self.feature_columns = np.concatenate([columns, columns[graded]])
        self.straight = len(columns)


def examine(bench: Bench, r: Floats, fitted: Floats, floor: float, count: int, k: int, robust: bool) -> Patterns:
    """The patterns in weighted residuals r, one of k targets with `count` rows. Noise under `floor` is rounding.

    A `robust` fit's own residuals show best which rows to suspect; otherwise those of least squares are used.
    """
    Q, h, own = bench.Q, bench.leverage, r
    r = r - (Q @ r) @ Q
    if len(r) - len(Q) < 3 or np.abs(r).max() <= SUSPECT * floor:
        return Patterns(None, None, None, np.zeros(len(r)), 0.0)
    fitted = _standardised(fitted[None])
    curve, direction = _curve(bench, r, fitted[0], k)
    if curve is not None:
        Q, h, r = np.vstack([Q, direction]), h + direction**2, r - (direction @ r) * direction
        floor = max(floor, MISSHAPEN * abs(direction @ own) / np.sqrt(len(r)))
    z, dof = _deviations(Q, h, r, own if robust and curve is None else r, bench.drawn, floor)
    informative = (h < 1 - DECISIVE)[bench.drawn]
    spread = serial = None
    if curve is None or curve.share < 1 - MISSHAPEN**2:
        spread = _spread(bench, z[bench.drawn], informative, fitted[:, bench.drawn], dof, k)
        serial = _serial(bench, z, len(Q), k)
    # Where the spread changes, the widest rows are wide by nature.
    limit = _critical(OUTLIER_ALARMS / (count * k), dof) * (1.0 if spread is None else min(spread.ratio, 4.0))
    outlying = np.abs(z) > limit
    stands_for = np.where(bench.drawn, (count - (~bench.drawn).sum()) / bench.drawn.sum(), 1.0)
    squares = stands_for * z * z
    return Patterns(curve, spread, serial, np.abs(z) * outlying, float(ratio(squares[outlying].sum(), squares.sum())))


def orthonormal(span: Floats) -> Floats:
    """Orthonormal rows with the same span. They are well conditioned already, but for those the sample lacks."""
    span = ratio(span, np.sqrt(np.vecdot(span, span))[:, None])
    values, vectors = np.linalg.eigh(span @ span.T)
    present = values > IN_SPAN
    return np.asarray((vectors[:, present] / np.sqrt(values[present])).T @ span)


def _curve(bench: Bench, r: Floats, fitted: Floats, k: int) -> tuple[Curve | None, Floats]:
    """The added term that would remove most of the residuals, if it passes, and its unit vector."""
    squares = fitted * fitted * bench.roots
    powers = _outside(bench.Q, np.array([squares, squares * fitted]))
    gains = np.abs(np.concatenate([bench.added @ r, powers @ r]))
    # Among terms that are about as good, the simplest tells the user most.
    best = int(np.argmax(gains >= 0.98 * gains.max()))
    g = bench.added[best] if best < len(bench.terms) else powers[best - len(bench.terms)]
    gain, dof = g @ r, len(r) - len(bench.Q) - 1
    rest = r - gain * g
    share = 1 - float(ratio(np.square(rest[bench.drawn]).sum(), np.square(r[bench.drawn]).sum()))
    if share < LEAST_CURVE:
        return None, g
    # One wild row, a changing spread or slow drift must not pass for a curve: take the most cautious variance.
    slack = 1 - bench.leverage - g * g
    sandwich = np.square(g * rest / np.maximum(slack, DECISIVE)).sum()
    alone = np.square(g[slack < DECISIVE]).sum() > DECISIVE
    drift = np.clip(_lag(rest, bench.neighbours) * _lag(g, bench.neighbours), 0.0, 0.8)
    variance = max(rest @ rest / dof, sandwich) * (1 + drift) / (1 - drift)
    if alone or gain**2 <= variance * _critical(CURVE_ALARMS / (k * np.count_nonzero(gains)), dof) ** 2:
        return None, g
    return Curve(bench.terms[best] if best < len(bench.terms) else Term(Shape.FITTED), share), g


def _deviations(Q: Floats, h: Floats, r: Floats, start: Floats, drawn: Mask, floor: float) -> tuple[Floats, float]:
    """Each residual in deviations of the noise, from a fit without the suspect rows, and that estimate's freedom."""
    free = h < 1 - DECISIVE
    roots = np.sqrt(np.where(free, 1 - h, np.inf))
    usable = drawn & free
    z = np.abs(start - np.median(start[usable])) / roots
    # Two thirds of normal values lie within 0.967 deviations. In few rows, the spread without the largest is surer.
    without_one = np.sqrt(max(r @ r - np.square(r / roots).max(), 0.0) / max(len(r) - len(Q) - 1, 1))
    third = np.partition(z[usable], 2 * usable.sum() // 3)[2 * usable.sum() // 3]
    suspect = z > max(SUSPECT * min(third / 0.967, without_one), third, floor)
    for _ in range(3):
        e, z = r, r / roots
        if suspect.any():
            left_out = Q[:, suspect]
            inverse = np.linalg.inv(np.eye(len(Q)) * (1 + DECISIVE) - left_out @ left_out.T)
            e = r + (inverse @ (left_out @ r[suspect])) @ Q
            z = e / roots
            z[suspect] = e[suspect] / np.sqrt(1 + np.einsum("ij,ij->j", left_out, inverse @ left_out))
        inliers = usable & ~suspect
        dof = max((1 - h[inliers]).sum(), 1.0)
        z = z / max(np.sqrt(np.square(e[inliers]).sum() / dof) / TRIMMED, floor)
        before, suspect = suspect, np.abs(z) > _critical(0.0027, dof)
        if np.count_nonzero(before != suspect) <= len(r) // 200:
            break
    return z, dof


def _spread(bench: Bench, z: Floats, informative: Mask, fitted: Floats, dof: float, k: int) -> Spread | None:
    """The fitted value or column with which the size of the residuals changes most surely."""
    sizes = np.minimum(np.abs(z), SUSPECT)
    centred = (sizes - sizes[informative].mean()) * informative
    own = np.vstack([_features(fitted, bent=False), _features(fitted, bent=True)])
    correlations = ratio(np.concatenate([own @ centred, bench.features @ centred]), np.sqrt(centred @ centred))
    # Most of the alarms go to the usual suspect, the fitted value, and to straight trends.
    bent = len(bench.features) - bench.straight
    shares = np.repeat([0.35, 0.05, 0.5 / max(bench.straight, 1), 0.1 / max(bent, 1)], [1, 1, bench.straight, bent])
    levels, which = np.unique(shares, return_inverse=True)
    t = stdtrit(dof, SPREAD_ALARMS * levels / (2 * k))[which]
    excess = np.abs(correlations) / np.sqrt(t * t / (t * t + informative.sum()))
    best = int(excess.argmax())
    if excess[best] <= 1:
        return None
    feature = (own[best] if best < 2 else bench.features[best - 2])[informative]
    low, high = np.quantile(feature, [1 / 3, 2 / 3])
    if low == high:  # most rows share a value
        sides = (
            (feature < low, feature >= low)
            if (feature < low).sum() > (feature > low).sum()
            else (feature <= low, feature > low)
        )
    else:
        sides = (feature <= low, feature >= high)
    widths = [np.minimum(np.abs(z[informative][side]), 3 * SUSPECT).mean() for side in sides if side.any()]
    growth = max(widths) / max(min(widths), 1e-3 * max(widths))
    if not growth >= LEAST_SPREAD_RATIO:
        return None
    trends = (
        ("low", "high") if best == 0 or 2 <= best < 2 + bench.straight else ("near its middle", "far from its middle")
    )
    column = None if best < 2 else int(bench.feature_columns[best - 2])
    return Spread(column, growth, trends[int(correlations[best] > 0)])


def _serial(bench: Bench, z: Floats, terms: int, k: int) -> float | None:
    """The correlation of each residual with the one before, if it passes."""
    pairs = int(bench.neighbours.sum())
    if pairs < 10:
        return None
    correlation = _lag(np.clip(z, -SUSPECT, SUSPECT), bench.neighbours)
    # Fitting smooth columns leaves neighbouring residuals opposed, by up to one row for each term.
    surplus = correlation if correlation > 0 else min(correlation + terms / len(z), 0.0)
    share = 0.8 if correlation > 0 else 0.2
    passes = abs(surplus) * np.sqrt(pairs + 3) > _critical(2 * share * SERIAL_ALARMS / k, np.inf)
    return correlation if passes and abs(surplus) >= LEAST_SERIAL else None


def _lag(values: Floats, neighbours: Mask) -> float:
    later, earlier = values[1:] * neighbours[1:], values[:-1] * neighbours[1:]
    return float(ratio(later @ earlier, np.sqrt((later @ later) * (earlier @ earlier))))


def _critical(alarms: float, dof: float) -> float:
    """The value that Student's |t| exceeds with this probability."""
    return float(-stdtrit(dof, alarms / 2))


def _standardised(values: Floats) -> Floats:
    centred = values - values.mean(axis=1, keepdims=True)
    centred *= ratio(1.0, np.maximum(centred.max(axis=1), -centred.min(axis=1)))[:, None]
    centred *= ratio(1.0, np.sqrt(np.vecdot(centred, centred) / values.shape[1]))[:, None]
    return centred


def _features(Z: Floats, bent: bool) -> Floats:
    """Centred unit vectors along, or along the size of, standardised values, with their tails drawn in."""
    clipped = np.clip(Z, -2.0, 2.0)
    return _standardised(np.abs(clipped) if bent else clipped) / np.sqrt(Z.shape[1])


def _outside(Q: Floats, vectors: Floats) -> Floats:
    """Unit vectors along the parts outside Q's span, and zeros where there is none."""
    before = np.vecdot(vectors, vectors)
    vectors -= (vectors @ Q.T) @ Q
    after = np.vecdot(vectors, vectors)
    vectors *= ratio(after > IN_SPAN * before, np.sqrt(after))[:, None]
    return vectors
