from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from footpoint import dye


@pytest.fixture(scope="session")
def truth():
    """A simulated house of six dyes that obey Kubelka and Munk exactly."""
    wavelengths = np.arange(400.0, 701, 30)
    spectra = 0.1 + 6 * np.exp(-(((wavelengths - np.linspace(420, 650, 6)[:, None]) / 50) ** 2))
    cloth = np.linspace(0.06, 0.02, len(wavelengths))
    dyes, readings = [f"D{j}" for j in range(1, 7)], [f"LS{at:g}" for at in wavelengths]

    def dyed(doses):
        ratio = cloth + doses @ spectra
        return 1 + ratio - np.sqrt(ratio**2 + 2 * ratio)

    def recipes(count, seed=0):
        random = np.random.default_rng(seed)
        return random.lognormal(-2, 0.7, (count, 6)).round(4) * (random.random((count, 6)).argsort(axis=1) < 3)

    def table(count, seed=0):
        doses = recipes(count, seed)
        return pl.DataFrame(np.hstack([doses, 100 * dyed(doses)]), schema=dyes + readings)

    return SimpleNamespace(**locals())


@pytest.fixture(scope="session")
def house(truth):
    """With D7, which is in two recipes and has no colour."""
    return dye.fit(truth.table(400).with_columns(D7=(pl.row_index() < 2) * 0.1))
