"""Plackett-Luce marginals. Weights are positive and at most 2**1022."""

import numpy as np

from lrabstain._types import Bools, Floats
from lrabstain.kernels._jit import kernel
from lrabstain.kernels._machine import (
    neighbor_double,
    store_4_sums_below,
    store_16_sums_below,
    store_shares,
)

BLOCK = 512


@kernel
def plackett_luce_pairwise(weights: Floats, P: Floats) -> None:
    """Set `P[r, i, j]` to `weights[r, i] / (weights[r, i] + weights[r, j])`."""
    n, m = weights.shape
    for r in range(n):
        for i in range(m):
            own = weights[r, i]
            to = (r * m + i) * m
            if m < 4:
                for j in range(m):
                    P[r, i, j] = own / (own + weights[r, j])
                continue
            # The last four overlap the ones before, so no scalar loop has to finish the row.
            j = 0
            while j < m - 4:
                store_shares(P, to + j, own, weights, r * m + j)
                j += 4
            store_shares(P, to + m - 4, own, weights, r * m + m - 4)


@kernel
def plackett_luce_partial_order(weights: Floats, q: float, relation: Bools) -> None:
    """Set `relation` to exactly `P > q`, for q in [0.5, 1], without dividing once per pair."""
    n, m = weights.shape
    block = max(1, BLOCK // max(m, 1))
    bars = np.empty(block * m)
    flat = weights.reshape(n * m)
    for first in range(0, n, block):
        rows = min(block, n - first)
        owns = flat[first * m : (first + rows) * m]
        # The least sum for which own / sum > q fails lies within one step of own / q.
        for k in range(rows * m):
            own = owns[k]
            guess = own / q
            steps = (own / guess > q) + (own / neighbor_double(guess, -1) > q) - 1
            bars[k] = neighbor_double(guess, steps)
        for r in range(rows):
            start = (first + r) * m
            for i in range(m):
                own, bar = owns[np.uint64(r * m + i)], bars[np.uint64(r * m + i)]
                to = (start + i) * m
                j = 0
                if m >= 16:
                    while j < m - 16:
                        store_16_sums_below(relation, to + j, own, weights, start + j, bar)
                        j += 16
                    store_16_sums_below(relation, to + m - 16, own, weights, start + m - 16, bar)
                elif m >= 4:
                    while j < m - 4:
                        store_4_sums_below(relation, to + j, own, weights, start + j, bar)
                        j += 4
                    store_4_sums_below(relation, to + m - 4, own, weights, start + m - 4, bar)
                else:
                    for j in range(m):
                        relation[first + r, i, j] = own + weights[first + r, j] < bar
