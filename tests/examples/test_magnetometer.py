import numpy as np
import pytest

from examples import magnetometer

TOO_LITTLE = "cover too little of the sphere"


def test_the_planted_distortion_is_recovered():
    offset, correction = magnetometer.calibrate(magnetometer.simulate())
    np.testing.assert_allclose(offset, magnetometer.OFFSET, atol=0.1)
    undone = magnetometer.DISTORTION @ correction
    np.testing.assert_allclose(undone / undone[0, 0], np.eye(3), atol=0.005)


def test_only_the_patch_is_refused(capsys):
    magnetometer.main()
    whole, patch = capsys.readouterr().out.split("Simulated")[1:]
    assert "correction" in whole
    assert TOO_LITTLE not in whole
    assert TOO_LITTLE in patch


@pytest.mark.parametrize("lowest", [0.0, 0.5, 0.8, 0.9, 0.97, 0.995, 0.9999, 1.0])
@pytest.mark.parametrize("seed", range(3))
def test_no_cap_passes_however_small(lowest, seed, capsys):
    magnetometer.report("", magnetometer.simulate(lowest, seed))
    assert TOO_LITTLE in capsys.readouterr().out


def test_turning_on_a_table_is_not_enough(capsys):
    random = np.random.default_rng(0)
    angle = random.uniform(0, 2 * np.pi, 400)
    ring = np.column_stack([20 * np.cos(angle), 20 * np.sin(angle), np.full(400, 45.0)])
    magnetometer.report("", ring + random.normal(0, 0.3, ring.shape))
    assert TOO_LITTLE in capsys.readouterr().out


def test_real_readings_of_a_patch_are_refused(reference, capsys):
    magnetometer.main(reference / "classic" / "magnetometer_hmc5883l.txt")
    assert TOO_LITTLE in capsys.readouterr().out
