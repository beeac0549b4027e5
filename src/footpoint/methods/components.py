"""Least squares on principal components (Song and Zhang, 2019).

With V₁ the first p right singular vectors of A and W₁ the first q of B,

    X = V₁ (AV₁)⁺ B W₁W₁ᵀ.

Since A = QR, the singular vectors are those of R = UΣVᵀ, and X = V₁ Σ₁⁻¹ U₁ᵀC W₁W₁ᵀ needs no rows. A centred
factor makes both analyses centred, and a penalty turns 1/σ into σ/(σ² + λ).
"""

from numbers import Integral

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, ratio
from footpoint.factor.record import GRADED, Estimate, svd
from footpoint.factor.reduction import Reduction
from footpoint.methods.exact import exact


def shares(values: Floats) -> Floats:
    """The cumulative shares of the squares of decreasing singular values."""
    totals = np.cumsum(ratio(values, values[:1]) ** 2)
    return ratio(totals, totals[-1:])


def count_of(wanted: float, values: Floats) -> int:
    """How many components a count or a share asks for, among those that exist."""
    count = wanted if isinstance(wanted, Integral) else np.searchsorted(shares(values), wanted) + 1
    return min(int(count), int(np.count_nonzero(values)))


def gains(values: Floats, ridges: Floats) -> Floats:
    """(values, ridges): σ / (σ² + λ), written so that no square overflows."""
    with np.errstate(over="ignore"):
        return 1 / (values[:, None] + ridges / values[:, None])


def reduced(problem: Reduction, ridges: Floats, wanted: float) -> tuple[Estimate, int]:
    """The fit on A's leading components, and their number."""
    count = count_of(wanted, problem.factor.singular_values)
    if count == problem.factor.rank:
        return exact(problem, ridges), count
    factor = problem.over_columns
    U, values, Vt = factor.svd
    X = Vt[:count].T @ (gains(values[:count], ridges) * (U[:, :count].T @ factor.C))
    # Rounding the factor costs σ₁/σₚ, unless that ratio is a matter of units, to which Jacobi's SVD is immune.
    sensitivity = min(values[0] / values[max(count - 1, 0)], max(problem.condition, 1 / GRADED))
    error = _subspace_error(problem.noise + 8 * ROUNDOFF * sensitivity, values, count)
    return Estimate.of(factor, X, error, problem.route.then(f"{count} components of A")), count


def target_directions(problem: Reduction) -> tuple[Floats, Floats]:
    """B's singular values and right singular vectors (as rows)."""
    root = problem.root(of_A=False)
    _, values, Wt = svd(root, 0)
    return values, Wt


def reduce_targets(problem: Reduction, estimate: Estimate, wanted: float) -> tuple[Estimate, int]:
    """The fit projected onto B's leading components, and their number."""
    values, Wt = target_directions(problem)
    count = count_of(wanted, values)
    if count == len(values):
        return estimate, count
    X = (estimate.X @ Wt[:count].T) @ Wt[:count]
    error = estimate.error + _subspace_error(problem.noise, values, count)
    return Estimate.of(problem.over_columns, X, error, estimate.route.then(f"{count} components of B")), count


def clipped(problem: Reduction, estimate: Estimate) -> Estimate:
    """Negative coefficients set to zero, with the best intercept for what remains."""
    X = np.maximum(estimate.X, 0.0)
    return Estimate.of(problem.over_columns, X, estimate.error, estimate.route.then("clipped at zero"))


def _subspace_error(noise: float, values: Floats, count: int) -> float:
    """How far a relative error in the factor turns the leading subspace: by itself over the gap at the cut."""
    gap = 1 - values[count] / values[count - 1] if count else 1.0
    return float(min((noise + 8 * ROUNDOFF) / max(gap, ROUNDOFF), 1.0))
