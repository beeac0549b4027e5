import pickle

import numpy as np
import pytest

import footpoint as fp
from tests.problems import Exact, conditioned, targets


def in_pieces(A, B, edges, weights=None, **options):
    pieces = np.split(np.arange(len(A)), edges)
    return sum(fp.summarize(A[at], B[at], weights=None if weights is None else weights[at], **options) for at in pieces)


@pytest.mark.parametrize("offset", [0, 1e6, 1e11])
@pytest.mark.parametrize("edges", [[1, 3, 3, 400], [0, 999, 1000], range(1, 1000, 7)])
def test_pieces_give_the_fit_of_the_whole(offset, edges):
    rng = np.random.default_rng(0)
    A, weights = rng.normal(size=(1000, 5)) + offset, rng.uniform(size=1000)
    b = A @ np.arange(5.0) + rng.normal(size=1000)
    summary = pickle.loads(pickle.dumps(in_pieces(A, b, edges, weights)))
    solution, exact = summary.solve(intercept=True), Exact(A, b, True, weights)
    assert (summary.count, solution.coef.shape) == (1000, (5,))
    assert exact.error(solution.X) <= 1e-15
    assert (solution.intercept, solution.rss) == pytest.approx((*exact.intercept, *exact.rss), rel=1e-12)


@pytest.mark.filterwarnings("ignore::footpoint.AccuracyWarning")
@pytest.mark.parametrize("condition", [1e3, 1e8, 1e10, 1e12])
@pytest.mark.parametrize("residual", [0, 1])
def test_one_reading_is_more_accurate_than_householder(condition, residual):
    A = conditioned(500, 6, condition)
    B = targets(A, residual)
    (Q, R), exact, solution = np.linalg.qr(A), Exact(A, B), in_pieces(A, B, [1, 100]).solve()
    assert exact.error(solution.X) <= min(exact.error(np.linalg.solve(R, Q.T @ B)), solution.error_estimate)


def test_pieces_of_very_different_sizes():
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=(30, 3)), rng.normal(size=30)
    A[:10, 0], A[10:20, 1] = 0, A[10:20, 1] * 1e-30
    scale = 2.0 ** np.array([-700, 700, 0])
    with pytest.warns(fp.RankWarning, match="rounding noise"):
        solution = in_pieces(A * scale, b, [10, 20]).solve(intercept=True)
    assert solution.coef * scale == pytest.approx(fp.solve(A, b, intercept=True).coef, rel=1e-12)


@pytest.mark.parametrize(
    "options", [{"ridge": 2.0}, {"components": 2, "target_components": 0.9, "clip": True}, {"components": 0.8}]
)
@pytest.mark.parametrize("intercept", [False, True])
def test_options_agree_with_solve(options, intercept):
    A, B = np.random.default_rng(0).normal(30, 1, size=(2, 80, 4))
    ours = in_pieces(A, B, [5, 50], target_covariance=True).solve(intercept=intercept, **options)
    theirs = fp.solve(A, B, intercept=intercept, **options)
    assert ours.predict(A) == pytest.approx(theirs.predict(A), rel=1e-11)


def test_what_a_summary_cannot_do_is_refused():
    summary = fp.summarize(np.eye(3), np.eye(3))
    for options, message in [
        ({"ridge": "auto"}, "rows"),
        ({"loss": "huber"}, "rows"),
        ({"target_components": 1}, "target_covariance"),
    ]:
        with pytest.raises(fp.InputError, match=message):
            summary.solve(**options)
    with pytest.raises(fp.InputError, match="cannot be added"):
        summary + fp.summarize(np.eye(2), np.eye(2))
    with pytest.raises(fp.InputError, match="no rows"):
        fp.summarize(np.empty((0, 2)), []).solve()
