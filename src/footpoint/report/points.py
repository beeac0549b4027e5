"""The surveyed rows of a fit as points to plot: one for each row and target."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from footpoint.arrays import Floats, Mask, ratio
from footpoint.diagnostics import Code, Finding
from footpoint.diagnostics.influence import DECISIVE, Predictor, root_weights
from footpoint.diagnostics.survey import EXTREMES, Survey
from footpoint.solution import Solution

MOST_TARGETS = 40
"""More are thinned evenly, apart from those with outliers."""

ALIKE = 10.0
"""Targets whose spreads and means differ by less than this many of the least spread share an axis as they are."""


@dataclass(frozen=True)
class Points:
    """Flat arrays. Missing cells and cells of weight zero are left out."""

    observed: Floats
    fitted: Floats
    deviations: Floats
    """The weighted residual over its own standard deviation."""
    leverage: Floats
    stands_for: Floats
    """How many of all the rows each point represents in the distribution of the residuals."""
    drawn: Mask
    """Whether the row belongs to the even sample, and was not just kept for being extreme."""
    named: Mask
    """Whether a finding names the row."""

    @staticmethod
    def of(survey: Survey, solution: Solution, findings: Sequence[Finding], names: Sequence[str]) -> "Points":
        block, k = survey.kept, len(names)
        outlying = {name for finding in findings if finding.code is Code.OUTLIERS for name in finding.targets[:8]}
        shown = np.isin(np.arange(k), np.linspace(0, k - 1, MOST_TARGETS).round()) | [
            name in outlying for name in names
        ]
        r, roots = Predictor.of(solution).residuals(block), np.broadcast_to(root_weights(block), block.B.shape)
        sigmas, slack = noise(solution), np.ones(len(block))
        if solution.caveat is None and solution.factor.triangular:
            slack = np.where(survey.leverage < 1 - DECISIVE, 1 - survey.leverage, np.inf)
        means, spreads = (0.0, 1.0) if alike(solution) else target_moments(solution)
        tail = survey.misfit >= np.sort(survey.misfit)[-EXTREMES:][0]  # of which every row was kept
        others = survey.drawn & ~tail
        per_row = (
            survey.leverage,
            np.where(tail, 1.0, others * ratio(survey.count - tail.sum(), others.sum())),
            survey.drawn,
            np.isin(block.row_numbers, [row for finding in findings for row in finding.rows]),
        )
        per_cell = (
            ratio(block.B - means, spreads),
            ratio(block.B - r - means, spreads),
            ratio(r * roots, sigmas) / np.sqrt(slack)[:, None],
        )
        present = ~np.isnan(r) & (roots > 0) & shown
        rows = np.nonzero(present)[0]
        return Points(*(values[present] for values in per_cell), *(values[rows] for values in per_row))

    def __getitem__(self, which: Mask) -> "Points":
        return Points(*(getattr(self, field.name)[which] for field in fields(self)))


def noise(solution: Solution) -> Floats:
    """(k,): the deviation of the residuals: a robust one if the fit has it."""
    dofs = solution.dof if solution.caveat is None else solution.factor.count
    plain = solution.residual_norms / np.sqrt(np.maximum(dofs, 1))
    return plain if solution.scales is None else np.where(solution.scales > 1e-6 * plain, solution.scales, plain)


def target_moments(solution: Solution) -> tuple[Floats, Floats]:
    """Each target's mean and its deviation about that, or without an intercept zero and its root mean square."""
    means, spreads = np.zeros((2, len(solution.intercepts)))
    for factor, targets in solution.parts():
        means[targets], spreads[targets] = factor.mean_B, factor.spread() / (factor.root_weight or factor.count**0.5)
    return means, spreads


def alike(solution: Solution) -> bool:
    """Whether the targets seem to share their units, as the wavelengths of a spectrum do."""
    means, spreads = target_moments(solution)
    return bool(len(means) == 1 or max(spreads.max(), np.ptp(means)) <= ALIKE * spreads.min())
