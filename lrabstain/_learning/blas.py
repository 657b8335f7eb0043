"""Keeps BLAS to one thread, as its rounding depends on how many it uses."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

# The limit is the whole process's, so the first thread in sets it and the last one out lifts it.
_lock, _limit, _users = threading.Lock(), ExitStack(), 0


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold the limit for the length of a `with` statement."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
