"""Calls the kernels from your own parallel, fast-math Numba loop."""

import numba
import numpy as np

import lrabstain as lr
from lrabstain import kernels


@numba.njit(parallel=True, fastmath=True)
def agreement(weights, ranks, q):
    """Count each row's concordant, discordant and truly ordered pairs, keeping no matrices."""
    n, m = weights.shape
    counts = np.empty((n, 3))
    for row in numba.prange(n):
        # Kernels take a batch, so one row is a slice of length one.
        relation = np.empty((1, m, m), np.bool_)
        kernels.plackett_luce_partial_order(weights[row : row + 1], q, relation)
        kernels.count_agreements(ranks[row : row + 1], relation, counts[row : row + 1])
    return counts


def main():
    rng = np.random.default_rng(0)
    # Small whole weights put many pairs exactly at the threshold, where fast math would show.
    weights = rng.integers(1, 10, (10_000, 20)).astype(float)
    ranks = lr.PlackettLuce(weights).sample(rng=rng).astype(float)
    ranks[rng.random(ranks.shape) < 0.2] = np.nan
    right, wrong, ordered = agreement(weights, ranks, 0.6).sum(axis=0)

    decided = weights[:, :, None] / (weights[:, :, None] + weights[:, None, :]) > 0.6
    before = ranks[:, :, None] < ranks[:, None, :]
    print(f"kernels: {right:.0f} right, {wrong:.0f} wrong, of {ordered:.0f}")
    expected = (decided & before).sum(), (decided & before.transpose(0, 2, 1)).sum(), before.sum()
    print("NumPy:   {} right, {} wrong, of {}".format(*expected))


if __name__ == "__main__":
    main()
