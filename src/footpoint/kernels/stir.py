"""The hash of one entry. It needs no compiler, so NumPy can apply it to arrays and a kernel to single numbers."""

from typing import Any

import numpy as np


def stir(bits: Any, column: Any) -> Any:
    """An entry's bits mixed with its column's number, both uint64. Zero stays zero, so it may be left out of a sum."""
    bits = (bits ^ (bits >> np.uint64(32))) * ((column + column + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15))
    bits = (bits ^ (bits >> np.uint64(29))) * np.uint64(0xD6E8FEB86659FD93)
    return bits ^ (bits >> np.uint64(32))
