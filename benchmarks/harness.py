"""Times footpoint beside its peers, and checks both answers."""

import statistics
import time
import tracemalloc
import warnings
from collections.abc import Callable
from dataclasses import dataclass

PAUSE = 0.12
"""Seconds for a peer's spinning BLAS threads to settle."""

WARM = 0.5
"""Seconds: the first call of a peer that takes longer is good enough to rank it."""

BATCH = 0.02
"""Seconds: a call shorter than this is timed in a loop."""


@dataclass(frozen=True)
class Contest:
    """Calls that solve one problem. The fastest peer is the one to beat."""

    ours: Callable
    peers: dict[str, Callable]
    error: Callable
    """From what any of the calls returns to its error, or another figure of merit."""
    also: dict[str, Callable] | None = None
    """Peers that get a line of their own, with no target."""


@dataclass(frozen=True)
class Case:
    name: str
    build: Callable[[], Contest]
    must: float = 1.0
    """The least acceptable ratio of the peer's time to ours."""


CASES = []

HEADER = (
    "| Case | footpoint, ms | Peer | Peer, ms | Ratio | Needed | Error | Peer's error | Memory, MB |\n"
    "|---|--:|---|--:|--:|--:|--:|--:|--:|"
)


def case(name, must=1.0):
    """Register a function that builds a `Contest`."""

    def register(build):
        CASES.append(Case(name, build, must))
        return build

    return register


def run(case, rounds):
    """The lines of the table for one case, and whether it met its target."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        contest = case.build()
        calls = {"footpoint": contest.ours, **contest.peers, **(contest.also or {})}
        errors, loops, first = {}, {}, {}
        for name, call in calls.items():
            start = time.perf_counter()
            answer = call()
            first[name], errors[name] = time.perf_counter() - start, contest.error(answer)
            if first[name] < WARM:
                first[name] = seconds_of(call)
        peer = min(contest.peers, key=first.get)
        sides = ["footpoint", peer, *(contest.also or {})]
        times = {name: [] for name in sides}
        for _ in range(rounds):
            for name in sides:
                time.sleep(PAUSE)
                seconds = seconds_of(calls[name], loops.get(name, 1))
                if name not in loops and seconds < BATCH:
                    loops[name] = round(BATCH / seconds_of(calls[name], 3)) + 1
                    seconds = seconds_of(calls[name], loops[name])
                times[name].append(seconds)
        memory = _peak(contest.ours)
    ours, *others = (statistics.median(times[name]) for name in sides)
    met = others[0] / ours >= case.must
    lines = [
        f"| {case.name} | {_figure(ours * 1e3)} | {name} | {_figure(seconds * 1e3)} | {_figure(seconds / ours)} "
        f"| {f'{case.must:g}' + ' MISSED' * (not met) if name == peer else ''} "
        f"| {errors['footpoint']:.1e} | {errors[name]:.1e} | {memory / 1e6:.0f} |"
        for name, seconds in zip(sides[1:], others, strict=True)
    ]
    return lines, met


def seconds_of(call, loops=1):
    start = time.perf_counter()
    for _ in range(loops):
        call()
    return (time.perf_counter() - start) / loops


def _peak(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
