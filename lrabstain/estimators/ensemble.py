"""The paper's baseline: votes of bagged rankers, repaired into a partial order."""

from __future__ import annotations

from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import check_random_state

from lrabstain._checks import as_count
from lrabstain._learning.features import take_rows
from lrabstain._types import Floats, Ints
from lrabstain.distributions.mallows.fit import borda_lag
from lrabstain.estimators.base import MetaRanker, Ranker, Training
from lrabstain.estimators.neighbors import NeighborsRanker
from lrabstain.observations.comparisons import Comparisons
from lrabstain.observations.rankings import ranks_by, vote_fractions
from lrabstain.relations.thresholds import Cut, choose_cut


class BordaNeighbors(NeighborsRanker):
    """Predicts the neighbours' Borda count, in which labels may tie: half a vote each way."""

    def _ranks(self, X: Floats) -> Ints:
        lag = borda_lag(self._samples(X).wins())
        return 1 + (lag[:, None, :] < lag[:, :, None]).sum(axis=2)


class EnsembleRanker(MetaRanker):
    """Bags any ranker and counts its votes, as Cheng et al. (2010) do.

    `predict_pairwise` gives the vote fractions. `predict_partial_order` raises q, row by row, to
    the smallest threshold without a cycle and closes the result transitively: it is not `P > q`.

    Parameters
    ----------
    estimator
        Anything with `fit(X, ranks)` and a `predict(X)` that gives ranks. By default, the Borda
        count of 10 neighbours.
    n_estimators
        The number of bootstrap samples, which are drawn in proportion to the sample weights.
    random_state
        Seeds the samples, and the members' own `random_state`.
    n_jobs
        Members to fit at once, through joblib.

    Examples
    --------
    >>> X, ranks = np.arange(40)[:, None], [[1, 2]] * 20 + [[2, 1]] * 20
    >>> EnsembleRanker(random_state=0).fit(X, ranks).predict_partial_order([[3]], q=0.9)
    array([[[False,  True],
            [False, False]]])
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _member(self) -> Any:
        if self.estimator is None:
            return BordaNeighbors(10, weights="uniform")
        return self.estimator

    def _features(self, X: Any, reset: bool) -> Any:
        # The default members all want the same numbers, so convert them once.
        return (Ranker if self.estimator is None else MetaRanker)._features(self, X, reset)

    def fit(
        self, X: Any, y: ArrayLike | Comparisons, sample_weight: ArrayLike | None = None
    ) -> EnsembleRanker:
        """Fit the members on bootstrap samples of `X` and its ranks or comparisons `y`."""
        n_estimators = as_count(self.n_estimators, "n_estimators")
        training = self._training_data(X, y, sample_weight)
        seeds = check_random_state(self.random_state).randint(2**31 - 1, size=n_estimators)
        self.estimators_ = Parallel(n_jobs=self.n_jobs)(
            delayed(_fit_member)(self._member(), training, int(seed)) for seed in seeds
        )
        return self

    def _pairwise(self, X: Any, out: Floats | None = None) -> Floats:
        votes = np.stack([member.predict(X) for member in self.estimators_], axis=1)
        # A regressor's estimate of a rank may be negative, and only the order counts.
        votes = votes - min(np.fmin.reduce(votes, axis=None), 0)
        if out is None:
            return vote_fractions(votes)
        out[:] = vote_fractions(votes)
        return out

    def _ranks(self, X: Any) -> Ints:
        return ranks_by(-self._pairwise(X).sum(axis=2).round(9))

    @property
    def _cut(self) -> Cut:
        return choose_cut(transitive=False, may_repair=True)


def _fit_member(template: Any, training: Training, seed: int) -> Any:
    X, _, weight, targets, kept = training
    rng = np.random.default_rng(seed)
    member = clone(template, safe=False)
    if hasattr(member, "get_params"):
        names = [name for name in member.get_params() if name.split("__")[-1] == "random_state"]
        member.set_params(**{name: int(rng.integers(2**31 - 1)) for name in names})
    rows = np.sort(rng.choice(len(weight), len(weight), p=weight / weight.sum()))
    member.fit(take_rows(X, rows), targets[kept[rows]])
    return member
