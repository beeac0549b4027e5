"""The one pass behind the findings and the plots, in memory that does not grow with the rows.

A finding needs a sizeable effect, and some thousands of rows show any such effect, so patterns are judged on a
sample. What a sample would miss is sought in every row: the most extreme ones, rare columns and copies.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, Integers, Mask, Matrix, ratio
from footpoint.diagnostics.basis import Ruler, slabs
from footpoint.diagnostics.copies import KEYS, Copies, ceiling, copies_in
from footpoint.diagnostics.influence import cell_weights, leverage_of, root_weights, term_sizes
from footpoint.errors import InputError
from footpoint.rows import Block, Rows
from footpoint.solution import Solution

MOST_ROWS, FEWEST_ROWS = 8192, 2048
"""In the sample. An effect of 2% of the variance stands twelve standard errors high in one, and six in the other."""

SAMPLE_VALUES, TARGET_COST = 1 << 21, 32
"""The sample shrinks to hold this many values, a target counting as several because each is examined apart."""

RUN = 8
"""Rows are drawn in runs of this many, so that they have neighbours to be compared with."""

EXTREMES = 200
"""Rows kept for their residual, and as many for their leverage."""

RARE = 5
"""A column's non-zero entries are counted exactly up to here."""

JOINED = 16
"""Blocks whose surveys are joined at once, which costs little more than joining two."""


@dataclass(frozen=True)
class Survey:
    """Some rows, in their order, and counts over all rows that have a part in the fit."""

    kept: Block
    drawn: Mask
    """Which of the kept rows belong to the sample. The others are extreme."""
    leverage: Floats
    """Of the kept rows. Without a factor of the columns, the average leverage."""
    misfit: Floats
    """Of the kept rows: the largest weighted residual over the targets, each relative to its norm."""
    count: int
    squares: Floats
    """(k,): the sums of the squares of those relative residuals."""
    reach: float
    """The greatest distance of a row from the centre."""
    nonzero: Integers
    """(n,): entries that are not zero; at least `RARE` + 1 stands for more."""
    copies: tuple[Copies, Copies]
    """Among the rows as they are, and with B shuffled against A."""

    @property
    def complete(self) -> bool:
        """Whether the sample is every row."""
        return int(self.drawn.sum()) == self.count

    @property
    def stands_for(self) -> Floats:
        """How many of all the rows each kept one represents in the distribution of the residuals."""
        tail = self.misfit > np.sort(self.misfit)[-EXTREMES:][0]  # of which every row was kept
        others = self.drawn & ~tail
        return np.where(tail, 1.0, others * ratio(self.count - tail.sum(), others.sum()))

    @staticmethod
    def join(parts: Sequence[Survey]) -> Survey:
        return Survey(
            Block.join([part.kept for part in parts]),
            np.concatenate([part.drawn for part in parts]),
            np.concatenate([part.leverage for part in parts]),
            np.concatenate([part.misfit for part in parts]),
            sum(part.count for part in parts),
            np.sum([part.squares for part in parts], axis=0),
            max(part.reach for part in parts),
            np.sum([part.nonzero for part in parts], axis=0),
            (Copies.join([part.copies[0] for part in parts]), Copies.join([part.copies[1] for part in parts])),
        ).pruned()

    def pruned(self) -> Survey:
        keep = self.drawn.copy()
        for values in (self.leverage, self.misfit):
            keep[np.argpartition(-values, EXTREMES)[:EXTREMES] if len(values) > EXTREMES else slice(None)] = True
        if keep.all():
            return self
        return replace(
            self, kept=self.kept[keep], drawn=self.drawn[keep], leverage=self.leverage[keep], misfit=self.misfit[keep]
        )


