"""The Numba backend: compiles a kernel, on first use, for its one signature."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba

from lrabstain import kernels
from lrabstain._backend.signatures import parameters
from lrabstain.kernels._jit import OPTIONS

if numba.config.DISABLE_JIT:
    raise ImportError("Numba's compiler is switched off")


def load(kernel: str) -> Callable[[tuple[int, ...], tuple[Any, ...]], None]:
    """Return a function that runs `kernel` on checked sizes and arguments."""
    # Inputs are declared read-only: such a signature takes writable arrays too.
    signature = tuple(
        numba.types.Array(numba.from_dtype(dtype), len(axes), "C", readonly=not written)
        if axes
        else numba.from_dtype(dtype)
        for _, dtype, axes, written in parameters(kernel)
    )
    function = numba.njit(signature, **OPTIONS)(getattr(kernels, kernel).py_func)
    return lambda _sizes, arguments: function(*arguments)
