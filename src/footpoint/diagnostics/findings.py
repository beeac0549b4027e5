"""What a finding is, and how it names things."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum
from typing import Any

SHOWN = 6
"""Names in one sentence. A finding's fields hold the rest."""


class Code(StrEnum):
    """In the order in which to deal with them: each can cause the symptoms of those after it."""

    COLLINEARITY = "collinearity"
    RARE_COLUMN = "rare_column"
    DUPLICATE_ROWS = "duplicate_rows"
    LEVERAGE = "leverage"
    CURVATURE = "curvature"
    OUTLIERS = "outliers"
    HETEROSCEDASTICITY = "heteroscedasticity"
    AUTOCORRELATION = "autocorrelation"


class Severity(StrEnum):
    WARNING = "warning"
    """The coefficients or their standard errors are likely to mislead."""
    NOTE = "note"
    """Real, but mild or already allowed for."""

    @staticmethod
    def of(serious: Any) -> Severity:
        return Severity.WARNING if serious else Severity.NOTE


class Option(Enum):
    """A remedy as it is spelt in Python and on the command line."""

    RIDGE = 'ridge="auto"', "--ridge auto"
    HUBER = 'loss="huber"', "--loss huber"
    WEIGHTS = "weights=...", "--weights"
    GROUPS = "group=... in fit, or cv=fp.Folds(groups=...) in solve", "--group"
    INTERCEPT = "intercept=True", "leave out --no-intercept"
    TERM = "as a column", "to --formula, where a power is written I(x**2) and a product a:b"


@dataclass(frozen=True)
class Finding:
    """One kind of trouble, over all targets. Columns and targets go by name, or by index if they have none."""

    code: Code
    severity: Severity
    message: str
    """What was seen and what follows from it, in plain words."""
    remedy: str
    evidence: Mapping[str, float]
    """The figures behind the message."""
    columns: tuple[str | int, ...] = ()
    rows: tuple[int, ...] = ()
    """Row numbers, the most extreme first."""
    targets: tuple[str | int, ...] = ()

    def as_dict(self) -> dict[str, Any]:
        """For JSON."""
        return {
            "code": self.code.value,
            "severity": self.severity.value,
            "message": self.message,
            "remedy": self.remedy,
            "evidence": {name: float(value) for name, value in self.evidence.items()},
            "columns": list(self.columns),
            "rows": list(self.rows),
            "targets": list(self.targets),
        }

    def __str__(self) -> str:
        return f"{self.code} ({self.severity}): {self.message} {self.remedy}"


@dataclass(frozen=True)
class Labels:
    """How findings refer to columns, targets, rows and options."""

    columns: Sequence[str] | None = None
    targets: Sequence[str] | None = None
    row: Callable[[int], str] = field(default="row {}".format)
    """From a row's number to a place that the user can find."""
    command_line: bool = False
    """Whether remedies name flags instead of keyword arguments."""

    def column(self, j: int) -> str:
        return f"column {j}" if self.columns is None else self.columns[j]

    def target(self, t: int) -> str:
        return f"target {t}" if self.targets is None else self.targets[t]

    def column_keys(self, columns: Iterable[int]) -> tuple[str | int, ...]:
        return tuple(int(j) if self.columns is None else self.columns[j] for j in dict.fromkeys(columns))

    def target_keys(self, targets: Iterable[int]) -> tuple[str | int, ...]:
        return tuple(int(t) if self.targets is None else self.targets[t] for t in sorted(targets))

    def rows(self, numbers: Sequence[int], total: int | None = None) -> str:
        places = [self.row(int(number)) for number in numbers[:SHOWN]]
        return listed(places, total or len(numbers), "; " if "," in places[0] else ", ")

    def option(self, option: Option) -> str:
        return option.value[self.command_line]


def listed(items: Sequence[str], total: int | None = None, separator: str = ", ") -> str:
    """As in "a, b and c", or "a, b, c and 7 more" if the items are the first of `total`."""
    more = (total or len(items)) - len(items)
    *first, last = [*items, f"{more:,} more"] if more else items
    return f"{separator.join(first)} and {last}" if first else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(share: float) -> str:
    if 0.995 <= share < 1:
        return "over 99%"
    return f"{share:.0%}" if share >= 0.095 else f"{100 * share:.2g}%"


def figure(value: float) -> str:
    """Two digits, without an exponent where people would write none."""
    return f"{value:,.0f}" if 10 <= abs(value) < 1e7 else f"{value:.2g}"
