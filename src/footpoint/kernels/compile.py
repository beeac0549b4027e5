"""How kernels are compiled: on first use, once for each machine, and without the GIL.

Numba renews a cached kernel when the kernel's own file changes, but not when a file that it imports does.
After editing a helper that other kernel files use, run `make clean`.
"""

import contextlib
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba import types

P = ParamSpec("P")
T = TypeVar("T")

# No reference counts: a kernel allocates nothing, and atomic counting would slow every call of a helper.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def inline(function: Callable[P, T]) -> Callable[P, T]:
    """A helper that LLVM inlines into the kernels that call it."""
    return cast(Callable[P, T], numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


class Kernel(Generic[P, T]):
    """A loop called from Python, whose first `inputs` arguments are arrays that it only reads.

    Numba would compile anew for each mix of C order, Fortran order and read-only flags. Declaring the inputs
    as read-only with any strides leaves one version for each element type.
    """

    def __init__(self, function: Callable[P, T], inputs: int) -> None:
        self.function, self.inputs = function, inputs
        self.versions: dict[tuple[Any, ...], Callable[..., T]] = {}

    def __call__(self, *arguments: P.args, **_: P.kwargs) -> T:
        key = tuple([cast(np.ndarray, array).dtype for array in arguments[: self.inputs]])
        if key not in self.versions:
            self.versions[key] = self._compile(arguments)
        return self.versions[key](*arguments)

    def _compile(self, arguments: tuple[Any, ...]) -> Callable[..., T]:
        signature = [numba.typeof(argument) for argument in arguments]
        signature[: self.inputs] = [
            types.Array(array.dtype, array.ndim, "A", readonly=True) for array in signature[: self.inputs]
        ]
        dispatcher = numba.njit(**_OPTIONS)(self.function)
        with contextlib.suppress(RuntimeError):  # no folder is writable: compile in each process instead
            dispatcher.enable_caching()
        dispatcher.compile(tuple(signature))
        dispatcher.disable_compile()
        return cast(Callable[..., T], dispatcher)


def kernel(inputs: int = 0) -> Callable[[Callable[P, T]], Kernel[P, T]]:
    """Make a `Kernel`. Arguments after the inputs must have the same types, and be contiguous, in every call."""
    return lambda function: Kernel(function, inputs)
