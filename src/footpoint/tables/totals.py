"""Rows that add up other rows: totals and subtotals, which a fit must not take for data.

A label alone proves nothing, for Total is also a company, so the numbers decide. However subtotals are laid out,
together they add up to the sum of the true rows, once for each level. So one pass keeps the sums of the rows with
each kind of label, and the few rows that could be a total without one. What they prove is left out, with a note.
What they only suggest stops the fit.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum
from functools import partial
from itertools import takewhile
from math import prod

import numpy as np
import polars as pl
from numpy.typing import NDArray

from footpoint.arrays import Floats, Integers, Mask
from footpoint.errors import InputError
from footpoint.tables.source import Source

LABEL_COLUMNS = 3
"""Labels are looked for in so many columns of text, from the left."""

LEVELS = 4
"""Of subtotals within subtotals, the grand total included."""

ROUNDED, EXACT = 5e-3, 1e-9
"""How closely sums must agree. One labelled total may be rounded. Among several, a true row could hide in the gap."""

SIZE, SHARE = 1.5, 0.4
"""Totals are at least so many times the size of other rows. Those that fall short of the others' sum, as when
only some groups have one, are suspect from this share of it."""

DOUBT, LONE_DOUBT = 1e-3, 1e-5
"""A match of sums that is less likely than this to be a coincidence is not passed over in silence. The second is
for an unlabelled row that matches in the last column alone, which is a target, as when the predictors are rates."""

STANDARDS, LEVEL_DIGITS, NOISE = 8, 200, 0.05
"""A calibration has a few round levels that lie far apart, such as 0, 25, 50 and 75. If they happen to add up, so do
its readings, which are in proportion but for noise."""

_WORDS = r"(?:sub-?)?(?:total(?:s|e|es)?|totaal)|sum|summe|summa|somme|suma|gesamt\w*|insgesamt|итого|[合总總小][计計]"
_TOTAL = rf"(?i)^\W*(?:grand |overall |sub )?(?:{_WORDS}|all|overall|σ)\W*(?:\(.*\)\W*)?$"
_MEANS = r"mean|average|avg|median|st\w*\.? ?dev\w*|mittelwert|moyenne"
_MEAN = re.compile(rf"(?i)({_MEANS})\W*")
_STATISTIC = re.compile(rf"(?i)({_MEANS}|(?:min|max)(?:imum)?|range|count|n|st?d|sem?|variance|\d\d%|{_WORDS})\W*")


class Label(IntEnum):
    """How much a row's label suggests a total."""

    NONE = 0
    FAINT = 1  # All shops, or a blank in a later column
    BLANK = 2
    PARTLY = 3  # North total, but also Total Recall
    TOTAL = 4
    STRAY = 5  # either of those among numbers or dates that are used, where it cannot be data


PROOF = dict(zip(Label, (1e-8, 1e-8, 1e-4, 1e-2, 1e-1, 1e-1), strict=True))
"""The chance of a coincidence under which rows are taken for totals."""


@dataclass(frozen=True)
class Row:
    values: Floats
    label: Label
    where: Callable[[], str]


@dataclass(frozen=True)
class Ledger:
    """The sums of some rows of one table. Ledgers of neighbouring rows add up."""

    sums: Floats
    """(labels, columns)."""
    sizes: Floats
    """The same of absolute values, if there are labels. The sums of centred columns say nothing of size."""
    counts: Integers
    notable: tuple[Row, ...]
    """The first, the last, the two largest and the first with each label, in order."""
    statistics: tuple[Row, ...]
    """The rows at the end, if they are a mean and others of its kind."""

    @staticmethod
    def of(
        values: Floats, labels: NDArray[np.int8], texts: Sequence[pl.Series], lines: Integers, source: Source
    ) -> Ledger:
        def row(place: int) -> Row:
            return Row(values[place].copy(), Label(labels[place]), partial(source.where, int(lines[place])))

        counts = np.bincount(labels, minlength=len(Label))
        sums, sizes = np.zeros((2, len(Label), values.shape[1]))
        for label in np.flatnonzero(counts):
            own = values if counts[label] == len(values) else values.T.compress(labels == label, 1).T
            sums[label], sizes[label] = _sums(own), _sums(np.abs(own)) if texts else 0
        rows = range(len(values))
        statistics = max((_statistics(text) for text in texts), default=0)
        notable = _notable(values[:, -1], labels)
        return Ledger(sums, sizes, counts, tuple(map(row, notable)), tuple(map(row, rows[len(rows) - statistics :])))

    def __add__(self, other: Ledger) -> Ledger:
        rows = self.notable + other.notable
        kept = _notable(np.array([row.values[-1] for row in rows]), np.array([row.label for row in rows]))
        with np.errstate(all="ignore"):
            sums, sizes = self.sums + other.sums, self.sizes + other.sizes
        return Ledger(sums, sizes, self.counts + other.counts, tuple(rows[place] for place in kept), other.statistics)


