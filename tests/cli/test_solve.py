import gzip
import io
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.io import mmwrite

from footpoint.tables.matrices import read_matrix

A = np.random.default_rng(0).normal(size=(12, 3))
X = np.array([[1.0, 0.5], [-2, 1 / 3], [3, 0]])


def compressed(name):
    mmwrite(text := io.BytesIO(), A)
    Path(name).write_bytes(gzip.compress(text.getvalue()))


WRITERS = {
    "A.npy": lambda name: np.save(name, A),
    "A.npz": lambda name: np.savez(name, A=A),
    "sparse.npz": lambda name: sparse.save_npz(name, sparse.csc_array(A)),
    "A.mtx": lambda name: mmwrite(name, sparse.coo_array(A)),
    "A.mtx.gz": compressed,
    "A.txt": lambda name: np.savetxt(name, A, header="made up"),
    "A.csv": lambda name: np.savetxt(name, A, delimiter=",", header="a,b,c", comments=""),
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats_read(command, name):
    WRITERS[name](name)
    np.savetxt("b.txt", A @ X[:, 0])
    outcome = command("solve", name, "b.txt")
    np.testing.assert_allclose(np.loadtxt(outcome.out.splitlines()), X[:, 0], rtol=1e-13)
    assert "Rank 3 of 3" in outcome.err


@pytest.mark.parametrize("name", ["X.npy", "X.npz", "X.mtx", "X.mtx.gz", "X.csv", "X.txt", "X.txt.gz"])
def test_formats_written_keep_every_digit(command, name):
    np.save("A", A)
    np.save("B", A @ X)
    result = json.loads(command("solve", "A.npy", "B.npy", "-o", name, "--json", "--nonneg").out)
    np.testing.assert_array_equal(read_matrix(name), result["coef"])
    assert read_matrix(name).min() == 0


def test_refusals(command):
    np.save("A", A)
    np.save("objects", np.array([{}]), allow_pickle=True)
    np.savez("two", A=A, X=X)
    Path("cut.npy").write_bytes(Path("A.npy").read_bytes()[:-8])
    Path("bad.mtx").write_text("%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 1\n")
    Path("word.txt").write_text("1 2\n3 x\n4 5\n")
    Path("first.txt").write_text("1 x\n3 4\n4 5\n")
    Path("counted.csv").write_text("0,1\n0.5,1.5\n2.5,3.0\n")
    for arguments, message in [
        ("A.npy A.npy -o A.npy", "also an input"),
        ("objects.npy A.npy", "cannot be read"),
        ("two.npz A.npy", "'A', 'X'"),
        ("cut.npy A.npy", "cut short"),
        ("bad.mtx A.npy", "cannot be read"),
        ("word.txt A.npy", "line 2"),
        ("first.txt A.npy", "line 1"),
        ("counted.csv A.npy", "--skip 1"),
    ]:
        outcome = command("solve", *arguments.split())
        assert (outcome.status, message in outcome.err) == (2, True), outcome


@pytest.mark.parametrize(
    ("name", "norms"), [("illc1033", (10302.3152, 0.7521578687)), ("well1850", (16184.10251, 1.278139346))]
)
def test_surveying_problems(command, reference, name, norms):
    files = (reference / "sparse" / f"{name}{part}.mtx.gz" for part in ("", "_rhs1"))
    result = json.loads(command("solve", *files, "--json").out)
    np.testing.assert_allclose([np.linalg.norm(result["coef"]), *result["residual_norms"]], norms, rtol=1e-8)


def test_complex_numbers_are_pairs_in_json(command):
    np.save("A.npy", [[1j], [1j]])
    np.save("B.npy", [2.0, 2.0])
    np.testing.assert_allclose(json.loads(command("solve", "A.npy", "B.npy", "--json").out)["coef"], [[[0, -2]]])
