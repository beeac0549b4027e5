"""Ordinary and ridge least squares: minimise ‖√w·(b − Ax)‖² + λ‖x‖², with the shortest x among equals."""

import numpy as np

from footpoint.arrays import Floats, column_norms
from footpoint.factor.record import GRADED, Estimate
from footpoint.factor.reduction import Reduction
from footpoint.factor.tall import Tall
from footpoint.factor.tolerances import COEFFICIENT_TOLERANCE, PLAIN_NOISE, STATISTIC_TOLERANCE

MANY_PENALTIES = 8
"""One SVD costs about as much as this many Cholesky factors."""


def exact(problem: Reduction, ridges: Floats) -> Estimate:
    """One factorisation for each distinct penalty, or one for all if they are many and float64 is enough."""
    if len(ridges) <= 1 or (ridges == ridges[0]).all():
        return problem.solve(float(ridges[0]) if len(ridges) else 0.0)
    distinct = np.unique(ridges)
    if len(distinct) >= MANY_PENALTIES and (estimate := _all_at_once(problem, ridges)) is not None:
        return estimate
    groups = [np.flatnonzero(ridges == ridge) for ridge in distinct]
    return Estimate.join([problem.solve(float(ridges[targets[0]]), targets) for targets in groups], groups)


def _all_at_once(problem: Reduction, ridges: Floats) -> Estimate | None:
    """With R = UΣVᵀ, the inverse of RᵀR + λI is V(Σ² + λI)⁻¹Vᵀ. A second round removes the effect of units."""
    factor, error = problem.factor, max(problem.noise, PLAIN_NOISE * problem.condition**2)
    if not (isinstance(problem, Tall) and 0 < factor.rank == len(factor.norms)) or problem.moments.exponents.any():
        return None
    lever = np.linalg.norm(factor.norms / column_norms(factor.R))  # the intercept inherits the error times this
    if error > min(COEFFICIENT_TOLERANCE, STATISTIC_TOLERANCE / lever):
        return None
    R, (_, values, Vt), X = factor.R, factor.svd, np.zeros(factor.C.shape)
    if values[-1] < GRADED * values[0]:
        return None
    for _ in range(2):
        X += Vt.T @ (Vt @ (R.T @ (factor.C - R @ X) - ridges * X) / (values[:, None] ** 2 + ridges))
    return Estimate.of(factor, X, error, problem.route)
