"""The limits of Linux's control groups, of which any level above a process may set one."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator

ROOT, MEMBERSHIP = "/sys/fs/cgroup", "/proc/self/cgroup"


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="surrogateescape") as file:
            return file.read()
    except OSError:
        return ""


def _folders(controller: str) -> Iterator[str]:
    """Yield this process's group and those above it, in version 2 and in version 1."""
    for line in _read(MEMBERSHIP).splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers == "" or controller in controllers.split(","):
            # Controllers that are mounted together may be found under either name.
            for mount in {controllers, controllers and controller}:
                levels = group.strip("/").split("/")
                for depth in range(len(levels) + 1):
                    yield os.path.join(ROOT, mount, *levels[:depth])


def memory_limits() -> Iterator[int]:
    """Yield each limit in bytes."""
    for folder in _folders("memory"):
        for name in "memory.max", "memory.limit_in_bytes":
            if (text := _read(f"{folder}/{name}").strip()).isdecimal():
                yield int(text)


def cpu_limits() -> Iterator[int]:
    """Yield each quota in CPUs, rounded up."""
    for folder in _folders("cpu"):
        names = "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"
        numbers = " ".join(_read(f"{folder}/{name}") for name in names).split()
        if len(numbers) == 2 and numbers[0].isdecimal():
            yield math.ceil(int(numbers[0]) / int(numbers[1]))
