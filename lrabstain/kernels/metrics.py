"""Counts of right and wrong decisions. Pairs that the truth ties or omits count in neither."""

import numpy as np

from lrabstain._types import Bools, Floats, Indices
from lrabstain.kernels._jit import kernel


@kernel
def count_agreements(ranks: Floats, relation: Bools, counts: Floats) -> None:
    """Set `counts[r]` to the concordant pairs, the discordant pairs and the pairs truly ordered."""
    n, m = ranks.shape
    for r in range(n):
        concordant, discordant, ordered = 0, 0, 0
        for i in range(m):
            own = ranks[r, i]
            for j in range(m):
                concordant += relation[r, i, j] & (own < ranks[r, j])
                discordant += relation[r, i, j] & (own > ranks[r, j])
                ordered += own < ranks[r, j]
        counts[r, 0], counts[r, 1], counts[r, 2] = concordant, discordant, ordered


@kernel
def count_by_threshold(
    ranks: Floats,
    P: Floats,
    row_weight: Floats,
    bounds: Floats,
    first_bin: Indices,
    counts: Floats,
    ordered: Floats,
) -> None:
    """Add each truly ordered pair's weight to `counts[r, bin]`: right way round, then wrong way.

    The bin of a probability is the number of `bounds` below it; they rise, and end in infinity.
    With G + 1 entries, G a power of two, `first_bin[g]` is the bin of g / G. `ordered[r]` gains
    the weight of all those pairs. If the outputs have a single row, all rows add to it.
    """
    n, m = ranks.shape
    cells = np.float64(len(first_bin) - 1)
    for r in range(n):
        tally, weight = np.uint64(r if len(counts) > 1 else 0), row_weight[r]
        pairs = 0
        for i in range(m):
            own = ranks[r, i]
            for j in range(i):
                other = ranks[r, j]
                if not (own < other or own > other):
                    continue
                pairs += 1
                forward, backward = P[r, i, j], P[r, j, i]
                likelier, other_way = max(forward, backward), min(forward, backward)
                wrong = np.uint64((own < other) != (forward > backward))
                found = np.uint64(first_bin[np.uint64(np.int64(likelier * cells))])
                while likelier > bounds[found]:
                    found += np.uint64(1)
                counts[tally, found, wrong] += weight
                # Only a P that is not reciprocal can pass a threshold both ways.
                if other_way > bounds[0]:
                    while not other_way > bounds[found - np.uint64(1)]:
                        found -= np.uint64(1)
                    counts[tally, found, np.uint64(1) - wrong] += weight
        ordered[tally] += weight * pairs
