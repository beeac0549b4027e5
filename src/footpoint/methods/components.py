"""Least squares on principal components (Song and Zhang, 2019).

With V₁ the first p right singular vectors of A and W₁ the first q of B,

    X = V₁ (AV₁)⁺ B W₁W₁ᵀ.

Since A = QR, the singular vectors are those of R = UΣVᵀ, and X = V₁ Σ₁⁻¹ U₁ᵀC W₁W₁ᵀ needs no rows. A centred
factor makes both analyses centred, and a penalty turns 1/σ into σ/(σ² + λ).
"""

from numbers import Integral

import numpy as np
from scipy.linalg import eigh

from footpoint.arrays import ROUNDOFF, Floats, column_norms, ratio
from footpoint.factor.record import GRADED, Estimate, svd
from footpoint.factor.reduction import Reduction
from footpoint.factor.tall import Tall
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


def leading(R: Floats, count: int, spread: float) -> tuple[Floats, Floats, Floats] | None:
    """U, σ and Vᵀ for the first `count` directions of R, with one more σ if there is one; or None.

    The eigenvectors of RRᵀ take a fraction of an SVD's time, but err by u·(σ₁/σ)², so serve only up to a `spread`.
    """
    size = len(R)
    if not (
        0 < count <= size <= 2 * R.shape[1] and R.size > FEW_VALUES and 1 / EXTREME < column_norms(R.ravel()) < EXTREME
    ):
        return None
    if count < size * FEW_SHARE:
        squares, U = eigh(R @ R.T, subset_by_index=(size - count - 1, size - 1), check_finite=False)
    else:
        squares, U = np.linalg.eigh(R @ R.T)
    values, U = np.sqrt(np.maximum(squares[::-1][: count + 1], 0.0)), np.ascontiguousarray(U[:, ::-1][:, :count])
    return (U, values, (U / values[:count]).T @ R) if values[count - 1] * spread > values[0] else None


def in_row_space(problem: Reduction, X: Floats) -> Floats:
    """X without its part in A's null space. Rounding R tilts that, so a large column could stand in for a tiny one."""
    return problem.equations.dependence.shortest(X) if isinstance(problem, Tall) else X


def reduced(problem: Reduction, ridges: Floats, wanted: float) -> tuple[Estimate, int]:
    """The fit on A's leading components, and their number."""
    rank = problem.factor.rank
    count = min(int(wanted), rank) if isinstance(wanted, Integral) else count_of(wanted, problem.factor.singular_values)
    if count == rank:
        return exact(problem, ridges), count
    factor = problem.over_columns
    U, values, Vt = leading(factor.R, count, SPREAD) or factor.svd
    X = in_row_space(problem, Vt[:count].T @ (gains(values[:count], ridges) * (U[:, :count].T @ factor.C)))
    # Rounding the factor costs σ₁/σₚ, unless that ratio is a matter of units, to which Jacobi's SVD is immune.
    spread = values[0] / values[max(count - 1, 0)]
    sensitivity = max(min(spread, SPREAD) ** 2, min(spread, max(problem.condition, 1 / GRADED)))
    error = _subspace_error(problem.noise + 8 * ROUNDOFF * sensitivity, values, count)
    return Estimate.of(factor, X, error, problem.route.then(f"{count} components of A")), count


def reduce_targets(problem: Reduction, estimate: Estimate, wanted: float) -> tuple[Estimate, int]:
    """The fit projected onto B's leading components, and their number."""
    root = problem.root(of_A=False)
    found = leading(root, int(wanted), SPREAD) if isinstance(wanted, Integral) and wanted < min(root.shape) else None
    _, values, Wt = found or svd(root, 0)
    count = count_of(wanted, values)
    if count == len(values):
        return estimate, count
    X = (estimate.X @ Wt[:count].T) @ Wt[:count]
    error = estimate.error + _subspace_error(problem.noise + 8 * ROUNDOFF * SPREAD**2 * bool(found), values, count)
    return Estimate.of(problem.over_columns, X, error, estimate.route.then(f"{count} components of B")), count


def clipped(problem: Reduction, estimate: Estimate) -> Estimate:
    """Negative coefficients set to zero, with the best intercept for what remains."""
    X = np.maximum(estimate.X, 0.0)
    return Estimate.of(problem.over_columns, X, estimate.error, estimate.route.then("clipped at zero"))


def _subspace_error(noise: float, values: Floats, count: int) -> float:
    """How far a relative error in the factor turns the leading subspace: by itself over the gap at the cut."""
    gap = 1 - values[count] / values[count - 1] if count else 1.0
    return float(min((noise + 8 * ROUNDOFF) / max(gap, ROUNDOFF), 1.0))
