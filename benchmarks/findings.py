"""How often the findings are right, on seeded simulated data: python -m benchmarks.findings [ROWS...]

Clean data should get no finding in at least 95% of the runs, and a plainly planted fault its own in at least 90%.
"""

import sys
import warnings
from collections import Counter
from itertools import cycle, islice, product

import numpy as np

import footpoint as fp

RUNS = {50: 240, 200: 120, 1000: 60, 10_000: 24, 100_000: 12, 1_000_000: 4}
"""Runs for each fault at each number of rows; clean data gets three times as many."""

TARGETS = (1, 3, 35)


def normal(rng, m):
    return rng.normal(size=(m, 3))


def correlated(rng, m):
    """Eight columns in very different units and far from zero, each pair with a correlation of one half."""
    return (rng.normal(size=(m, 8)) + rng.normal(size=(m, 1)) + 100) * np.geomspace(1e-3, 1e4, 8)


def dummies(rng, m):
    """A sorted column, as time is, and four levels of a category."""
    return np.column_stack([np.linspace(0, 10, m), rng.integers(4, size=(m, 1)) == np.arange(1, 4)])


def skewed(rng, m):
    return np.column_stack([rng.gamma(4, size=m), rng.lognormal(size=m), rng.exponential(size=m)])


DESIGNS = (normal, correlated, dummies, skewed)


def simulate(fault, design, m, k, seed):
    """A and B with unit noise, and the fault planted in the first column and in every target."""
    rng = np.random.default_rng([seed, m, k])
    A, noise = design(rng, m), rng.normal(size=(m, k))
    z, few = (A[:, 0] - A[:, 0].mean()) / A[:, 0].std(), rng.choice(m, max(m // 100, 2), replace=False)
    if fault == "curvature":  # with twice the noise's deviation
        noise += 2 * ((z * z - 1) / np.std(z * z))[:, None]
    elif fault == "heteroscedasticity":  # the deviation grows 20-fold from the lowest value to the highest
        noise *= 20 ** (np.argsort(np.argsort(z)) / m)[:, None]
    elif fault == "outliers":
        noise[few] = 10 * rng.choice([-1, 1], size=(len(few), 1))
    elif fault == "autocorrelation":
        from scipy.signal import lfilter

        noise = lfilter([0.6], [1, -0.8], noise, axis=0)
    elif fault == "leverage":
        A[few[0], 0] += 50 * A[:, 0].std()
    elif fault == "collinearity":
        A = np.column_stack([A, z + A[:, 1] / A[:, 1].std() + 0.05 * rng.normal(size=m)])
    elif fault == "rare_column":
        A = np.column_stack([A, np.isin(np.arange(m), few[:2])])
    B = A @ (rng.normal(size=(A.shape[1], k)) / A.std(axis=0)[:, None]) + noise
    if fault == "duplicate_rows":
        copies, originals = rng.permutation(m)[: m // 5 * 2].reshape(2, -1)
        A[copies], B[copies] = A[originals], B[originals]
    return A, B


def tally(fault, m, runs):
    """The set of codes found in each run, cycling through the designs and the numbers of targets."""
    found = []
    for seed, (k, design) in enumerate(islice(zip(cycle(TARGETS), cycle(DESIGNS)), runs)):
        A, B = simulate(fault, design, m, k, seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", fp.RankWarning)
            findings = fp.diagnose(A, B, fp.solve(A, B, intercept=True)).findings
        found.append({finding.code.value for finding in findings})
    return found


def main(sizes):
    from footpoint.diagnostics import Code

    print("| Rows | Planted | Runs | Right | Runs with other findings |\n|--:|---|--:|--:|---|")
    met = True
    for m, fault in product(sizes, (None, *Code)):
        found = tally(fault, m, RUNS[m] * (3 if fault is None else 1))
        right = np.mean([fault in codes if fault else not codes for codes in found])
        others = Counter(code for codes in found for code in codes if code != fault)
        also = ", ".join(f"{code} {count / len(found):.1%}" for code, count in others.most_common())
        print(f"| {m:,} | {fault or 'nothing'} | {len(found)} | {right:.1%} | {also} |", flush=True)
        met &= right >= (0.9 if fault else 0.95)
    return not met


if __name__ == "__main__":
    sys.exit(main([int(rows) for rows in sys.argv[1:]] or RUNS))
