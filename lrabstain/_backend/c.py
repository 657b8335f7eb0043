"""The C backend: wraps a function of csrc/ so that it takes arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lrabstain._backend._csrc import ffi, lib
from lrabstain._backend.signatures import parameters

_C_TYPES = {"float64": "double", "bool": "uint8_t", "uint32": "uint32_t", "uint64": "uint64_t"}


def load(kernel: str) -> Callable[[tuple[int, ...], tuple[Any, ...]], None]:
    """Return a function that runs `kernel` on checked sizes and arguments."""
    function = getattr(lib, f"lr_{kernel}")
    from_buffer = ffi.from_buffer
    pointers = [
        (position, ffi.typeof(f"{_C_TYPES[parameter.dtype.name]}[]"), parameter.written)
        for position, parameter in enumerate(parameters(kernel))
        if parameter.axes
    ]

    def call(sizes: tuple[int, ...], arguments: tuple[Any, ...]) -> None:
        values = list(arguments)
        for position, c_type, written in pointers:
            values[position] = from_buffer(c_type, values[position], written)
        status = function(*sizes, *values)
        if status == lib.LR_OUT_OF_MEMORY:
            raise MemoryError(f"{kernel} could not allocate its working space.")
        if status != lib.LR_OK:
            raise ValueError(f"{kernel} refused the sizes {sizes}.")

    return call