@dataclass(frozen=True)
class Totals:
    """The totals of one table: the rows with at least this label, or else the `first` alone."""

    first: Row
    label: Label
    count: int
    odds: float
    """The chance of a coincidence, over the chance that would be proof."""

    def among(self, values: Floats, labels: NDArray[np.int8]) -> Mask:
        if self.label:
            return labels >= self.label
        return np.asarray(np.isclose(values, self.first.values, rtol=0, atol=0, equal_nan=True).all(axis=1))

    def __str__(self) -> str:
        return self.first.where() + f" and {self.count - 1:,} more like it" * (self.count > 1)


def label_places(source: Source) -> list[int]:
    """The columns that may label a total. The first is one even if it holds numbers, such as years."""
    kinds = zip(source.head.dtypes, source.plainly_numeric, strict=True)
    texts = (place for place, (kind, numeric) in enumerate(kinds) if kind == pl.String and not (place and numeric))
    return list(texts)[:LABEL_COLUMNS]


def labels_of(text: pl.Series, first: bool) -> NDArray[np.int8]:
    """The label that each cell gives. A blank says more in the `first` column."""
    labels = np.zeros(len(text), np.int8)
    labels[(text.fill_null("") == "").to_numpy()] = Label.BLANK if first else Label.FAINT
    if len(places := text.str.contains(rf"(?i){_WORDS}|all|σ").arg_true()):
        worded = text.gather(places).str
        labels[places.filter(worded.contains(r"(?i)^all ")).to_numpy()] = Label.FAINT
        labels[places.filter(worded.contains(rf"(?i)\b(?:{_WORDS})\b")).to_numpy()] = Label.PARTLY
        labels[places.filter(worded.contains(_TOTAL)).to_numpy()] = Label.TOTAL
    return labels


def find_totals(ledgers: Mapping[str, Ledger], trusting: bool) -> dict[str, Totals]:
    """The totals of each table that has any. Doubtful ones are refused, unless the user is `trusting`."""
    found = {}
    for owner, ledger in ledgers.items():
        if ledger.statistics:
            raise InputError(
                f"{ledger.statistics[0].where()} looks like the first of the statistics of the other rows: end the "
                f"table above it with --footer {len(ledger.statistics)} (more, if notes follow), or give --totals keep "
                "if it is data"
            )
        with np.errstate(all="ignore"):
            suspects = [*_labelled_suspects(ledger), *_lone_suspects(ledger)]
        if proven := [totals for totals in suspects if totals.odds <= 1]:
            found[owner] = min(proven, key=lambda totals: totals.odds)
        elif suspects:
            found[owner] = max(suspects, key=lambda totals: totals.count)
            if not trusting:
                raise InputError(
                    f"{found[owner]} looks like a total of other rows, but the numbers leave a doubt: give "
                    "--totals drop to leave it out, or --totals keep if it is data"
                )
    return found


def _labelled_suspects(ledger: Ledger) -> Iterator[Totals]:
    """Labelled rows that add up to the others, or fail to but are large or stand where a total would."""
    for label in filter(ledger.counts.__getitem__, list(Label)[:0:-1]):
        count, others = int(ledger.counts[label:].sum()), int(ledger.counts[:label].sum())
        sums, rest = ledger.sums[label:].sum(axis=0), ledger.sums[:label].sum(axis=0)
        if not others or (label is Label.FAINT and count == 1):  # one such row is judged as a lone suspect
            continue
        multiples = [level * rest for level in range(1, min(LEVELS, count) + 1) if level * others >= SIZE * count]
        tolerance = ROUNDED if count == 1 and label >= Label.PARTLY else EXACT
        chance = min((_coincidence(sums, multiple, tolerance) for multiple in multiples), default=1.0)
        by_target = any(_coincidence(sums[-1:], multiple[-1:], tolerance) <= DOUBT for multiple in multiples)
        at_an_end = count == 1 and Label.TOTAL in (ledger.notable[0].label, ledger.notable[-1].label)
        shares = ledger.sizes[label:].sum(axis=0) / ledger.sizes[:label].sum(axis=0)
        large = (shares >= max(SHARE, SIZE * count / others)).sum() > np.count_nonzero(sums) / 2
        odd = label is Label.STRAY or by_target or at_an_end or large
        if chance <= max(PROOF[label], DOUBT) or (label >= Label.PARTLY and odd):
            yield Totals(next(row for row in ledger.notable if row.label >= label), label, count, chance / PROOF[label])


