"""Findings about how the rows were collected: rare columns, copies, and rows far from all others."""

from collections.abc import Iterator

import numpy as np

from footpoint.arrays import Floats, Integers, Mask, ratio
from footpoint.diagnostics.basis import Basis, centred_product
from footpoint.diagnostics.findings import SHOWN, Code, Finding, Labels, Severity, counted, figure, listed, percent
from footpoint.diagnostics.survey import KEYS, RARE, Survey
from footpoint.solution import Solution

RARE_SHARE = 0.05
"""In few rows, five entries are an ordinary group: a rare column also fills at most this share of them."""

COPIED_SHARE, MANY_COPIES = 0.01, 0.1

CANDIDATES = 8
"""Rows of the highest leverage whose directions are searched for a gap."""

GAP = 3.0
"""Far rows lie at least this many times as far out as any other row does in their direction."""

GAP_SPACINGS = 4.5
"""A long tail has wide gaps of its own, so the gap's logarithm must also be this many times their usual one."""

TAIL = 12
"""Rows after a gap that show how long the tail is."""


def rare_columns(found: Survey, labels: Labels) -> Iterator[Finding]:
    rare = np.flatnonzero(_rare(found))
    if len(rare):
        rare = rare[np.argsort(found.nonzero[rare], kind="stable")]
        most, one = int(found.nonzero[rare].max()), len(rare) == 1
        names = listed([labels.column(j) for j in rare[: 5 * SHOWN]], len(rare))
        extent = f"only {counted(most, 'row')}" if one or most == 1 else f"{most} rows or fewer"
        yield Finding(
            Code.RARE_COLUMN,
            Severity.WARNING,
            f"{f'{len(rare):,} columns are' if not one else 'One column is'} non-zero in {extent} of "
            f"{found.count:,}: {names}. {'Its coefficient rests' if one else 'Their coefficients rest'} on those rows "
            "alone, and errors in them go unseen.",
            "Collect more such rows, merge or drop these columns, or use "
            f"{labels.option('ridge=' + chr(34) + 'auto' + chr(34), '--ridge auto')}.",
            {"columns": len(rare), "most_rows": most},
            labels.column_keys(rare),
        )


def duplicate_rows(found: Survey, solution: Solution, labels: Labels) -> Iterator[Finding]:
    distinct, shuffled = found.distinct(solution)
    # Columns with few levels make rows coincide by chance, as they still do with B shuffled.
    copies, chance = found.count - distinct, found.count - shuffled
    if copies >= COPIED_SHARE * found.count and copies > 2 * chance + 1:
        about = "About " if found.count > KEYS else ""
        yield Finding(
            Code.DUPLICATE_ROWS,
            Severity.of(copies >= MANY_COPIES * found.count),
            f"{about}{copies:,} of {found.count:,} rows ({percent(copies / found.count)}) are exact copies of others. "
            "Copies make standard errors too small, and a random split leaks them from training into testing.",
            "Remove them unless they are separate measurements. footpoint's own splits keep copies together; keep "
            f"other related rows together with {labels.option('fp.Folds(groups=...)', '--group')}.",
            {"copies": copies, "distinct": distinct},
        )


def far_rows(found: Survey, solution: Solution, labels: Labels) -> Iterator[Finding]:
    factor = solution.factor
    if not factor.triangular or factor.rank == 0:
        return
    # Rows of rare columns have high leverage for a reason that is reported already.
    explained = np.asarray((found.kept.A[:, np.flatnonzero(_rare(found))] != 0).sum(axis=1)) > 0
    leverage = np.where(explained, 0.0, found.leverage)
    far, columns, widest = np.zeros(len(leverage), dtype=bool), [], 0.0
    for row in np.argsort(-leverage, kind="stable")[:CANDIDATES]:
        if leverage[row] >= 3 * (factor.rank + factor.centred) / factor.count and not far[row]:
            group, gap = _beyond_gap(found, Basis.of(factor), row, np.flatnonzero(~explained & ~far))
            apart = _columns_apart(found.kept.A, row, group)
            if row in group and (len(group) <= RARE or len(apart)):  # a larger group may be one level of a category
                far[group], columns, widest = True, [*columns, *apart], max(widest, gap)
    if not far.any():
        return
    order = np.flatnonzero(far)[np.argsort(-leverage[far], kind="stable")]
    numbers, one = found.kept.row_numbers[order], len(order) == 1
    names = [labels.column(j) for j in dict.fromkeys(columns)]
    where = f" in {listed(names[:SHOWN], len(names))}" if names else ""
    distance = f", up to {figure(widest)} times as far out as any other" if widest < 1e6 else ""
    yield Finding(
        Code.LEVERAGE,
        Severity.of(leverage[far].sum() >= 0.2),
        f"{'One row lies' if one else f'{len(order):,} rows lie'} far from all the others{where}{distance}: "
        f"{labels.rows(numbers)}. {'Its' if one else 'Their'} leverage is {leverage[far].sum():.2g}"
        f"{'' if one else ' in all'}, where 1 decides a coefficient alone, so an error there would tilt the fit unseen.",
        "Check these values. If they are right, collect rows in between or transform the column; compare a fit "
        f"without them, by a weight of zero in {labels.option('weights=', '--weights')}.",
        {"leverage": leverage[order[0]], "average": (factor.rank + factor.centred) / factor.count},
        labels.column_keys(columns),
        tuple(numbers.tolist()),
    )


def _rare(found: Survey) -> Mask:
    limit = min(RARE, max(RARE_SHARE * found.count, found.count >= 2 * RARE))
    return (found.nonzero > 0) & (found.nonzero <= limit)


def _beyond_gap(found: Survey, basis: Basis, row: int, among: Integers) -> tuple[Integers, float]:
    """The rows beyond the first wide gap along this row's direction, if there is one, and the gap as a ratio."""
    A = found.kept.A
    direction = basis.P @ centred_product(A[[row]], basis.origin, basis.P)[0]
    along = centred_product(A, basis.origin, direction)[among]
    along = np.abs(along - np.median(along))
    order = np.argsort(-along, kind="stable")
    most = min(max(RARE, found.count // 20), len(order) // 5)
    logs = np.log(np.maximum(along[order[: most + TAIL + 1]], 1e-9 * along.max() + 1e-300))
    gaps = -np.diff(logs)
    for size in np.flatnonzero(gaps[:most] >= np.log(GAP)) + 1:
        tail = gaps[size : size + min(TAIL, len(order) // 4)]
        # Hill's estimate of the tail's length: the j-th gap is on average 1/j of it.
        if gaps[size - 1] >= GAP_SPACINGS * np.mean(tail * np.arange(1, len(tail) + 1)):
            return among[order[:size]], float(np.exp(gaps[size - 1]))
    return among[:0], 1.0


def _columns_apart(A: Floats, row: int, group: Integers) -> Integers:
    """The columns in which the row lies farther from the other rows' range than that range is long."""
    if len(group) == 0:
        return group
    rest, values = A[np.setdiff1d(np.arange(A.shape[0]), group)], A[[row]]
    low, high, value = (
        np.ravel(part if isinstance(part, np.ndarray) else part.toarray()).astype(np.float64)
        for part in (rest.min(axis=0), rest.max(axis=0), values)
    )
    beyond = np.maximum(value - high, low - value)
    return np.flatnonzero((ratio(beyond, high - low) > 0.5) | ((beyond > 0) & (high == low) & (len(group) <= RARE)))