def survey(rows: Rows, solution: Solution) -> Survey:
    """Read the rows once.

    Raises:
        InputError: They are not those that the solution was fitted on.
    """
    factor = solution.factor
    size = np.clip(SAMPLE_VALUES // (rows.sample(1).A.size + TARGET_COST * rows.k), FEWEST_ROWS, MOST_ROWS)
    plan = _Plan(
        solution.X,
        solution.intercepts,
        ratio(1.0, residual_units(solution)),
        Ruler.of(factor, all_rows=True),
        factor.centred,
        None if factor.triangular else min((factor.rank + factor.centred) / factor.count, 1.0),
        next(targets[0] for other, targets in solution.parts() if other is factor),
        size / factor.count,
        min(KEYS / factor.count, 1.0),
    )
    result = Survey.join(rows.reduce(partial(_of_block, plan), _gather))
    require_same_rows(solution, result.count, result.squares)
    return result


def columns_of(block: Block, columns: Sequence[int] | Integers) -> Floats:
    """(rows, columns) of A, dense."""
    return Block(block.A[:, columns], block.B).dense()


def residual_units(solution: Solution) -> Floats:
    """(k,): each target's residual norm, or a level far above its rounding errors if the fit is closer than that."""
    rounding = np.zeros(len(solution.intercepts))
    for factor, targets in solution.parts():
        rounding[targets] = 1e8 * ROUNDOFF * term_sizes(factor, solution.X[:, targets])
    return np.fmax(solution.residual_norms, rounding)


def require_same_rows(solution: Solution, count: int, squares: Floats) -> None:
    """Check the rows that count, and their residual sums in `residual_units`, against the solution's."""
    remedy = "give the same A, B and weights as to solve"
    if count < solution.factor.count or (count > solution.factor.count and solution.pattern is None):
        raise InputError(
            f"the solution was fitted on {solution.factor.count:,} rows, but these are {count:,}: {remedy}"
        )
    units = residual_units(solution)
    wrong = np.abs(squares - ratio(solution.residual_norms, units) ** 2) > 1e-3
    if wrong.any():
        t = wrong.argmax()
        raise InputError(
            f"these rows leave a residual norm of {np.sqrt(squares[t]) * units[t]:.6g}, but the solution's is "
            f"{solution.residual_norms[t]:.6g}: {remedy}"
        )


@dataclass(frozen=True)
class _Plan:
    """What a block needs: small, because it may travel."""

    X: Floats
    intercepts: Floats
    scales: Floats
    ruler: Ruler
    centred: bool
    average_leverage: float | None
    """Stands in for each row's own where there is no factor of the columns."""
    target: int
    """One of those with the most rows."""
    sample_share: float
    key_share: float


def _of_block(plan: _Plan, block: Block) -> list[Survey]:
    # Threads queue for the interpreter after every call of NumPy, so the usual case makes few.
    distances = plan.ruler.squares(block.A)
    r, roots = block.B - (block.A @ plan.X + plan.intercepts), root_weights(block)
    r *= roots * plan.scales
    squares, weights = np.einsum("ij,ij->j", r, r), np.ones(1)
    if block.weights is not None or np.isnan(squares).any():
        present = ~np.isnan(r) & (roots > 0)
        r[~present] = 0.0
        if not (counts := present.any(axis=1)).all():
            block, r, distances = block[counts], r[counts], distances[counts]
        squares, weights = np.einsum("ij,ij->j", r, r), cell_weights(block, plan.target)
    if plan.average_leverage is None:
        leverage = leverage_of(distances + plan.centred, weights / plan.ruler.weight)
    else:
        leverage = np.full(len(block), plan.average_leverage)
    # Multiples of the golden ratio spread evenly, and fall in step with no period of the data.
    places = (block.row_numbers // RUN).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    part = Survey(
        block,
        places <= ceiling(plan.sample_share),
        leverage,
        np.abs(r).max(axis=1),
        len(block),
        squares,
        float(np.sqrt(distances.max(initial=0.0))),
        _nonzero(block.A),
        copies_in(block, plan.key_share),
    )
    return [part.pruned()]


def _gather(left: list[Survey], right: list[Survey]) -> list[Survey]:
    return left + right if len(left + right) < JOINED else [Survey.join(left + right)]


def _nonzero(A: Matrix) -> Integers:
    if not isinstance(A, np.ndarray):
        return np.bincount(A.indices[A.data != 0], minlength=A.shape[1])
    counts: Integers = np.count_nonzero(A[: 2 * RARE], axis=0)  # this settles most columns
    for rows in slabs(*A.shape):
        open_ = np.flatnonzero(counts <= RARE)
        if len(open_) == 0:
            break
        counts[open_] += np.count_nonzero(A[2 * RARE :][rows, open_], axis=0)
    return counts
