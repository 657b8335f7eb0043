"""The logistic loss on differences of scores, which trains the score models."""

import math

import numpy as np

from lrabstain._types import Bools, Floats, Indices, Words
from lrabstain.kernels._jit import kernel

ONE = np.uint64(1)
WIDEST_GAP = 50.0


@kernel
def pairwise_logistic(
    instance: Indices,
    instance_start: Words,
    order_start: Words,
    order_weight: Floats,
    label: Indices,
    tie_end: Words,
    weights: Floats,
    in_logs: Bools,
    gradient: Floats,
    curvature: Floats,
    loss: Floats,
) -> None:
    """Set row r's loss over the pairs of `instance[r]`, and two derivatives in each score.

    `weights` is `exp(scores)`, spanning at most exp(300) in a row, or in the rows `in_logs` the
    scores themselves. A tied pair is half a win each way, unless it is last and below some label:
    then it is left out. The orders are laid out as for `count_wins`.
    """
    n, m = weights.shape
    for r in range(n):
        total, wide = 0.0, in_logs[r]
        for i in range(m):
            gradient[r, i], curvature[r, i] = 0.0, 0.0
        for c in range(instance_start[instance[r]], instance_start[instance[r] + ONE]):
            weight, stop, likelihood = order_weight[c], order_start[c + ONE], 1.0
            start = order_start[c]
            for a in range(start, stop):
                if tie_end[a] == stop and tie_end[start] != stop:
                    break
                i, slope, variance = label[a], 0.0, 0.0
                own, strict = weights[r, i], tie_end[a]
                for b in range(np.uint64(a) + ONE, stop):
                    j = label[b]
                    first, second = own, weights[r, j]
                    if wide:
                        gap = own - second
                        # Beyond this gap the loss is linear, to the last digit.
                        capped = min(max(gap, -WIDEST_GAP), WIDEST_GAP)
                        excess = abs(gap - capped) / 2 if b < strict else max(capped - gap, 0.0)
                        total += weight * excess
                        first, second = math.exp(capped), 1.0
                    inverse = 1 / (first + second)
                    won, lost = first * inverse, second * inverse
                    surprise, chance = lost, won
                    if b < strict:
                        surprise, chance = lost - 0.5, math.sqrt(won * lost)
                    gradient[r, j] += weight * surprise
                    curvature[r, j] += weight * (won * lost)
                    slope += surprise
                    variance += won * lost
                    # One logarithm serves many pairs.
                    likelihood *= chance
                    if likelihood < 1e-150:
                        total -= weight * math.log(likelihood)
                        likelihood = 1.0
                gradient[r, i] -= weight * slope
                curvature[r, i] += weight * variance
            total -= weight * math.log(likelihood)
        loss[r] = total
