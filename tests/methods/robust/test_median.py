from functools import reduce
from operator import add

import numpy as np
import pytest

from footpoint.methods.robust.median import Histogram

rng = np.random.default_rng(0)
VALUES = {
    "odd": rng.exponential(size=10_001),
    "even": rng.exponential(size=10_000),
    "tied": rng.integers(0, 4, 10_000).astype(float),
    "two clumps": np.repeat([1e-6, 1e6], 5000) * (1 + 1e-9 * rng.random(10_000)),
    "any size": 10.0 ** rng.uniform(-20, 20, 9999),
    "few": rng.exponential(size=100),
    "few in each part": rng.exponential(size=5000),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", VALUES)
def test_guesses_converge_to_the_exact_median(name, weighted):
    values = VALUES[name]
    counts = np.arange(len(values)) % 3 + 1 if weighted else np.ones(len(values), dtype=int)
    exact, guess = np.median(np.repeat(values, counts)), 7.0
    for _ in range(20):
        parts = [Histogram.of(values[i::3], 0.1 * counts[i::3] if weighted else None, guess) for i in range(3)]
        guess, doubt = reduce(add, parts).median()
        assert abs(guess - exact) <= doubt
    assert (guess, doubt) == (exact, 0.0)
