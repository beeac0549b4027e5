"""The physical model: Kubelka and Munk's, with one constant for each dye and wavelength.

Absorption over scattering, K/S, is the cloth's own plus the dyes' in proportion to their doses, and it fixes
the reflectance:

    η = s + Σ cⱼ·kⱼ,    s, k ≥ 0,    R = 1 + η − √(η² + 2η).

Least squares on η itself fits badly: η ≈ 1/2R on dark cloth, so the noise of the blacks outweighs every other
shade. The loss is therefore Huber's, on R. A Gauss-Newton step replaces R(η) by its tangent, which leaves a
non-negative least-squares problem for η + (measured − R)/R′ with the weights R′² times Huber's. Each wavelength
is a problem of its own, which starts from its neighbour's answer.
"""

from dataclasses import dataclass

import numpy as np

from footpoint.api.solve import solve
from footpoint.arrays import Floats, Matrix
from footpoint.dye.dyeings import Dyeings, filled

THRESHOLD = 0.01
"""Huber's: repeats of a recipe agree to about one point of reflectance, and a larger miss has another cause."""

STEPS = 10
"""At one wavelength. More change the held-out error by far less than its spread between splits."""

SETTLED = 3e-3
"""A step that lowers the loss by less than this share is the last."""

LENGTHS = (1.0, 1 / 2, 1 / 4, 1 / 16, 1 / 64)
"""Of a step, tried in turn: the curve of R can make a whole one too long."""

CLEAREST = 1e-4
"""The least K/S of cloth, at which it reflects 98.6%. The slope R′ is infinite at zero."""

PLAUSIBLE = 20.0
"""The K/S of a strong dye at the usual total dose. A dye seen only in blacks could have any strength, so a
ridge of (noise / this)² keeps it in bounds. That leaves exact data an exact fit."""

LEAST_RIDGE = 1e-14
"""Even then, it decides between dyes that the recipes do not tell apart."""


@dataclass(frozen=True, eq=False)
class Physical:
    cloth: Floats
    """(k,): K/S of the undyed cloth."""
    spectra: Floats
    """(n, k): the K/S that one unit of each dye adds. None is negative."""

    @staticmethod
    def fit(dyeings: Dyeings) -> Physical:
        """A few sparse solves for each wavelength. Unmeasured readings are left out."""
        from scipy.sparse import csr_array, hstack

        depth = dyeings.depth
        A = hstack([csr_array(np.ones((len(dyeings), 1))), csr_array(dyeings.doses) / depth], format="csr")
        weights = dyeings.weights[:, None] * ~np.isnan(dyeings.reflectances)
        X, x = np.zeros((A.shape[1], weights.shape[1])), None
        for place in np.flatnonzero(weights.any(axis=0)):
            problem = _Wavelength(A, np.nan_to_num(dyeings.reflectances[:, place], nan=0.5), weights[:, place].copy())
            X[:, place] = x = problem.minimise(problem.guess() if x is None else x)
        seen = A.T @ weights > 0
        X[~seen & seen.any(axis=1, keepdims=True)] = np.nan  # a dye that was measured at other wavelengths only
        X = filled(np.arange(float(X.shape[1])), X)
        return Physical(X[0], X[1:] / depth)

    def predict(self, doses: Floats) -> Floats:
        """Reflectances. The model knows nothing of fluorescence, so they stay under 1."""
        return reflectance(self.cloth + doses @ self.spectra)


def reflectance(ratio: Floats) -> Floats:
    """R(η), in the form that does not cancel on dark cloth."""
    return 1 / (1 + ratio + np.sqrt(ratio * (ratio + 2)))


@dataclass(frozen=True)
class _Wavelength:
    """The problem for x = (s, k) at one wavelength."""

    A: Matrix
    measured: Floats
    weights: Floats

    def guess(self) -> Floats:
        """From the tangents at the readings. On white cloth those are so steep that nothing else would count."""
        return self._tangent_fit(np.minimum(self.measured, 0.8), self.weights, LEAST_RIDGE)

    def minimise(self, x: Floats) -> Floats:
        for _ in range(STEPS):
            R = reflectance(self.A @ x)
            misfit = self._misfit(R)
            ridge = misfit / self.weights.sum() / PLAUSIBLE**2 + LEAST_RIDGE
            huber = THRESHOLD / np.maximum(np.abs(self.measured - R), THRESHOLD)
            step = self._tangent_fit(R, self.weights * huber, ridge) - x
            least = before = misfit + ridge * float(x @ x)
            for length in LENGTHS:
                trial = np.maximum(x + length * step, self._lower)
                if (loss := self._misfit(reflectance(self.A @ trial)) + ridge * float(trial @ trial)) < before:
                    x, least = trial, loss
                    break
            if least >= (1 - SETTLED) * before:
                break
        return x

    @property
    def _lower(self) -> Floats:
        return np.append(CLEAREST, np.zeros(self.A.shape[1] - 1))

    def _misfit(self, R: Floats) -> float:
        misses = np.abs(self.measured - R)
        within = np.minimum(misses, THRESHOLD)
        return float(self.weights @ (within * (2 * misses - within)))

    def _tangent_fit(self, R: Floats, weights: Floats, ridge: float) -> Floats:
        slope = -2 * R**2 / (1 - R**2)
        ratio = (1 - R) ** 2 / (2 * R) + (self.measured - R) / slope
        return solve(self.A, ratio, weights=weights * slope**2, bounds=(self._lower, None), ridge=ridge).coef
