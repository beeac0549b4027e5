"""Which columns depend on each other, exactly or nearly, and in which combination. The factor tells it all."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from footpoint.arrays import Floats, Integers, column_norms, ratio
from footpoint.diagnostics.findings import SHOWN, Code, Finding, Labels, Option, Severity, counted, figure
from footpoint.factor.record import OBEYS, Factor
from footpoint.factor.tolerances import RANK_TOLERANCE
from footpoint.solution import Solution

HIGH_INFLATION = 25.0
"""A standard error five times what unrelated columns would give, beyond what few rows cause by chance."""

SEVERE_INFLATION = 100.0

MINOR_TERM = 0.1
"""A near dependence leaves out terms under this share of its largest."""


@dataclass(frozen=True)
class Combination:
    """A[:, column] = A[:, others] @ multiples + constant, exactly or nearly."""

    column: int
    others: Integers
    multiples: Floats
    constant: float
    exact: bool

    def written(self, labels: Labels) -> str:
        terms = [
            (multiple, f"{abs(multiple):.3g}·{labels.column(j)}".removeprefix("1·"))
            for j, multiple in zip(self.others[:SHOWN], self.multiples, strict=False)
        ]
        if len(self.others) > SHOWN:
            terms.append((1.0, counted(len(self.others) - SHOWN, "more term")))
        if self.constant or not terms:
            terms.append((self.constant, f"{abs(self.constant):.3g}"))
        right = "".join(f" {'−' if value < 0 else '+'} {text}" for value, text in terms)
        right = "−" + right[3:] if terms[0][0] < 0 else right[3:]
        return f"{labels.column(self.column)} {'=' if self.exact else '≈'} {right}"


def inflations(factor: Factor, roots: Floats) -> Floats:
    """(n,): the variance inflation among the columns that are kept. `roots` is R, about the means if need be."""
    lengths = column_norms(roots)
    varies = lengths > OBEYS * column_norms(factor.R)
    return np.where(varies, column_norms((factor.inverse * lengths[:, None]).T) ** 2, np.nan)


def is_steadied(solution: Solution) -> bool:
    """Whether the fit already holds down the coefficients that the data barely determines."""
    return bool(np.all(solution.ridge)) or solution.components is not None


def collinearity(solution: Solution, roots: Floats, labels: Labels) -> Iterator[Finding]:
    factor, n = solution.factor, len(solution.X)
    steadied = is_steadied(solution)
    ridge = labels.option(Option.RIDGE)
    allowed_for = "The ridge or the components already steady the fit, but do not read these coefficients one by one."
    if factor.count - factor.centred < n:
        message = (
            f"There are {counted(n, 'column')} but only {counted(factor.count, 'row')}, so many sets of coefficients "
            "fit equally well, and a close fit says nothing about new rows."
        )
        remedy = allowed_for if steadied else f"Use {ridge}, or fewer columns."
        yield Finding(Code.COLLINEARITY, Severity.of(not steadied), message, remedy, {"rank": factor.rank})
    elif factor.triangular:
        vif = np.nan_to_num(inflations(factor, roots))
        exact, near = list(_exact(factor)), list(_near(factor, roots, vif))
        if not exact and not near:
            return
        involved = [*np.flatnonzero(~factor.identified), *(j for one in near for j in (one.column, *one.others))]
        yield Finding(
            Code.COLLINEARITY,
            Severity.of(not steadied and (exact or vif.max() >= SEVERE_INFLATION)),
            _message(exact, near, vif, labels),
            allowed_for if steadied else f"Drop or merge one column of each combination, or use {ridge}.",
            {"rank": factor.rank, "largest_vif": vif.max()},
            labels.column_keys(involved),
        )


def _message(exact: list[Combination], near: list[Combination], vif: Floats, labels: Labels) -> str:
    def written(combinations: list[Combination], shown: int) -> str:
        more = [f"and {len(combinations) - shown:,} more"] * (len(combinations) > shown)
        return "; ".join([*(one.written(labels) for one in combinations[:shown]), *more])

    sentences = []
    if exact:
        sentences.append(f"The data cannot determine some coefficients, as in every row {written(exact, 2 * SHOWN)}.")
    if near:
        sentences.append(
            f"Columns nearly repeat others: {written(near, SHOWN // 2)}. That makes standard errors up to "
            f"{figure(np.sqrt(vif.max()))} times as large (variance inflation {figure(vif.max())})."
        )
    return " ".join(sentences)


def _exact(factor: Factor) -> Iterator[Combination]:
    lengths = column_norms(factor.R)
    sizes = ratio(factor.norms, factor.root_weight)
    for j in np.setdiff1d(np.arange(len(lengths)), factor.kept):
        multiples = factor.inverse @ factor.R[:, j]
        involved = np.abs(multiples) * lengths > OBEYS * lengths[j] + RANK_TOLERANCE * factor.norms[j]
        others = np.flatnonzero(involved & ~factor.identified)
        constant = factor.mean_A[j] - factor.mean_A[others] @ multiples[others]
        noise = OBEYS * (sizes[j] + sizes[others] @ np.abs(multiples[others]))
        yield Combination(int(j), others, multiples[others], constant * (abs(constant) > noise), exact=True)


def _near(factor: Factor, roots: Floats, vif: Floats) -> Iterator[Combination]:
    """The regression of each inflated column on the others, unless it has appeared in an earlier one."""
    chance = factor.count / max(factor.count - factor.rank - 2 * np.sqrt(factor.rank), 1)
    lengths, named = column_norms(roots), vif < HIGH_INFLATION * chance
    scaled = factor.inverse * column_norms(factor.R)[:, None]
    for j in np.argsort(-vif, kind="stable"):
        if named[j]:
            continue
        multiples = -(factor.inverse @ scaled[j]) / (factor.inverse[j] @ scaled[j])
        multiples[j] = 0.0
        sizes = np.abs(multiples) * lengths
        others = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= MINOR_TERM * sizes.max())]
        constant = factor.mean_A[j] - factor.mean_A[others] @ multiples[others]
        matters = abs(constant) * factor.root_weight > MINOR_TERM * lengths[j]
        named[others] = True
        yield Combination(j, others, multiples[others], constant * matters, exact=False)
