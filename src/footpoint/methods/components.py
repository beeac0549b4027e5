"""Least squares on principal components (Song and Zhang, 2019).

With V₁ the first p right singular vectors of A and W₁ the first q of B,

    X = V₁ (AV₁)⁺ B W₁W₁ᵀ.

Since A = QR, the singular vectors are those of R = UΣVᵀ, and X = V₁ Σ₁⁻¹ U₁ᵀC W₁W₁ᵀ needs no rows. A centred
factor makes both analyses centred, and a penalty turns 1/σ into σ/(σ² + λ).
"""

from numbers import Integral

import numpy as np
from scipy.linalg import eigh

from footpoint.arrays import ROUNDOFF, Floats, ratio
from footpoint.factor.record import GRADED, Estimate, Factor, svd
from footpoint.factor.reduction import Reduction
from footpoint.methods.exact import exact

SPREAD = 30.0
"""Up to this σ₁/σ, working with squares costs a fit three digits of its sixteen."""

FEW_VALUES = 256
"""With no more numbers than this, an SVD costs less than the calls that would replace it."""

FEW_SHARE = 1 / 8
"""Fewer eigenvectors than this share are found sooner by themselves."""

EXTREME = 1e100
"""Beyond this or its reciprocal, squares may be out of range."""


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


def principal(factor: Factor, count: int, spread: float) -> tuple[Floats, Floats, Floats]:
    """U, σ and Vᵀ for at least the first `count` directions of R.

    The eigenvectors of RRᵀ take a fraction of an SVD's time, but err by u·(σ₁/σ)², so serve only up to a `spread`.
    """
    R, size = factor.R, len(factor.R)
    if count and R.size > FEW_VALUES and 1 / EXTREME < np.abs(R).max() < EXTREME:
        if count < size * FEW_SHARE:
            squares, U = eigh(R @ R.T, subset_by_index=(size - count, size - 1), check_finite=False)
        else:
            squares, U = np.linalg.eigh(R @ R.T)
        squares, U = squares[::-1][:count], np.ascontiguousarray(U[:, ::-1][:, :count])
        if squares[-1] * spread**2 > squares[0]:
            return U, np.sqrt(squares), (U / np.sqrt(squares)).T @ R
    return factor.svd


def reduced(problem: Reduction, ridges: Floats, wanted: float) -> tuple[Estimate, int]:
    """The fit on A's leading components, and their number."""
    rank = problem.factor.rank
    count = min(int(wanted), rank) if isinstance(wanted, Integral) else count_of(wanted, problem.factor.singular_values)
    if count == rank:
        return exact(problem, ridges), count
    factor = problem.over_columns
    U, values, Vt = principal(factor, count + 1, SPREAD)
    X = Vt[:count].T @ (gains(values[:count], ridges) * (U[:, :count].T @ factor.C))
    # Rounding the factor costs σ₁/σₚ, unless that ratio is a matter of units, to which Jacobi's SVD is immune.
    spread = values[0] / values[max(count - 1, 0)]
    sensitivity = max(min(spread, SPREAD) ** 2, min(spread, max(problem.condition, 1 / GRADED)))
    error = _subspace_error(problem.noise + 8 * ROUNDOFF * sensitivity, values, count)
    return Estimate.of(factor, X, error, problem.route.then(f"{count} components of A")), count


def reduce_targets(problem: Reduction, estimate: Estimate, wanted: float) -> tuple[Estimate, int]:
    """The fit projected onto B's leading components, and their number."""
    _, values, Wt = svd(problem.root(of_A=False), 0)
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
