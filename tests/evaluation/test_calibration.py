import numpy as np
import pytest
from scipy.special import expit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lrabstain as lr


def overconfident(n, rng, m=5):
    scores = 3 * rng.normal(size=(n, m))
    claimed = 3 * (scores + 0.5 * rng.normal(size=(n, m)))
    ranks = (-scores - rng.gumbel(size=(n, m))).argsort().argsort()
    return ranks, expit(claimed[:, :, None] - claimed[:, None, :])


def test_the_guarantee_holds_and_keeps_most_of_the_completeness(rng):
    ranks, P = overconfident(100_000, rng)
    truly = ranks[:, :, None] < ranks[:, None, :]
    right, wrong = np.sort(P[truly]), np.sort(P[truly.transpose(0, 2, 1)])

    def true_scores(q):
        c, d = (len(side) - np.searchsorted(side, q, side="right") for side in (right, wrong))
        return (c - d) / (c + d), (c + d) / len(right)

    correct, complete = true_scores(expit(np.linspace(0, 20, 2000)))
    chosen = [lr.calibrate_threshold(*overconfident(1000, rng)) for _ in range(150)]
    reached, kept = true_scores(chosen)
    assert np.mean(reached < 0.95) <= 0.1
    assert kept.mean() >= 0.8 * complete[correct >= 0.95].max()


@pytest.mark.filterwarnings("ignore::lrabstain.CalibrationWarning")
def test_the_pairs_of_a_row_are_not_counted_as_separate_trials(rng):
    # Whole rows are reversed, 3% of the time: correctness is 0.94 at every threshold.
    P = np.tile(expit(np.subtract.outer(range(12, 0, -1), range(12, 0, -1))), (600, 1, 1))
    draws = (
        np.where(rng.random((600, 1)) < 0.03, 11 - np.arange(12), np.arange(12)) for _ in range(80)
    )
    assert np.mean([lr.calibrate_threshold(ranks, P) < 1 for ranks in draws]) <= 0.1


def test_too_few_rows_say_how_many_are_needed():
    P = np.tile([[0.5, 0.9], [0.1, 0.5]], (96, 1, 1))
    with pytest.warns(lr.CalibrationWarning, match="on 95 held-out rows.*needs 96 rows"):
        assert lr.calibrate_threshold([[1, 2]] * 95, P[:95]) == 1
    assert lr.calibrate_threshold([[1, 2]] * 96, P) == 0.5
    with pytest.warns(lr.CalibrationWarning, match="misses the target"):
        assert lr.calibrate_threshold([[2, 1]] * 96, P) == 1
    with pytest.warns(lr.CalibrationWarning, match="on 0 held-out rows"):
        assert lr.calibrate_threshold(np.empty((0, 2)), P[:0]) == 1


def test_comparisons_calibrate_like_the_rankings_that_they_spell_out(rng):
    ranks, P = overconfident(1500, rng)
    games = lr.Comparisons(*np.nonzero(ranks[:, :, None] < ranks[:, None, :]), 5)
    assert 0.5 < lr.calibrate_threshold(games, P) == lr.calibrate_threshold(ranks, P) < 1


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.9, 1])
def test_a_completeness_is_met_by_the_highest_threshold(share, rng):
    P = expit(
        np.subtract(*np.broadcast_arrays((s := rng.normal(size=(20, 5, 1))), s.transpose(0, 2, 1)))
    )
    assert (P > lr.threshold_for_completeness(P, share)).sum() == round(share * 200)


@pytest.fixture
def data(rng):
    X = rng.normal(size=(12_000, 2))
    scores = X @ [[3, -3, 0, 0], [0, 0, 3, -3]] + rng.gumbel(size=(12_000, 4))
    return X, (-scores).argsort().argsort()


@pytest.mark.parametrize(
    "estimator",
    [make_pipeline(StandardScaler(), lr.NeighborsRanker()), lr.EnsembleRanker(random_state=0)],
    ids=["pipeline", "ensemble"],
)
def test_a_calibrated_ranker_reaches_its_target_on_new_rows(estimator, data):
    X, ranks = data
    model = lr.CalibratedRanker(
        estimator, correctness=0.82, confidence=0.99, holdout=0.5, random_state=0
    )
    relation = model.fit(X[:2000], ranks[:2000]).predict_partial_order(X[2000:])
    assert lr.is_partial_order(relation).all()
    assert lr.correctness(ranks[2000:], relation) >= 0.82
    assert lr.completeness(ranks[2000:], relation) > 0.6
    assert lr.correctness(ranks[2000:], model.predict_partial_order(X[2000:], 0.5)) < 0.82


def test_asking_for_a_completeness(data):
    X, ranks = data
    model = lr.CalibratedRanker(lr.NeighborsRanker(), completeness=0.6, random_state=0).fit(
        X[:2000], ranks[:2000]
    )
    assert lr.completeness(ranks[2000:], model.predict_partial_order(X[2000:])) == pytest.approx(
        0.6, abs=0.05
    )
    assert model.estimator_.predict_partial_order(X[:100], completeness=0.7).sum() == 420
    with pytest.raises(TypeError, match="Give a threshold q or a completeness"):
        model.estimator_.predict_partial_order(X)
    with pytest.raises(ValueError, match="not both"):
        model.set_params(correctness=0.9).fit(X, ranks)
