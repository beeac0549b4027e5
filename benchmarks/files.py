"""Time `footpoint fit` as a whole process, and watch its memory: `python -m benchmarks.files [ROWS...]`.

The tables are simulated, in a temporary folder; ten million rows take 3.9 GB there. Memory is the peak of
the anonymous resident set, which Linux alone reports, on two processors.
"""

import argparse
import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

import footpoint

COLUMNS, PART = 40, 250_000
PLANTED = np.linspace(-1, 1, COLUMNS)
MOST_MEGABYTES, MOST_DYE_SECONDS, LEAST_RATIO, MOST_GROWTH = 600, 1.5, 2.0, 1.2

FIT = [sys.executable, "-m", "footpoint", "fit"]
PEER = """
import json, sys
import pandas as pd
from sklearn.linear_model import LinearRegression
table = (pd.read_csv if sys.argv[1].endswith(".csv") else pd.read_parquet)(sys.argv[1])
print(json.dumps({"coef": LinearRegression().fit(table.drop(columns="y"), table["y"]).coef_.tolist()}))
"""
PAPER = "--normalize-rows mean --components 30 --target-components 4 --clip --holdout 0.2 --split random --repeats 20"


def write_table(path, rows):
    random = np.random.default_rng(0)
    with path.open("wb") as stream:
        for start in range(0, rows, PART):
            A = random.normal(size=(min(PART, rows - start), COLUMNS))
            part = pl.DataFrame(A, schema=[f"x{j}" for j in range(COLUMNS)])
            part = part.with_columns(y=A @ PLANTED + random.normal(size=len(A)))
            part.write_csv(stream, include_header=start == 0, float_precision=6)
        os.fsync(stream)  # or the system would write it out during the timings


def watch(process):
    """The most megabytes of anonymous memory seen while a process lives."""
    peak = 0
    with suppress(FileNotFoundError, ProcessLookupError):
        while process.returncode is None:
            lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith("RssAnon"))])
            time.sleep(0.02)
    return peak * 1024 / 1e6


def run(command):
    """Seconds, peak megabytes and the printed object of one process."""
    with tempfile.TemporaryFile() as printed:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=printed, stderr=subprocess.DEVNULL)
        with ThreadPoolExecutor(1) as watcher:
            peak = watcher.submit(watch, process)
            process.wait()
            seconds = time.perf_counter() - start
        if process.returncode:
            sys.exit(f"{command} failed")
        printed.seek(0)
        return seconds, peak.result(), json.load(printed)


def compare(commands, rounds):
    """For each command, alternating: the median seconds, the most megabytes, and what it printed."""
    runs = zip(*([run(command) for command in commands] for _ in range(rounds)), strict=True)
    return [(statistics.median(r[0] for r in own), max(r[1] for r in own), own[0][2]) for own in runs]


def show(case, seconds, megabytes, check, met=True):
    print(f"| {case} | {seconds:.2f} | {megabytes:.0f} | {check}{' MISSED' * (not met)} |", flush=True)
    return met


def dye_cases(rounds):
    path = Path(os.environ.get("FOOTPOINT_REFERENCE_DATA", "")) / "dye" / "dye_data.csv"
    if not path.exists():
        print("FOOTPOINT_REFERENCE_DATA is not set, so the dye data is left out", file=sys.stderr)
        return
    plain = [*FIT, path, "-x", "D*", "-y", "LS*", "--no-intercept", "--json"]
    commands = {"dye data": plain, "dye data, the paper's method, 20 splits": [*plain, *PAPER.split()]}
    compare(commands.values(), 1)  # compiles what is needed
    for case, (seconds, megabytes, result) in zip(commands, compare(commands.values(), rounds), strict=True):
        yield show(case, seconds, megabytes, f"training error {result['train_error']:.4f}", seconds <= MOST_DYE_SECONDS)


def table_cases(sizes, rounds):
    pace = None  # seconds a row, at the first size
    for rows in sizes:
        with tempfile.TemporaryDirectory() as folder:
            write_table(path := Path(folder) / "table.csv", rows)
            ours, case = [*FIT, path, "-y", "y", "--json"], f"CSV of {rows:,} × {COLUMNS + 1}"
            if pace is None:
                run(ours)
                (seconds, megabytes, result), peer = compare([ours, [sys.executable, "-c", PEER, path]], rounds)
                gap = np.abs(np.ravel(result["coef"]) - peer[2]["coef"]).max()
                yield show(f"{case}, pandas and scikit-learn", peer[0], peer[1], f"answers differ by {gap:.0e}")
                pace, met, check = seconds / rows, peer[0] / seconds >= LEAST_RATIO, f"{peer[0] / seconds:.2f}× as fast"
            else:
                seconds, megabytes, result = run(ours)
                met, check = seconds / rows <= MOST_GROWTH * pace, f"{seconds / rows / pace:.2f}× the time a row"
            deviations = np.abs(np.ravel(result["coef"]) - PLANTED).max() * np.sqrt(rows)
            check += f"; within {deviations:.1f} standard errors of the planted solution"
            yield show(case, seconds, megabytes, check, met and megabytes < MOST_MEGABYTES and deviations < 5)


def parquet_case(rows, rounds):
    """In row groups of a million, as pandas writes them. Only its memory has a target."""
    with tempfile.TemporaryDirectory() as folder:
        write_table(text := Path(folder) / "table.csv", rows)
        pl.read_csv(text).write_parquet(path := Path(folder) / "table.parquet", use_pyarrow=True, compression="snappy")
        ours, peer = compare([[*FIT, path, "-y", "y", "--json"], [sys.executable, "-c", PEER, path]], rounds)
    gap = np.abs(np.ravel(ours[2]["coef"]) - peer[2]["coef"]).max()
    check = f"{peer[0] / ours[0]:.2f}× as fast as pandas and scikit-learn; answers differ by {gap:.0e}"
    return show(f"Parquet of {rows:,} × {COLUMNS + 1}", *ours[:2], check, ours[1] < MOST_MEGABYTES)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[1_000_000, 10_000_000])
    parser.add_argument("--rounds", type=int, default=3, help="timings of each side, of which the median is shown")
    arguments = parser.parse_args()
    compileall.compile_dir(Path(footpoint.__file__).parent, quiet=1)  # as installing does, and did for the peers
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    print("| Whole process | Seconds | Memory, MB | Check |\n|---|--:|--:|---|")
    rows, rounds = arguments.rows, arguments.rounds
    missed = [*dye_cases(rounds), *table_cases(rows, rounds), parquet_case(rows[0], rounds)].count(False)
    sys.exit(f"{missed} of the cases missed their target" if missed else 0)
