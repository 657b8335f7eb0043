"""The paper's instance-based rankers."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from lrabstain._checks import as_count, as_prior
from lrabstain._learning.features import as_dense
from lrabstain._learning.neighbor_search import NeighborIndex
from lrabstain._types import Floats, Ints
from lrabstain.distributions.base import Distribution
from lrabstain.distributions.distances import DistanceLike, as_distance
from lrabstain.distributions.mallows.distribution import Mallows
from lrabstain.distributions.mallows.fit import fit_centers
from lrabstain.distributions.mallows.marginals.choice import as_tolerance
from lrabstain.distributions.plackett_luce.distribution import PlackettLuce
from lrabstain.distributions.plackett_luce.fit import fit_scores
from lrabstain.estimators.base import DistributionRanker
from lrabstain.observations.comparisons import Comparisons
from lrabstain.observations.samples import Samples
from lrabstain.relations.graphs import transitive_closure
from lrabstain.relations.thresholds import Cut, choose_cut


class NeighborsRanker(DistributionRanker):
    """Fits a distribution to the rankings of each row's nearest neighbours.

    Distances between rows are Euclidean, so put the features on one scale first. Of equally distant
    neighbours, the earlier training rows are taken.

    Parameters
    ----------
    n_neighbors
        How many neighbours to use; all rows, if there are fewer.
    model
        `"plackett_luce"` or `"mallows"`. A Mallows centre orders all labels, so there P is set to
        1/2 for the pairs whose order no path of the neighbours' wins supports.
    distance
        The distance between rankings for the Mallows model; see `distance`. Under Kendall's, the
        centre of complete rankings is their mean rank.
    weights
        `"dudani"`, falling linearly from the nearest neighbour to 0 at the farthest, or
        `"uniform"`. They have mean 1, and multiply the sample weights.
    prior
        The positive weight, in rankings, of made-up data that favour no label; as in the
        distributions' `fit`.
    tol
        The largest error to accept in Mallows marginals.
    repair
        Under a distance without the transposition property, a threshold may give no partial order.
        That raises `ValueError`, or with this is mended by `repair`.

    Examples
    --------
    >>> X, ranks = [[0], [1], [8], [9]], [[1, 2], [1, 2], [2, 1], [2, 1]]
    >>> NeighborsRanker(n_neighbors=2).fit(X, ranks).predict([[0.4], [8.6]])
    array([[1, 2],
           [2, 1]])
    """

    def __init__(
        self,
        n_neighbors: int = 20,
        model: Literal["plackett_luce", "mallows"] = "plackett_luce",
        distance: DistanceLike = "kendall",
        weights: Literal["dudani", "uniform"] = "dudani",
        prior: float = 0.1,
        tol: float = 1e-3,
        repair: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.model = model
        self.distance = distance
        self.weights = weights
        self.prior = prior
        self.tol = tol
        self.repair = repair

    def fit(
        self, X: Any, y: ArrayLike | Comparisons, sample_weight: ArrayLike | None = None
    ) -> NeighborsRanker:
        """Store the rows of `X` with their ranks or comparisons `y`."""
        self._check_parameters()
        X, self._observations, weight, _, _ = self._training_data(X, y, sample_weight)
        as_distance(self.distance, self.n_labels_)
        self._weight, self._index = weight.copy(), NeighborIndex(X)
        return self

    def _features(self, X: Any, reset: bool) -> Floats:
        return as_dense(super()._features(X, reset))

    def _check_parameters(self) -> None:
        as_count(self.n_neighbors, "n_neighbors")
        as_tolerance(self.tol)
        if as_prior(self.prior) == 0:
            raise ValueError("prior must be positive: few neighbours rarely have a finite fit.")
        if self.model not in ("plackett_luce", "mallows"):
            raise ValueError(f"model must be 'plackett_luce' or 'mallows', not {self.model!r}.")
        if self.weights not in ("dudani", "uniform"):
            raise ValueError(f"weights must be 'dudani' or 'uniform', not {self.weights!r}.")

    def _samples(self, X: Floats) -> Samples:
        neighbor, distances = self._index.query(X, self.n_neighbors)
        weight = self._weight[neighbor]
        if self.weights == "dudani":
            nearness = distances[:, -1:] - distances
            # Distances that differ only by rounding are equal.
            nearness[nearness[:, 0] <= 1e-12 * distances[:, -1]] = 1
            weight *= nearness / nearness.mean(axis=1, keepdims=True)
        return Samples.of(self._observations, neighbor, weight)

    def _distribution(self, X: Floats) -> Distribution:
        return self._fitted(self._samples(X))

    def _fitted(self, samples: Samples) -> Distribution:
        if self.model == "mallows":
            return Mallows._fit(
                samples,
                (samples.n_fits,),
                self.prior,
                self.distance,
                self.tol,
                0,
                by_mean_rank=True,
            )
        return PlackettLuce.from_scores(fit_scores(samples, self.prior))

    def _pairwise(self, X: Floats, out: Floats | None = None) -> Floats:
        samples = self._samples(X)
        P = self._fitted(samples).pairwise(out)
        if self.model == "mallows" and (self._observations.list_lengths < self.n_labels_ - 1).any():
            # A centre orders all labels, even those that the neighbours tie or omit. What paths of
            # their wins support is transitive, so keeping only that leaves a partial order.
            guessed = (P > 0.5) & ~transitive_closure(samples.wins() > 0)
            P[guessed | guessed.transpose(0, 2, 1)] = 0.5
        return P

    def _ranks(self, X: Floats) -> Ints:
        if self.model != "mallows":
            return super()._ranks(X)
        centers = fit_centers(
            self._samples(X), as_distance(self.distance, self.n_labels_), by_mean_rank=True
        )
        return np.add(centers, 1, dtype=np.int64)

    @property
    def _cut(self) -> Cut:
        distance = as_distance(self.distance, self.n_labels_)
        return choose_cut(self.model != "mallows" or distance.has_property, self.repair)
