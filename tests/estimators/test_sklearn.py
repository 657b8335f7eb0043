import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import lrabstain as lr


def as_rankings(y):
    """Turn the classes and numbers that the checks pass into rankings of three labels."""
    if y is None:
        return None
    y = np.asarray(y).real.astype(float)
    return np.abs(y.reshape(len(y), int(np.prod(y.shape[1:])))[:, :1] - [0.1, 1.2, 2.3])


class OnRankings:
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, as_rankings(y), sample_weight)

    def score(self, X, y, sample_weight=None):
        return lr.kendall_tau(as_rankings(y), super().predict(X), sample_weight)

    def predict(self, X):
        return super().predict(X)[:, 0]


class OnUnweightedRankings(OnRankings):
    """For rankers in which a weight is not the same as repeating a row, as the checks demand."""

    def fit(self, X, y):
        return super().fit(X, y)


class Neighbors(OnUnweightedRankings, lr.NeighborsRanker): ...


class Ensemble(OnUnweightedRankings, lr.EnsembleRanker): ...


class Calibrated(OnUnweightedRankings, lr.CalibratedRanker): ...


class Linear(OnRankings, lr.LinearRanker): ...


class Stack(OnUnweightedRankings, lr.LabelRanker): ...


@parametrize_with_checks(
    [
        Neighbors(),
        Neighbors(model="mallows"),
        Ensemble(n_estimators=2),
        Calibrated(lr.NeighborsRanker(), completeness=0.5),
        Linear(),
        Stack(preset="fast"),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("scoring", [None, lr.tau_scorer, lr.neg_aurc_scorer])
@pytest.mark.parametrize("pairwise", [False, True])
def test_a_search_over_a_pipeline_prefers_near_neighbors(pairwise, scoring, rng):
    X = pd.DataFrame(rng.normal(size=(150, 3)), columns=["a", "b", "c"])
    y = ranks = X.to_numpy().argsort().argsort()
    if pairwise:
        y = lr.Comparisons(*np.nonzero(ranks[:, :, None] < ranks[:, None, :]), 3)
    pipeline = make_pipeline(StandardScaler(), lr.NeighborsRanker(weights="uniform"))
    grid = {"neighborsranker__n_neighbors": [100, 5]}
    search = GridSearchCV(pipeline, grid, scoring=scoring, cv=3).fit(X, y)
    assert search.best_index_ == 1
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))
