import json
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
from numpy.testing import assert_allclose

import footpoint as fp
from footpoint.playground.scene import Scene, answer
from footpoint.solution import Loss

X = np.arange(-4.0, 5.0)
Y = np.array([2.5, -1.1, -0.3, -0.6, 0.2, 0.1, 0.9, 0.7, 1.6])


def ask(x, y, loss="squared", **switches):
    return answer(Scene(points=list(zip(map(float, x), map(float, y), strict=True)), loss=Loss(loss), **switches))


@pytest.mark.parametrize(
    ("loss", "degree", "ridge"),
    [("squared", 1, 0), ("squared", 7, 10), ("huber", 2, 0), ("huber", 1, 10), ("absolute", 3, 0), ("total", 1, 0)],
)
def test_the_fit_is_the_librarys(loss, degree, ridge):
    A = np.vander(X, degree + 1, increasing=True)
    solution = fp.solve(A[:, 1:], Y, intercept=True, loss=loss, ridge=ridge)
    r = Y - solution.predict(A[:, 1:])
    result = ask(X, Y, loss, degree=degree, ridge=ridge)
    assert result.notes == result.unused == ()
    assert_allclose(result.fit.coefficients, [solution.intercept, *solution.coef], rtol=1e-12)
    assert_allclose(result.fit.balance, A.T @ r, atol=1e-8)
    assert_allclose(np.diff(result.fit.pulls)[:, 0], A.T @ r, atol=1e-8)
    assert_allclose(result.fit.rss, r @ r)
    assert_allclose(result.fit.leverage, np.diag(A @ np.linalg.pinv(A)))


def test_total_loss_projects_the_points_on_their_principal_axis():
    points = np.column_stack([X, Y])
    centre = points.mean(axis=0)
    axis = np.linalg.svd(points - centre)[2][0]
    assert_allclose(ask(X, Y, "total").fit.feet, centre + np.outer((points - centre) @ axis, axis))


def test_no_points():
    result = ask([], [])
    assert result.fit is None
    assert "no points" in result.notes[0]


@pytest.mark.parametrize("loss", ["squared", "huber", "absolute"])
@pytest.mark.parametrize("degree", [1, 7])
@pytest.mark.parametrize(("y", "words"), [([2], "single point"), ([1, 2, 3], "same x")])
def test_points_at_one_x_get_a_flat_line(loss, degree, y, words):
    result = ask([1.7] * len(y), y, loss, degree=degree)
    assert words in result.notes[0]
    assert_allclose(np.array(result.fit.curve)[:, 1], 2)
    assert_allclose(result.fit.leverage, 1 / len(y))


def test_too_few_points_for_the_degree_are_all_met():
    result = ask(X[:3], Y[:3], degree=5)
    assert "6 different values of x, and there are 3" in result.notes[0]
    assert_allclose(result.fit.residuals, 0, atol=1e-12)
    assert ask(X[:3], Y[:3], degree=2).notes == ()
    assert "too close together" in ask(4 + X / 1000, Y, degree=7).notes[0]


@pytest.mark.parametrize(
    ("x", "y"),
    [([1, 1, 1], [0, 1, 2]), ([-1, 1, -1, 1], [-3, -3, 3, 3])],
    ids=["one x", "upright"],
)
def test_total_loss_may_have_no_answer(x, y):
    result = ask(x, y, "total")
    assert result.fit is None
    assert "no answer" in result.notes[0]


def test_total_loss_meets_a_single_point():
    result = ask([1], [2], "total")
    assert "single point" in result.notes[0]
    assert result.fit.coefficients == [2, 0]


@pytest.mark.parametrize(
    ("loss", "switch", "value"), [("absolute", "ridge", 10), ("total", "ridge", 10), ("total", "degree", 3)]
)
def test_a_switch_that_the_loss_cannot_take_is_set_aside_with_a_note(loss, switch, value):
    result = ask(X, Y, loss, **{switch: value})
    assert result.unused == (switch,)
    assert switch in result.notes[0].lower()
    assert result.fit == ask(X, Y, loss).fit


def test_points_a_hair_apart_do_not_overflow():
    result = ask([0, 1e-310, 2e-310], [-3, 0, 3])
    assert "same x" in json.dumps(asdict(result), allow_nan=False)


AFTER_WARMING_UP = """
import numpy as np
from footpoint.kernels.compile import Kernel
from footpoint.playground.scene import Loss, Scene, answer, warm_up

warm_up()
Kernel._compile = lambda kernel, _: exit(f"{scene} had to wait for {kernel.function.__name__}")
random = np.random.default_rng(0)
for _ in range(150):
    count, spread = random.choice([1, 2, 3, 8, 20, 100]), random.choice([0, 0.5, 3])
    points = (random.integers(3) + spread * random.uniform(-1, 1, (count, 2))).round(random.choice([0, 2]))
    switches = {"degree": int(random.integers(1, 8)), "ridge": float(random.choice([0, 0, 10]))}
    scene = Scene(points=list(map(tuple, points.tolist())), loss=random.choice(list(Loss)), **switches)
    assert answer(scene).fit or scene.loss is Loss.TOTAL, scene
"""


def test_after_warming_up_every_scene_is_fitted_without_compiling():
    run = subprocess.run([sys.executable, "-W", "error", "-c", AFTER_WARMING_UP], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
