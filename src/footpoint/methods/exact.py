"""Ordinary and ridge least squares: minimise ‖√w·(b − Ax)‖² + λ‖x‖², with the shortest x among equals."""

import numpy as np

from footpoint.arrays import Floats
from footpoint.factor.record import Estimate
from footpoint.factor.reduction import Reduction


def exact(problem: Reduction, ridges: Floats) -> Estimate:
    """One factorisation for each distinct penalty, and no further pass unless its accuracy needs one."""
    if len(ridges) <= 1 or (ridges == ridges[0]).all():
        return problem.solve(float(ridges[0]) if len(ridges) else 0.0)
    groups = [np.flatnonzero(ridges == ridge) for ridge in np.unique(ridges)]
    return Estimate.join([problem.solve(float(ridges[targets[0]]), targets) for targets in groups], groups)
