"""Tests for patterns in residuals, on the surveyed rows. Matrices are (targets, rows).

Each pattern can pass for the others, so they are peeled off in turn: a missing curve is fitted, then suspect rows
are set aside, and only what remains is searched for a changing spread and for likeness between neighbours.

A pattern must be both significant and large. Each test has its own share of false alarms, divided over all the
terms and targets that it tries; benchmarks/findings.py measures the result.
"""

from dataclasses import dataclass
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from footpoint.arrays import Floats, Mask, ratio
from footpoint.diagnostics.bench import Bench, Shape, Term, features, standardised
from footpoint.diagnostics.influence import DECISIVE

CURVE_ALARMS, OUTLIER_ALARMS, SPREAD_ALARMS, SERIAL_ALARMS = 0.01, 0.004, 0.012, 0.005

LEAST_CURVE = 0.02
"""The share of the residual sum that a missing term must account for."""

MISSHAPEN = 0.3
"""One term only approximates a curve. What it leaves, up to this share of its size, says nothing about the noise."""

LEAST_SPREAD_RATIO = 1.4
"""Between the thirds of the rows with the widest and the narrowest residuals: twice the variance."""

LEAST_SERIAL = 0.2
"""With this correlation between neighbours, a trend's standard error is a fifth too small."""

DRIFTING = 0.7
"""Above this correlation the residuals are a few long swings, whose sizes say nothing about a spread."""

HEAVY_OUTLIERS, GROSS_OUTLIER = 0.01, 7.0
"""Outliers matter if they hold this share of the residual sum, or if one is this many deviations out."""

SUSPECT, SUSPECT_SHARE, TRIMMED = 3.0, 0.0027, 0.9866
"""Deviations past which a residual is set aside; the share of normal values out there; the deviation of the rest."""

TWO_THIRDS = 0.967
"""Two thirds of normal values lie within this many deviations."""


@dataclass(frozen=True)
class Curve:
    term: Term
    share: float
    """Of the residual sum."""


@dataclass(frozen=True)
class Spread:
    column: int | None
    """None for the fitted value."""
    place: str
    """Where in its range the residuals are widest."""
    ratio: float
    widest: float
    """Their deviation there, relative to the overall one."""


@dataclass(frozen=True)
class Outliers:
    deviations: Floats
    """Each row's distance from the fit of the others if it is an outlier, and otherwise zero."""
    share: float
    """Of the residual sum."""


@dataclass(frozen=True)
class Patterns:
    """What one target shows."""

    curve: Curve | None
    outliers: Outliers | None
    spread: Spread | None
    serial: float | None
    """The correlation between neighbours."""


def examine(bench: Bench, own: Floats, fitted: Floats, k: int, robust: bool) -> list[Patterns]:
    """The patterns in some of k targets. Their `own` weighted residuals are in units under which all is rounding.

    A `robust` fit's residuals show best which rows to suspect; after any other, those of least squares are used.
    """
    r, fitted = own - (own @ bench.Q.T) @ bench.Q, standardised(fitted)
    curves, directions = _curves(bench, r, fitted, k)
    gains = np.vecdot(directions, r)
    r -= gains[:, None] * directions
    floors = np.maximum(MISSHAPEN * np.abs(gains) / np.sqrt(r.shape[1]), 1.0)
    noisy = np.sqrt(np.mean(r * r, axis=1)) > floors
    h = bench.leverage + directions**2
    z, dofs = _deviations(bench, r, np.where(robust & (gains == 0)[:, None], own, r), h, floors)
    noise = z * (noisy & (_quantiles(np.abs(z), 2 / 3) > 0.1))[:, None]  # none where most rows fit exactly
    serials = _serials(bench, noise, k)
    noise[[(serial or 0) > DRIFTING for serial in serials]] = 0.0
    spreads = _spreads(bench, noise[:, bench.drawn], fitted[:, bench.drawn], k)
    limits = _critical(OUTLIER_ALARMS / (bench.count * k), dofs)
    return [
        Patterns(curves[t], _outliers(bench, own[t], z[t], limits[t], spreads[t]), spreads[t], serial)
        for t, serial in enumerate(serials)
    ]


