"""The loss that trains every score model, whatever form the preferences came in."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lrabstain._backend import run_rows
from lrabstain._types import Array, Floats, Indices
from lrabstain.chains import Chains, Targets

# The kernel takes exponentials of scores up to this size, and larger scores as they are.
_LARGEST_EXPONENT = 150.0


class Derivatives(NamedTuple):
    """Each row's loss, and its first and second derivative in each of the row's scores."""

    loss: Floats
    gradient: Floats
    curvature: Floats


class PairLoss:
    """The weighted logistic loss on the difference in score of each pair that a row orders.

    A pair tied above last place is half a win each way. A pair tied last is left out, as a top-k
    list says nothing about it.

    Attributes
    ----------
    weight
        Each row's sample weight.
    pairs
        Each row's weighted number of pairs.
    coverage
        The share of all pairs that the mean row lists, tied or not, up to 1.
    balance
        Each label's (wins - losses) / comparisons in each row, or 0 if it has no comparisons.
    """

    def __init__(self, targets: Targets, weight: Floats) -> None:
        self.chains, self.weight = Chains.of(targets, weight), weight
        self.n_rows, self.n_labels = targets.shape
        listed = float(self.chains.lengths @ (self.chains.lengths - 1)) / self.n_rows
        self.coverage = min(listed / max(self.n_labels * (self.n_labels - 1), 1), 1.0)
        self._row_work = 2 * listed + self.n_labels
        even = self(np.zeros(targets.shape), np.arange(self.n_rows, dtype=np.uint32))
        self.pairs = 2 * even.curvature.sum(axis=1)
        self.balance = -even.gradient / np.where(even.curvature > 0, 2 * even.curvature, 1)

    def __call__(self, scores: Array, rows: Indices) -> Derivatives:
        """Differentiate the loss of the instances `rows`, given one row of `scores` for each."""
        weights = np.array(scores, np.float64, order="C")
        if np.abs(weights).max(initial=0) <= _LARGEST_EXPONENT:
            np.exp(weights, out=weights)
        else:
            wide = np.flatnonzero(np.abs(weights).max(axis=1) > _LARGEST_EXPONENT)
            below_zero = weights[wide] - weights[wide].max(axis=1, keepdims=True) - 1
            weights[wide] = 0
            np.exp(weights, out=weights)
            weights[wide] = below_zero
        gradient, curvature = np.empty((2, *weights.shape))
        loss = np.empty(len(rows))
        arrays = rows, *self.chains, weights, gradient, curvature, loss
        run_rows("pairwise_logistic", *arrays, row_work=self._row_work)
        return Derivatives(loss, gradient, curvature)

    def total(self, scores: Array, rows: Indices) -> float:
        """Return the summed loss of the instances `rows`."""
        return float(self(scores, rows).loss.sum())
