"""The options that need only a reduced problem, applied in order: the fit, the targets' components, the clip."""

from typing import Any, cast

import numpy as np

from footpoint.api.options import Options
from footpoint.factor.direct import direct_fit
from footpoint.factor.record import Estimate, Factor
from footpoint.factor.reduction import Reduction
from footpoint.factor.tiny import Tiny, tiny_block
from footpoint.methods.bounded import bounded
from footpoint.methods.components import clipped, reduce_targets, reduced
from footpoint.methods.exact import exact
from footpoint.methods.total import total
from footpoint.rows import Rows
from footpoint.rows.threads import serial_blas
from footpoint.solution import Loss, Solution


def solve_reduced(problem: Reduction, options: Options) -> Solution:
    """The solution for options of which none is "auto"."""
    ridges = options.ridges(len(problem.factor.leftover))
    components = target_components = None
    if options.components is not None:
        estimate, components = reduced(problem, ridges, cast(float, options.components))
    elif options.loss_kind is Loss.TOTAL:
        estimate = total(problem)
    elif (limits := options.limits(len(problem.factor.norms), len(ridges))) is not None:
        estimate = bounded(problem, ridges, *limits)
    else:
        estimate = exact(problem, ridges)
    if options.target_components is not None:
        estimate, target_components = reduce_targets(problem, estimate, cast(float, options.target_components))
    if options.clip:
        estimate = clipped(problem, estimate)
    return as_solution(estimate, problem.factor, options, components=components, target_components=target_components)


def solve_tiny(rows: Rows, options: Options) -> Solution | None:
    """The solution by the shortest way, or None if the problem is not small, dense and well conditioned."""
    block = tiny_block(rows)
    plain = options.loss_kind is Loss.SQUARED and isinstance(options.ridge, float) and not options.automatic
    if block is None or not plain or options.coupling:  # the targets' weakest directions need double-double moments
        return None
    if options.used in ([], ["ridge"]):
        fit = direct_fit(block, options.intercept, cast(float, options.ridge))
        return None if fit is None else as_solution(*fit, options)
    with serial_blas():
        problem = Tiny.of(rows, options.intercept)
        return None if problem is None else solve_reduced(problem, options)


def as_solution(estimate: Estimate, factor: Factor, options: Options, **fields: Any) -> Solution:
    """The record for an estimate made under these options."""
    used, loss = options.used, options.loss_kind
    ridges = options.ridges(len(estimate.residual)) if "ridge" in used else None
    causes = used + [f"{loss.value} loss"] * (loss is not Loss.SQUARED)
    caveat = f"they hold for ordinary least squares, and this fit used {' and '.join(causes)}" if causes else None
    if caveat is None and not factor.triangular:
        caveat = "no factor of A's columns was formed: there are too many of them"
    return Solution(
        estimate.X,
        estimate.intercept,
        estimate.residual,
        estimate.error,
        estimate.route,
        (factor,),
        ridge=0.0 if ridges is None else ridges if np.ndim(options.ridge) else float(ridges[0]),
        loss=loss,
        optimality=estimate.optimality,
        caveat=caveat,
        **fields,
    )
