"""The options of `solve`, checked once for every interface."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from footpoint.arrays import Floats
from footpoint.errors import InputError
from footpoint.methods.huber import Huber
from footpoint.rows.inputs import as_matrix
from footpoint.selection.splits import Folds
from footpoint.solution import Loss

type Ridge = ArrayLike | Literal["auto"]
type Components = int | float | Literal["auto"] | None
type Bounds = tuple[ArrayLike | None, ArrayLike | None] | None

_REFUSED = {
    ("bounds", "components"): "principal directions mix the columns, and so leave the bounds; use bounds with ridge",
    ("bounds", "target_components"): "projecting the targets would leave the bounds; use bounds with ridge",
    ("bounds", "clip"): "clipping would spoil the bounded optimum; use bounds=(0, np.inf) alone",
}

_ALLOWED = {
    Loss.HUBER: ("ridge", "bounds", "clip"),
    Loss.ABSOLUTE: ("clip",),
    Loss.TOTAL: ("clip",),
}


@dataclass(frozen=True, eq=False)
class Options:
    """Everything that `solve` takes but the data and the weights. Making one checks it."""

    intercept: bool = False
    ridge: Ridge = 0.0
    components: Components = None
    target_components: Components = None
    bounds: Bounds = None
    clip: bool = False
    loss: str | Huber = "squared"
    missing: str = "error"
    cv: int | Folds = 5

    def __post_init__(self) -> None:
        for name in ("intercept", "clip"):
            if getattr(self, name) not in (True, False):
                raise InputError(f"{name} must be True or False, not {getattr(self, name)!r}")
            object.__setattr__(self, name, bool(getattr(self, name)))
        if self.missing not in ("error", "drop"):
            raise InputError(f'missing must be "error" or "drop", not {self.missing!r}')
        _check_components("components", self.components)
        _check_components("target_components", self.target_components)
        if type(self.cv) is not int or self.cv < 2:
            _ = self.folds
        used, loss = self.used, self.loss_kind
        for (first, second), reason in _REFUSED.items():
            if first in used and second in used:
                raise InputError(f"{first} cannot be combined with {second}: {reason}")
        for name in used if loss in _ALLOWED else ():
            if name not in _ALLOWED[loss]:
                raise InputError(f'loss="{loss.value}" cannot be combined with {name}, which assumes squared loss')
        if loss is not Loss.SQUARED and self.automatic:
            raise InputError(f'"auto" validates squared errors, so loss="{loss.value}" needs a numeric ridge')

    @cached_property
    def used(self) -> list[str]:
        """The options that take the answer away from ordinary least squares, apart from the loss."""
        used = [name for name in ("components", "target_components", "bounds") if getattr(self, name) is not None]
        ridge = _is_auto(self.ridge) or ((type(self.ridge) is not float or self.ridge != 0) and self._ridges().any())
        return ["ridge"] * bool(ridge) + used + ["clip"] * bool(self.clip)

    @cached_property
    def automatic(self) -> list[str]:
        return [name for name in ("ridge", "components", "target_components") if _is_auto(getattr(self, name))]

    @cached_property
    def loss_kind(self) -> Loss:
        if isinstance(self.loss, Huber):
            return Loss.HUBER
        try:
            return Loss(self.loss)
        except ValueError:
            names = ", ".join(f'"{loss.value}"' for loss in Loss)
            raise InputError(f"loss must be one of {names} or a Huber, not {self.loss!r}") from None

    @property
    def coupling(self) -> str | None:
        """The option that ties the targets together, and so needs their covariance, if there is one."""
        if self.loss_kind is Loss.TOTAL:
            return 'loss="total"'
        return None if self.target_components is None else "target_components"

    @property
    def folds(self) -> Folds:
        return self.cv if isinstance(self.cv, Folds) else Folds(self.cv)

    def ridges(self, k: int) -> Floats:
        """(k,): each target's penalty."""
        ridges = self._ridges()
        if ridges.shape not in ((), (k,)):
            raise InputError(f"ridge has shape {ridges.shape}, but needs one number, or one for each of {k} targets")
        return np.full(k, ridges)

    def limits(self, n: int, k: int) -> tuple[Floats, Floats] | None:
        """The lower and upper bounds, each (n, k)."""
        if self.bounds is None:
            return None
        if not (isinstance(self.bounds, tuple | list) or getattr(self.bounds, "ndim", 0)) or len(self.bounds) != 2:
            raise InputError(f"bounds must be a pair (lower, upper), not {self.bounds!r:.60}")
        lower, upper = _limit(self.bounds[0], -np.inf, n, k), _limit(self.bounds[1], np.inf, n, k)
        impossible = ~((lower <= upper) & (lower < np.inf) & (upper > -np.inf))
        if impossible.any():
            j, t = np.argwhere(impossible)[0]
            raise InputError(
                f"the bounds are impossible: no number lies between the lower bound {lower[j, t]} and the upper "
                f"bound {upper[j, t]} of column {j}" + f", target {t}" * (k > 1)
            )
        return lower, upper

    def _ridges(self) -> Floats:
        if isinstance(self.ridge, str) or self.ridge is None:
            raise InputError(f'ridge must be a number, one for each target, or "auto", not {self.ridge!r}')
        ridges = as_matrix(self.ridge, "ridge")
        if ridges.dtype.kind in "cb" or not ((ridges >= 0) & (ridges < np.inf)).all():
            raise InputError(f"ridge must be a finite number that is not negative, not {self.ridge!r:.60}")
        return np.asarray(ridges, dtype=np.float64)


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _check_components(name: str, value: Any) -> None:
    if value is None or _is_auto(value):
        return
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f'{name} must be a whole count, a share between 0 and 1, or "auto", not {value!r}')
    if isinstance(value, Integral):
        if int(value) < 1:
            raise InputError(f"{name} must be a count of at least 1, not {value}")
    elif not 0 < float(value) < 1:
        raise InputError(f"{name}={value} is a share, so it must lie strictly between 0 and 1; a count is an integer")


def _limit(value: Any, default: float, n: int, k: int) -> Floats:
    if isinstance(value, tuple | list):
        value = [default if entry is None else entry for entry in value]
    limit = as_matrix(default if value is None else value, "bounds")
    if limit.dtype.kind == "c" or limit.shape not in ((), (n,), (n, 1), (1, k), (n, k)):
        raise InputError(
            f"a bound of shape {limit.shape} fits nothing: give a real number, one for each of {n} columns, "
            f"or a matrix of shape {(n, k)}"
        )
    return np.broadcast_to(np.asarray(limit[:, None] if limit.ndim == 1 else limit, dtype=np.float64), (n, k))
