"""Related rows never judge each other."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lrabstain as lr
from lrabstain._learning.repeats import repeated_rows


def people(rng, n, taste):
    """Return features, and scores of which `taste` is each person's own."""
    X = rng.normal(size=(n, 4))
    return X, lr.PlackettLuce.from_scores(X + taste * rng.normal(size=X.shape))


@pytest.mark.parametrize("form", ["rankings", "one comparison per row"])
def test_repeats_make_the_stack_no_surer(form, rng):
    X, truth = people(rng, 700, 1)
    ranks, rows = truth.sample(rng=rng), np.tile(np.arange(200), 5)
    y = ranks[rows]
    if form != "rankings":
        row, *sides = np.nonzero(y[:, :, None] < y[:, None])
        rows, y = rows[row], lr.Comparisons(np.arange(len(row)), *sides, 4)
    once, repeated = (
        lr.LabelRanker("fast", random_state=0).fit(*data).predict_pairwise(X[200:])
        for data in ((X[:200], ranks[:200]), (X[rows], y))
    )
    assert np.abs(repeated - 0.5).mean() == pytest.approx(np.abs(once - 0.5).mean(), rel=0.15)
    assert (repeated > 0.99).mean() < 0.01


@pytest.mark.filterwarnings("ignore::lrabstain.CalibrationWarning")
@pytest.mark.parametrize("stated", [False, True])
def test_the_guarantee_holds_for_new_respondents(stated, rng):
    X, truth = people(rng, 2400, 6)
    rows, ranks = np.tile(np.arange(400), 5), truth[:400].sample(5, rng).reshape(-1, 4)
    # With a feature that differs within a respondent, only `groups` can tell.
    features = X[rows] + stated * 1e-3 * rng.normal(size=(2000, 4))
    model = lr.CalibratedRanker(lr.NeighborsRanker(4), correctness=0.9, random_state=0)
    model.fit(features, ranks, **({"groups": rows} if stated else {}))
    relation = model.predict_partial_order(X[400:])
    assert not relation.any() or lr.correctness(truth[400:].sample(rng=rng), relation) >= 0.9


def test_a_group_is_one_row_of_evidence_for_a_threshold():
    P, ranks = np.tile([[0.5, 0.9], [0.1, 0.5]], (500, 1, 1)), [[1, 2]] * 500
    assert lr.calibrate_threshold(ranks, P, groups=np.arange(500) % 100) == 0.5
    with pytest.warns(lr.CalibrationWarning, match="on 50 held-out groups.*needs 96 groups"):
        assert lr.calibrate_threshold(ranks, P, groups=np.arange(500) % 50) == 1


def test_rows_that_rank_few_labels_need_no_more_of_them(rng):
    place = np.arange(11.0)
    ranks = np.where(rng.random((100, 11)).argsort() < 3, place, np.nan)
    P = np.tile(lr.PlackettLuce.from_scores(-5 * place).pairwise(), (100, 1, 1))
    assert lr.calibrate_threshold(ranks, P) == 0.5


def test_which_rows_count_as_repeats(rng):
    copies = np.tile(np.arange(50), 2)
    real, counts = rng.normal(size=(50, 2)), rng.integers(17, size=(50, 30))
    real[0, 0] = np.nan
    named = pd.DataFrame({"x": real[:, 1], "town": rng.choice(["a", "b"], 50)})
    for X in real[copies], counts[copies], named.iloc[copies], sparse.csr_array(real[copies, 1:]):
        assert_array_equal(repeated_rows(X), copies)
    stamps = pd.DataFrame({"at": pd.to_datetime(rng.integers(10**9, size=50), unit="s")})
    answers = pd.DataFrame(rng.choice(list("abcd"), (50, 10)))
    for X in stamps, stamps.astype(str), answers:
        assert_array_equal(repeated_rows(X.iloc[copies]), copies)
    assert_array_equal(repeated_rows(real[copies, :, None]), copies)
    assert_array_equal(repeated_rows(real[1:4, :1][[0, 1, 2, 0]]), [0, 1, 2, 0])
    prices = rng.choice([0.99, 2.49, 4.99], (300, 1))
    shops = answers.assign(shop=list(map(str, range(50)))).iloc[copies]
    for X in prices, StandardScaler().fit_transform(prices), shops:
        assert repeated_rows(X) is None
    one_hot = np.eye(9)[rng.integers(9, size=100)]
    ages = rng.integers(18, 80, size=(500, 1))
    for X in real, one_hot, StandardScaler().fit_transform(one_hot), ages, named[["town"]]:
        assert repeated_rows(X) is None