def _curves(bench: Bench, r: Floats, fitted: Floats, k: int) -> tuple[list[Curve | None], Floats]:
    """For each target the added term that would remove most, and its unit vector; None and zeros if it fails."""
    targets, terms = np.arange(len(r)), [*bench.terms, Term(Shape.FITTED), Term(Shape.FITTED)]
    squares = fitted * fitted
    powers = np.stack([bench.outside(squares), bench.outside(squares * fitted)])
    gains = np.abs(np.hstack([bench.gains(r), np.vecdot(powers, r).T]))
    # Among terms that are about as good, the simplest tells the user most.
    best = np.argmax(gains >= 0.98 * gains.max(axis=1, keepdims=True), axis=1)
    power = best - len(bench.terms)
    g = np.where((power < 0)[:, None], bench.directions(best * (power < 0)), powers[power.clip(0), targets])
    gain, dof = np.vecdot(g, r), r.shape[1] - len(bench.Q) - 1
    rest = r - gain[:, None] * g
    shares = 1 - ratio(np.square(rest) @ bench.drawn, np.square(r) @ bench.drawn)
    # One wild row, a changing spread or slow drift must not pass for a curve, so take the most cautious variance.
    slack = np.maximum(1 - bench.leverage - g * g, DECISIVE)
    variances = np.maximum(np.vecdot(rest, rest) / dof, np.square(g * rest / slack).sum(axis=1))
    drift = np.clip(_lag(rest, bench.neighbours) * _lag(g, bench.neighbours), 0.0, 0.8)
    variances = np.maximum(variances * (1 + drift) / (1 - drift), 1.0)
    limit = _critical(CURVE_ALARMS / (k * bench.tried), dof)
    rests_on_one_row = np.vecdot(g * g, slack == DECISIVE) > DECISIVE
    passes = (gain**2 > variances * limit**2) & (shares >= LEAST_CURVE) & ~rests_on_one_row
    passes &= gain**2 > r.shape[1]
    return [Curve(terms[best[t]], shares[t]) if passes[t] else None for t in targets], g * passes[:, None]


def _deviations(bench: Bench, r: Floats, start: Floats, h: Floats, floors: Floats) -> tuple[Floats, Floats]:
    """The residuals of a fit without the suspect rows, in deviations of the noise, and that estimate's freedom."""
    slack = np.where(h < 1 - DECISIVE, 1 - h, 0.0)
    stretch, usable = ratio(1.0, np.sqrt(slack)), bench.drawn & (bench.leverage < 1 - DECISIVE)
    z = np.abs(start - _quantiles(start[:, usable], 1 / 2)[:, None]) * stretch
    # In few rows, the spread without the largest residual finds a lone outlier that a quantile would miss.
    squares = np.maximum(np.vecdot(r, r) - np.square(r * stretch).max(axis=1), 0.0)
    without_one, third = np.sqrt(squares / (r.shape[1] - len(bench.Q) - 1)), _quantiles(z[:, usable], 2 / 3)
    suspect = z > np.max([SUSPECT * np.minimum(third / TWO_THIRDS, without_one), third, floors], axis=0)[:, None]
    for _ in range(2):
        steps, stretches = zip(*map(partial(_refit, bench.Q), r, suspect, stretch, strict=True), strict=True)
        e = r + np.array(steps) @ bench.Q
        inliers = usable & ~suspect
        dofs = np.maximum(np.vecdot(slack, inliers), 1.0)
        scales = np.maximum(np.sqrt(np.vecdot(e * e, inliers) / dofs) / TRIMMED, floors)
        z = e * np.array(stretches) / scales[:, None]
        suspect = np.abs(z) > _critical(SUSPECT_SHARE, dofs)[:, None]
    return z, dofs


def _refit(Q: Floats, r: Floats, suspect: Mask, stretch: Floats) -> tuple[Floats, Floats]:
    """Without the suspects: how much of each of Q's vectors is added to r, and 1 / each residual's deviation."""
    left_out = Q[:, suspect]
    if left_out.size == 0:
        return np.zeros(len(Q)), stretch
    L = lapack.dpotrf(np.eye(len(Q)) * (1 + DECISIVE) - left_out @ left_out.T, lower=True)[0]
    whitened, stretch = blas.dtrsm(1.0, L, left_out, lower=True), stretch.copy()
    stretch[suspect] = 1 / np.sqrt(1 + np.einsum("ij,ij->j", whitened, whitened))
    return blas.dtrsv(L, whitened @ r[suspect], lower=True, trans=True), stretch


def _outliers(bench: Bench, own: Floats, z: Floats, limit: float, spread: Spread | None) -> Outliers | None:
    if spread is not None:  # the widest rows are wide by nature, and the very widest more so than their third
        limit *= max(spread.widest, 1.0) * min(np.sqrt(spread.ratio), 2.0)
    deviations = np.abs(z) * (np.abs(z) > limit)
    if not deviations.any():
        return None
    squares = bench.stands_for * own * own
    share = float(ratio(squares @ (deviations > 0), squares.sum()))
    return Outliers(deviations, share) if share >= HEAVY_OUTLIERS or deviations.max() >= GROSS_OUTLIER else None


