"""The warnings that a solution can call for."""

from collections.abc import Sequence

import numpy as np

from footpoint.api.options import Options
from footpoint.arrays import Mask
from footpoint.errors import AccuracyWarning, RankWarning, warn
from footpoint.factor.record import Factor
from footpoint.factor.tolerances import RANK_TOLERANCE
from footpoint.solution import Solution

DOUBTFUL_ERROR = 1e-6
"""An estimated error over this reaches the digits that people print."""

NAMES_SHOWN = 30


def warn_of(solution: Solution, options: Options, names: Sequence[str] | None) -> None:
    n = len(solution.X)
    # A penalty or a cut makes the answer unique, and in a wide problem the shortest answer is what was asked for.
    if options.components is None and not np.all(solution.ridge):
        deficient = [
            factor for factor in solution.factors if factor.rank < min(len(factor.norms), factor.count - factor.centred)
        ]
        if deficient:
            _warn_of_dependence(deficient[0], n, names, shortest=options.bounds is None)
    if solution.pattern is not None and (empty := solution.pattern < 0).any():
        message = "no data, as every cell is missing or has weight zero. Its coefficients are NaN"
        warn(RankWarning(f"{_listed(empty, None, 'target')}: {message}"))
    warn_of_noise(solution.factor, n, names)
    warn_of_error(solution.error_estimate)


def warn_of_noise(factor: Factor, n: int, names: Sequence[str] | None = None) -> None:
    """Name the columns that are so small beside the others that they may be a rounded zero."""
    norms = factor.norms[:n]
    if n and norms.min() < RANK_TOLERANCE * norms.max():
        tiny = (norms > 0) & (norms < RANK_TOLERANCE * norms.max())
        if tiny.any():
            message = (
                f"{_listed(tiny, names)}: under {RANK_TOLERANCE:g} of the largest column in norm, and kept. If that "
                "is a matter of units, all is well; if it is rounding noise, such as sin(πt) at whole t, remove it"
            )
            warn(RankWarning(message))


def warn_of_error(error: float) -> None:
    if not error <= DOUBTFUL_ERROR:
        message = (
            f"the coefficients may be wrong by {error:.0e} of their size: columns are all but dependent, or the "
            "components were cut between equal singular values. Remove a column, add a ridge or move the cut"
        )
        warn(AccuracyWarning(message))


def _warn_of_dependence(factor: Factor, n: int, names: Sequence[str] | None, shortest: bool) -> None:
    rank = factor.rank * n // len(factor.norms)
    if factor.count >= n:
        others = "on each other or on the intercept" if factor.centred else "on each other"
        cause = f"{_listed(~factor.identified[:n], names)}: zero, or dependent {others}"
    else:
        cause = "some rows repeat or combine others"
    chosen = "the shortest" if shortest else "one"
    message = f"A has rank {rank} with {n} columns ({cause}). This is {chosen} of the equally good solutions"
    warn(RankWarning(message))


def _listed(columns: Mask, names: Sequence[str] | None, noun: str = "column") -> str:
    labels = [str(j) if names is None else names[j] for j in np.flatnonzero(columns).tolist()]
    more = f" and {len(labels) - NAMES_SHOWN} more" if len(labels) > NAMES_SHOWN else ""
    return f"{noun}{'s' * (len(labels) > 1)} {', '.join(labels[:NAMES_SHOWN])}{more}"
