"""One position of the recursion over sets of placed labels. docs/mallows.md describes it.

A set is a bit mask over a window of labels, and `index[mask]` is its place among the sets of its
size. With `slide` 1 the window moves on by one label, which must by then be placed.
"""

import numpy as np

from lrabstain._types import Floats, Indices
from lrabstain.kernels._jit import inlined, kernel
from lrabstain.kernels._machine import lowest_bit

ONE = np.uint64(1)


@inlined
def _choices(subset: np.uint64, width: int, slide: np.uint64) -> np.uint64:
    return ONE if slide & ~subset else ~subset & (ONE << np.uint64(width)) - ONE


@kernel
def subset_layer(
    subsets: Indices, index: Indices, weights: Floats, slide: int, after: Floats, before: Floats
) -> None:
    """Find each set's weight of ways to finish, from those of the sets one label larger."""
    shift = np.uint64(slide)
    for s in range(len(subsets)):
        subset = np.uint64(subsets[s])
        free = _choices(subset, len(weights), shift)
        total = 0.0
        while free:
            j = lowest_bit(free)
            free &= free - ONE
            total += weights[j] * after[index[(subset | ONE << j) >> shift]]
        before[s] = total


@kernel
def subset_flows(
    subsets: Indices,
    index: Indices,
    weights: Floats,
    slide: int,
    after: Floats,
    reached: Floats,
    reached_next: Floats,
    flows: Floats,
) -> None:
    """Carry the weights `reached` one position on, adding to both outputs.

    `flows[i, j]` gains the weight of the rankings that put j here and i earlier, and `flows[j, j]`
    that of all that put j here.
    """
    width, shift = len(weights), np.uint64(slide)
    half = np.uint64((width + 1) // 2)
    halves = 1 << (width + 1) // 2
    # Flows are gathered by each half of the mask, and spread over its labels once at the end.
    gathered = np.empty((2, halves, width))
    for side in range(2):
        for mask in range(halves):
            for j in range(width):
                gathered[side, mask, j] = 0.0
    for s in range(len(subsets)):
        subset = np.uint64(subsets[s])
        free = _choices(subset, width, shift)
        lower, upper, own = subset & np.uint64(halves - 1), subset >> half, reached[s]
        while free:
            j = lowest_bit(free)
            free &= free - ONE
            target = index[(subset | ONE << j) >> shift]
            step = own * weights[j]
            flow = step * after[target]
            reached_next[target] += step
            gathered[0, lower, j] += flow
            gathered[1, upper, j] += flow
    for side in range(2):
        for mask in range(halves - 1, 0, -1):
            i = np.int64(lowest_bit(np.uint64(mask))) + side * np.int64(half)
            if i < width:
                for j in range(width):
                    flows[i, j] += gathered[side, mask, j]
                    gathered[side, mask & (mask - 1), j] += gathered[side, mask, j]
    for j in range(width):
        flows[j, j] += gathered[0, 0, j]
