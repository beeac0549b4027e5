"""The result of a sweep."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from footpoint.arrays import Floats


@dataclass(frozen=True, eq=False)
class Sweep:
    """Relative Frobenius errors along an option. Each table is (repeats, values)."""

    over: str
    values: Floats
    train_errors: Floats
    test_errors: Floats
    floors: Floats
    """The training error of full least squares, which nothing can go under."""
    shares: Floats
    """Cumulative shares of A's squared singular values, on all rows."""
    target_shares: Floats
    """The same for B."""
    seconds: Floats | None = None
    """(values,): the time of one fit, if it was asked for."""

    @property
    def train_error(self) -> Floats:
        """The mean over the splits, as are `test_error`, `floor` and `truncation`."""
        return np.asarray(self.train_errors.mean(axis=0))

    @property
    def test_error(self) -> Floats:
        return np.asarray(self.test_errors.mean(axis=0))

    @property
    def test_median(self) -> Floats:
        """Far under the mean where a few splits go badly wrong."""
        return np.asarray(np.median(self.test_errors, axis=0))

    @property
    def train_spread(self) -> Floats:
        """The standard deviation over the splits."""
        return np.asarray(self.train_errors.std(axis=0, ddof=min(1, len(self.floors) - 1)))

    @property
    def test_spread(self) -> Floats:
        return np.asarray(self.test_errors.std(axis=0, ddof=min(1, len(self.floors) - 1)))

    @property
    def floor(self) -> Floats:
        return np.asarray(self.floors.mean(axis=0))

    @property
    def truncation(self) -> Floats:
        """What the option loses. It is perpendicular to the floor: in each split, train² = floor² + truncation²."""
        return np.asarray(np.sqrt(np.maximum(self.train_errors**2 - self.floors**2, 0.0)).mean(axis=0))

    @property
    def best(self) -> float:
        """The value with the least mean test error."""
        return self.values[np.argmin(self.test_error)].item()  # type: ignore[no-any-return]

    def to_dict(self) -> dict[str, Any]:
        """The means and spreads as plain lists, ready for JSON or a data frame."""
        names = ["values", "train_error", "train_spread", "test_error", "test_spread", "floor", "truncation"]
        names += ["test_median", "shares", "target_shares"] + ["seconds"] * (self.seconds is not None)
        lists = {name: getattr(self, name).tolist() for name in names}
        return {"over": self.over, "repeats": len(self.floors), "best": self.best, **lists}

    def __repr__(self) -> str:
        columns = self.train_error, self.train_spread, self.test_error, self.test_spread, self.floor, self.truncation
        titles = "".join(f"{title:>11}" for title in ("train", "±", "test", "±", "floor", "truncation"))
        lines = [
            f"{value:>17.6g}" + "".join(f"{number:>11.4g}" for number in numbers)
            for value, *numbers in zip(self.values, *columns, strict=True)
        ]
        return "\n".join([f"{self.over:>17}{titles}", *lines])
