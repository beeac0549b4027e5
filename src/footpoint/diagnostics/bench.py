"""The surveyed rows laid out for testing residuals: the model's span, the terms it lacks, and what noise may follow.

Every matrix here has the rows of the data along its last axis.
"""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from footpoint.arrays import Floats, Integers, column_norms, ratio
from footpoint.diagnostics.basis import Basis
from footpoint.diagnostics.survey import RUN, Survey
from footpoint.factor.record import Factor
from footpoint.rows import Block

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
        block, drawn = found.kept[present], found.drawn[present]
        self.drawn, self.stands_for = drawn, found.stands_for[present]
        self.count, self.roots = factor.count, np.sqrt(weights)
        self.roots /= self.roots.max()
        steps = np.diff(block.row_numbers, prepend=block.row_numbers[0])
        self.neighbours = drawn & np.append(False, drawn[:-1]) & (drawn.all() | (steps < RUN))
        """The drawn rows that come straight after another."""

        whole = factor.triangular and len(factor.norms) <= MOST_COLUMNS
        lengths = column_norms(factor.R) if factor.triangular else factor.norms
        most = MOST_COLUMNS if whole else min(MOST_COLUMNS, len(block) // 8)
        self.columns: Integers = np.argsort(-lengths * importance, kind="stable")[:most]
        values = np.ascontiguousarray(Block(block.A[:, self.columns], block.B).dense().T)
        if whole:
            span = Basis.of(factor).coordinates(block.A).T
        else:
            about_mean = ratio(values - factor.mean_A[self.columns, None], factor.norms[self.columns, None])
            span = np.vstack([about_mean, np.full(len(block), float(factor.centred))])
        self.Q = _orthonormal(span * self.roots)
        self.leverage = np.einsum("ij,ij->j", self.Q, self.Q)

        ends = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
        graded = np.flatnonzero(((values != ends[0]) & (values != ends[1])).any(axis=1))  # the others have no powers
        Z = standardised(values)
        self.terms, self.added = self._missing_terms(Z, graded, self._promising_pairs(Z, hints))
        self.tried = 3 + 2 * len(graded) + len(Z) * (len(Z) - 1) // 2
        """How many terms a curve is the best of."""
        self.straight, self.bent = features(Z[:, drawn], bent=False), features(Z[graded][:, drawn], bent=True)
        self.bent_columns = self.columns[graded]

    def outside(self, vectors: Floats) -> Floats:
        """Unit vectors along the parts that lie outside the model, and zeros where there is none."""
        vectors = vectors * self.roots
        before = np.vecdot(vectors, vectors)
        vectors -= (vectors @ self.Q.T) @ self.Q
        after = np.vecdot(vectors, vectors)
        vectors *= ratio(after > IN_SPAN * before, np.sqrt(after))[:, None]
        return vectors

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
        squares = np.square(Z[graded])
        added = np.vstack([np.ones(Z.shape[1]), squares, squares * Z[graded], *(Z[i] * Z[j] for i, j in pairs)])
        return terms, self.outside(added)


def standardised(values: Floats) -> Floats:
    centred: Floats = values - values.mean(axis=1, keepdims=True)
    centred *= ratio(np.sqrt(values.shape[1]), column_norms(centred.T))[:, None]
    return centred


def features(Z: Floats, bent: bool) -> Floats:
    """Centred unit vectors along standardised values, or along their size, with the tails drawn in."""
    clipped = np.clip(Z, -2.0, 2.0)
    units: Floats = standardised(np.abs(clipped) if bent else clipped) / np.sqrt(Z.shape[1])
    squares = np.square(units)
    units[FEWEST_ROWS * np.vecdot(squares, squares) > 1] = 0.0
    return units


def _orthonormal(span: Floats) -> Floats:
    """The vectors are well conditioned already, but for the directions that the sample lacks."""
    span = ratio(span, column_norms(span.T)[:, None])
    values, vectors = np.linalg.eigh(span @ span.T)
    present = values > IN_SPAN
    return np.asarray((vectors[:, present] / np.sqrt(values[present])).T @ span)
