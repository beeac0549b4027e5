"""How fast a finger was moving when it left the screen, as Android estimates it for a fling.

The last two samples give a noisy slope, and a line through many lags behind a finger that is speeding up. So fit
a quadratic in t − t_last to the recent samples: its linear coefficient is the velocity now.

Run it with a CSV file of the columns trace, t_ns, x and y, or with none for a simulated fling.
"""

import sys

import numpy as np
import polars as pl

import footpoint as fp

HORIZON, MOST_SAMPLES = 0.1, 20
"""Seconds and samples after which the past says little about the present."""


def velocity(nanoseconds, positions, degree=2):
    """Pixels a second at the last of the samples, for each column of `positions`."""
    # Subtract while the times are integers: a clock's nanoseconds can have more digits than a float.
    t = (nanoseconds[-MOST_SAMPLES:] - nanoseconds[-1]) / 1e9
    recent = t >= -HORIZON
    degree = min(degree, len(np.unique(t[recent])) - 1)
    if degree == 0:
        return np.zeros(positions.shape[1])
    powers = t[recent, None] ** np.arange(1, degree + 1)
    return fp.solve(powers, positions[-MOST_SAMPLES:][recent], intercept=True).coef[0]


def simulate(seed=0):
    """A finger that speeds up evenly, sampled about every 8 ms to the nearest pixel; and its last velocity."""
    random = np.random.default_rng(seed)
    t = np.cumsum(random.uniform(0.006, 0.010, 16))
    acceleration = np.array([4_000, -30_000])
    positions = [500, 1400] + acceleration * t[:, None] ** 2 / 2 + random.normal(0, 1, (len(t), 2))
    return 235_000_000_000_000 + (1e9 * t).astype(np.int64), positions.round(), acceleration * t[-1]


def main(path=None):
    if path:
        estimates = {
            name: velocity(trace["t_ns"].to_numpy(), trace["x", "y"].to_numpy())
            for (name,), trace in pl.read_csv(path, infer_schema_length=None).group_by("trace", maintain_order=True)
        }
    else:
        times, positions, truth = simulate()
        estimates = {
            "simulated truth": truth,
            "last two samples": velocity(times[-2:], positions[-2:]),
            "line": velocity(times, positions, degree=1),
            "quadratic": velocity(times, positions),
        }
    print(f"{'pixels a second':<24}{'x':>10}{'y':>10}")
    for name, (x, y) in estimates.items():
        print(f"{name:<24}{x:10.1f}{y:10.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
