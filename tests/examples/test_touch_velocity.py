import numpy as np
import polars as pl
import pytest

from examples import touch_velocity


def test_the_printed_velocities_are_androids(reference, capsys):
    touch_velocity.main(reference / "classic" / "android_velocity_traces.csv")
    printed = {name: pair for name, *pair in map(str.split, capsys.readouterr().out.splitlines()[1:])}
    expected = pl.read_csv(reference / "classic" / "android_velocity_expected.csv")
    assert list(printed) == expected["trace"].to_list()
    for name, *pair in expected.rows():
        for found, value in zip(printed[name], pair, strict=True):
            assert value is None or float(found) == pytest.approx(value, rel=1e-3)


def test_the_quadratic_is_nearest_the_truth(capsys):
    touch_velocity.main()
    truth, *estimates = np.array([line.split()[-2:] for line in capsys.readouterr().out.splitlines()[1:]], dtype=float)
    two, line, quadratic = np.linalg.norm(estimates - truth, axis=1) / np.linalg.norm(truth)
    assert quadratic < 0.03 < min(two, line)


def test_old_samples_and_the_clocks_origin_do_not_count():
    times = 1_700_000_000_000_000_000 + np.array([-500, -30, -20, -10, 0]) * 1_000_001
    t = (times - times[-1])[:, None] / 1e9
    positions = 7 + [100, -50] * t + 900 * t**2
    positions[0] = 1e4
    np.testing.assert_allclose(touch_velocity.velocity(times, positions), [100, -50], rtol=1e-10)


def test_a_tap_has_no_velocity():
    assert touch_velocity.velocity(np.array([5]), np.array([[3.0, 4.0]])).tolist() == [0, 0]
