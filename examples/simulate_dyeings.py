"""Write simulated_dyeings.csv: made-up dyeings, from the Kubelka-Munk model. No row is a measurement.

Each dye absorbs in one or two bands. A cloth's K/S is its own plus the dyes' in proportion to their doses,
and its reflectance is 1 + K/S − √((K/S)² + 2·K/S). As in a dye house, a few dyes do most of the work, and
some dyeings are recorded twice. Columns LS360 to LS700 are reflectances in percent at those wavelengths
in nanometres; columns D100, D110, ... are doses in percent of the cloth's weight.
"""

import sys
from pathlib import Path

import numpy as np

WAVELENGTHS = np.arange(360, 701, 10)
DYES, RECIPES, COPIES = 40, 450, 50


def simulate(seed=0, recipes=RECIPES):
    """Doses (rows, dyes) and reflectances (rows, wavelengths)."""
    random = np.random.default_rng(seed)
    centres, widths = random.uniform(380, 660, (2, DYES, 1)), random.uniform(30, 70, (2, DYES, 1))
    strengths = random.uniform(4, 12, (2, DYES, 1)) * np.reshape([1, 0.3], (2, 1, 1))
    absorption = 0.2 + (strengths * np.exp(-(((WAVELENGTHS - centres) / widths) ** 2) / 2)).sum(axis=0)
    cloth = 0.02 + 0.1 * np.exp(-(WAVELENGTHS - 360) / 40)

    popularity = 1 / np.arange(3, DYES + 3)
    doses = np.zeros((recipes, DYES))
    for recipe in doses:
        dyes = random.choice(DYES, random.integers(2, 5), replace=False, p=popularity / popularity.sum())
        recipe[dyes] = random.lognormal(-1.0, 0.5) * random.dirichlet(np.full(len(dyes), 3.0))
    doses = doses.round(4)

    ratio = cloth + doses @ absorption * random.lognormal(0, 0.03, (recipes, 1))  # baths differ in uptake
    reflectances = 100 * (1 + ratio - np.sqrt(ratio**2 + 2 * ratio)) + random.normal(0, 0.05, ratio.shape)
    rows = np.sort(np.r_[np.arange(recipes), random.choice(recipes, COPIES)])
    return doses[rows], reflectances[rows].round(2)


if __name__ == "__main__":
    doses, reflectances = simulate()
    names = [f"LS{wavelength}" for wavelength in WAVELENGTHS] + [f"D{100 + 10 * dye}" for dye in range(DYES)]
    path = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).with_name("simulated_dyeings.csv")
    np.savetxt(path, np.hstack([reflectances, doses]), fmt="%g", delimiter=",", header=",".join(names), comments="")
