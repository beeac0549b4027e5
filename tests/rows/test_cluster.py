import os
import signal

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import footpoint as fp
from tests.problems import Exact, conditioned, targets

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings, scheduler_port=0, silence_logs=50) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize("condition", [2, 1e10])
def test_a_cluster_keeps_the_promise(client, condition):
    A = conditioned(3000, 6, condition) + 0.1
    B, weights = targets(A, 1, k=2), np.linspace(0, 2, 3000)
    solution = fp.solve(da.from_array(A, (700, 4)), da.from_array(B, 1000), weights=weights, intercept=True)
    assert Exact(A, B, True, weights).error(solution.X) <= 1e-12


def test_a_worker_killed_in_the_middle_of_a_fit(client, tmp_path):
    A = conditioned(3000, 6, 1e10)
    b, mark = targets(A, 1)[:, 0], tmp_path / "killed"

    def die_once(chunk, block_id=None):
        if block_id[0] == 3 and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    solution = fp.solve(da.from_array(A, (500, 6)).map_blocks(die_once, meta=A[:0]), b)
    assert mark.exists()
    assert Exact(A, b).error(solution.X) <= 1e-12


def test_summaries_and_errors_come_back_from_the_cluster(client):
    A = conditioned(900, 3, 1e5)
    assert fp.summarize(da.from_array(A, 200), A @ [1, 2, 3]).solve().coef == pytest.approx([1, 2, 3])
    A[777, 2] = np.inf
    with pytest.raises(fp.InputError, match=r"A\[777, 2\] is inf"):
        fp.solve(da.from_array(A, 200), np.ones(900))
    with pytest.raises(fp.InputError, match=r"weights\[300\] is -1"):
        fp.solve(da.ones((900, 1), chunks=200), np.ones(900), weights=np.where(np.arange(900) == 300, -1, 1))


def test_chunks_of_unknown_size_and_empty_ones():
    A = da.from_array(np.column_stack([np.arange(100.0), np.arange(100.0) ** 2]), 10)
    later = A[A[:, 0] > 25]
    assert fp.solve(later, later @ np.array([2.0, 3.0])).coef == pytest.approx([2, 3])


@pytest.mark.parametrize("n", [3, 100_000])
def test_few_rows_are_validated_on_the_same_folds_as_in_memory(n):
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=(8, n)), rng.normal(size=8)
    lazy, eager = (fp.solve(matrix, b, ridge="auto") for matrix in (da.from_array(A, (3, -1), name=False), A))
    assert lazy.validations[0].errors == pytest.approx(eager.validations[0].errors, rel=1e-9)