def _spreads(bench: Bench, z: Floats, fitted: Floats, k: int) -> list[Spread | None]:
    """For each target, the fitted value or column with which the size of the residuals changes most surely."""
    telling = (bench.leverage < 1 - DECISIVE)[bench.drawn]
    sizes = np.minimum(np.abs(z), SUSPECT)
    means = sizes[:, telling].mean(axis=1, keepdims=True)
    sizes = ratio(sizes - means, np.sqrt(np.pi / 2 - 1) * means) * telling  # of deviation one, if the noise is normal
    own = features(fitted, bent=False), features(fitted, bent=True)
    scores = [np.vecdot(own[0], sizes)[:, None], sizes @ bench.straight.T]
    scores += [np.vecdot(own[1], sizes)[:, None], sizes @ bench.bent.T]
    # Most of the alarms go to the usual suspect, the fitted value, and to straight trends.
    excesses = [
        np.abs(group) / _critical(SPREAD_ALARMS * share / (k * max(group.shape[1], 1)), 4 * telling.sum())
        for group, share in zip(scores, (0.3, 0.5, 0.05, 0.15), strict=True)
    ]
    columns = [None, *bench.columns.tolist(), None, *bench.bent_columns.tolist()]
    spreads: list[Spread | None] = [None] * len(z)
    for target, excess in enumerate(np.hstack(excesses)):
        if excess[best := int(excess.argmax())] > 1:
            feature = [own[0][target], *bench.straight, own[1][target], *bench.bent][best]
            places = ("low", "high") if best <= len(bench.straight) else ("near its middle", "far from its middle")
            spreads[target] = _spread_along(feature[telling], np.abs(z[target, telling]), columns[best], places)
    return spreads


def _spread_along(feature: Floats, sizes: Floats, column: int | None, places: tuple[str, str]) -> Spread | None:
    """The lowest third of the feature against the highest or, where most rows share a value, those against the rest."""
    low, high = _quantiles(feature, 1 / 3), _quantiles(feature, 2 / 3)
    if low == high:
        low, high = (low, np.nextafter(high, 2)) if feature.mean() > low else (np.nextafter(low, -2), high)
    sides = sizes[feature <= low], sizes[feature >= high]
    if min(map(len, sides)) < 3:
        return None
    # The mean size, with outliers drawn in, is √(2/π) deviations.
    widths = [np.minimum(side, SUSPECT * np.maximum(_quantiles(side, 2 / 3), 1.0)).mean() * 1.25 for side in sides]
    growth = max(widths) / max(min(widths), 1e-3)
    return (
        Spread(column, places[int(widths[1] > widths[0])], growth, max(widths))
        if growth >= LEAST_SPREAD_RATIO
        else None
    )


def _serials(bench: Bench, z: Floats, k: int) -> list[float | None]:
    """For each target, the correlation of each residual with the one before, if it passes."""
    correlations, pairs = _lag(np.clip(z, -SUSPECT, SUSPECT), bench.neighbours), bench.neighbours.sum()
    # Fitting smooth columns leaves neighbouring residuals opposed, by up to one row for each term.
    surplus = np.maximum(correlations, -correlations - len(bench.Q) / z.shape[1])
    alike, opposed = (-NormalDist().inv_cdf(share * SERIAL_ALARMS / k) for share in (0.8, 0.2))
    limits = np.where(correlations > 0, alike, opposed) / np.sqrt(pairs + 3)
    passes = surplus > np.maximum(limits, LEAST_SERIAL)
    return [float(correlation) if passed else None for correlation, passed in zip(correlations, passes, strict=True)]


def _lag(values: Floats, neighbours: Mask) -> Floats:
    later, earlier = values[:, 1:] * neighbours[1:], values[:, :-1] * neighbours[1:]
    return ratio(np.vecdot(later, earlier), np.sqrt(np.vecdot(later, later) * np.vecdot(earlier, earlier)))


def _quantiles(values: Floats, share: float) -> Floats:
    place = int(share * values.shape[-1])
    return np.partition(values, place)[..., place]


def _critical(alarms: float, dof: Any) -> Floats:
    """The value that Student's |t| exceeds with this probability, by Wallace's approximation.

    It errs high, by a few percent from eight degrees of freedom on. SciPy's takes longer to import than all these
    tests take to run.
    """
    z = NormalDist().inv_cdf(alarms / 2) * (8 * dof + 3) / (8 * dof + 1)
    return np.asarray(np.sqrt(dof * np.expm1(z * z / dof)))
