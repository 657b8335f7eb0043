"""The loss that trains every score model, whatever form the preferences came in."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lrabstain._backend import run_rows
from lrabstain._types import Array, Floats, Indices
from lrabstain.observations.orders import Observations

# The kernel takes exponentials of scores up to this size, and larger scores as they are.
_LARGEST_EXPONENT = 150.0


class Derivatives(NamedTuple):
    """Each row's loss, and its first and second derivative in each of the row's scores."""

    loss: Floats
    gradient: Floats
    curvature: Floats


class PairLoss:
    """The weighted logistic loss on the difference in score of each pair that a row orders.

    A tied pair is half a win each way. But one that is last, below some label, is left out, as a
    top-k list says nothing about it.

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

    def __init__(self, observations: Observations, weight: Floats) -> None:
        self.observations, self.weight = observations.weighted(weight), weight
        self.n_rows, self.n_labels = len(observations), observations.n_labels
        ranked = np.where(observations.top_k, self.n_labels, observations.lengths)
        listed = float(ranked @ (ranked - 1)) / self.n_rows
        self.coverage = min(listed / max(self.n_labels * (self.n_labels - 1), 1), 1.0)
        self._row_work = 2 * listed + self.n_labels
        even = self(np.zeros((self.n_rows, self.n_labels)), np.arange(self.n_rows, dtype=np.uint32))
        self.pairs = 2 * even.curvature.sum(axis=1)
        self.balance = -even.gradient / np.where(even.curvature > 0, 2 * even.curvature, 1)

    def __call__(self, scores: Array, rows: Indices) -> Derivatives:
        """Differentiate the loss of the instances `rows`, given one row of `scores` for each."""
        weights = np.array(scores, np.float64, order="C")
        in_logs = np.zeros(len(rows), np.bool_)
        if np.abs(weights).max(initial=0) <= _LARGEST_EXPONENT:
            np.exp(weights, out=weights)
        else:
            in_logs = np.abs(weights).max(axis=1) > _LARGEST_EXPONENT
            np.exp(weights, out=weights, where=~in_logs[:, None])
        gradient, curvature = np.empty((2, *weights.shape))
        loss, (rows, orders) = np.empty(len(rows)), self.observations.kernel_arrays(rows)
        arrays = rows, *orders, weights, in_logs, gradient, curvature, loss
        run_rows("pairwise_logistic", *arrays, row_work=self._row_work)
        return Derivatives(loss, gradient, curvature)

    def total(self, scores: Array, rows: Indices) -> float:
        """Return the summed loss of the instances `rows`."""
        return float(self(scores, rows).loss.sum())
