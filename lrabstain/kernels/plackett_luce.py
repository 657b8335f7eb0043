"""Plackett-Luce marginals. Weights are positive and at most 2**1022."""

import numpy as np

from lrabstain._types import Bools, Floats
from lrabstain.kernels._jit import kernel
from lrabstain.kernels._machine import neighbor_double, store_32_below, store_shares

BLOCK = 1024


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
    padded = (m + 31) // 32 * 32
    block = max(1, BLOCK // max(padded, 1))
    cutoffs, tiles = np.empty(block * m), np.empty(block * padded)
    for k in range(block * padded):
        tiles[k] = 0.0
    flat = weights.reshape(n * m)
    for first in range(0, n, block):
        rows = min(block, n - first)
        for k in range(rows * m):
            # The least sum for which own / sum > q fails lies within one step of own / q.
            own = flat[np.uint64(first * m + k)]
            guess = own / q
            bar = neighbor_double(
                guess, (own / guess > q) + (own / neighbor_double(guess, -1) > q) - 1
            )
            # Sums round up to it from halfway, or just after. All these differences are exact.
            before = neighbor_double(bar, -1)
            halfway = (before - own) + (bar - before) / 2
            cutoffs[k] = (
                0.0 if bar <= own else neighbor_double(halfway, np.int64(own + halfway < bar))
            )
        for r in range(rows):
            for j in range(m):
                slot = r * padded + (j & ~31) + (j & 7) * 4 + (j >> 3 & 3)
                tiles[np.uint64(slot)] = flat[np.uint64((first + r) * m + j)]
        for r in range(rows):
            for i in range(m):
                cutoff, to = cutoffs[np.uint64(r * m + i)], ((first + r) * m + i) * m
                # The padding spills into the next line, which is written afterwards.
                done = 0
                while done < m and to + done + 32 <= n * m * m:
                    store_32_below(relation, to + done, tiles, r * padded + done, cutoff)
                    done += 32
                while done < m:
                    relation[first + r, i, np.uint64(done)] = (
                        weights[first + r, np.uint64(done)] < cutoff
                    )
                    done += 1
