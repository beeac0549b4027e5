"""Statistics and the diagnosis."""

import numpy as np

import footpoint as fp
from benchmarks.harness import Contest, case
from benchmarks.problems import gaussian


def against_statsmodels(ours, theirs):
    """The error is the largest relative difference from statsmodels' values."""
    import statsmodels.api as sm

    A, b = gaussian(200_000, 50, 1)

    def diagnosed():
        return ours(fp.diagnose(A, b, fp.solve(A, b)))

    def peer():
        return theirs(sm.OLS(b, A))

    expected = np.concatenate(peer())
    return Contest(diagnosed, {"statsmodels": peer}, lambda found: np.abs(np.concatenate(found) / expected - 1).max())


@case("200,000×50×1, standard errors and leverage", must=15)
def leverage():
    def theirs(model):
        fit = model.fit()
        return fit.bse, fit.get_influence().hat_matrix_diag

    return against_statsmodels(lambda diagnosis: (diagnosis.stderr, diagnosis.leverage), theirs)


@case("200,000×50×1, HC3 standard errors")
def sandwich():
    return against_statsmodels(lambda diagnosis: (diagnosis.robust_stderr,), lambda model: (model.fit().HC3_se,))
