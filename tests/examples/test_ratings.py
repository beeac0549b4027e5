import numpy as np

from examples import ratings


def test_the_objective_falls_and_the_held_out_error_nears_the_noise(capsys):
    ratings.main()
    _, objectives, errors = np.loadtxt(capsys.readouterr().out.splitlines()[3:]).T
    assert (np.diff(objectives) < 0).all()
    assert ratings.NOISE < errors[-1] < 1.2 * ratings.NOISE


def test_a_half_step_solves_each_owners_own_problem():
    random = np.random.default_rng(0)
    owners, partners, values = random.integers(4, size=30), random.normal(size=(30, 3)), random.normal(size=30)
    found = ratings.half_step(owners, 5, partners, values)
    for owner in range(5):  # the last has rated nothing
        A, b = partners[owners == owner], values[owners == owner]
        expected = np.linalg.solve(A.T @ A + ratings.RIDGE * np.eye(3), A.T @ b)
        np.testing.assert_allclose(found[owner], expected, atol=1e-12)
