"""Weights for each cell, and missing values: targets are parted by pattern, and each part is an ordinary problem."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from footpoint.api.options import Options
from footpoint.api.patterns import Patterns, grouped
from footpoint.api.squared import as_solution, solve_reduced
from footpoint.arrays import Integers
from footpoint.errors import InputError, MissingValueError
from footpoint.factor.tall import Tall
from footpoint.rows import Access, ArrayRows, Block, Rows
from footpoint.rows.cells import Cells, for_targets, has_cell_weights, own_rows
from footpoint.rows.memory import BLOCK_VALUES, THREAD_VALUES
from footpoint.rows.threads import THREADS, serial_blas, threaded_map
from footpoint.solution import Loss, Solution

Solver = Callable[[Rows, Options], Solution]

PILOT_TARGETS = 64
"""Targets that are looked at to judge whether patterns are many."""

FEW_PATTERNS, PATTERN_SHARE = 4, 1 / 4
"""Fewer patterns than this, or than this share of those targets, do not repay solving each target by itself."""

GLANCE_VALUES = 1 << 12
"""Numbers that are searched for a NaN before the data is taken to be complete."""

SEPARATE_WORK = 1 << 22
"""A target whose rows times n² come to more is solved sooner by the tall route, Python's share included."""


@dataclass(frozen=True)
class _Part:
    """The solution for some targets."""

    targets: Integers
    solution: Solution


def solve_cells(rows: Rows, options: Options, solve: Solver) -> Solution:
    """`solve` is for rows that are complete and have one weight each."""
    drop, cell_weights = options.missing == "drop", has_cell_weights(rows)
    if not (drop or cell_weights):
        return solve(rows, options)
    if not (cell_weights or _shows_nan(rows)):
        with suppress(MissingValueError):  # a pass stops at the first NaN, and complete data pays nothing
            return solve(rows, options)
    if rows.k == 1 and not cell_weights and 2 * rows.n < (rows.count or np.inf):
        return solve(_own(rows, np.arange(1), rows.count), options)
    each = _Options(options, rows.n, rows.k)
    reducible = not (options.automatic or options.loss_kind in (Loss.HUBER, Loss.ABSOLUTE) or rows.complex)
    with serial_blas():
        if rows.access is not Access.MEMORY and reducible and rows.n <= (rows.count or rows.n):
            return _joined(list(_in_one_pass(rows, drop, each)), each)
        return _joined(list(_in_turn(rows, drop, each, solve)), each)


class _Options:
    """Hands each target its own ridge and bounds."""

    def __init__(self, options: Options, n: int, k: int) -> None:
        self.whole, self.k, self.limits = options, k, options.limits(n, k)
        self.ridges = np.zeros(k) if "ridge" in options.automatic else options.ridges(k)

    def of(self, targets: Integers) -> Options:
        ridge = self.ridges[targets] if np.ndim(self.whole.ridge) else self.whole.ridge
        bounds = self.limits and (self.limits[0][:, targets], self.limits[1][:, targets])
        return replace(self.whole, ridge=ridge, bounds=bounds)

    def check(self, patterns: Patterns) -> None:
        present = np.flatnonzero(patterns.counts)
        if len(present) == 0:
            raise InputError(
                "there is nothing to fit: every cell of B is missing, has weight zero or lacks its row of A"
            )
        others = present[patterns.keys[present] != patterns.keys[present[0]]]
        if self.whole.coupling and len(others):
            raise InputError(
                f"{self.whole.coupling} fits all targets together, so they need the same rows and weights, but targets "
                f"{present[0]} and {others[0]} differ: drop the incomplete rows, or fit the targets apart"
            )


def _in_one_pass(rows: Rows, drop: bool, options: _Options) -> Iterator[_Part]:
    """For rows that cost much to read. They are read again only for a pattern that needs refining."""
    patterns = rows.reduce(partial(Patterns.summarised, drop=drop, covariance=options.whole.coupling is not None))
    options.check(patterns)
    for targets, moments in zip(patterns.groups, patterns.moments, strict=True):
        if moments.count:
            own = for_targets(rows, targets, moments.count)
            problem = Tall.from_moments(moments, options.whole.intercept, "one pass for all patterns", own)
            yield _Part(targets, solve_reduced(problem, options.of(targets)))


def _in_turn(rows: Rows, drop: bool, options: _Options, solve: Solver) -> Iterator[_Part]:
    """One ordinary solve for each pattern, apart from those that are better solved side by side."""
    if _separable(rows, drop, options.whole):
        patterns, parts = _side_by_side(rows.load(), drop, options)
    else:
        patterns, parts = rows.reduce(lambda block: Patterns.of(Cells.of(block, drop))), []
    options.check(patterns)
    left = patterns.counts > 0
    for part in parts:
        left[part.targets] = False
        yield part
    for targets in grouped(np.flatnonzero(left), patterns.labels[left]):
        count = int(patterns.counts[targets[0]])
        try:
            yield _Part(targets, solve(_own(rows, targets, count), options.of(targets)))
        except InputError as error:
            if len(targets) == rows.k:
                raise
            raise InputError(f"for target {targets[0]}, with its {count:,} rows: {error}") from None


