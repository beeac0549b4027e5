"""A summary of the rows behind a solution, so that more rows can join a fit whose own rows are gone.

About their means, the rows of [A 1 B] have the same moments as the few rows

    R   0    C
    0   √W   0
    0   0    leftover

of their factor, W being their weight. Only the products of different targets' residuals are lost.
"""

from dataclasses import replace

import numpy as np

from footpoint.api.summary import Summary
from footpoint.errors import InputError
from footpoint.factor.tall import extended_moments
from footpoint.rows import ArrayRows, Block
from footpoint.solution import Solution


def summary_of(solution: Solution, covariance: bool) -> Summary:
    """As accurate as Householder QR of the rows. It serves an intercept only if the solution had one."""
    factor, (n, k) = solution.factor, solution.X.shape
    if solution.pattern is not None or not factor.triangular or (covariance and k > 1):
        raise InputError(
            "the earlier fit kept too little of its rows to add more, as happens with wide data, missing cells, "
            "target_components and total loss: give the first rows to partial_fit too, on a new estimator"
        )
    A = np.zeros((len(factor.R) + 2, n + 1))
    A[:-2, :n], A[-2, n] = factor.R, factor.root_weight
    B = np.vstack([factor.C, np.zeros(k), factor.leftover])
    moments = extended_moments(ArrayRows(Block(A, B)), ones=False, covariance=covariance)
    shift = np.concatenate([factor.mean_A, [0.0], factor.mean_B])
    return Summary(replace(moments, n=n, ones=True, count=factor.count, shift=shift), solution.vector)
