"""The one result type."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from footpoint.arrays import Floats, Integers, column_norms, ratio
from footpoint.errors import InputError
from footpoint.factor.record import Factor, Route
from footpoint.rows.inputs import as_matrix

NOTEBOOK_COLUMNS, NOTEBOOK_TARGETS = 12, 6


class Loss(Enum):
    SQUARED = "squared"
    HUBER = "huber"
    ABSOLUTE = "absolute"
    TOTAL = "total"


@dataclass(frozen=True, repr=False, eq=False)
class Solution:
    """The answer to AX ≈ B. It is immutable, and holds no reference to A or B.

    A property that has one value for each target drops that axis if B was a vector.

    >>> import footpoint as fp
    >>> line = fp.solve([[0], [1], [2]], [1, 2, 2], intercept=True)
    >>> line.coef, round(line.intercept, 4), line.predict([[3]]).round(4)
    (array([0.5]), 1.1667, array([2.6667]))
    """

    X: Floats
    """(n, k): the coefficients, as a matrix even for one target."""
    intercepts: Floats
    """(k,)."""
    residual_norms: Floats
    """(k,): ‖√w·r‖, whatever the loss."""
    error_estimate: float
    """Of the rounding error ‖D(x − x*)‖ / max(‖Dx*‖, ‖b‖) in the worst target, D being A's column norms."""
    route: Route
    """How the answer was computed, and why."""
    factors: tuple[Factor, ...]
    """One, or one for each set of targets that share their weights and missing cells."""
    pattern: Integers | None = None
    """(k,): the index of each target's factor, if there are several; −1 for a target with no data."""
    vector: bool = False
    """Whether B was a vector."""
    ridge: float | Floats = 0.0
    components: int | Integers | None = None
    """The count kept; one for each target if their rows differ and so do their counts."""
    target_components: int | None = None
    loss: Loss = Loss.SQUARED
    scales: Floats | None = None
    """(k,): for Huber's loss, the robust scale of the residuals."""
    optimality: float | None = None
    """For an iterative method, the largest relative violation of its optimality conditions."""
    validations: tuple[Validation, ...] = ()
    """The cross-validation behind each option that was "auto"."""
    caveat: str | None = None
    """Why standard errors do not apply, if they do not."""

    def __post_init__(self) -> None:
        for array in (self.X, self.intercepts, self.residual_norms):
            array.flags.writeable = False

    @property
    def coef(self) -> Floats:
        """X: (n,) for a vector B, else (n, k)."""
        return self.X[:, 0] if self.vector else self.X

    @property
    def intercept(self) -> Any:
        """Zero if none was fitted."""
        return self._per_target(self.intercepts)

    @property
    def factor(self) -> Factor:
        """The factor of the targets with the most rows, which the rank and the singular values describe."""
        return max(self.factors, key=lambda factor: factor.count)

    @property
    def rank(self) -> int:
        """Of A, weighted and, with an intercept, centred. The intercept is not counted."""
        return self.factor.rank // self._embedding

    @property
    def singular_values(self) -> Floats:
        """Of that same matrix, in decreasing order."""
        return self.factor.singular_values[:: self._embedding].copy()

    @property
    def condition(self) -> float:
        """The largest of the singular values over the smallest; infinite if columns are dependent."""
        values = self.singular_values[: self.factor.count - self.factor.centred]
        return float(values[0]) / float(values[-1]) if len(values) and values[-1] else float("inf")

    @property
    def rss(self) -> Any:
        """The weighted residual sum of squares."""
        with np.errstate(over="ignore"):
            return self._per_target(self.residual_norms**2)

    @property
    def relative_error(self) -> float:
        """‖AX − B‖ / ‖B‖ over all targets, weighted."""
        norms = np.zeros(len(self.residual_norms))
        for factor, targets in self.parts():
            norms[targets] = factor.target_norms()
        return float(ratio(column_norms(np.nan_to_num(self.residual_norms)), column_norms(norms)))

    @property
    def dof(self) -> Any:
        """Rows of non-zero weight, less the rank and the intercept; one for each target if their rows differ."""
        return int(self._dofs[0]) if self.pattern is None else self._per_target(self._dofs)

    @property
    def stderr(self) -> Floats:
        """Classical standard errors, shaped as `coef`. NaN where there is none: see `caveat` and `identified`."""
        errors = self._errors[:-1]
        return errors[:, 0].copy() if self.vector else errors.copy()

    @property
    def intercept_stderr(self) -> Any:
        return self._per_target(self._errors[-1].copy())

    @property
    def identified(self) -> Any:
        """(n,): False for a column whose coefficient the data does not determine, as it depends on others."""
        return self.factor.identified[: len(self.X)].copy()

    @property
    def scale(self) -> Any:
        """The robust scale of the residuals under Huber's loss, and otherwise None."""
        return None if self.scales is None else self._per_target(self.scales)

    def parts(self) -> list[tuple[Factor, Integers]]:
        """Each factor with the targets that it belongs to."""
        if self.pattern is None:
            return [(self.factors[0], np.arange(self.X.shape[1]))]
        order = np.argsort(self.pattern, kind="stable")
        edges = np.searchsorted(self.pattern[order], np.arange(len(self.factors)))
        return list(zip(self.factors, np.split(order, edges)[1:], strict=True))

    def predict(self, A: ArrayLike) -> Any:
        """A·X + intercept, for a dense or sparse (rows, n) matrix or for one row. NaN in a row gives NaN."""
        matrix = as_matrix(A, "A")
        n = len(self.X)
        if matrix.ndim == 1 and n == 1:
            matrix = matrix[:, None]
        if matrix.ndim == 0 or matrix.shape[-1] != n:
            raise InputError(f"A has shape {matrix.shape}, but the solution was fitted on {n} columns")
        return matrix @ self.coef + self.intercept

    def __repr__(self) -> str:
        title, facts = self._summary()
        with np.printoptions(precision=6, threshold=12, edgeitems=3, linewidth=100):
            arrays = {"coef": self.coef} | ({"intercept": np.asarray(self.intercept)} if self.factor.centred else {})
            lines = {name: np.array2string(array, prefix=" " * 21) for name, array in arrays.items()} | facts
        return "\n".join([title, *(f"  {name:<19}{value}" for name, value in lines.items())])

    def _repr_html_(self) -> str:
        """For notebooks: the first coefficients as a table."""
        from html import escape

        (title, facts), (n, k) = self._summary(), self.X.shape
        rows = {f"column {j}": self.X[j] for j in range(min(n, NOTEBOOK_COLUMNS))}
        rows |= {"intercept": self.intercepts} if self.factor.centred else {}
        header = ["coef"] if self.vector else [f"target {t}" for t in range(min(k, NOTEBOOK_TARGETS))]
        cells = [["", *header], *([name, *(f"{x:.6g}" for x in row[:NOTEBOOK_TARGETS])] for name, row in rows.items())]
        table = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in cells)
        if n > NOTEBOOK_COLUMNS or k > NOTEBOOK_TARGETS:
            facts = {"shown": f"the first {min(n, NOTEBOOK_COLUMNS)} × {len(header)} of coef"} | facts
        lines = "<br>".join(escape(f"{name}: {value}") for name, value in facts.items())
        return f"<p><b>{title}</b></p><table>{table}</table><p>{lines}</p>"

    def _summary(self) -> tuple[str, dict[str, str]]:
        n, k = self.X.shape
        return f"Solution for {self.factor.count // self._embedding:,} × {n:,}, {k:,} target{'s' * (k != 1)}", {
            "rank": str(self.rank),
            "relative error": f"{self.relative_error:.4g}",
            "rounding error": f"about {self.error_estimate:.0e}",
            "route": str(self.route),
        }

    @property
    def _embedding(self) -> int:
        """A complex problem is solved as a real one with twice the rows and columns."""
        return 2 if np.iscomplexobj(self.X) else 1

    @cached_property
    def _dofs(self) -> Integers:
        dofs = np.zeros(max(self.X.shape[1], 1), dtype=np.intp)
        for factor, targets in self.parts():
            dofs[targets] = (factor.count - factor.rank - factor.centred) // self._embedding
        return dofs

    @cached_property
    def _errors(self) -> Floats:
        """(n + 1, k): the standard errors of the coefficients, then of the intercept."""
        n = len(self.X)
        errors = np.full((n + 1, self.X.shape[1]), np.nan)
        for factor, targets in self.parts():
            if self.caveat is None and factor.triangular and len(targets) and self._dofs[targets[0]] > 0:
                deviations = self.residual_norms[targets] / np.sqrt(self._dofs[targets])
                errors[:, targets] = np.outer(factor.unit_errors()[[*range(n), -1]], deviations)
        return errors

    def _per_target(self, values: Any) -> Any:
        return values[0].item() if self.vector else values


@dataclass(frozen=True)
class Validation:
    """The cross-validated error along the option that was chosen."""

    option: str
    values: Floats
    errors: Floats
    """Relative Frobenius errors on the held-out folds, one for each value."""
    chosen: float