def _shows_nan(rows: Rows) -> bool:
    """Whether a glance finds one."""
    some = rows.sample(GLANCE_VALUES // (rows.n + rows.k) + 1)
    return any(np.isnan(values).any() for values in (some.A.data if some.sparse else some.A, some.B))


def _own(rows: Rows, targets: Integers, count: int | None) -> Rows:
    """The problem of these targets, whose rows are picked only once if they are few."""
    own = for_targets(rows, targets, count)
    if rows.access is not Access.MEMORY or count is None or count * (rows.n + len(targets)) > BLOCK_VALUES:
        return own
    return ArrayRows(own_rows(rows.whole, targets) if isinstance(rows, ArrayRows) else own.load())


def _separable(rows: Rows, drop: bool, options: Options) -> bool:
    """Whether these are many small problems of the kind that one kernel solves."""
    plain = options.loss_kind is Loss.SQUARED and set(options.used) <= {"ridge", "clip"} and not options.automatic
    if not plain or rows.access is not Access.MEMORY or rows.complex or rows.k < FEW_PATTERNS or rows.n == 0:
        return False
    some = slice(None, None, rows.k // PILOT_TARGETS | 1)
    pilot = Patterns.of(Cells.of(rows.sample(BLOCK_VALUES // PILOT_TARGETS), drop, some))
    height = pilot.counts.mean() * max((rows.count or 0) * PILOT_TARGETS / BLOCK_VALUES, 1.0)
    many = len(set(pilot.keys.tolist())) >= max(FEW_PATTERNS, PATTERN_SHARE * len(pilot.keys))
    return many and max(height, rows.n) * rows.n**2 <= SEPARATE_WORK


def _side_by_side(whole: Block, drop: bool, options: _Options) -> tuple[Patterns, list[_Part]]:
    from footpoint.factor.separate import Separate

    centre, k = options.whole.intercept, options.k

    def solve(span: tuple[int, int]) -> tuple[Patterns, Separate]:
        cells = Cells.of(whole, drop, slice(*span))
        return Patterns.of(cells), Separate.of(whole.A, cells, options.ridges[slice(*span)], centre)

    rounds, work = -(-whole.B.size // (BLOCK_VALUES * THREADS)), whole.B.size * whole.A.shape[1]
    count = min(THREADS * rounds, k, work // THREAD_VALUES + 1)
    spans = pairwise(k * i // count for i in range(count + 1))
    found, shares = zip(*(threaded_map if count > 1 else map)(solve, spans), strict=True)
    patterns = Patterns(np.concatenate([p.keys for p in found]), np.concatenate([p.counts for p in found]))
    targets, estimate, factors = Separate.join(list(shares)).vouched(patterns.labels, options.whole.clip)
    if len(targets) == 0:
        return patterns, []
    solution = as_solution(estimate, factors[0], options.of(targets))
    pattern = np.unique(patterns.labels[targets], return_inverse=True)[1]
    return patterns, [_Part(targets, replace(solution, factors=tuple(factors), pattern=pattern))]


def _joined(parts: list[_Part], options: _Options) -> Solution:
    """One solution from those of the parts, with NaN for the targets that none has."""
    if len(parts[0].targets) == options.k and len(parts[0].solution.factors) == 1:
        return replace(parts[0].solution, pattern=None)
    solutions, targets = [part.solution for part in parts], np.concatenate([part.targets for part in parts])

    def by_target(values: Iterable[Any], blank: Any = np.nan) -> Any:
        known = np.concatenate(list(values), axis=-1)
        array = np.full((*known.shape[:-1], options.k), blank, known.dtype)
        array[..., targets] = known
        return array

    def largest(name: str) -> Any:
        return max((value for s in solutions if (value := getattr(s, name)) is not None), default=None)

    firsts = np.cumsum([0] + [len(s.factors) for s in solutions])
    labels = (np.zeros(s.X.shape[1], np.intp) if s.pattern is None else s.pattern for s in solutions)
    main, ridge = max(solutions, key=lambda s: (s.X.shape[1], s.factors[0].count)), options.whole.ridge
    if "ridge" in options.whole.automatic:
        ridge = by_target(np.full(s.X.shape[1], s.ridge) for s in solutions)
    components, route = main.components, main.route
    if any(s.components != components for s in solutions):
        components = by_target((np.full(s.X.shape[1], s.components) for s in solutions), blank=0)
        others = (step for step in route.steps if not step.endswith("components of A"))
        route = replace(route, steps=(f"{components[targets].min()} to {components.max()} components of A", *others))
    return replace(
        main,
        components=components,
        X=by_target(s.X for s in solutions),
        intercepts=by_target(s.intercepts for s in solutions),
        residual_norms=by_target(s.residual_norms for s in solutions),
        scales=None if main.scales is None else by_target(s.scales for s in solutions),
        factors=tuple(factor for s in solutions for factor in s.factors),
        pattern=by_target(map(np.add, labels, firsts[:-1], strict=True), blank=-1),
        route=route.then(f"{firsts[-1]:,} patterns of cells joined") if firsts[-1] > 1 else route,
        ridge=np.array(ridge, dtype=np.float64) if np.ndim(ridge) else main.ridge,
        caveat=largest("caveat") if options.whole.used or all(s.caveat for s in solutions) else None,
        **{name: largest(name) for name in ("error_estimate", "optimality")},
    )
