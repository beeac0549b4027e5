"""`solve`: check the problem, reduce it, and hand it to the method that the options ask for."""

from collections.abc import Sequence
from dataclasses import replace

from numpy.typing import ArrayLike

from footpoint.api.automatic import solve_automatic
from footpoint.api.cells import solve_cells
from footpoint.api.complex import solve_complex
from footpoint.api.large import solve_large
from footpoint.api.notices import warn_of
from footpoint.api.options import Bounds, Components, Options, Ridge
from footpoint.api.robust import solve_robust
from footpoint.api.squared import solve_reduced, solve_tiny
from footpoint.errors import InputError
from footpoint.factor.reduction import reduce
from footpoint.methods.huber import Huber
from footpoint.rows import Rows
from footpoint.rows.inputs import as_rows
from footpoint.rows.threads import serial_blas
from footpoint.selection.keys import label_keys
from footpoint.selection.splits import Folds
from footpoint.solution import Loss, Solution


def solve(
    A: ArrayLike,
    B: ArrayLike,
    *,
    intercept: bool = False,
    weights: ArrayLike | None = None,
    ridge: Ridge = 0.0,
    components: Components = None,
    target_components: Components = None,
    bounds: Bounds = None,
    clip: bool = False,
    loss: str | Huber = "squared",
    missing: str = "error",
    cv: int | Folds = 5,
) -> Solution:
    """Minimise Σ w·(B − AX − intercept)² + ridge·‖X‖², with the shortest X if several are equally good.

    A well-conditioned problem takes one threaded pass over the rows, O(m·n·(n + k)), and A is neither copied
    nor changed. X is right to 1e-12, relative to its size, up to a condition number of 1e10.

    Args:
        A: (m, n): an array or anything that converts to one, a SciPy sparse matrix, or a Dask array.
        B: (m,) or (m, k).
        intercept: Fit a constant, which is never penalised, bounded or reduced. It makes components centred.
        weights: (m,), or (m, k) for a weight per cell. Rows of weight zero count as absent.
        ridge: The penalty, in A's own units: a number, one for each target, or "auto".
        components: Keep A's leading principal components: a count, a share of Σσ² in (0, 1), or "auto".
        target_components: The same for B.
        bounds: (lower, upper), each None, a number, (n,) or (n, k). (0, np.inf) is non-negative least squares.
        clip: Set negative coefficients to zero afterwards. `bounds` fits better.
        loss: "squared", "huber", "absolute", "total", or a `Huber` with a fixed threshold.
        missing: With "drop", a NaN in A drops its row, and a NaN in B drops it for that target alone.
        cv: How "auto" validates: a number of folds, or `Folds`.

    Raises:
        InputError: A shape, a value or a combination of options cannot be used; the message says which.
        ConvergenceError: An iterative method could not meet its optimality conditions.

    Warns:
        RankWarning: Columns depend on each other, or one may be rounding noise.
        AccuracyWarning: Fewer than six digits of X can be trusted.

    >>> import footpoint as fp
    >>> fp.solve([[1, 0], [1, 1], [1, 2]], [1, 2, 2]).coef.round(4)
    array([1.1667, 0.5   ])
    """
    options = Options(intercept, ridge, components, target_components, bounds, clip, loss, missing, cv)
    rows, vector = as_rows(A, B, weights, label_keys(cv.groups) if isinstance(cv, Folds) else None)
    names = [str(name) for name in A.columns] if hasattr(A, "columns") else None
    solution = solve_rows(rows, options, names)
    return replace(solution, vector=True) if vector else solution


def solve_rows(rows: Rows, options: Options, names: Sequence[str] | None = None) -> Solution:
    """`solve` for any kind of rows. Warnings use the `names` of A's columns."""
    solution = solve_quietly(rows, options)
    warn_of(solution, options, names)
    return solution


def solve_quietly(rows: Rows, options: Options) -> Solution:
    """`solve_rows` without its warnings, for the repeated fits of a validation."""
    if rows.k == 0:
        raise InputError("B has no columns, so there is nothing to fit")
    return solve_cells(rows, options, _solve_complete)


def _solve_complete(rows: Rows, options: Options) -> Solution:
    """For rows that have no missing cell, and one weight each."""
    if rows.complex:
        return solve_complex(rows, options, _solve_complete)
    if (tiny := solve_tiny(rows, options)) is not None:
        return tiny
    with serial_blas():
        if (iterated := solve_large(rows, options)) is not None:
            return iterated
        if options.automatic:
            return solve_automatic(rows, options)
        if options.loss_kind in (Loss.HUBER, Loss.ABSOLUTE):
            return solve_robust(rows, options)
        problem = reduce(rows, options.intercept, covariance=options.coupling is not None)
        return solve_reduced(problem, options)
