"""How kernels are compiled: on first use, once for each machine, and without the GIL.

Numba renews a cached kernel when the kernel's own file changes, but not when a file that it imports does.
After editing a helper that other kernel files use, run `make clean`.
"""

import contextlib
import os
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba import types
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock as _compiler

NEWEST_CHECKED = (0, 68)
"""The last Numba known to load a kernel without the rest of its compiler."""

# No reference counts: a kernel allocates nothing, and atomic counting would slow every call of a helper.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

if hasattr(os, "register_at_fork"):  # a child forked while another thread compiles would wait for it for ever
    os.register_at_fork(before=_compiler.acquire, after_in_parent=_compiler.release, after_in_child=_compiler.release)


def inline[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """A helper that LLVM inlines into the kernels that call it."""
    helper = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    # Numba would compile it again for each constant that it is given, which LLVM folds in any case.
    template = helper.get_call_template
    helper.get_call_template = lambda arguments, keywords: template(tuple(map(types.unliteral, arguments)), keywords)
    return cast(Callable[P, T], helper)


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache of machine code, which would first import the whole compiler: a tenth of a small fit's time."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        if numba.version_info.short > NEWEST_CHECKED:
            return super().load_overload(signature, context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class Kernel[**P, T]:
    """A loop called from Python, whose first `inputs` arguments are arrays that it only reads.

    Numba would compile anew for each mix of C order, Fortran order and read-only flags. Declaring the inputs
    as read-only, and matrices with any strides, leaves one version for each element type.
    """

    def __init__(self, function: Callable[P, T], inputs: int) -> None:
        self.function, self.inputs = function, inputs
        self.versions: dict[tuple[Any, ...], Callable[..., T]] = {}

    def __call__(self, *arguments: P.args, **_: P.kwargs) -> T:
        inputs = [np.ascontiguousarray(x) if x.ndim == 1 else x for x in cast(Any, arguments[: self.inputs])]
        key = tuple([array.dtype for array in inputs])
        if key not in self.versions:
            with _compiler:
                self.versions[key] = self.versions.get(key) or self._compile(arguments)
        return self.versions[key](*inputs, *arguments[self.inputs :])

    def _compile(self, arguments: tuple[Any, ...]) -> Callable[..., T]:
        signature = [numba.typeof(argument) for argument in arguments]
        signature[: self.inputs] = [
            types.Array(array.dtype, array.ndim, "C" if array.ndim == 1 else "A", readonly=True)
            for array in signature[: self.inputs]
        ]
        dispatcher = numba.njit(**_OPTIONS)(self.function)
        with contextlib.suppress(RuntimeError):  # no folder is writable: compile in each process instead
            dispatcher._cache = _Cache(self.function)
        dispatcher.compile(tuple(signature))
        dispatcher.disable_compile()
        return cast(Callable[..., T], dispatcher)


def kernel[**P, T](inputs: int = 0) -> Callable[[Callable[P, T]], Kernel[P, T]]:
    """Make a `Kernel`. Arguments after the inputs must have the same types, and be contiguous, in every call."""
    return lambda function: Kernel(function, inputs)