def _lone_suspects(ledger: Ledger) -> Iterator[Totals]:
    """Rows that are the sum of three others or more."""
    notable, whole = np.nan_to_num([row.values for row in ledger.notable]), ledger.sums.sum(axis=0)
    for row, values in zip(ledger.notable, notable, strict=True) if ledger.counts.sum() > 3 else ():
        rest = whole - values
        by_target = _coincidence(values[-1:], rest[-1:], ROUNDED) <= LONE_DOUBT
        if not by_target and _coincidence(values, rest, ROUNDED) > DOUBT:
            continue
        ratios = np.nan_to_num(notable / values).round(9)
        if _by_design(notable, ratios[:, values != 0], int(ledger.counts.sum())):
            continue
        # Where each row is twice the one before, as in a dilution series, the largest is the sum of the others.
        off_half = np.abs(2 * ratios - 1)
        own = np.unique(ratios, axis=1, return_index=True)[1]  # proportional columns are one witness
        own = own[off_half[:, own].all(axis=0)]
        rounded, exact = (_coincidence(values[own], rest[own], gap, least=2) for gap in (ROUNDED, EXACT))
        by_most = rounded <= DOUBT and not (off_half[:, values != 0] < NOISE).all(axis=1).any()
        if by_most or (by_target and off_half[:, -1].min() >= NOISE):
            yield Totals(row, Label.NONE, 1, exact / PROOF[row.label])


def _by_design(notable: Floats, ratios: Floats, count: int) -> bool:
    """Whether these rows, which have such `ratios` to one of them, would add up to it without its being a total."""
    twins = (np.abs(ratios - 1) <= ROUNDED).all(axis=1).sum() > 1  # beside which the others are nothing
    standards = (
        count <= STANDARDS
        and np.ptp(ratios, axis=1).max() < NOISE / 2
        and np.sort(ratios[:, 0])[-2] > 2 * ratios[:, 0].min()
        and max(map(_digits, notable[:, 0])) < LEVEL_DIGITS
    )
    weighings = notable.shape[1] > 2 and np.isin(notable[:, :-1], (-1, 0, 1)).all()  # of each part, then of all
    return bool(twins or standards or weighings)


def _coincidence(totals: Floats, sums: Floats, tolerance: float, least: int = 1) -> float:
    """About the chance that so many digits agree by accident; 1 if they agree in under half of the columns."""
    gaps = np.abs(sums / totals - 1)
    agree = gaps <= tolerance
    if agree.sum() < max(least, np.count_nonzero(totals) / 2):
        return 1.0
    return prod(max(float(gap), 1 / _digits(total)) for gap, total in zip(gaps[agree], totals[agree], strict=True))


def _digits(value: float) -> int:
    """The significant digits as a whole number: 125 for 12.5 and for 12,500."""
    return int("".join(map(str, Decimal(f"{value:.12g}").normalize().as_tuple().digits)))


def _sums(values: Floats) -> Floats:
    with np.errstate(all="ignore"):
        sums = values.sum(axis=0)
        gaps = np.isnan(sums)
        sums[gaps] = np.nansum(values[:, gaps], axis=0)
    return np.asarray(sums)


def _notable(values: Floats, labels: NDArray[np.int8]) -> list[int]:
    sizes = np.fmax(np.abs(values), 0)
    largest = int(sizes.argmax())
    sizes[largest] = 0
    firsts = (int((labels == label).argmax()) for label in Label)
    return sorted({0, len(values) - 1, largest, int(sizes.argmax()), *firsts})


def _statistics(text: pl.Series) -> int:
    """How many cells at the end name statistics. Average is also a grade, but then it is not the only one."""
    names = list(takewhile(lambda cell: _STATISTIC.fullmatch((cell or "").strip()), text.tail(20).reverse()))
    return len(names) * any(_MEAN.fullmatch(name.strip()) and (text == name).sum() == 1 for name in names)
