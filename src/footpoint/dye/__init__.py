"""The dye house: from past dyeings to each dye's spectrum, a recipe's colour, and recipes for a shade."""

from footpoint.dye.fitting import fit
from footpoint.dye.house import DyeHouse, Prediction, load
from footpoint.dye.matching import Match, Proposal

__all__ = ["DyeHouse", "Match", "Prediction", "Proposal", "fit", "load"]
