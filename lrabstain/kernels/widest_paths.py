"""Widest paths, whose weakest edge is strongest. Where there is none, the width is 1/2."""

import numpy as np

from lrabstain._types import Floats, Indices, Words
from lrabstain.kernels._jit import inlined, kernel
from lrabstain.kernels._machine import lowest_bit, widen_16

ONE = np.uint64(1)
LANES = 16


@kernel
def widest_paths(P: Floats, widest: Floats) -> None:
    """Set `widest[r]` to the widths of the widest paths in `P[r]`, by Floyd and Warshall's method.

    Rows go side by side in vectors, which suits many matrices of few labels.
    """
    n, m, _ = P.shape
    size = m * m
    lanes, source, target = np.empty((size, LANES)), P.reshape(n, size), widest.reshape(n, size)
    for first in range(0, n, LANES):
        rows = min(LANES, n - first)
        for r in range(LANES):
            # Spare lanes repeat the last row.
            row = np.uint64(first + min(r, rows - 1))
            for pair in range(size):
                lanes[pair, r] = max(source[row, pair], 0.5)
        for k in range(m):
            for i in range(m):
                for j in range(m * (i != k)):
                    widen_16(lanes, (i * m + j) * LANES, (i * m + k) * LANES, (k * m + j) * LANES)
        for r in range(rows):
            row = np.uint64(first + r)
            for pair in range(size):
                target[row, pair] = lanes[pair, r]


@inlined
def _words_with_more(sets: Words, own: np.uint64, other: np.uint64, found: Words) -> np.uint64:
    """List the words in which one set has labels that another lacks, without a branch."""
    count = np.uint64(0)
    for w in range(sets.shape[1]):
        found[count] = w
        count += np.uint64(sets[own, w] & ~sets[other, w] != 0)
    return count


@kernel
def add_paths(edge: Indices, width: Floats, after: Words, before: Words, widest: Floats) -> None:
    """Add edges `i * M + j` by falling width, and give that width to the pairs that each connects.

    `after[i]` and `before[i]` are the sets of labels that i reaches and is reached from, itself
    included, at one bit each. `widest` starts with the edges' own widths. No pair is written
    twice, which suits one matrix of many labels.
    """
    m, words = after.shape
    source_words, target_words = np.empty(words + 1, np.uint64), np.empty(words + 1, np.uint64)
    for e in range(len(edge)):
        i, j = edge[e] // np.uint32(m), edge[e] % np.uint32(m)
        for a in range(_words_with_more(before, i, j, source_words)):
            w = source_words[a]
            sources = before[i, w] & ~before[j, w]
            while sources:
                bit = lowest_bit(sources)
                sources &= sources - ONE
                source = np.uint64(64) * w + bit
                for b in range(_words_with_more(after, j, source, target_words)):
                    v = target_words[b]
                    targets = after[j, v] & ~after[source, v]
                    after[source, v] |= targets
                    while targets:
                        target = np.uint64(64) * v + lowest_bit(targets)
                        targets &= targets - ONE
                        before[target, w] |= ONE << bit
                        if source != i or target != j:
                            widest[source, target] = width[e]


@kernel
def keep_wider(P: Floats, widest: Floats) -> None:
    """Turn `widest[r]`, in place, into the wider direction of each pair and its complement.

    Equal widths give 1/2. A pair for which that changes no threshold keeps its values from `P[r]`.
    """
    n, m, _ = P.shape
    for r in range(n):
        for i in range(m):
            widest[r, i, i] = min(P[r, i, i], 0.5)
            for j in range(i):
                forward, backward = widest[r, i, j], widest[r, j, i]
                there = forward if forward > backward else 1 - backward
                back = backward if backward > forward else 1 - forward
                there, back = (0.5, 0.5) if forward == backward else (there, back)
                own, other = P[r, i, j], P[r, j, i]
                same = (max(there, 0.5) == max(own, 0.5)) & (max(back, 0.5) == max(other, 0.5))
                widest[r, i, j], widest[r, j, i] = (own, other) if same else (there, back)
