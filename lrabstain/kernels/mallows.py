"""Mallows marginals in closed form, and their arrangement around each row's centre."""

import numpy as np

from lrabstain._types import Floats, Indices
from lrabstain.kernels._jit import kernel


@kernel
def kendall_gaps(decay: Floats, ahead: Floats) -> None:
    """Set `ahead[r, d]` to the chance that labels d apart keep their order, from exp(-theta)."""
    n, m = ahead.shape
    for r in range(n):
        power, bracket, brackets, chance = 1.0, 1.0, 0.0, 0.5
        if m > 0:
            ahead[r, 0] = chance
        for d in range(m - 1):
            # Sums of positive terms: the textbook difference loses every digit for small theta.
            power = power * decay[r] if power > 1e-100 else 0.0
            brackets += bracket
            chance = max(chance, 1 - power * brackets / (bracket * (bracket + power)))
            ahead[r, d + 1] = chance
            bracket += power


@kernel
def gap_pairwise(ahead: Floats, place: Indices, P: Floats) -> None:
    """Fill `P[r]` from the chances `ahead[r]` by gap, for the centre's 0-based `place[r]`."""
    n, m = place.shape
    by_gap = np.empty(2 * m)
    for r in range(n):
        for d in range(m):
            by_gap[np.uint64(m - d)] = 1 - ahead[r, d]
            by_gap[np.uint64(m + d)] = ahead[r, d]
        # Two lines at a time share the loop; with an odd M, the last is written twice.
        for pair in range((m + 1) // 2):
            i, k = np.uint64(2 * pair), np.uint64(min(2 * pair + 1, m - 1))
            shift, next_shift = np.uint64(m) - place[r, i], np.uint64(m) - place[r, k]
            for j in range(m):
                other = place[r, j]
                P[r, i, j], P[r, k, j] = by_gap[shift + other], by_gap[next_shift + other]


@kernel
def table_pairwise(tables: Floats, which: Indices, place: Indices, P: Floats) -> None:
    """Fill `P[r]` from `tables[which[r]]`, which is indexed by the centre's 0-based `place[r]`."""
    n, m = place.shape
    for r in range(n):
        table = which[r]
        for i in range(m):
            own = place[r, i]
            for j in range(m):
                P[r, i, j] = tables[table, own, place[r, j]]
