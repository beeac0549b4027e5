"""The surveyed rows of a fit as points to plot: one for each row and target."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from footpoint.arrays import Floats, Integers, Mask, ratio
from footpoint.diagnostics import Code, Finding
from footpoint.diagnostics.influence import DECISIVE, Predictor, root_weights
from footpoint.diagnostics.survey import Survey
from footpoint.solution import Solution

MOST_TARGETS = 40
"""More are thinned evenly, apart from those with outliers."""

NOTABLE = 10
"""The rows with the largest residuals and leverages are drawn beside the sample. More would look like a cluster."""

ALIKE = 10.0
"""Targets whose spreads and means differ by less than this many of the least spread share an axis as they are."""


@dataclass(frozen=True)
class Points:
    """Flat arrays. Missing cells and cells of weight zero are left out."""

    observed: Floats
    fitted: Floats
    deviations: Floats
    """The weighted residual over its own standard deviation."""
    row: Integers
    """The place of each point's row in the survey."""
    leverage: Floats
    stands_for: Floats
    """How many of all the rows each point represents in the distribution of the residuals."""
    drawn: Mask
    """Whether the row belongs to the even sample, and was not just kept for being extreme."""
    notable: Mask
    named: Mask
    """Whether a finding names the row."""

    @staticmethod
    def of(survey: Survey, solution: Solution, findings: Sequence[Finding], names: Sequence[str]) -> Points:
        block, k = survey.kept, len(names)
        r, roots = Predictor.of(solution).residuals(block), np.broadcast_to(root_weights(block), block.B.shape)
        outlying = {name for finding in findings if finding.code is Code.OUTLIERS for name in finding.targets[:8]}
        evenly = np.isin(np.arange(k), np.linspace(0, k - 1, MOST_TARGETS).round())
        present = ~np.isnan(r) & (roots > 0) & (evenly | [name in outlying for name in names])
        means, spreads = (0.0, 1.0) if alike(solution) else target_moments(solution)
        slack = np.ones(len(block))
        if solution.caveat is None and solution.factor.triangular:
            slack = np.where(survey.leverage < 1 - DECISIVE, 1 - survey.leverage, np.inf)
        row = np.nonzero(present)[0]
        return Points(
            observed=ratio(block.B - means, spreads)[present],
            fitted=ratio(block.B - r - means, spreads)[present],
            deviations=ratio(r * roots, _noise(solution))[present] / np.sqrt(slack[row]),
            row=row,
            leverage=survey.leverage[row],
            stands_for=survey.stands_for[row],
            drawn=survey.drawn[row],
            notable=np.isin(row, np.argsort([-survey.misfit, -survey.leverage])[:, :NOTABLE]),
            named=np.isin(block.row_numbers[row], [number for finding in findings for number in finding.rows]),
        )

    def __getitem__(self, which: Mask) -> Points:
        return Points(*(getattr(self, field.name)[which] for field in fields(self)))


def _noise(solution: Solution) -> Floats:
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
