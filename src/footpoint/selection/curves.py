"""The error on held-out rows along a whole path of one option, at the cost of one fit.

With the training factor R = UΣVᵀ and P = UᵀC, a fit that keeps the share fᵢ of each direction is
X = VΣ⁻¹·diag(f)·P. A penalty keeps σ² / (σ² + λ) of a direction, and a cut all or nothing. The rows that judge
it leave the error ‖C′ − R′X‖, whose square is a quadratic in f. So no system is solved along the path.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from footpoint.arrays import Floats, column_norms
from footpoint.factor.record import Factor, svd
from footpoint.factor.reduction import Reduction
from footpoint.methods.components import count_of, gains, in_row_space, leading

SPREAD = 1e4
"""Errors are wanted to eight digits, which an SVD keeps up to the square of this σ₁/σ, and moments up to this."""

CLOSE = 1e-3
"""A squared error under this share of the targets' has lost too many digits, if it was found as a difference."""


@dataclass(frozen=True)
class Setting:
    """The options that a path holds fixed, or varies."""

    ridge: float | Floats = 0.0
    components: float | None = None
    target_components: float | None = None
    clip: bool = False

    def at(self, option: str, value: float | None) -> Setting:
        """With one option at this value; None is no restriction."""
        change: dict[str, Any] = {option: (value or 0.0) if option == "ridge" else value and as_wanted(value)}
        return replace(self, **change)


@dataclass(frozen=True)
class Judge:
    """Rows on which coefficients X, with their training intercept, have the squared error ‖C − RX‖² + floor²."""

    R: Floats
    C: Floats
    floor: float
    size: float
    """The weighted Frobenius norm of their targets."""

    @staticmethod
    def of(test: Factor, train: Factor) -> Judge:
        """The difference of the means is one more row."""
        R = np.vstack([test.R, test.root_weight * (test.mean_A - train.mean_A)])
        C = np.vstack([test.C, test.root_weight * (test.mean_B - train.mean_B)])
        return Judge(R, C, float(column_norms(test.leftover)), float(column_norms(test.target_norms())))

    def error(self, X: Floats) -> float:
        return float(np.hypot(self.floor, column_norms((self.C - self.R @ X).ravel())))


class Training:
    """The fits to some rows, for every setting. `root` gives a root of their targets' moments."""

    def __init__(self, factor: Factor, root: Callable[[], Floats]) -> None:
        self.factor, self.root = factor, root
        U, self.values, Vt = decomposed(factor)
        self.P, self.basis = U.T @ factor.C, Vt.T / self.values

    @staticmethod
    def of(problem: Reduction) -> Training:
        train = Training(problem.over_columns, partial(problem.root, of_A=False))
        train.basis = in_row_space(problem, train.basis)
        return train

    @cached_property
    def targets(self) -> tuple[Floats, Floats]:
        """B's singular values, and its right singular vectors as rows."""
        return svd(self.root(), 0)[1:]

    def coordinates(self, setting: Setting) -> Floats:
        """ΣVᵀX, before any clipping."""
        P = self.P * self.kept(setting.ridge)
        if setting.components is not None:
            P[count_of(setting.components, self.values) :] = 0.0
        if setting.target_components is None:
            return P
        Wt = self.targets[1][: count_of(setting.target_components, self.targets[0])]
        return (P @ Wt.T) @ Wt

    def kept(self, ridges: float | Floats) -> Floats:
        """(rank, ridges): the share of each direction that a penalty keeps."""
        return gains(self.values, np.asarray(ridges)) * self.values[:, None]


class Fold:
    """Training rows, and the rows that judge their fits."""

    def __init__(self, train: Training, judge: Judge) -> None:
        self.train, self.judge, self.M = train, judge, judge.R @ train.basis
        self.overlaps = self.M.T @ self.M

    def errors(self, setting: Setting, option: str, values: Floats) -> Floats:
        """The weighted Frobenius norm of the error for each of the `values` of an option."""
        train, judge = self.train, self.judge
        if setting.clip:  # which is not linear, so each X is formed
            fits = (train.basis @ train.coordinates(setting.at(option, value)) for value in values.tolist())
            return np.array([judge.error(np.maximum(X, 0.0)) for X in fits])
        P = train.coordinates(setting.at(option, None))
        unit = max(judge.size, np.abs(P).max(initial=0.0)) or 1.0  # keeps the squares in range
        P, C = P / unit, judge.C / unit
        if option == "ridge":
            squares = self._shrunk(P, C, train.kept(values))
        elif option == "components":
            squares = self._shrunk(P, C, np.tri(len(P) + 1, len(P), -1)[_counts(values, train.values)].T)
        else:
            squares = _projected(self.M @ P, C, train.targets[1])[_counts(values, train.targets[0])]
        return np.hypot(judge.floor, unit * np.sqrt(np.maximum(squares, 0.0)))

    def _shrunk(self, P: Floats, C: Floats, shares: Floats) -> Floats:
        """‖C − M·diag(f)·P‖² for each column f of `shares`: expanded about zero or, if that cancels, about the best."""
        curvature = self.overlaps * (P @ P.T)

        def expanded(E: Floats, steps: Floats) -> Floats:
            slopes = 2 * np.vecdot(self.M.T @ E, P)
            return np.asarray(np.vdot(E, E) + np.vecdot(steps.T, steps.T @ curvature - slopes))

        squares = expanded(C, shares)
        if squares.min() > CLOSE * np.vdot(C, C):
            return squares
        best = shares[:, squares.argmin(), None]
        return expanded(C - self.M @ (best * P), shares - best)


def decomposed(factor: Factor) -> tuple[Floats, Floats, Floats]:
    """U, σ and Vᵀ up to the rank, by the quickest method that is accurate enough."""
    rank = factor.rank
    U, values, Vt = leading(factor.R, rank, SPREAD) or np.linalg.svd(factor.R, full_matrices=False)
    return (U[:, :rank], values[:rank], Vt[:rank]) if rank and values[rank - 1] * SPREAD**2 > values[0] else factor.svd


def as_wanted(value: float) -> float:
    """A count of components if it is one or more, and otherwise a share."""
    return int(value) if value >= 1 else float(value)


def _counts(values: Floats, spectrum: Floats) -> list[int]:
    return [count_of(as_wanted(value), spectrum) for value in values.tolist()]


def _projected(fit: Floats, C: Floats, Wt: Floats) -> Floats:
    """‖C − fit·WWᵀ‖² for none, one, two and so on of the directions W."""
    along = C @ Wt.T
    fitted, unfitted, outside = (np.vecdot(E.T, E.T) for E in (along - fit @ Wt.T, along, C - along @ Wt))
    return np.asarray(np.append(0.0, fitted.cumsum()) + np.append(unfitted[::-1].cumsum()[::-1], 0.0) + outside.sum())
