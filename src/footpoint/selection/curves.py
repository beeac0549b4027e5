"""The error on held-out rows along a whole path of one option, from moments alone.

Held-out rows with the factor (R, C) and a fit X with its intercept leave the squared error

    ‖C − RX‖² + ‖leftover‖² + W·‖Δb − Δa·X‖²,

where W is their weight and Δ their means less the training means. The last term is one more row of R and C.
With the training factor's SVD, every X on a path is V·diag(gains)·UᵀC, so no system is solved along it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from footpoint.arrays import Floats, column_norms
from footpoint.factor.record import Factor
from footpoint.factor.tall import Tall
from footpoint.methods.components import count_of, gains, target_directions


@dataclass(frozen=True)
class Setting:
    """The options that a path holds fixed, or varies."""

    ridge: Floats
    """(1,) or (k,)."""
    components: float | None = None
    target_components: float | None = None
    clip: bool = False


class Fold:
    """A training problem, and the factor of the rows that judge it."""

    def __init__(self, train: Tall, test: Factor) -> None:
        self.train, known = train, train.factor
        self.R = np.vstack([test.R, test.root_weight * (test.mean_A - known.mean_A)])
        self.C = np.vstack([test.C, test.root_weight * (test.mean_B - known.mean_B)])
        self.floor = float(column_norms(test.leftover))
        """The error of the best possible fit to the judging rows."""
        self.size = float(column_norms(test.target_norms()))

    @cached_property
    def targets(self) -> tuple[Floats, Floats]:
        return target_directions(self.train)

    def error(self, X: Floats) -> float:
        """The weighted Frobenius norm of the error of any coefficients."""
        return self._error(self.R @ X)

    def errors(self, setting: Setting, option: str, values: Floats) -> Floats:
        """The same for each of the `values` of an option."""
        # Clipping needs X itself. Otherwise R·X will do, which saves a product for each value.
        V = self.train.factor.svd[2].T
        if setting.clip:
            return np.array([self.error(np.maximum(X, 0.0)) for X in self._path(V, setting, option, values)])
        return np.array([self._error(fit) for fit in self._path(self.R @ V, setting, option, values)])

    def _path(self, basis: Floats, setting: Setting, option: str, values: Floats) -> Iterator[Floats]:
        """basis·VᵀX for each value."""
        U, singular, _ = self.train.factor.svd
        projected = U.T @ self.train.factor.C
        if option == "components":
            counts = [count_of(_wanted(value), singular) for value in values]
            return _partial_products(basis, self._reduced(gains(singular, setting.ridge) * projected, setting), counts)
        count = len(singular) if setting.components is None else count_of(setting.components, singular)
        basis, singular, projected = basis[:, :count], singular[:count], projected[:count]
        if option == "ridge":
            projected = self._reduced(projected, setting)
            return (basis @ (gain[:, None] * projected) for gain in gains(singular, values).T)
        spectrum, Wt = self.targets
        fit = basis @ (gains(singular, setting.ridge) * projected)
        return _partial_products(fit @ Wt.T, Wt, [count_of(_wanted(value), spectrum) for value in values])

    def _reduced(self, M: Floats, setting: Setting) -> Floats:
        if setting.target_components is None:
            return M
        spectrum, Wt = self.targets
        Wt = Wt[: count_of(setting.target_components, spectrum)]
        return (M @ Wt.T) @ Wt

    def _error(self, fit: Floats) -> float:
        return float(np.hypot(self.floor, blas.dnrm2((self.C - fit).ravel())))


def _wanted(value: float) -> float:
    """A count if it is one or more, and otherwise a share."""
    return int(value) if value >= 1 else float(value)


def _partial_products(left: Floats, right: Floats, counts: list[int]) -> Iterator[Floats]:
    """left[:, :count] @ right[:count] for each count, each built on the last."""
    total, done = np.zeros((len(left), right.shape[1])), 0
    for count in counts:
        if count < done:
            total, done = np.zeros_like(total), 0
        total += np.dot(left[:, done:count], right[done:count])
        done = count
        yield total
