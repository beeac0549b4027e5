"""Names for the kinds of array that the package passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

# A dense array of any real type and strides, or a SciPy CSR array. SciPy ships no types for the latter.
Matrix: TypeAlias = Any

ROUNDOFF = 2.0**-53
"""u, the largest relative error of one float64 operation."""
