import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import lrabstain as lr
from lrabstain._learning.neighbor_search import NeighborIndex
from tests import reference

RANKERS = {
    "plackett_luce": lambda: lr.NeighborsRanker(),
    "mallows": lambda: lr.NeighborsRanker(model="mallows"),
    "ensemble": lambda: lr.EnsembleRanker(random_state=0),
}


@pytest.fixture(params=RANKERS)
def ranker(request):
    return RANKERS[request.param]()


@pytest.fixture
def data(rng):
    X = rng.normal(size=(300, 2))
    scores = X @ [[3, -3, 0, 0, 2], [0, 0, 3, -3, 2]] + rng.gumbel(size=(300, 5)) / 2
    return X, (-scores).argsort().argsort() + 1.0


@pytest.mark.parametrize(
    ("n", "features", "k"), [(1, 1, 3), (40, 2, 40), (700, 3, 7), (3000, 10, 20)]
)
@pytest.mark.parametrize("scale", [1, 2.0**-600, 2.0**600])
def test_neighbors_are_exact_and_ties_go_to_the_earlier_row(n, features, k, scale, rng):
    X, queries = (
        rng.integers(5, size=(n, features)) * 1.0,
        rng.integers(-1, 6, (50, features)) * 1.0,
    )
    expected = cdist(queries, X, "sqeuclidean").argsort(kind="stable")[:, :k]
    assert_array_equal(NeighborIndex(X * scale).query(queries * scale, k)[0], expected)


@pytest.mark.parametrize("distance", [None, *reference.DISTANCES])
def test_a_prediction_is_the_fit_to_the_dudani_weighted_neighbors(distance, data, rng):
    (X, ranks), weight, query = data, rng.random(300) + 0.5, np.array([[0.3, -0.1]])
    apart = cdist(query, X)[0]
    nearest = apart.argsort()[:20]
    nearness = apart[nearest[-1]] - apart[nearest]
    local = ranks[nearest], weight[nearest] * nearness * nearness.sum() / (nearness @ nearness)
    if distance is None:
        model, expected = lr.NeighborsRanker(prior=0.1), lr.PlackettLuce.fit(*local)
    else:
        model = lr.NeighborsRanker(model="mallows", distance=distance, prior=0.1)
        expected = lr.Mallows.fit(*local, distance=distance)
    if distance == "kendall":
        center = (local[1] @ local[0]).argsort().argsort()
        mean = (local[1] @ reference.kendall(local[0][:, center.argsort()]) + 0.1 * 5) / (
            local[1].sum() + 0.1
        )
        counts = reference.all_distances("kendall", 5)
        expected = lr.Mallows(
            center, brentq(lambda t: reference.mallows_pmf(counts, t) @ counts - mean, 0, 20)
        )
    model.fit(X, ranks, weight)
    assert_allclose(model.predict_pairwise(query)[0], expected.pairwise(), atol=1e-9)
    assert_array_equal(model.predict(query)[0], expected.mode())


def test_equally_distant_neighbors_weigh_the_same():
    model = lr.NeighborsRanker(4, prior=1e-9).fit([[1], [1], [-1], [-1]], [[1, 2]] * 3 + [[2, 1]])
    assert model.predict_pairwise([[0]])[0, 0, 1] == pytest.approx(0.75)


