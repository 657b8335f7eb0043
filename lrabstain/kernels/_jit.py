"""The one way in which kernels are compiled."""

import os
from collections.abc import Callable
from typing import Any

import numba

OPTIONS = {
    "nogil": True,
    # Stated, because otherwise a caller's fastmath=True is inherited and NaN checks vanish.
    "fastmath": False,
    # Division by zero gives infinity, as in C, and divisions can be vectorised.
    "error_model": "numpy",
    # Numba's cache fails on a read-only install and has no lock, so users opt in to it.
    "cache": bool(os.environ.get("NUMBA_CACHE_DIR")),
}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` when it is first called."""
    return numba.njit(**OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a helper into its callers, which saves counting references to its arrays."""
    return numba.njit(**OPTIONS, inline="always")(function)
