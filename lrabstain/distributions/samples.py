"""The data of a batch of fits."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lrabstain._checks import as_weights
from lrabstain._types import Array, Floats
from lrabstain.chains import Chains, Members, Targets
from lrabstain.comparisons import Comparisons
from lrabstain.rankings import as_ranks, whole_places

_MERGED_LABELS = 6


class Samples(NamedTuple):
    """The data of a batch of fits. Fit r learns from the instances `member[r]`, by `weight[r]`."""

    targets: Targets
    chains: Chains
    member: Array
    weight: Floats

    @classmethod
    def of(
        cls, ranks: ArrayLike | Comparisons, sample_weight: ArrayLike | None
    ) -> tuple[Samples, tuple[int, ...]]:
        """Check what a `fit` was given; also return the shape of the batch of fits."""
        if isinstance(ranks, Comparisons):
            weight = np.ascontiguousarray(ranks.pooled_weight(sample_weight))
            pooled = Chains.of_pairs([0, len(weight)], ranks.winner, ranks.loser, weight)
            return cls(ranks, pooled, np.zeros((1, 1), np.uint32), np.ones((1, 1))), ()
        array = np.atleast_2d(as_ranks(ranks))
        batch, (n, m) = array.shape[:-2], array.shape[-2:]
        shared = sample_weight is not None and np.shape(sample_weight) == (n,)
        weight = as_weights(sample_weight, (n,) if shared else (*batch, n))
        rows = array.reshape(-1, m)
        if not batch and m <= _MERGED_LABELS and n > 4 * math.factorial(m):
            rows, weight = _merged(rows, weight)
            n = len(rows)
        member = np.arange(len(rows), dtype=np.uint32).reshape(int(np.prod(batch)), n)
        weight = np.broadcast_to(weight, (*batch, n)).reshape(member.shape)
        return cls(rows, Chains.of(rows), member, weight), batch

    @property
    def n_labels(self) -> int:
        return self.targets.shape[1]

    def members(self, fits: slice | Array = slice(None)) -> Members:
        """Return what some of the fits learn from, as kernels take it."""
        return Members.of(self.member[fits], self.weight[fits])


def _merged(ranks: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Count each complete ranking once, with its total weight."""
    if (place := whole_places(ranks)) is None:
        return ranks, weight
    m = ranks.shape[1]
    digits = m ** np.arange(m)
    total = np.bincount(place @ digits, weight)
    codes = np.flatnonzero(total)
    return (codes[:, None] // digits % m).astype(np.float64), total[codes].astype(np.float64)
