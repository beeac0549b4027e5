import numpy as np
import pytest

from tests.problems import Exact, conditioned, exact_gram, rational, shortest_error, targets


def test_the_condition_number_and_the_residual_are_as_asked():
    A = conditioned(50, 6, 1e5)
    B = targets(A, 0.25, k=2)
    fit = A @ np.linalg.lstsq(A, B)[0]
    assert np.linalg.cond(A) == pytest.approx(1e5)
    assert np.linalg.norm(B - fit, axis=0) / np.linalg.norm(fit, axis=0) == pytest.approx([0.25, 0.25])


def test_the_sliced_gram_matrix_is_the_rational_one():
    Z = np.random.default_rng(0).normal(size=(5000, 3)) * [1e-9, 1, 1e9]
    assert exact_gram(Z) == rational(Z).transpose() * rational(Z)


def test_exact_answers_to_problems_worked_by_hand():
    line = Exact([[0], [1], [2]], [1, 2, 2], intercept=True)
    assert (line.X.item(), line.intercept.item(), line.rss.item()) == (0.5, 7 / 6, 1 / 6)
    assert Exact([[1], [1]], [0, 4], weights=[1, 3], ridge=2.0).X.item() == 2
    assert line.error([1.0]) == pytest.approx(np.sqrt(0.5 / (2 / 3)))
    assert shortest_error(np.ones(2), np.ones((3, 1)), np.ones((1, 2)), np.array([[1.0], [2], [3]])) == 0
