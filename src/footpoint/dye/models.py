"""The models that are fitted to a house's dyeings, and their errors on dyeings held out."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from footpoint.api.holdout import error_norms
from footpoint.api.options import Options
from footpoint.api.solve import solve_quietly
from footpoint.arrays import Floats, Mask, ratio
from footpoint.dye.colorimetry import DAYLIGHT, Light
from footpoint.dye.dyeings import Dyeings, filled
from footpoint.dye.kernel import Kernel, nearest
from footpoint.dye.physical import Physical
from footpoint.rows import ArrayRows, Block
from footpoint.rows.threads import threaded_map
from footpoint.selection.keys import Keys
from footpoint.selection.splits import Holdout, draws

PAPER_COMPONENTS = 30, 4
"""Of the doses and of the spectra, as Song and Zhang chose them."""

SCORED_ROWS = 10_000
"""More held-out rows would hardly steady the scores, and the look-up compares each with every past recipe."""

SMALL_ROWS = 10_000
"""Up to here the splits run side by side. Beyond, each fills the threads by itself, and one at a time saves memory."""


@dataclass(frozen=True, eq=False)
class Models:
    past: Dyeings
    """The distinct dyeings, with no reading missing."""
    physical: Physical
    kernel: Kernel

    @staticmethod
    def fit(dyeings: Dyeings, wavelengths: Floats) -> Models:
        distinct = dyeings.distinct()
        physical = Physical.fit(distinct)
        past = completed(distinct, physical, wavelengths)
        return Models(past, physical, Kernel.fit(past))

    def lookup(self, doses: Floats) -> Floats:
        """The spectrum of the most similar past recipe."""
        return self.past.reflectances[nearest(self.past, doses)]


@dataclass(frozen=True, eq=False)
class Score:
    """One model's errors on the held-out rows, for each split."""

    errors: Floats
    """‖predicted − measured‖ / ‖measured‖, weighted, over the readings that were measured."""
    differences: Floats
    """The median CIEDE2000 in daylight."""


def completed(dyeings: Dyeings, physical: Physical, wavelengths: Floats) -> Dyeings:
    """With each unmeasured stretch drawn in the physical model's shape, at the level of the readings beside it."""
    shapes = physical.predict(dyeings.doses)
    guesses = shapes * filled(wavelengths, dyeings.reflectances / shapes)
    return replace(dyeings, reflectances=np.where(np.isnan(dyeings.reflectances), guesses, dyeings.reflectances))


def paper(dyeings: Dyeings, doses: Floats) -> Floats:
    """Song and Zhang's prediction: principal components of both sides, each recipe over its mean, clipped."""

    def normalized(doses: Floats) -> Floats:
        return ratio(doses, doses.mean(axis=1, keepdims=True))

    p, q = min(PAPER_COMPONENTS[0], *dyeings.doses.shape), min(PAPER_COMPONENTS[1], *dyeings.reflectances.shape)
    rows = ArrayRows(Block(normalized(dyeings.doses), dyeings.reflectances, dyeings.weights))
    return normalized(doses) @ solve_quietly(rows, Options(components=p, target_components=q, clip=True)).X


def validate(dyeings: Dyeings, wavelengths: Floats, groups: Keys, holdout: Holdout) -> dict[str, Score]:
    """Every model on the same splits. Unless they are random, a group stays on one side, and so does a recipe."""
    light = Light.of(DAYLIGHT, wavelengths)
    recipes = Block(dyeings.doses, np.zeros((len(dyeings), 1)), groups=groups)
    held = (places(recipes) < holdout.share for places in draws(ArrayRows(recipes), holdout))

    def score(tested: Mask) -> dict[str, tuple[float, float]]:
        rows = np.flatnonzero(tested)
        train, test = dyeings[~tested], dyeings[rows[:: -(-len(rows) // SCORED_ROWS)]]
        models = Models.fit(train, wavelengths)
        predictors: dict[str, Callable[[Floats], Floats]] = {
            "paper": lambda doses: paper(completed(train, models.physical, wavelengths), doses),
            "lookup": models.lookup,
            "physical": models.physical.predict,
            "kernel": models.kernel.predict,
        }
        return {name: _errors(test, predict(test.doses), wavelengths, light) for name, predict in predictors.items()}

    splits = list((threaded_map if len(dyeings) <= SMALL_ROWS and holdout.repeats > 1 else map)(score, held))
    return {name: Score(*np.transpose([split[name] for split in splits])) for name in splits[0]}


def _errors(test: Dyeings, predicted: Floats, wavelengths: Floats, light: Light) -> tuple[float, float]:
    error = ratio(*error_norms(Block(test.doses, test.reflectances, test.weights), predicted))
    differences = light.difference(predicted, filled(wavelengths, test.reflectances))
    return float(error), float(np.quantile(differences, 0.5, weights=test.weights, method="inverted_cdf"))
