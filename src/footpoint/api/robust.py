"""The robust losses: bring the rows into the form that their methods need, then apply `clip`."""

from dataclasses import replace

import numpy as np

from footpoint.api.options import Options
from footpoint.api.squared import as_solution
from footpoint.arrays import Floats
from footpoint.errors import InputError, physical_memory
from footpoint.factor.record import Estimate
from footpoint.factor.reduction import Reduction, reduce
from footpoint.factor.tall import Tall
from footpoint.factor.tiny import Tiny
from footpoint.factor.wide import Wide
from footpoint.methods.absolute import absolute
from footpoint.methods.huber import Huber, huber
from footpoint.rows import Access, ArrayRows, Block, Rows
from footpoint.solution import Loss, Solution

MEMORY_SHARE = 1 / 8
"""Rows plainly fit if they take no more of the memory than this: joining and solving need a few times as much."""

KEPT_BYTES = 1 << 26
"""Rows this small are kept, instead of being read again for each of Huber's passes."""


def solve_robust(rows: Rows, options: Options) -> Solution:
    """The solution under Huber's or the absolute loss."""
    tiny = None
    if options.loss_kind is Loss.ABSOLUTE:
        rows = rows if rows.access is Access.MEMORY else _loaded(rows)
        tiny = Tiny.of(rows, options.intercept)
    problem = tiny or reduce(rows, options.intercept)
    if rows.access is not Access.MEMORY and 8 * problem.factor.count * (rows.n + rows.k) <= KEPT_BYTES:
        rows = ArrayRows(rows.transform(Block.weighted_rows).load())
    estimate, scales = _fit(problem, rows, options)
    if options.clip and (estimate.X < 0).any():
        estimate, scales = _clipped(estimate, rows, options)
    return as_solution(estimate, problem.factor, options, scales=scales)


def _fit(problem: Reduction, rows: Rows, options: Options) -> tuple[Estimate, Floats | None]:
    if isinstance(problem, Wide) and options.bounds is None:
        return _in_row_space(problem, options)
    if options.loss_kind is Loss.ABSOLUTE and not isinstance(problem, Wide):
        return absolute(problem, rows.load().weighted_rows()), None
    tall = problem if isinstance(problem, Tall) else Tall.from_rows(rows, options.intercept)
    loss = options.loss if isinstance(options.loss, Huber) else Huber()
    return huber(tall, rows, loss, options.ridges(rows.k), options.limits(rows.n, rows.k))


def _in_row_space(problem: Wide, options: Options) -> tuple[Estimate, Floats | None]:
    """The shortest X lies in the span of the rows, and an orthonormal basis of that keeps the penalty as it is."""
    factor, block = problem.over_columns, problem.block
    if factor.rank + factor.centred == factor.count and "ridge" not in options.used:  # every row is met
        scales = np.zeros(block.B.shape[1]) if options.loss_kind is Loss.HUBER else None
        return replace(problem.solve(), optimality=0.0), scales
    V = factor.svd[2].T
    rows = ArrayRows(replace(block, A=(block.dense() - factor.mean_A) @ V))
    estimate, scales = _fit(Tall.from_rows(rows, options.intercept), rows, options)
    X = V @ estimate.X
    return replace(estimate, X=X, intercept=estimate.intercept - factor.mean_A @ X), scales


def _clipped(estimate: Estimate, rows: Rows, options: Options) -> tuple[Estimate, Floats | None]:
    """Negative coefficients set to zero, with the best intercept for what remains under the same loss."""
    X = np.maximum(estimate.X, 0.0)
    left = rows.transform(lambda block: replace(block, A=np.zeros((len(block), 1)), B=block.B - block.A @ X), n=1)
    level, scales = _fit(Tall.from_rows(left, options.intercept), left, Options(options.intercept, loss=options.loss))
    route = estimate.route.then("clipped at zero")
    return replace(estimate, X=X, intercept=level.intercept, residual=level.residual, route=route), scales


def _loaded(rows: Rows) -> Rows:
    """The rows in memory. A source of unknown length is refused as soon as it proves too long."""
    room = MEMORY_SHARE * physical_memory()

    def require_room(size: float) -> None:
        if size > room:
            raise InputError(
                f'loss="absolute" needs these rows in memory, but they take {size / 1e9:,.2g} GB or more and '
                f'there is room for {room / 1e9:,.2g} GB; loss="huber" reads them a block at a time'
            )

    def combine(left: list[Block], right: list[Block]) -> list[Block]:
        require_room(sum(8.0 * (block.A.size + block.B.size) for block in left + right))
        return left + right

    if rows.count is not None and not rows.sample(1).sparse:
        require_room(8.0 * rows.count * (rows.n + rows.k))
    return ArrayRows(Block.join(rows.reduce(lambda block: [block], combine)))
