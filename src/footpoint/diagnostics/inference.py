"""The statistics that need only a solution, for every target at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from footpoint.arrays import Floats, Mask, Matrix, column_norms, ratio
from footpoint.diagnostics.basis import Basis, Ruler, slabs
from footpoint.diagnostics.collinearity import collinearity, inflations
from footpoint.diagnostics.findings import Finding, Labels
from footpoint.errors import InputError
from footpoint.factor.record import Factor
from footpoint.rows import ArrayRows, Block
from footpoint.rows.inputs import as_matrix, as_weights
from footpoint.rows.threads import serial_blas
from footpoint.solution import Solution

FAR_DEVIATIONS = 5.0
"""Normal rows lie about √rank deviations from their centre, and one in millions lies this much farther."""

FAR_REACH = 1.5
"""A new row from the same source is seldom this many times as far out as the farthest training row."""


@dataclass(frozen=True)
class Intervals:
    """Each array is shaped as the prediction, and is NaN where no interval holds."""

    predicted: Floats
    stderr: Floats
    """Of the predicted mean."""
    confidence: tuple[Floats, Floats]
    """The lower and upper limits for the mean at each row."""
    prediction: tuple[Floats, Floats]
    """The same for one new observation."""


class Inference:
    """Tests and intervals under independent errors of variance σ²/w, at a cost that does not depend on m.

    Each is computed on first use, and drops the targets' axis if B was a vector. One that is not valid is NaN:
    `caveat` says why if the fit is the cause, and `Solution.identified` shows the columns that are.

    >>> import footpoint as fp
    >>> line = Inference(fp.solve([[0], [1], [2], [3]], [1, 2, 2, 4], intercept=True))
    >>> round(line.r_squared, 3), line.p.round(3), np.round(line.intervals([[4]]).prediction, 1).ravel()
    (0.853, array([0.077]), array([0.5, 8.5]))
    """

    def __init__(self, solution: Solution, labels: Labels | None = None) -> None:
        if not isinstance(solution, Solution):
            raise InputError(f"this needs the Solution that solve returns, not a {type(solution).__name__}")
        if np.iscomplexobj(solution.X):
            raise InputError("these statistics are for real data: fit the real and imaginary parts as real columns")
        self.solution, self.labels = solution, labels or Labels()

    @property
    def caveat(self) -> str | None:
        """Why standard errors, and the tests and intervals built on them, do not apply, if they do not."""
        if self.solution.caveat is None and not self._dofs.any():
            return "the fit passes through every row, which leaves nothing to estimate the noise from"
        return self.solution.caveat

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Those that need no rows."""
        return tuple(collinearity(self.solution, self._roots, self.labels))

    @property
    def sigma(self) -> Any:
        """The estimated deviation of the noise in a row of weight one."""
        return self._per_target(self._sigmas.copy())

    @property
    def stderr(self) -> Floats:
        return self.solution.stderr

    @property
    def intercept_stderr(self) -> Any:
        return self.solution.intercept_stderr

    @property
    def t(self) -> Floats:
        """Each coefficient over its standard error, shaped as `coef`."""
        return _quotient(self.solution.coef, self.stderr)

    @property
    def intercept_t(self) -> Any:
        return self._per_target(_quotient(self.solution.intercepts, self.intercept_stderr))

    @property
    def p(self) -> Floats:
        """Two-sided, against a coefficient of zero."""
        return two_sided(self.t, self.solution.dof)

    @property
    def intercept_p(self) -> Any:
        return self._per_target(two_sided(self.intercept_t, self._dofs))

    def confidence(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The lower and upper limits of the coefficients, each shaped as `coef`."""
        reach = self._per_target(self._quantiles(level)) * self.stderr
        return self.solution.coef - reach, self.solution.coef + reach

    def intercept_confidence(self, level: float = 0.95) -> tuple[Any, Any]:
        reach = self._per_target(self._quantiles(level)) * self.intercept_stderr
        return self.solution.intercept - reach, self.solution.intercept + reach

    @property
    def r_squared(self) -> Any:
        """The share of the target's sum of squares that is fitted: about its mean if the model has a constant."""
        return self._per_target(1 - self._unexplained)

    @property
    def adjusted_r_squared(self) -> Any:
        return self._per_target(1 - self._unexplained * (1 + self._terms / self._valid_dofs))

    @property
    def f(self) -> Any:
        """The F statistic against all coefficients but the constant being zero."""
        return self._per_target(self._f)

    @property
    def f_p(self) -> Any:
        from scipy.special import fdtrc

        return self._per_target(fdtrc(self._terms, self._dofs, self._f))

    @cached_property
    def vif(self) -> Floats:
        """(n,): how many times the other columns multiply each coefficient's variance; infinite if dependent."""
        factor = self.solution.factor
        if not factor.triangular:
            return np.full(len(factor.norms), np.inf if factor.rank < len(factor.norms) else np.nan)
        return np.where(factor.identified, inflations(factor, self._roots), np.inf)

    @serial_blas()
    def intervals(self, A: ArrayLike, level: float = 0.95, weights: ArrayLike | None = None) -> Intervals:
        """Predictions for new rows, (rows, n), with their intervals. `weights`, (rows,), are those of the new rows.

        A row that breaks a dependence among the training columns has none, since the data says nothing about it.
        """
        matrix, quantiles = self._new_rows(A), self._quantiles(level)
        w = np.ones(matrix.shape[0]) if weights is None else as_weights(weights)
        if w.shape != matrix.shape[:1]:
            raise InputError(f"weights has shape {w.shape}, but there are {matrix.shape[0]} rows")
        predicted = matrix @ self.solution.X + self.solution.intercepts
        errors = np.full(predicted.shape, np.nan)
        for factor, targets in self.solution.parts() if self.caveat is None else ():
            if factor.triangular:
                squares = _each_row(Basis.of(factor).squares, matrix)
                units = np.where(_estimable(factor, matrix), np.sqrt(squares), np.nan)
                errors[:, targets] = np.outer(units, self._sigmas[targets])
        total = np.hypot(errors, _quotient(self._sigmas, np.sqrt(w)[:, None]))
        mean, new = (
            (self._by_row(predicted - quantiles * spread), self._by_row(predicted + quantiles * spread))
            for spread in (errors, np.where(np.isnan(errors), np.nan, total))
        )
        return Intervals(self._by_row(predicted), self._by_row(errors), mean, new)

    @serial_blas()
    def distance(self, A: ArrayLike) -> Floats:
        """(rows,): Mahalanobis distances from the training rows' centre, which is zero without an intercept.

        Infinite for a row that breaks a dependence among the training columns. Without a factor of the columns,
        as in a wide problem, their correlations are ignored.
        """
        matrix, factor = self._new_rows(A), self.solution.factor
        distances = np.sqrt(_each_row(Ruler.of(factor).squares, matrix))
        if factor.triangular:
            distances[~_estimable(factor, matrix) & ~np.isnan(distances)] = np.inf
        return distances

    def outside(self, A: ArrayLike, reach: float | None = None) -> Mask:
        """(rows,): which rows lie far outside the training data, so that predicting them is extrapolation.

        `reach` is the training rows' greatest `distance`, as `Diagnosis.reach` gives it. Without it they are taken
        to be roughly normal and, if there is no intercept, to have had weights of about one.
        """
        factor = self.solution.factor
        usual = np.sqrt(factor.rank if factor.triangular else len(factor.norms)) + FAR_DEVIATIONS
        return self.distance(A) > (usual if reach is None else FAR_REACH * reach)

    def _constant(self, factor: Factor) -> Floats | None:
        """The unit vector of a constant column in the coordinates of R's rows, if A is known to have one."""
        return None

    def _about_mean(self, factor: Factor, M: Floats) -> Floats:
        ones = self._constant(factor)
        return M if ones is None else M - np.outer(ones, ones @ M)

    @cached_property
    def _roots(self) -> Floats:
        """The main factor's R, about the means if the model has a constant in any form."""
        return self._about_mean(self.solution.factor, self.solution.factor.R)

    @cached_property
    def _dofs(self) -> Floats:
        return np.broadcast_to(np.asarray(self.solution.dof, dtype=np.float64), self.solution.intercepts.shape)

    @cached_property
    def _valid_dofs(self) -> Floats:
        return np.where((self._dofs > 0) & (self.solution.caveat is None), self._dofs, np.nan)

    @cached_property
    def _sigmas(self) -> Floats:
        return self.solution.residual_norms / np.sqrt(self._valid_dofs)

    @cached_property
    def _terms(self) -> Floats:
        """(k,): the rank, not counting a constant."""
        terms = np.zeros(len(self._dofs))
        for factor, targets in self.solution.parts():
            terms[targets] = factor.rank - (self._constant(factor) is not None)
        return terms

    @cached_property
    def _explained(self) -> Floats:
        """(2, k): the norms of what least squares can fit of each target, and of the whole target."""
        norms = np.full((2, len(self._dofs)), np.nan)
        for factor, targets in self.solution.parts():
            norms[0, targets] = column_norms(self._about_mean(factor, factor.C))
            norms[1, targets] = np.hypot(norms[0, targets], factor.leftover)
        return norms

    @property
    def _unexplained(self) -> Floats:
        totals = self._explained[1]
        return np.where(totals > 0, ratio(self.solution.residual_norms, totals) ** 2, np.nan)

    @property
    def _f(self) -> Floats:
        return _quotient(self._explained[0], self._sigmas) ** 2 / np.where(self._terms > 0, self._terms, np.nan)

    def _quantiles(self, level: float) -> Floats:
        from scipy.special import stdtrit

        if not (isinstance(level, Real) and 0 < level < 1):
            raise InputError(f"level must lie strictly between 0 and 1, such as 0.95, not {level!r}")
        return np.asarray(-stdtrit(self._valid_dofs, (1 - level) / 2))

    def _new_rows(self, A: ArrayLike) -> Matrix:
        matrix, n = as_matrix(A, "A"), len(self.solution.X)
        if matrix.ndim == 1:
            matrix = matrix[:, None] if n == 1 else matrix[None]
        if matrix.ndim != 2 or matrix.shape[1] != n or matrix.dtype.kind == "c":
            raise InputError(f"A is {matrix.dtype} of shape {matrix.shape}, but the fit was on {n} real columns")
        return matrix

    def _per_target(self, values: Floats) -> Any:
        return values[0].item() if self.solution.vector else values

    def _by_row(self, values: Floats) -> Floats:
        return values[:, 0] if self.solution.vector else values


def two_sided(t: Any, dof: Any) -> Floats:
    """The probability of Student's t being farther from zero."""
    from scipy.special import stdtr

    return np.asarray(2 * stdtr(np.asarray(dof, dtype=np.float64), -np.abs(t)))


def _quotient(numerator: Any, denominator: Any) -> Floats:
    """An exact fit has infinite statistics, which is no cause for a warning."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.divide(numerator, denominator))


def _each_row(function: Callable[[Matrix], Floats], A: Matrix) -> Floats:
    return ArrayRows(Block(A, np.empty((A.shape[0], 0)))).collect(lambda block: function(block.A))


def _estimable(factor: Factor, A: Matrix) -> Mask:
    if factor.rank == len(factor.norms):
        return np.ones(A.shape[0], dtype=bool)
    pieces = (A[rows] if isinstance(A, np.ndarray) else A[rows].toarray() for rows in slabs(*A.shape))
    return np.concatenate([factor.estimable(piece) for piece in pieces])
