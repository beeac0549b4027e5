"""Total least squares: the least change to both A and B, in the Frobenius norm, that makes AX = B hold.

That change removes the k weakest directions of [A B]. With their right singular vectors as the columns of
[V_A; V_B], the answer is X = −V_A·V_B⁻¹ (Golub and Van Loan, 1980). Any root of the moments of [A B] has the
same vectors. Centring it leaves the intercept's column exact, and weights apply to whole rows.

If the k-th weakest singular value is tied with the next, many planes are equally close. If V_B is singular, the
best plane is parallel to one of B's axes, and no X describes it. Both are refused.
"""

import numpy as np

from footpoint.arrays import ROUNDOFF, Floats, column_norms, ratio
from footpoint.errors import InputError
from footpoint.factor.record import Estimate, Factor, svd
from footpoint.factor.reduction import Reduction
from footpoint.factor.tolerances import RANK_TOLERANCE

NOISE = 16 * ROUNDOFF
"""How far rounding the root, and its SVD, move each column, relative to its length."""


def total(problem: Reduction) -> Estimate:
    """The fit for all targets together, from a reduction that has their covariance.

    Raises:
        InputError: There is no solution, or no single one.
    """
    factor, route = problem.over_columns, problem.route.then("the weakest directions of [A B]")
    (n, k), root = (len(factor.norms), len(factor.leftover)), problem.root(of_A=True)
    if (factor.leftover <= RANK_TOLERANCE * factor.spread()).all():  # AX = B holds as it is
        return problem.solve()
    if factor.rank < n:
        raise InputError(
            f"total least squares has no solution: A has rank {factor.rank} with {n} columns, so an ever smaller "
            "change to it fits B with ever larger coefficients. Remove the columns that depend on others, or add rows"
        )
    lengths = column_norms(root)
    _, values, Vt = svd(np.vstack([root, np.zeros((max(n + k - len(root), 0), n + k))]), n + k)
    blur = NOISE * column_norms(lengths[:, None] * Vt.T)  # of each singular value
    _require_gap(factor, values, Vt, blur)
    inverse = _inverse(Vt[n:, n:].T)
    X = -Vt[n:, :n].T @ inverse
    error = _error(X, inverse, values, Vt, blur, lengths)
    if not (np.isfinite(X).all() and error < 1):
        raise InputError(
            "total least squares has no solution: the closest plane is vertical, as A spreads no more in its "
            f"narrowest direction ({factor.singular_values[-1]:.3g}) than the points do about that plane "
            f'({values[n]:.3g}). Scale A and B so that their errors are alike, or use loss="squared"'
        )
    return Estimate.of(factor, X, error + NOISE, route)


def _require_gap(factor: Factor, values: Floats, Vt: Floats, blur: Floats) -> None:
    n, means = len(factor.norms), np.append(factor.mean_A, factor.mean_B) * factor.root_weight
    doubt = blur + ROUNDOFF * column_norms(means[:, None] * Vt.T)  # far from zero, the data itself is rounded more
    if (values[:n] - doubt[:n] <= values[n] + doubt[n]).any():
        raise InputError(
            f"total least squares has no unique solution: the points spread equally ({values[n]:.3g}) in two "
            "directions, so many planes are equally close to them. Scale A and B so that their errors are alike, "
            'or use loss="squared"'
        )


def _error(X: Floats, inverse: Floats, values: Floats, Vt: Floats, blur: Floats, lengths: Floats) -> float:
    """From the angles by which rounding the root can turn each weak vector toward each strong one."""
    n = len(X)
    strong, high, low = Vt[:n].T, values[:n, None], values[n:]
    angles = (blur[n:] * (high / (high + low)) + blur[:n, None] * (low / (high + low))) / (high - low)
    with np.errstate(invalid="ignore", over="ignore"):
        moved = column_norms(lengths[:n, None] * (strong[:n] + X @ strong[n:])) @ (angles @ np.abs(inverse))
        return float(ratio(moved, np.maximum(column_norms(lengths[:n, None] * X), lengths[n:])).max())


def _inverse(V: Floats) -> Floats:
    """Of rows that may differ widely in size; NaN if they are dependent."""
    Q, R = np.linalg.qr(V.T)
    return Q @ np.linalg.inv(R).T if R.diagonal().all() else np.full(V.T.shape, np.nan)
