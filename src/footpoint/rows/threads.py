"""Threads for passes over rows.

Each thread takes whole blocks, with BLAS held to one thread: on a tall matrix that is up to twice as fast
as threaded BLAS, and the bits of a result do not depend on timing. The BLAS setting belongs to the whole
process, so its holders are counted, and a forked child starts afresh.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, reduce
from typing import Any

THREADS = os.process_cpu_count() or 1


class _Shared:
    """What all callers in this process share."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.counts: list[int] = []  # what to give back to each BLAS library
        self.local = threading.local()
        self.pool = ThreadPoolExecutor(THREADS, "footpoint", setattr, (self.local, "in_pool", True))

    def restore_blas(self) -> None:
        for library, count in zip(_blas_libraries(), self.counts, strict=True):
            library.set_num_threads(count)
        self.counts = []


_shared = _Shared()


def _after_fork() -> None:
    global _shared
    parent, _shared = _shared, _Shared()
    if parent.counts:  # its holders were threads that the child does not have
        parent.restore_blas()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@cache
def _blas_libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401 (SciPy may bring its own BLAS, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread; the last holder to leave restores what the first one found."""
    shared = _shared
    with shared.lock:
        if shared.holders == 0:
            shared.counts = [library.get_num_threads() for library in _blas_libraries()]
            for library in _blas_libraries():
                library.set_num_threads(1)
        shared.holders += 1
    try:
        yield
    finally:
        with shared.lock:
            shared.holders -= 1
            if shared.holders == 0 and shared.counts:
                shared.restore_blas()


def threaded_map[S, T](function: Callable[[S], T], items: Iterable[S]) -> Iterator[T]:
    """`map` on the pool, in order, drawing items only a little ahead of the results."""
    if THREADS == 1 or getattr(_shared.local, "in_pool", False):  # a worker must not wait for workers
        yield from map(function, items)
        return
    pending: deque[Future[T]] = deque()
    with serial_blas():
        try:
            for item in items:
                pending.append(_shared.pool.submit(function, item))
                if len(pending) >= 2 * THREADS:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


def threaded_reduce[S, T](function: Callable[[S], T], combine: Callable[[T, T], T], items: Sequence[S]) -> T:
    """`tree_reduce` of `map`, for items that are all at hand.

    The caller works too, and each thread takes its next item itself, so none ever waits to be woken.
    """
    tree, lock, pending = _Tree(combine), threading.Lock(), deque(enumerate(items))
    done: dict[int, T] = {}
    failures: dict[int, Exception] = {}

    def work() -> None:
        while True:
            with lock:
                if failures or not pending:
                    return
                index, item = pending.popleft()
            try:
                result = function(item)
                with lock:
                    done[index] = result
                    while tree.count in done:
                        tree.push(done.pop(tree.count))
            except Exception as error:
                failures[index] = error

    with serial_blas():
        helpers = [_shared.pool.submit(work) for _ in range(min(THREADS, len(items)) - 1)]
        try:
            work()
        finally:
            with lock:
                pending.clear()
            for helper in helpers:
                if not helper.cancel():  # one that has not started may be queued behind this very thread
                    helper.result()
    if failures:
        raise failures[min(failures)]
    return tree.total()


def tree_reduce[T](combine: Callable[[T, T], T], items: Iterable[T]) -> T:
    """Combine neighbours pairwise, so that rounding errors and memory grow with the logarithm of the count."""
    tree = _Tree(combine)
    for item in items:
        tree.push(item)
    return tree.total()


class _Tree[T]:
    def __init__(self, combine: Callable[[T, T], T]) -> None:
        self.combine, self.count = combine, 0
        self.stack: list[T] = []

    def push(self, item: T) -> None:
        self.count += 1
        self.stack.append(item)
        for _ in range((self.count & -self.count).bit_length() - 1):  # one merge for each carry of a binary counter
            self.stack[-2:] = [self.combine(*self.stack[-2:])]

    def total(self) -> T:
        return reduce(lambda right, left: self.combine(left, right), reversed(self.stack))
