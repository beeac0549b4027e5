"""The kernel model: similar recipes give similar spectra, with no physics assumed.

A recipe with doses c and total T is the point z = [√(c/T), c^¼, 0.3·ln T]: its make-up, its doses as they
saturate, and its depth. √R is then a weighted sum of exp(−‖z − z′‖/4) over landmark recipes z′, fitted by
kernel ridge regression.

With few recipes all are landmarks, and (K + λW⁻¹)X = B. With many, a bounded number are, and every row still
counts: (KᵀWK + λK′)X = KᵀWB, where K′ is the kernel among the landmarks. The sums run over blocks of rows.
These are symmetric systems from the start, and the penalty bounds the harm that rounding can do to a
prediction, so one Cholesky factorisation is enough.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from footpoint.arrays import Floats, Integers
from footpoint.dye.dyeings import Dyeings
from footpoint.rows.threads import threaded_map

LANDMARKS = 2500
"""Bounds the model's matrices at 50 MB each, and its cost at 6 million operations a row."""

LENGTH, PENALTY, DEPTH_WEIGHT = 4.0, 0.03, 0.3
"""Chosen on Song and Zhang's dyeings."""

FAINTEST = 1e-4
"""A share of the usual total dose that no eye would see. It keeps ln T finite for undyed cloth."""

JITTER = 1e-11
"""Of KᵀWK's diagonal: above its rounding errors, which would otherwise let near twins make it indefinite."""

BLOCK_VALUES = 1 << 23
"""Pairs of recipes whose distances are held at once."""


@dataclass(frozen=True, eq=False)
class Kernel:
    depth: float
    landmarks: Floats
    """(landmarks, n): their doses."""
    X: Floats
    """(landmarks, k)."""
    mean: Floats
    """(k,): of √R."""

    @staticmethod
    def fit(dyeings: Dyeings, landmarks: int = LANDMARKS) -> Kernel:
        """O(m·landmarks²), in memory linear in m. No reading may be missing."""
        depth, chosen = dyeings.depth, _landmarks(dyeings, landmarks)
        points, B = _points(dyeings.doses[chosen] / depth), np.sqrt(dyeings.reflectances)
        weights = np.sqrt(dyeings.weights)  # copies of a record are less than as many independent dyeings
        mean = np.average(B, axis=0, weights=weights)
        if len(chosen) == len(dyeings):
            system, right = _kernel(points, points), B - mean
            system[np.diag_indices_from(system)] += PENALTY / weights
        else:
            system, right = _reduced(lambda rows: _points(dyeings.doses[rows] / depth), points, B - mean, weights)
        X = cho_solve(cho_factor(system.T, overwrite_a=True, check_finite=False), right, check_finite=False)
        return Kernel(depth, dyeings.doses[chosen], np.ascontiguousarray(X), mean)

    def predict(self, doses: Floats) -> Floats:
        landmarks = _points(self.landmarks / self.depth)

        def roots(rows: slice) -> Floats:
            return _kernel(_points(doses[rows] / self.depth), landmarks) @ self.X + self.mean

        predicted = np.concatenate([*_by_blocks(roots, len(doses), len(landmarks))])
        return np.asarray(predicted.clip(0.0) ** 2)


def nearest(past: Dyeings, doses: Floats) -> Integers:
    """For each recipe, the row of the past one that is most like it."""
    depth = past.depth

    def points(doses: Floats) -> NDArray[np.float32]:
        """Single precision is twice as fast, and confuses only recipes that agree to three digits."""
        parts = _by_blocks(lambda rows: _points(doses[rows] / depth).astype(np.float32), len(doses), 8 * doses.shape[1])
        return np.concatenate([*parts])

    known, asked = points(past.doses), points(doses)
    halves = np.einsum("ij,ij->i", known, known) / 2

    def best(rows: slice) -> Integers:
        closeness = asked[rows] @ known.T
        closeness -= halves
        return np.asarray(closeness.argmax(axis=1))

    return np.concatenate([*_by_blocks(best, len(asked), len(known) // 2)])


def _points(doses: Floats) -> Floats:
    totals = doses.sum(axis=1, keepdims=True) + FAINTEST
    roots = np.sqrt(doses)
    return np.hstack([roots / np.sqrt(totals), np.sqrt(roots), DEPTH_WEIGHT * np.log(totals)])


def _kernel(points: Floats, landmarks: Floats) -> Floats:
    K = points @ (-2 * landmarks.T)
    K += np.einsum("ij,ij->i", points, points)[:, None]
    K += np.einsum("ij,ij->i", landmarks, landmarks)
    np.sqrt(np.abs(K, out=K), out=K)
    K *= -1 / LENGTH
    return np.exp(K, out=K)


def _landmarks(dyeings: Dyeings, count: int) -> Integers:
    """A fixed sample of the rows, which favours rare dyes so that none is left without a landmark."""
    uses = np.broadcast_to(dyeings.uses, dyeings.doses.shape)
    rarest = uses.min(axis=1, where=dyeings.doses > 0, initial=len(dyeings))
    tickets = np.random.default_rng(0).random(len(dyeings)) * rarest
    return np.sort(np.argsort(tickets)[:count])


def _reduced(points: Callable[[slice], Floats], landmarks: Floats, B: Floats, weights: Floats) -> tuple[Floats, Floats]:
    def moments(rows: slice) -> tuple[Floats, Floats]:
        K, roots = _kernel(points(rows), landmarks), np.sqrt(weights[rows, None])
        K *= roots
        return K.T @ K, K.T @ (roots * B[rows])

    system, right = PENALTY * _kernel(landmarks, landmarks), np.zeros((len(landmarks), B.shape[1]))
    for gram, cross in _by_blocks(moments, len(B), len(landmarks)):
        system += gram
        right += cross
    system[np.diag_indices_from(system)] *= 1 + JITTER
    return system, right


def _by_blocks[T](function: Callable[[slice], T], rows: int, width: int) -> Iterator[T]:
    step = max(BLOCK_VALUES // max(width, 1), 1)
    return threaded_map(function, (slice(start, start + step) for start in range(0, max(rows, 1), step)))
