"""Most of a small fit's time goes to loading libraries. A process of our own can leave some of that undone."""

import atexit
import gc
import os
import sys
from importlib.util import LazyLoader, find_spec, module_from_spec

YOUNG_OBJECTS = 1_000_000
"""The libraries make several hundred thousand objects, none of them garbage, so the search for cycles can wait."""

BLAS_SPIN = "20"
"""An idle OpenBLAS thread spins for 2 to this power of cycles. Its default is a tenth of a second."""

UNUSED = ("f2py", "testing")
"""Parts of NumPy that SciPy loads only because it copies NumPy's namespace."""


def hasten_imports() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", BLAS_SPIN)
    import numpy

    for part in UNUSED:
        if (name := f"numpy.{part}") not in sys.modules and (spec := find_spec(name)) and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            sys.modules[name] = vars(numpy)[part] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])
