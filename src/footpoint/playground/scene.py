"""What the page asks for, and the fit that answers it."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from footpoint.api.options import Options
from footpoint.api.solve import solve_quietly
from footpoint.arrays import Floats
from footpoint.diagnostics import Diagnosis
from footpoint.errors import ConvergenceError, InputError
from footpoint.rows.inputs import as_rows
from footpoint.solution import Loss, Solution

MOST_POINTS, HIGHEST_DEGREE, LARGEST_RIDGE = 100, 7, 1e4
"""Within these a fit keeps up with a drag, so requests can be answered one at a time."""

EDGE = 5.0
"""Points lie within this of the origin, in x and in y."""

DECIMALS = 6
"""Coordinates are rounded to this, far under a pixel. Points 1e-300 apart would have a slope that overflows."""

GRID = np.linspace(-EDGE, EDGE, 201)
"""Where the curve is sampled for drawing."""

Coordinate = Annotated[float, Field(ge=-EDGE, le=EDGE)]


class Scene(BaseModel):
    """The points and the switches."""

    model_config = ConfigDict(strict=True, frozen=True, extra="forbid", allow_inf_nan=False)

    points: Annotated[list[tuple[Coordinate, Coordinate]], Field(max_length=MOST_POINTS)]
    loss: Loss = Loss.SQUARED
    degree: Annotated[int, Field(ge=1, le=HIGHEST_DEGREE)] = 1
    ridge: Annotated[float, Field(ge=0, le=LARGEST_RIDGE)] = 0.0


@dataclass(frozen=True)
class Fit:
    """All that the page draws. A has the columns 1, x, x², …, and r is y less the curve's height."""

    coefficients: list[float]
    curve: list[list[float]]
    """(x, y) from one edge to the other."""
    feet: list[list[float]]
    """Where each point's residual meets the curve: straight above or below it, but for total loss."""
    residuals: list[float]
    leverage: list[float]
    rss: float
    balance: list[float]
    """Aᵀr."""
    pulls: list[list[float]]
    """For each entry of Aᵀr, the sizes of its negative and its positive terms, each added up."""


@dataclass(frozen=True)
class Answer:
    fit: Fit | None
    notes: tuple[str, ...] = ()
    """Why there is no fit, or what is unusual about it."""
    unused: tuple[str, ...] = ()
    """The switches that had to be set aside."""


def answer(scene: Scene) -> Answer:
    """The polynomial that fits the points, with a note in place of an error whenever there is none.

    >>> [round(value, 4) for value in answer(Scene(points=[(0, 1), (1, 2), (2, 2)])).fit.coefficients]
    [1.1667, 0.5]
    """
    if not scene.points:
        return Answer(None, ("There are no points. Click or tap the plane to add one.",))
    scene, unused = _usable(scene)
    x, y = np.round(scene.points, DECIMALS).T
    try:
        fit, solution = _fit(x, y, scene)
        outcome = Answer(fit, _undetermined(x, scene, solution))
    except (InputError, ConvergenceError) as error:
        outcome = Answer(None, (_failure(scene, error),))
    return replace(outcome, notes=(*unused.values(), *outcome.notes), unused=tuple(unused))


def warm_up() -> None:
    """Take each route that a scene can, so that no drag has to wait for the compiler."""
    spread = np.linspace(-EDGE, EDGE, 12)
    few, crowded, mostly_zero = spread[:3], 4 + spread / 100, np.zeros(12)
    for loss, degree, x in product(Loss, (1, HIGHEST_DEGREE), (spread, few, crowded, mostly_zero, mostly_zero[:1])):
        answer(Scene(points=list(zip(x, np.sin(np.arange(len(x))), strict=True)), loss=loss, degree=degree))


def _usable(scene: Scene) -> tuple[Scene, dict[str, str]]:
    """The scene without the switches that its loss cannot take, and the reason for each."""
    unused = {}
    try:
        Options(ridge=scene.ridge, loss=scene.loss.value)
    except InputError:
        unused["ridge"] = f"Ridge does not combine with {scene.loss.value} loss, so this fit has none."
        scene = scene.model_copy(update={"ridge": 0.0})
    if scene.loss is Loss.TOTAL and scene.degree > 1:  # it would take x and x² to have independent errors
        unused["degree"] = "Total loss measures the distance to a straight line, so this fit has degree 1."
        scene = scene.model_copy(update={"degree": 1})
    return scene, unused


def _fit(x: Floats, y: Floats, scene: Scene) -> tuple[Fit, Solution]:
    A = np.vander(x, scene.degree + 1, increasing=True)
    rows = as_rows(A[:, 1:], y[:, None])[0]
    solution = solve_quietly(rows, Options(intercept=True, ridge=scene.ridge, loss=scene.loss.value))
    diagnosis = Diagnosis(rows, solution)
    r = diagnosis.residuals[:, 0]
    heights = solution.predict(np.vander(GRID, scene.degree + 1, increasing=True)[:, 1:])
    tilt = solution.X[0, 0] if scene.loss is Loss.TOTAL else 0.0
    terms = A * r[:, None]
    return Fit(
        coefficients=np.append(solution.intercepts, solution.X).tolist(),
        curve=np.column_stack([GRID, heights]).tolist(),
        feet=(np.column_stack([x, y]) + np.outer(r, [tilt, -1]) / (1 + tilt**2)).tolist(),
        residuals=r.tolist(),
        leverage=diagnosis.leverage.tolist(),
        rss=float(solution.rss[0]),
        balance=terms.sum(axis=0).tolist(),
        pulls=np.column_stack([np.maximum(sign * terms, 0).sum(axis=0) for sign in (-1, 1)]).tolist(),
    ), solution


def _undetermined(x: Floats, scene: Scene, solution: Solution) -> tuple[str, ...]:
    """A note if other curves fit the points just as well."""
    if solution.rank == scene.degree:
        return ()
    places, terms = len(np.unique(x)), scene.degree + 1
    if len(x) == 1:
        return ("Every line through a single point fits it. This is the flat one; add a second point.",)
    if places == 1:
        return ("All the points have the same x, so they say nothing about the slope. This is the flat line.",)
    cause = (
        f"Degree {scene.degree} needs points at {terms} different values of x, and there are {places}."
        if places < terms
        else f"The points are too close together in x to settle {terms} coefficients."
    )
    choice = "Ridge makes the choice." if scene.ridge else "This one has the smallest coefficients."
    return (f"{cause} Many curves fit equally well. {choice}",)


def _failure(scene: Scene, error: Exception) -> str:
    if scene.loss is Loss.TOTAL and isinstance(error, InputError):
        return (
            "Total loss has no answer here: the closest line is vertical, and no slope describes it. "
            "Spread the points out from left to right, or choose another loss."
        )
    return f"These points could not be fitted. Spread them out, or lower the degree. The solver says: {error}."
