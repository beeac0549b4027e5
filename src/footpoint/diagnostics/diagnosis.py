"""`diagnose`: the statistics and the findings that need the rows."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from footpoint.arrays import Floats, Matrix, column_norms, ratio
from footpoint.diagnostics.collinearity import collinearity
from footpoint.diagnostics.design import duplicate_rows, rare_columns
from footpoint.diagnostics.far_rows import far_rows
from footpoint.diagnostics.findings import Finding, Labels
from footpoint.diagnostics.inference import Inference
from footpoint.diagnostics.influence import DECISIVE, Part, Predictor, cell_weights, root_weights, whole, wide_leverage
from footpoint.diagnostics.survey import Survey, require_same_rows, residual_units, survey
from footpoint.errors import InputError
from footpoint.factor.record import Factor
from footpoint.rows import Block, Rows
from footpoint.rows.inputs import as_rows
from footpoint.rows.threads import serial_blas
from footpoint.solution import Solution


class Diagnosis(Inference):
    """`Inference`, and what takes a pass over the rows. Each is computed on first use, from the rows as they are then.

    An array with a value for each row is (m,) for a vector B, else (m, k). The findings need only bounded memory.
    """

    def __init__(self, rows: Rows, solution: Solution, labels: Labels | None = None) -> None:
        super().__init__(solution, labels)
        if (rows.n, rows.k) != solution.X.shape or rows.complex:
            n, k = solution.X.shape
            raise InputError(
                f"the solution is for {n} real columns and {k} targets, but A has {rows.n} and B has {rows.k}: "
                "give the same A, B and weights as to solve"
            )
        self.rows = rows

    @cached_property
    @serial_blas()
    def findings(self) -> tuple[Finding, ...]:
        """At most one of each kind, in the order in which to deal with them. None is no proof of a sound model."""
        from footpoint.diagnostics.residuals import residual_findings

        found, solution, labels = self.survey, self.solution, self.labels
        return (
            *collinearity(solution, self._roots, labels),
            *rare_columns(found, solution, labels),
            *duplicate_rows(found, labels),
            *far_rows(found, solution, labels),
            *residual_findings(found, solution, labels),
        )

    @cached_property
    @serial_blas()
    def survey(self) -> Survey:
        """A bounded sample and the extreme rows, from the one pass that the findings take."""
        return survey(self.rows, self.solution)

    @property
    def reach(self) -> float:
        """The greatest `distance` of a training row, for `outside`."""
        return self.survey.reach

    @property
    def residuals(self) -> Floats:
        """B − AX − intercept, not weighted; NaN for a missing cell."""
        return self._by_row(self._residuals[0])

    @property
    def leverage(self) -> Floats:
        """(m,): the diagonal of the projector onto the weighted columns and the intercept, whatever the options.

        (m, k) if the targets differ in their rows or weights. Zero for a row that did not count.
        """
        return self._leverage[:, 0] if self.solution.pattern is None else self._by_row(self._leverage)

    @cached_property
    def standardized(self) -> Floats:
        """Each weighted residual over its estimated deviation; NaN at a leverage of one or a weight of zero."""
        return self._by_row(self._standardized)

    @cached_property
    def studentized(self) -> Floats:
        """The same with the noise estimated from the other rows, which follows Student's t with dof − 1."""
        z, dofs = self._standardized, np.where(self._dofs > 1, self._dofs, np.nan)
        with np.errstate(divide="ignore"):
            return self._by_row(z * np.sqrt((dofs - 1) / np.maximum(dofs - z * z, 0.0)))

    @cached_property
    def cooks(self) -> Floats:
        """Cook's distance: how far the coefficients would move without the row, in their own standard errors."""
        sizes = np.ones(self.rows.k)
        for factor, targets in self.solution.parts():
            sizes[targets] = max(factor.rank + factor.centred, 1)
        cooks = np.square(self._standardized)
        cooks *= ratio(self._leverage, 1 - self._leverage)
        cooks /= sizes
        return self._by_row(cooks)

    @property
    def robust_stderr(self) -> Floats:
        """HC3 standard errors, shaped as `coef`, which hold if the noise differs from row to row.

        NaN also for a coefficient that leans on a row of leverage one, since that row's noise cannot be seen.
        """
        return self._by_row(self._robust_errors[:-1])

    @property
    def intercept_robust_stderr(self) -> Any:
        return self._per_target(self._robust_errors[-1])

    def __repr__(self) -> str:
        return "\n".join(map(str, self.findings)) or f"No findings in {self.survey.count:,} rows"

    def _constant(self, factor: Factor) -> Floats | None:
        if factor.centred or not factor.triangular or self._constant_column is None:
            return None
        ones = factor.R[:, self._constant_column]
        return ratio(ones, column_norms(ones))

    @cached_property
    def _constant_column(self) -> int | None:
        """A column that stands in for an intercept. A row that differed in it would be extreme, and so surveyed."""
        glance = self.rows.sample(64).weighted_rows() if self.solution.pattern is None else self.survey.kept
        if len(glance) and len(_constant_columns(glance.A)) == 0:
            return None
        return next(iter(_constant_columns(self.survey.kept.A)), None)

    @cached_property
    def _parts(self) -> list[Part | None]:
        parts = self.solution.parts()
        return [Part.of(self.rows, factor, targets) if factor.triangular else None for factor, targets in parts]

    @cached_property
    @serial_blas()
    def _leverage(self) -> Floats:
        """(m, 1), or (m, k) if there are several parts."""
        parts = self.solution.parts()
        functions: list[Callable[[Block], Floats]] = [
            partial(_weights_of_whole_rows, target=targets[0]) if part is None else part.leverage
            for part, (_, targets) in zip(self._parts, parts, strict=True)
        ]
        leverage = self.rows.collect(lambda block: np.column_stack([function(block) for function in functions]))
        for column, (factor, _) in zip(leverage.T, parts, strict=True):
            if not factor.triangular:
                wide = len(factor.R) and factor.R.shape[1] == np.count_nonzero(column)
                column[:] = wide_leverage(factor, column) if wide else np.nan
            elif abs(column.sum() - factor.rank - factor.centred) > 1e-6 * (factor.rank + 1):
                raise InputError(
                    f"the leverages of these rows add up to {column.sum():.7g}, not to the fit's "
                    f"{factor.rank + factor.centred} terms: give the same A, B and weights as to solve"
                )
        pattern = self.solution.pattern
        return leverage if pattern is None else np.where(pattern < 0, 0.0, leverage[:, pattern])

    @cached_property
    def _residuals(self) -> tuple[Floats, Floats]:
        """Plain, and weighted with NaN for a weight of zero."""
        predictor = Predictor.of(self.solution)
        r = weighted = self.rows.collect(predictor.residuals)
        if self.rows.sample(1).weights is not None:
            roots = self.rows.collect(root_weights)
            weighted = r * np.where(roots > 0, roots, np.nan)
        count, norms = len(r), column_norms(weighted)
        if np.isnan(norms).any():
            present = ~np.isnan(weighted)
            count, norms = int(present.any(axis=1).sum()), column_norms(np.where(present, weighted, 0.0))
        require_same_rows(self.solution, count, ratio(norms, residual_units(self.solution)) ** 2)
        return r, weighted

    @cached_property
    def _standardized(self) -> Floats:
        slack = np.where(self._leverage < 1 - DECISIVE, 1 - self._leverage, np.nan)
        z: Floats = self._residuals[1] / np.where(self._sigmas > 0, self._sigmas, np.nan)
        z /= np.sqrt(slack)
        return z

    @cached_property
    @serial_blas()
    def _robust_errors(self) -> Floats:
        """(n + 1, k): NaN wherever the classical errors are."""
        classical = np.vstack([self.stderr.reshape(self.solution.X.shape), np.reshape(self.intercept_stderr, -1)])
        errors, predictor = np.full(classical.shape, np.nan), Predictor.of(self.solution)
        if self.caveat is None:
            _ = self._residuals
            for part in filter(None, self._parts):
                scales = self.solution.residual_norms[part.targets]
                variances = self.rows.reduce(partial(part.sandwich, predictor, scales))
                sizes = np.abs(part.basis.M).max(axis=1, initial=0.0)
                errors[:, part.targets] = np.sqrt(variances) * np.outer(sizes, scales)
        return np.where(np.isnan(classical), np.nan, errors)


