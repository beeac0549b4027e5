"""Run the benchmark: `python -m benchmarks [WORD...]` times the cases whose file or name holds one of the words."""

import argparse
import importlib
from pathlib import Path

from benchmarks import harness

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("words", nargs="*", default=[""])
parser.add_argument("--rounds", type=int, default=5, help="timings of each side, of which the median is shown")
arguments = parser.parse_args()

print(harness.HEADER)
missed = 0
for path in sorted(Path(__file__).with_name("cases").glob("*.py")):
    harness.CASES.clear()
    importlib.import_module(f"benchmarks.cases.{path.stem}")
    for case in harness.CASES:
        if any(word == path.stem or word in case.name for word in arguments.words):
            lines, met = harness.run(case, arguments.rounds)
            missed += not met
            print(*lines, sep="\n", flush=True)
print(f"\n{missed} of the cases missed their target.")