@pytest.mark.parametrize("ranker", [lr.LinearRanker(), lr.NeighborsRanker(2)], ids=repr)
def test_a_count_is_that_many_rows_of_evidence(ranker, rng):
    X, ranks = [[0], [0], [1], [1]], [[1, 2], [2, 1]] * 2
    P = ranker.fit(X, ranks, [950, 50, 50, 950]).predict_pairwise([[0], [1]])[:, 0, 1]
    assert P[0] > 0.8 > 0.2 > P[1]
    assert not ranker.fit(X, ranks, [2, 1, 1, 2]).predict_partial_order(X, 0.8).any()
    X, noise = rng.normal(size=(300, 2)), rng.random((100, 3))
    assert not ranker.fit(X[:100], noise, np.full(100, 9)).predict_partial_order(X, 0.9).any()


def test_cross_validation_keeps_repeats_on_one_side(rng):
    rows = np.tile(np.arange(100), 5)
    X, ranks = rng.normal(size=(100, 3))[rows], rng.random((100, 4))[rows]
    nearest = lr.NeighborsRanker(1, prior=0.1)
    assert lr.cross_tradeoff(nearest, X, ranks, q=0.5, groups=range(500)).correctness > 0.9
    for options in {}, {"groups": rows}, {"cv": GroupKFold(3)}:
        assert abs(lr.cross_tradeoff(nearest, X, ranks, q=0.5, **options).correctness) < 0.2


@pytest.mark.parametrize("cv", [GroupKFold(3), StratifiedKFold(3)], ids=["groups", "classes"])
@pytest.mark.parametrize("ranker", [lr.LinearRanker(), lr.LabelRanker("fast")], ids=repr)
def test_any_splitter_makes_the_inner_folds(ranker, cv, rng):
    X, truth = people(rng, 150, 0)
    assert ranker.set_params(cv=cv).fit(X, truth.sample(rng=rng)).score(X, truth.mode()) > 0.7


def test_groups_reach_a_nested_search_and_its_ranker(rng):
    seen = []

    class Recording(lr.NeighborsRanker):
        def fit(self, X, y, sample_weight=None, groups=None):
            seen.append(len(set(groups)))
            return super().fit(X, y, sample_weight, groups)

    X, truth = people(rng, 120, 0)
    pipeline = make_pipeline(StandardScaler(), Recording())
    search = GridSearchCV(pipeline, {"recording__n_neighbors": [5]}, cv=GroupKFold(2))
    lr.cross_tradeoff(search, X, truth.mode(), GroupKFold(3), groups=np.arange(120) % 12)
    assert seen == [4, 4, 8] * 3


def test_the_baseline_draws_whole_groups(rng):
    X, ranks = rng.normal(size=(40, 1)), [[1, 2]] * 20 + [[2, 1]] * 20
    model = lr.EnsembleRanker(
        lr.NeighborsRanker(40, weights="uniform", prior=1e-6), 30, random_state=0
    )
    members = model.fit(X, ranks, groups=np.arange(40) // 20).estimators_
    assert {member.predict_pairwise([[0]])[0, 0, 1].round(3) for member in members} == {0, 0.5, 1}
