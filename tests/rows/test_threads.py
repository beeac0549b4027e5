import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock
from threadpoolctl import threadpool_info, threadpool_limits

import footpoint as fp
from footpoint.rows.threads import serial_blas, tree_reduce


def blas_threads():
    return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]


def coefficients(seed):
    A = np.random.default_rng(seed % 2).normal(size=(80_000, 9))
    A[:, 1] += 1e4 * (seed % 2) * A[:, 0]
    return fp.solve(A[:, :8], A[:, 8]).coef.tolist(), blas_threads()


def test_calls_from_many_threads_give_the_same_bits_and_restore_blas():
    expected = [coefficients(seed)[0] for seed in range(2)]
    with threadpool_limits(2, "blas"):
        with ThreadPoolExecutor(6) as pool:
            assert [coef for coef, _ in pool.map(coefficients, range(12))] == expected * 6
        with pytest.raises(fp.InputError):
            fp.solve(np.full((300_000, 2), np.nan), np.ones(300_000))
        assert set(blas_threads()) == {2}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning", "ignore:.*fork:RuntimeWarning")
def test_a_child_forked_in_the_middle_of_another_threads_solve():
    expected, entered, release = coefficients(1)[0], threading.Event(), threading.Event()

    def hold():
        with serial_blas():
            entered.set()
            release.wait()

    with threadpool_limits(2, "blas"):
        holder = threading.Thread(target=hold)
        holder.start()
        entered.wait()
        context = multiprocessing.get_context("fork")
        results = context.Queue()
        child = context.Process(target=lambda: results.put(coefficients(1)), daemon=True)
        child.start()
        release.set()
        holder.join()
        coef, threads = results.get(timeout=60)
        child.join()
    assert (coef, set(threads)) == (expected, {2})


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning", "ignore:.*fork:RuntimeWarning")
def test_a_child_forked_while_another_thread_compiles_can_compile():
    coefficients(1)  # loads the kernels
    entered = threading.Event()

    def compile_slowly():
        with global_compiler_lock:
            entered.set()
            time.sleep(0.2)

    holder = threading.Thread(target=compile_slowly)
    holder.start()
    entered.wait()
    child = multiprocessing.get_context("fork").Process(target=global_compiler_lock.acquire, daemon=True)
    child.start()
    holder.join()
    child.join(30)
    assert child.exitcode == 0


def test_the_tree_is_balanced_and_keeps_the_order():
    assert tree_reduce(lambda x, y: f"({x}{y})", "abcdefg") == "(((ab)(cd))((ef)g))"
