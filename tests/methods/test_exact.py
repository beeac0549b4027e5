import numpy as np
import pytest

import footpoint as fp
from tests.problems import Exact, conditioned, targets


@pytest.mark.parametrize("condition", [5, 1e6])
@pytest.mark.parametrize("decades", [0, 4, 9])
@pytest.mark.parametrize("offset", [0.0, 0.1, 1e6])
def test_each_target_gets_its_own_penalty(condition, decades, offset):
    A = (conditioned(50, 6, condition) + offset) * np.logspace(0, decades, 6)
    B, ridges = targets(A - A.mean(axis=0), 0.5, k=12) + 3, np.append(np.logspace(-8, 12, 11), 0.0)
    fit = fp.solve(A, B, intercept=True, ridge=ridges)
    for t, ridge in enumerate(ridges):
        exact = Exact(A, B[:, t], intercept=True, ridge=ridge)
        assert exact.error(fit.coef[:, t]) <= fit.error_estimate <= 1e-12
        assert fit.intercept[t] == pytest.approx(exact.intercept[0], rel=1e-9)
        assert fit.rss[t] == pytest.approx(exact.rss[0], rel=1e-9)
