"""The result of a comparison."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from footpoint.arrays import Floats
from footpoint.diagnostics.findings import counted
from footpoint.report.terminal import printable, table
from footpoint.selection.splits import Holdout

_FIGURES = ("train_error", "test_error", "test_spread", "test_median", "test_worst", "seconds")


@dataclass(frozen=True, eq=False)
class Result:
    """One method's relative Frobenius errors and times, one for each split. All are NaN if it failed on any."""

    train_errors: Floats
    test_errors: Floats
    times: Floats
    failure: str | None = None
    """Why there are no figures."""
    unconverged: int = 0
    """The splits on which scikit-learn stopped at its limit of iterations."""

    @property
    def train_error(self) -> float:
        """The mean over the splits, as is `test_error`."""
        return float(self.train_errors.mean())

    @property
    def test_error(self) -> float:
        return float(self.test_errors.mean())

    @property
    def test_spread(self) -> float:
        """The standard deviation over the splits."""
        return float(self.test_errors.std(ddof=min(1, len(self.test_errors) - 1)))

    @property
    def test_median(self) -> float:
        """Far under the mean if the method fails badly on a few splits."""
        return float(np.median(self.test_errors))

    @property
    def test_worst(self) -> float:
        return float(self.test_errors.max())

    @property
    def seconds(self) -> float:
        """The median time of a fit."""
        return float(np.median(self.times))


@dataclass(frozen=True, eq=False)
class Comparison(Mapping[str, Result]):
    """Each method's `Result`, by name. It prints as a table."""

    results: dict[str, Result]
    holdout: Holdout
    rows: int
    notes: tuple[str, ...] = ()
    """Choices made in reading the table."""

    @property
    def best(self) -> str | None:
        """The method with the least mean test error; None if all failed."""
        working = [name for name, result in self.items() if result.failure is None]
        return min(working, key=lambda name: self[name].test_error, default=None)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, with a record for each method under "methods", ready for a data frame."""
        methods = [
            {"method": name}
            | {figure: getattr(result, figure) for figure in (*_FIGURES, "failure", "unconverged")}
            | {"test_errors": result.test_errors.tolist()}
            for name, result in self.items()
        ]
        return {"rows": self.rows, "repeats": self.holdout.repeats, "best": self.best, "methods": methods}

    def __getitem__(self, name: str) -> Result:
        return self.results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __repr__(self) -> str:
        header, *lines = table(
            [("method", "train", "test", "+/-", "median", "worst", "ms")]
            + [(name, *_cells(result)) for name, result in self.items()]
        )
        remarks = [
            f"failed: {printable(result.failure)}" if result.failure else _remark(result, name == self.best)
            for name, result in self.items()
        ]
        lines = [f"{line}  {remark}".rstrip() for line, remark in zip(lines, remarks, strict=True)]
        return "\n".join([title(self.holdout, self.rows), "", header, *lines])


def title(holdout: Holdout, rows: int) -> str:
    splits = counted(holdout.repeats, "random split" if holdout.random else "grouped split")
    return f"Relative errors, |AX - B| / |B|, over {splits} holding out {100 * holdout.share:.4g}% of {rows:,} rows"


def _cells(result: Result) -> list[str]:
    if result.failure:
        return [""] * len(_FIGURES)
    *errors, seconds = (getattr(result, figure) for figure in _FIGURES)
    return [f"{error:#.{digits}g}" for error, digits in zip(errors, (4, 4, 2, 4, 4), strict=True)] + [
        f"{1e3 * seconds:,.1f}"
    ]


def _remark(result: Result, best: bool) -> str:
    stopped = f"did not converge on {counted(result.unconverged, 'split')}"
    return "; ".join(["lowest test error"] * best + [stopped] * bool(result.unconverged))
