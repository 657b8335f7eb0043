"""Refuses, before it starts, a job that would not fit in memory."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lrabstain._backend.cgroups import memory_limits
from lrabstain._backend.forking import no_fork

_ALWAYS_FITS = 1 << 27
USE_OUT = "Work on fewer rows at a time, or pass a memory map as `out=` where the call takes it."


def _limits() -> Iterator[int]:
    """Yield each known bound on this process's memory, in bytes."""
    if sys.platform == "win32":
        return
    with no_fork:
        import resource

    yield os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for kind in resource.RLIMIT_AS, resource.RLIMIT_DATA:
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            yield limit
    # A cgroup grants any allocation, and kills the process when the pages are touched.
    yield from memory_limits()


def require_memory(n_bytes: float, purpose: str, advice: str = USE_OUT) -> None:
    """Raise `MemoryError` if `purpose` needs more bytes than this process may have."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (limit := min(_limits(), default=math.inf)):
        raise MemoryError(
            f"{purpose} needs {n_bytes / 1e9:,.1f} GB, but this process may use only "
            f"{limit / 1e9:,.1f} GB. {advice}"
        )


def allocate(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Return an uninitialised array, or raise a clear `MemoryError`."""
    size = math.prod(shape)
    if size <= _ALWAYS_FITS // 8:
        return np.empty(shape, dtype)
    n_bytes, purpose = size * np.dtype(dtype).itemsize, f"An array of shape {shape}"
    require_memory(n_bytes, purpose)
    try:
        return np.empty(shape, dtype)
    except MemoryError:
        message = f"{purpose} needs {n_bytes / 1e9:,.1f} GB, which is more than is left."
        raise MemoryError(f"{message} {USE_OUT}") from None
