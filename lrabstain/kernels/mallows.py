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
        for d in range(m):
            ahead[r, d] = chance
            # Sums of positive terms: the textbook difference loses every digit for small theta.
            power = power * decay[r] if power > 1e-100 else 0.0
            brackets += bracket
            chance = max(chance, 1 - power * brackets / (bracket * (bracket + power)))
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
        for i in range(m):
            shift = np.uint64(m) - place[r, i]
            for j in range(m):
                P[r, i, j] = by_gap[shift + place[r, j]]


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