def diagnose(A: ArrayLike, B: ArrayLike, solution: Solution, weights: ArrayLike | None = None) -> Diagnosis:
    """Statistics for every target, and findings: what is wrong with the fit, where, and what would fix it.

    Nothing is computed until it is asked for, and A is not copied. `findings`, `leverage` and `robust_stderr` each
    take one threaded pass of O(m·n·(n + k)); the tests and intervals take none.

    Args:
        A, B, weights: As they were given to `solve`. Findings use a data frame's column names, and count rows from 0.

    Raises:
        InputError: The data is complex, or (on first use) is not what the solution was fitted on.

    >>> import numpy as np, footpoint as fp
    >>> t = np.arange(20.0)
    >>> A, b = t[:, None], np.where(t == 7, 40, 1 + 2 * t + np.sin(t * t))
    >>> [(finding.code.value, finding.rows) for finding in fp.diagnose(A, b, fp.solve(A, b, intercept=True)).findings]
    [('outliers', (7,))]
    """
    columns, targets = ([str(name) for name in M.columns] if hasattr(M, "columns") else None for M in (A, B))
    return Diagnosis(as_rows(A, B, weights)[0], solution, Labels(columns, targets))


def _weights_of_whole_rows(block: Block, target: int) -> Floats:
    return cell_weights(block, target) * whole(block.A)


def _constant_columns(A: Matrix) -> list[int]:
    """Those that may hold one value other than zero throughout: a missing cell leaves it open."""
    low, high = (np.ravel(end if isinstance(end, np.ndarray) else end.toarray()) for end in (A.min(0), A.max(0)))
    return np.flatnonzero(~(low < high) & (low != 0)).tolist()
