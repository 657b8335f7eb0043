"""Puts columns of numbers on one scale."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from lrabstain._learning.features import as_dense
from lrabstain._types import Floats

# A column is left linear within this many spreads of its median.
_LINEAR_RANGE = 3.0
# A narrower column counts as constant: dividing by its spread could overflow.
_SMALLEST_RANGE = 1e-280
_LEVELS = (np.arange(100) + 0.5) / 100


class Scale(NamedTuple):
    """Each column's centre and spread."""

    center: Floats
    spread: Floats

    @classmethod
    def of(cls, X: Any, weight: Floats) -> Scale:
        """Take the mean, and the standard deviation over the root of the share that is not zero.

        The divisor keeps a rare category or word from being blown up. A constant column has an
        infinite spread, so that it counts for nothing.
        """
        share = weight / weight.sum()
        if sparse.issparse(X):
            low, high = X.min(axis=0).toarray().ravel(), X.max(axis=0).toarray().ravel()
        else:
            low, high = X.min(axis=0), X.max(axis=0)
        # Squares are taken in units of the largest value, where they cannot overflow.
        varies = high > low + _SMALLEST_RANGE
        unit = np.where(varies, np.maximum(high, -low), 1)
        X = X * (varies / unit)
        center, filled = X.T @ share, (X != 0).T @ share
        if sparse.issparse(X):
            X = X.tocsr()
            X.data = np.where(X.data != 0, X.data - center[X.indices], 0)
            variance = (X**2).T @ share + center**2 * np.where(filled < 1 - 1e-12, 1 - filled, 0)
        else:
            variance = ((X - center) ** 2).T @ share
        spread = unit * np.sqrt(variance / np.maximum(filled, 1e-300))
        return cls(center * unit, np.where(spread > 0, spread, np.inf))


class Normalizer:
    """Puts columns on one scale, in a way that outliers and heavy tails do not upset.

    Tails are drawn in logarithmically, and a heavy-tailed column gets a second one with the normal
    scores of its ranks.
    """

    def __init__(self, X: Any, weight: Floats) -> None:
        X = as_dense(X)
        lowest, lower, self._median, upper, highest = np.quantile(
            X, [0.05, 0.25, 0.5, 0.75, 0.95], axis=0, method="nearest"
        )
        spread = Scale.of(X, weight).spread
        # The ranges between quantiles come into play only where outliers inflate the spread.
        self._spread = np.where(highest > lowest, np.minimum(spread, highest - lowest), spread)
        heavy = np.flatnonzero(
            (upper > lower) & (spread > 1.5 * (upper - lower)) & (spread < np.inf)
        )
        self._ranked = {place: _normal_scores(X[:, place]) for place in heavy}
        self._scale = Scale.of(self._tamed(X), weight)

    def _tamed(self, X: Floats) -> Floats:
        with np.errstate(over="ignore"):
            Z = np.clip((X / 2 - self._median / 2) / self._spread * 2, -1e30, 1e30)
        far = np.abs(Z) > _LINEAR_RANGE
        Z[far] = np.copysign(_LINEAR_RANGE + np.log1p(np.abs(Z[far]) - _LINEAR_RANGE), Z[far])
        ranked = [np.interp(X[:, place], *table) for place, table in self._ranked.items()]
        return np.column_stack([Z, *ranked])

    def __call__(self, X: Any) -> Floats:
        Z = (self._tamed(as_dense(X)) - self._scale.center) / self._scale.spread
        return np.ascontiguousarray(Z)


def _normal_scores(column: Floats) -> tuple[Floats, Floats]:
    """Return some of a column's values, and the normal quantiles of their ranks."""
    values, level = np.unique(np.quantile(column, _LEVELS, method="nearest"), return_inverse=True)
    return values, ndtri(np.bincount(level, _LEVELS) / np.bincount(level))