def weakened(kind, ranks, rng):
    if kind == "missing":
        return np.where(rng.random(ranks.shape) < 0.3, nan, ranks)
    if kind == "comparisons":
        triples = np.transpose(np.nonzero(ranks[:, :, None] < ranks[:, None, :]))
        return lr.Comparisons(*triples[rng.random(len(triples)) < 0.5].T, 5)
    return {"complete": ranks, "top-k": np.minimum(ranks, 3), "tied": ranks // 2}[kind]


@pytest.mark.parametrize("kind", ["complete", "missing", "top-k", "tied", "comparisons"])
def test_rankers_learn_from_every_kind_of_data(kind, ranker, data, rng):
    X, ranks = data
    ranker.fit(X[:200], weakened(kind, ranks[:200], rng))
    assert ranker.score(X[200:], ranks[200:]) > 0.6
    loose, strict = (ranker.predict_partial_order(X[200:], q) for q in (0.5, 0.89))
    assert reference.is_partial_order(np.concatenate([loose, strict]))
    assert lr.correctness(ranks[200:], strict) > lr.correctness(ranks[200:], loose)


def test_labels_that_nothing_connects_are_abstained_on(ranker, data):
    X, ranks = data
    ranks[:, 4], ranks[::2, :2], ranks[1::2, 2:4] = nan, nan, nan
    apart = np.not_equal.outer([0, 0, 1, 1, 2], [0, 0, 1, 1, 2])
    assert (ranker.fit(X, ranks).predict_pairwise(X)[:, apart] == 0.5).all()
    assert_array_equal(
        ranker.predict_partial_order(X, 0.5).any(axis=0), ~apart & ~np.eye(5, dtype=bool)
    )


def test_rows_that_say_nothing_change_nothing(ranker, data):
    X, ranks = data
    expected = ranker.fit(X[:200], ranks[:200]).predict_pairwise(X)
    ranks[200:230], ranks[230:260, 1:] = nan, nan
    assert_array_equal(ranker.fit(X, ranks, np.arange(300) < 260).predict_pairwise(X), expected)


def test_the_ensemble_counts_any_rankers_votes_and_repairs_them(data):
    X, ranks = data
    model = lr.EnsembleRanker(DecisionTreeRegressor(), 7, random_state=0).fit(X[:50], ranks[:50])
    votes = np.array([member.predict(X) for member in model.estimators_])
    P = (votes[..., :, None] < votes[..., None, :]).mean(axis=0) + np.eye(5) / 2
    assert_allclose(model.predict_pairwise(X), P)
    assert not reference.is_partial_order(P > 0.5)
    assert reference.is_partial_order(model.predict_partial_order(X, 0.5))
    assert_array_equal(model.set_params(n_jobs=2).fit(X[:50], ranks[:50]).predict_pairwise(X), P)


@pytest.mark.parametrize("kind", ["missing", "comparisons"])
def test_cross_tradeoff_scores_each_folds_own_partial_orders(kind, ranker, data, rng):
    X, truth, q = data[0], weakened(kind, data[1], rng), [0.5, 0.8]
    relations = np.empty((2, 300, 5, 5), bool)
    for train, test in KFold(3).split(X):
        scaled = StandardScaler().fit(X[train]).transform(X)
        ranker.fit(scaled[train], truth[train])
        relations[:, test] = [ranker.predict_partial_order(scaled[test], level) for level in q]
    curve = lr.cross_tradeoff(make_pipeline(StandardScaler(), ranker), X, truth, KFold(3), q=q)
    assert_allclose(curve.correctness, [lr.correctness(truth, r) for r in relations])
    assert_allclose(curve.completeness, [lr.completeness(truth, r) for r in relations])


def test_label_names_are_kept_and_matched(ranker, data):
    X, ranks = data[0], pd.DataFrame(data[1], columns=list("abcde"))
    ranker.fit(X, ranks)
    assert ranker.label_names_.tolist() == list("abcde")
    for score in lr.tau_scorer, lr.neg_aurc_scorer, type(ranker).score:
        assert score(ranker, X, ranks[list("edcba")]) == score(ranker, X, data[1])


def test_predictions_stream_into_a_memory_map(ranker, data, tmp_path, monkeypatch):
    X, ranks = data
    expected = ranker.fit(X, ranks).predict_partial_order(X, 0.7)
    monkeypatch.setattr("lrabstain._backend.threads.CHUNK_WORK", 1000)
    out = np.lib.format.open_memmap(tmp_path / "orders.npy", "w+", bool, expected.shape)
    assert ranker.predict_partial_order(X, 0.7, out) is out
    out.flush()
    assert_array_equal(np.load(tmp_path / "orders.npy"), expected)
    assert ranker.predict_pairwise(X[:0]).shape == (0, 5, 5)


def test_column_order_is_no_preference(ranker, data):
    P = ranker.fit(data[0], [[1, 2, 2, 2]] * 300).predict_pairwise(data[0])
    assert (P[:, 1:, 1:] == 0.5).all()
    assert (P[:, 0, 1:] > 0.9).all()


def test_any_regressor_can_vote(data):
    X, ranks = data
    model = lr.EnsembleRanker(LinearRegression(), random_state=0).fit(X, ranks)
    assert model.score(10 * X, ranks) > 0.6


def test_cross_tradeoff_takes_stratified_folds_searches_and_weights(data):
    X, ranks = data
    search = GridSearchCV(
        make_pipeline(lr.NeighborsRanker()), {"neighborsranker__n_neighbors": [5]}, cv=2
    )
    curve = lr.cross_tradeoff(search, X, ranks, StratifiedKFold(2), sample_weight=np.full(300, 2))
    assert curve.ordered == 300 * 10 * 2
