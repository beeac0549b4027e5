"""Training and test errors over repeated splits."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from footpoint.api.options import Options
from footpoint.api.solve import solve_quietly
from footpoint.arrays import Floats, column_norms, ratio
from footpoint.errors import InputError
from footpoint.rows import Block, Rows
from footpoint.solution import Solution


@dataclass(frozen=True)
class Scores:
    """Relative Frobenius errors ‖AX − B‖ / ‖B‖, weighted, one for each split."""

    train: Floats
    test: Floats


def score(splits: Iterable[tuple[Rows, Rows]], options: Options) -> Scores:
    """Fit on each split's training rows, where "auto" also makes its choices, and score both sides."""
    errors = []
    for train, test in splits:
        solution = solve_quietly(train, options)
        errors.append((solution.relative_error, relative_error(test, solution)))
    return Scores(*np.transpose(errors))


def relative_error(rows: Rows, solution: Solution) -> float:
    """The solution's error on these rows, leaving out missing cells."""
    X, intercepts = solution.X, solution.intercepts
    parts = np.array(rows.map(lambda block: [len(block), *error_norms(block, block.A @ X + intercepts)]))
    if not parts[:, 0].any():  # a stream's sides are not known before they are read
        raise InputError("the split leaves no rows to score: hold out another share, or use smaller groups")
    return float(ratio(*column_norms(parts[:, 1:])))


def error_norms(block: Block, predicted: Floats) -> Floats:
    """The weighted Frobenius norms of the prediction's error and of B, over the cells that both have."""
    both = np.stack([block.B - predicted, block.B])
    both[:, np.isnan(both[0])] = 0.0
    if block.weights is not None:
        both *= np.sqrt(block.weights if block.weights.ndim == 2 else block.weights[:, None])
    return column_norms(both.reshape(2, -1).T)
