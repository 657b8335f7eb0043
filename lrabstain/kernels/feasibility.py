"""The least threshold without a cycle: the largest, over all cycles, of the weakest edge."""

import numpy as np

from lrabstain._types import Floats
from lrabstain.kernels._jit import inlined, kernel
from lrabstain.kernels._machine import widen_16

ONE = np.uint64(1)
ELIMINATION_LABELS, LANES = 16, 16


@inlined
def _eliminate(P: Floats, q: float, feasible: Floats) -> None:
    """Replace each label in turn by the widest paths through it, with rows side by side in vectors.

    That is cubic, but it has no branches to mispredict, which wins for few labels.
    """
    n, m, _ = P.shape
    widest = np.empty((m, m, LANES))
    for first in range(0, n, LANES):
        rows = min(LANES, n - first)
        for i in range(m):
            for j in range(m):
                # Spare lanes repeat the last row.
                for r in range(LANES):
                    widest[i, j, r] = (
                        P[np.uint64(first + min(r, rows - 1)), i, j] if i != j else 0.0
                    )
        for k in range(m - 1, 0, -1):
            for i in range(k):
                for j in range(k):
                    widen_16(widest, (i * m + j) * LANES, (i * m + k) * LANES, (k * m + j) * LANES)
        for r in range(rows):
            level = q
            for i in range(m):
                level = max(level, widest[i, i, r])
            feasible[np.uint64(first + r)] = level


@kernel
def min_feasible_threshold(P: Floats, q: float, feasible: Floats) -> None:
    """Find the least threshold from q up at which `P[r]`, off its diagonal, has no cycle.

    A depth-first search raises the threshold to the weakest edge of each cycle that it meets.
    """
    n, m, _ = P.shape
    if m <= ELIMINATION_LABELS:
        _eliminate(P, q, feasible)
        return
    path, resume = np.empty(m, np.uint64), np.empty(m, np.uint64)
    depth_of = np.empty(m, np.int64)
    strength, floor = np.empty(m), np.empty(m)
    for r in range(n):
        level = q
        for v in range(m):
            resume[v], depth_of[v], floor[v] = 0, -1, 0.0
        for root in range(m):
            if floor[root] > 0:
                continue
            path[0], depth_of[root], top = root, 0, 0
            while top >= 0:
                v = path[np.uint64(top)]
                u = resume[v]
                # A finished label has a floor above every probability: one test, one branch.
                while u < np.uint64(m) and not P[r, v, u] > max(level, floor[u]):
                    u += ONE
                resume[v] = u
                if u == np.uint64(m):
                    floor[v] = 2.0
                    top -= 1
                elif u == v:
                    resume[v] = u + ONE
                elif depth_of[u] < 0:
                    strength[np.uint64(top)] = P[r, v, u]
                    top += 1
                    path[np.uint64(top)], depth_of[u] = u, top
                else:
                    weakest, cut = P[r, v, u], top
                    for k in range(depth_of[u], top):
                        cut = k if strength[np.uint64(k)] < weakest else cut
                        weakest = min(weakest, strength[np.uint64(k)])
                    level = max(level, weakest)
                    while top > cut:
                        depth_of[path[np.uint64(top)]] = -1
                        top -= 1
        feasible[r] = level
