"""The surveyed rows laid out for testing residuals: the model's span, the terms it lacks, and what noise may follow.

Every matrix here has the rows of the data along its last axis.
"""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np

from footpoint.arrays import Floats, Integers, column_norms, ratio
from footpoint.diagnostics.basis import Basis
from footpoint.diagnostics.survey import RUN, Survey, columns_of
from footpoint.factor.record import Factor

MOST_COLUMNS = 128
"""Beyond this many, only the columns that add most to the fitted values are examined."""

PRODUCTS = 16
"""Products of two columns that are tried in full, out of all that are screened."""

IN_SPAN = 1e-7
"""A term with less than this share of its sum of squares outside the model is in the model already."""

FEWEST_ROWS = 6
"""A feature that singles out fewer rows than this says nothing about their spread."""


class Shape(Enum):
    CONSTANT = "a constant"
    SQUARE = "{0}²"
    CUBE = "{0}³"
    PRODUCT = "{0}·{1}"
    FITTED = "a curve in the fitted value"


@dataclass(frozen=True)
class Term:
    shape: Shape
    columns: tuple[int, ...] = ()


class Bench:
    """What the targets of one factor share, on the surveyed rows `present` in it, which have these `weights`.

    `importance`, (n,), is the size of each column's coefficients. `hints` are the residuals of a few targets.
    """

    def __init__(
        self, found: Survey, present: Integers, weights: Floats, factor: Factor, importance: Floats, hints: Floats
    ) -> None:
        block = found.kept if len(present) == len(found.kept) else found.kept[present]
        self.drawn = drawn = found.drawn[present]
        self.count, self.stands_for = factor.count, found.stands_for[present]
        self.roots = np.sqrt(weights / weights.max())
        steps = np.diff(block.row_numbers, prepend=block.row_numbers[0])
        self.neighbours = drawn & np.append(False, drawn[:-1]) & (drawn.all() | (steps < RUN))
        """The drawn rows that come straight after another."""

        whole = factor.triangular and len(factor.norms) <= MOST_COLUMNS
        lengths = column_norms(factor.R) if factor.triangular else factor.norms
        most = MOST_COLUMNS if whole else min(MOST_COLUMNS, len(block) // 8)
        self.columns: Integers = np.argsort(-lengths * importance, kind="stable")[:most]
        values = np.ascontiguousarray(columns_of(block, self.columns).T)
        if whole:
            span = Basis.of(factor).coordinates(block.A).T
        else:
            about_mean = ratio(values - factor.mean_A[self.columns, None], factor.norms[self.columns, None])
            span = np.vstack([about_mean, np.full(len(block), float(factor.centred))])
        span *= self.roots
        self.Q = _orthonormal(span)
        self.leverage = np.einsum("ij,ij->j", self.Q, self.Q)

        ends = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
        graded = np.flatnonzero(((values != ends[0]) & (values != ends[1])).any(axis=1))  # the others have no powers
        Z = standardised(values)
        self.terms, self._added = self._missing_terms(Z, graded, self._promising_pairs(Z, hints))
        self.tried = 3 + 2 * len(graded) + len(Z) * (len(Z) - 1) // 2
        """How many terms a curve is the best of."""
        Z = Z if drawn.all() else Z.compress(drawn, axis=1)
        self.straight, self.bent = features(Z, bent=False), features(Z[graded], bent=True)
        self.bent_columns = self.columns[graded]

    def gains(self, r: Floats) -> Floats:
        """(targets, terms): the component of residuals that lie outside the model along each term's direction."""
        return np.asarray((r * self.roots) @ self._added.T * self._stretches)

    def directions(self, terms: Integers) -> Floats:
        return self.outside(self._added[terms])

    @cached_property
    def _stretches(self) -> Floats:
        """What `outside` would multiply each term by. Pythagoras gives it in half the work."""
        before = np.einsum("ij,ij,j->i", self._added, self._added, self.roots**2)
        after = before - np.square(self._added @ (self.Q * self.roots).T).sum(axis=1)
        return ratio(after > IN_SPAN * before, np.sqrt(np.abs(after)))

    def outside(self, vectors: Floats) -> Floats:
        """Unit vectors along the parts that lie outside the model, and zeros where there is none."""
        parts: Floats = vectors * self.roots
        before = np.vecdot(parts, parts)
        parts -= (parts @ self.Q.T) @ self.Q
        after = np.vecdot(parts, parts)
        parts *= ratio(after > IN_SPAN * before, np.sqrt(after))[:, None]
        return parts

    def _promising_pairs(self, Z: Floats, hints: Floats) -> list[tuple[int, int]]:
        """The pairs of columns whose products are most like one of these residuals."""
        weighted, squares = Z * self.roots, Z * Z
        likeness = np.max([np.abs((weighted * r) @ Z.T) for r in self.outside(hints)], axis=0)
        likeness = ratio(likeness, np.sqrt(np.square(weighted) @ squares.T))
        left, right = np.triu_indices(len(Z), 1)
        best = np.argsort(-likeness[left, right], kind="stable")[:PRODUCTS]
        return list(zip(left[best].tolist(), right[best].tolist(), strict=True))

    def _missing_terms(self, Z: Floats, graded: Integers, pairs: list[tuple[int, int]]) -> tuple[list[Term], Floats]:
        """The simplest first."""
        columns = self.columns.tolist()
        terms = [
            Term(Shape.CONSTANT),
            *(Term(shape, (columns[j],)) for shape in (Shape.SQUARE, Shape.CUBE) for j in graded),
            *(Term(Shape.PRODUCT, (columns[i], columns[j])) for i, j in pairs),
        ]
        added, g = np.empty((len(terms), Z.shape[1])), len(graded)
        added[0], squares, cubes, products = 1.0, *np.split(added[1:], [g, 2 * g])
        cubes[:] = Z[graded]
        cubes *= np.square(cubes, out=squares)
        for product, (i, j) in zip(products, pairs, strict=True):
            np.multiply(Z[i], Z[j], out=product)
        return terms, added


def standardised(values: Floats) -> Floats:
    return _centred(values.copy(), np.sqrt(values.shape[1]))


def features(Z: Floats, bent: bool) -> Floats:
    """Centred unit vectors along standardised values, or along their size, with the tails drawn in."""
    clipped = np.clip(Z, -2.0, 2.0)
    units = _centred(np.abs(clipped, out=clipped) if bent else clipped, 1.0)
    squares = np.square(units)
    units[FEWEST_ROWS * np.vecdot(squares, squares) > 1] = 0.0
    return units


def _centred(vectors: Floats, length: float) -> Floats:
    """In place: each about its mean, and of this length unless it is constant."""
    vectors -= vectors.mean(axis=1, keepdims=True)
    vectors *= ratio(length, column_norms(vectors.T))[:, None]
    return vectors


def _orthonormal(span: Floats) -> Floats:
    """The vectors are well conditioned already, but for the directions that the sample lacks."""
    span *= ratio(1.0, column_norms(span.T))[:, None]
    values, vectors = np.linalg.eigh(span @ span.T)
    present = values > IN_SPAN
    return np.asarray((vectors[:, present] / np.sqrt(values[present])).T @ span)
