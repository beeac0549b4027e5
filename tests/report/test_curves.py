from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import footpoint as fp
from footpoint.report.curves import describe_sweep
from footpoint.report.style import rendered


def sweep(**options):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(200, 5)) * [9, 5, 3, 2, 1]
    return fp.sweep(A, A @ rng.normal(size=(5, 3)) + rng.normal(size=(200, 3)), repeats=5, **options)


def lines(axes):
    return {line.get_label(): line.get_xydata().T for line in axes.lines}


def test_the_panels_draw_the_figures_in_the_order_of_their_values():
    curves = sweep(values=[4, 1, 2], timings=True)
    errors, times, shares = fp.plot_sweep(curves).axes
    order = [1, 2, 0]
    assert_array_equal(lines(errors)["test"], [[1, 2, 4], curves.test_error[order]])
    assert_array_equal(lines(errors)["training"][1], curves.train_error[order])
    assert_array_equal(lines(errors)["least-squares floor"][1], curves.floor[order])
    assert_array_equal(lines(errors)["lowest test error, at 4"], [[4], [curves.test_error[0]]])
    assert_array_equal(times.lines[0].get_ydata(), 1e3 * curves.seconds[order])
    assert_array_equal(lines(shares)["B"][1], curves.target_shares)


@pytest.mark.parametrize(("values", "scale"), [(None, "log"), ([0, 1, 2], "linear"), ([3], "log")])
def test_every_penalty_is_on_the_axis(values, scale):
    curves = sweep(over="ridge", values=values)
    sheet = fp.plot_sweep(curves)
    (axes,) = sheet.axes
    assert axes.get_xscale() == scale
    assert axes.get_xlim()[0] <= curves.values.min() <= curves.values.max() <= axes.get_xlim()[1]
    assert b"ridge" in rendered(sheet)


def test_a_wild_split_does_not_flatten_the_curves():
    curves = sweep()
    wild = curves.test_errors.copy()
    wild[0, 3] = 1e6
    low, high = fp.plot_sweep(replace(curves, test_errors=wild)).axes[0].get_ylim()
    assert low <= curves.train_error.min() < curves.train_error.max() < high < 3


def test_the_table_gives_the_share_of_each_count():
    curves = sweep(values=[2, 99])
    shares = [line.split()[7] for line in describe_sweep(curves).splitlines()[1:]]
    assert shares == [f"{curves.shares[1]:.4f}", "1.0000"]
