import subprocess
import sys

import footpoint as fp


def test_every_public_name_can_be_loaded():
    assert [getattr(fp, name).__name__ for name in dir(fp)] == sorted(fp.__all__)
    assert not hasattr(fp, "nothing")


def test_what_a_command_does_not_load_is_still_there():
    program = """
import sys, footpoint.cli.startup
assert "numpy" not in sys.modules
footpoint.cli.startup.hasten_imports()
import scipy.linalg, numpy.testing
assert "numpy.f2py.crackfortran" not in sys.modules
numpy.testing.assert_allclose(1, 1)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
