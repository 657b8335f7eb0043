"""Operations on rank vectors."""

import numpy as np

from lrabstain._types import Bools, Floats, Indices
from lrabstain.kernels._jit import kernel


@kernel
def places(keys: Floats, place: Indices, strict: Bools) -> None:
    """Give each label its 0-based place by rising key, ties by label, in M**2 steps.

    `strict` says that a row had no tie and no NaN. With NaN, its places are no permutation.
    """
    n, m = keys.shape
    for r in range(n):
        total = 0
        for i in range(m):
            key = keys[r, i]
            below = 0
            for j in range(m):
                below += keys[r, j] < key
            place[r, i] = below
            total += below + (key == key)
        strict[r] = total == m * (m + 1) // 2
        if not strict[r]:
            for i in range(m):
                for j in range(i):
                    place[r, i] += keys[r, j] == keys[r, i]


@kernel
def whole_places(ranks: Floats, place: Indices, whole: Bools) -> None:
    """Read off the 0-based places of the rows that hold just 1 to M, or 0 to M - 1, in M steps.

    `whole` says which rows do; the others' places are no permutation.
    """
    n, m = ranks.shape
    seen_in = np.empty(m + 2, np.int64)
    for slot in range(m + 2):
        seen_in[slot] = -1
    for r in range(n):
        faults = 0
        for j in range(m):
            rank = ranks[r, j]
            slot = np.int64(rank if 0 <= rank <= m else m + 1.0)
            faults += (slot != rank) + (seen_in[np.uint64(slot)] == r)
            seen_in[np.uint64(slot)], place[r, j] = r, slot
        first = np.uint32(seen_in[0] != r)
        whole[r] = faults == 0 and seen_in[m + 1] != r and (first or seen_in[m] != r)
        for j in range(m):
            place[r, j] -= first


@kernel
def invert(place: Indices, order: Indices) -> None:
    """Turn 0-based rank vectors, which must be permutations, into orders, or back."""
    n, m = place.shape
    for r in range(n):
        for j in range(m):
            order[r, place[r, j]] = j


@kernel
def vote_fractions(ranks: Floats, P: Floats) -> None:
    """Set `P[r, i, j]` to the share of the rankings `ranks[r]` that put i before j.

    A tie is half a vote, NaN is no vote, and a pair without votes gets 1/2.
    """
    n, k, m = ranks.shape
    counted = np.empty(m)
    for r in range(n):
        for i in range(m):
            for j in range(m):
                P[r, i, j] = 0.0
                counted[j] = 0.0
            for voter in range(k):
                own = ranks[r, voter, i]
                for j in range(m):
                    other = ranks[r, voter, j]
                    halves = (1.0 if own < other else 0.0) + (1.0 if own <= other else 0.0)
                    P[r, i, j] += halves
                    counted[j] += 2.0 if own + other >= 0 else 0.0
            for j in range(m):
                P[r, i, j] = P[r, i, j] / counted[j] if counted[j] > 0 else 0.5
