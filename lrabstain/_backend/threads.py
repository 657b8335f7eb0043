"""Splits rows over threads, in chunks that do not depend on the number of threads."""

from __future__ import annotations

import operator
import os
import threading
from collections import deque
from collections.abc import Callable
from functools import cache
from typing import TypeVar

from lrabstain._backend.cgroups import cpu_limits

# Work is counted in array entries touched, or roughly in nanoseconds. A chunk is long enough to
# hide the cost of a call, and short enough to stay in the cache and to let Ctrl-C through.
CHUNK_WORK = 1 << 20
_FEWEST_CHUNKS_TO_SHARE = 4

_Result = TypeVar("_Result")
_requested: int | None = None
_worker = threading.local()


def set_num_threads(n_threads: int | None) -> None:
    """Set how many threads a large batch may use; None restores the default.

    Results are bit-identical for every number of threads.
    """
    global _requested
    if n_threads is not None and operator.index(n_threads) < 1:
        raise ValueError(f"n_threads must be at least 1, not {n_threads}.")
    _requested = n_threads


def get_num_threads() -> int:
    """Return how many threads a large batch may use.

    The default is `LRABSTAIN_NUM_THREADS`, or else the CPUs that affinity and cgroup quotas allow,
    capped by `OMP_NUM_THREADS` and `SLURM_CPUS_PER_TASK`.
    """
    if _requested is not None:
        return _requested
    if text := os.environ.get("LRABSTAIN_NUM_THREADS", "").strip():
        if not text.isdecimal() or int(text) < 1:
            raise ValueError(f"LRABSTAIN_NUM_THREADS must be a positive integer, not {text!r}.")
        return int(text)
    # OpenMP allows a list, one number per level of nesting.
    caps = (
        os.environ.get(name, "").split(",")[0].strip()
        for name in ("OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK")
    )
    affinity = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0
    return min([_usable_cpus(affinity), *(int(c) for c in caps if c.isdecimal() and int(c))])


@cache
def _usable_cpus(affinity: int) -> int:
    """Read the quotas again whenever the affinity changes."""
    return min([affinity or os.cpu_count() or 1, *cpu_limits()])


def row_chunks(n_rows: int, row_work: float) -> list[slice]:
    """Cut rows into slices of about equal work."""
    size = max(1, int(CHUNK_WORK / max(row_work, 1)))
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def map_rows(task: Callable[[slice], _Result], n_rows: int, row_work: float) -> list[_Result]:
    """Call `task` on each chunk of rows, on threads if that pays, and list the results in order."""
    chunks = row_chunks(n_rows, row_work)
    small = len(chunks) < 2 or n_rows * row_work < _FEWEST_CHUNKS_TO_SHARE * CHUNK_WORK
    if small or hasattr(_worker, "busy") or (n_threads := get_num_threads()) == 1:
        return [task(rows) for rows in chunks]
    return _shared(task, chunks, min(n_threads, len(chunks)))


def _shared(task: Callable[[slice], _Result], chunks: list[slice], n_threads: int) -> list[_Result]:
    """Work through the chunks on threads that end with the call, as others would hang a fork.

    An executor would refuse to work once the main thread has ended.
    """
    waiting = deque(enumerate(chunks))
    results: dict[int, _Result] = {}
    errors: dict[int, Exception] = {}

    def work() -> None:
        _worker.busy = True
        while True:
            try:
                index, rows = waiting.popleft()
            except IndexError:
                return
            try:
                results[index] = task(rows)
            except Exception as error:
                errors[index] = error
                waiting.clear()

    helpers = [threading.Thread(target=work) for _ in range(n_threads - 1)]
    try:
        for helper in helpers:
            helper.start()
        work()
    finally:
        waiting.clear()
        vars(_worker).clear()
        for helper in filter(threading.Thread.is_alive, helpers):
            helper.join()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(chunks))]
