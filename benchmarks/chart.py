"""Draw the README's chart of speed and accuracy: `python -m benchmarks.chart`."""

import statistics
import time

import numpy as np
from matplotlib.figure import Figure

import footpoint as fp
from benchmarks.harness import PAUSE, seconds_of
from benchmarks.problems import ROOT, exact_error, gaussian, lapack_peers, normal_equations
from footpoint.report import style

M, N = 500_000, 100
CONDITIONS = [1, 1e2, 1e4, 1e6, 1e8, 1e10]
LEAST_ERROR = 1e-17
"""Where a correctly rounded answer is drawn, as zero has no logarithm."""


def measure(condition):
    A, b = gaussian(M, N, 1, condition)
    calls = {"footpoint": lambda: fp.solve(A, b).coef, "LAPACK (gels)": lapack_peers(A, b)["gels"]}
    error, results = exact_error(A, b), {}
    for name, call in (calls | normal_equations(A, b)).items():
        found, times = max(error(call()), LEAST_ERROR), []
        for _ in range(3):
            time.sleep(PAUSE)
            times.append(seconds_of(call))
        results[name] = 1e3 * statistics.median(times), found
    return results


def draw(results):
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    speed, accuracy = figure.subplots(1, 2, sharex=True)
    for name, colour in zip(results[0], (style.BLUE, style.ORANGE, style.MUTED), strict=True):
        times, errors = np.transpose([result[name] for result in results])
        speed.loglog(CONDITIONS, times, "o-", color=colour, label=name)
        accuracy.loglog(CONDITIONS, errors, "o-", color=colour, label=name)
    speed.set(title=f"Milliseconds for {M:,} × {N}", xlabel="condition number", ylim=(50, 5000))
    speed.set_yticks([100, 300, 1000, 3000], ["100", "300", "1,000", "3,000"])
    accuracy.set(title="Error against the exact solution", xlabel="condition number")
    accuracy.set_yticks([1e-16, 1e-12, 1e-8, 1e-4, 1], ["1e-16", "1e-12", "1e-8", "1e-4", "1"])
    for axes in (speed, accuracy):
        axes.set_xticks(CONDITIONS, ["1", "1e2", "1e4", "1e6", "1e8", "1e10"])
        axes.minorticks_off()
    accuracy.legend()
    return figure


if __name__ == "__main__":
    with style.styled():
        draw([measure(condition) for condition in CONDITIONS]).savefig(ROOT / "docs" / "figures" / "peers.png", dpi=110)
