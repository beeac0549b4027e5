"""Time `footpoint dye fit` as a whole process on simulated dyeings: `python -m benchmarks.dye [ROWS...]`.

Each run scores four models on one split, and then fits on all rows. Memory is as in `benchmarks.files`.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.files import run
from examples.simulate_dyeings import COPIES, WAVELENGTHS, simulate


def measure(rows, folder):
    doses, reflectances = simulate(recipes=rows - COPIES)
    names = [f"LS{wavelength}" for wavelength in WAVELENGTHS] + [f"D{dye}" for dye in range(doses.shape[1])]
    pl.DataFrame(np.hstack([reflectances, doses]), schema=names).write_csv(path := folder / "simulated.csv")
    seconds, megabytes, printed = run([sys.executable, "-m", "footpoint", "dye", "fit", path, "--json"])
    errors = ", ".join(f"{name} {error:.3f}" for name, error in printed["test_error"].items())
    print(f"{printed['rows']:>9,} dyeings  {seconds:5.1f} s  {megabytes:5.0f} MB  test error: {errors}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for rows in map(int, sys.argv[1:] or (10_000, 100_000)):
            measure(rows, Path(folder))
