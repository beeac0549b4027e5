"""Named tables in, named results out."""

from footpoint.model.fitting import fit
from footpoint.model.record import Model, load

__all__ = ["Model", "fit", "load"]
