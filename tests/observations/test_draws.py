"""A row whose labels are all tied is half a win each way for each pair."""

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

import lrabstain as lr

RECORD = [[1, 2]] * 8 + [[2, 1]] + [[1, 1]] * 91
GAMES = lr.Comparisons(0, [0, 1, 1], [1, 0, 0], 2, [8, 1, 91], draw=[False, False, True])


@pytest.mark.parametrize("model", [lr.PlackettLuce, lr.Mallows])
@pytest.mark.parametrize("data", [RECORD, GAMES], ids=["ranks", "comparisons"])
def test_draws_count_in_the_plain_fits(model, data):
    assert model.fit(data, prior=0).pairwise()[0, 1] == pytest.approx(0.535)


@pytest.mark.parametrize("m", [5, 210])
def test_a_draw_among_many_labels_is_one_for_each_pair(m, rng):
    winner, loser = rng.integers(m, size=(2, 8 * m))
    winner, loser = winner[winner != loser], loser[winner != loser]
    ranks = np.full((len(winner) + 1, m), nan)
    ranks[range(len(winner)), winner], ranks[range(len(winner)), loser], ranks[-1, :4] = 1, 2, 7
    first, second = np.nonzero(~np.eye(4, dtype=bool))
    weight = np.r_[np.ones(len(winner)), np.full(12, 0.5)]
    halves = lr.Comparisons(0, np.r_[winner, first], np.r_[loser, second], m, weight)
    for model in lr.PlackettLuce, lr.Mallows:
        assert_allclose(model.fit(ranks).pairwise(), model.fit(halves).pairwise(), atol=1e-8)


@pytest.mark.parametrize(
    "ranker",
    [
        lr.LinearRanker(),
        lr.NeighborsRanker(100, weights="uniform"),
        lr.NeighborsRanker(100, "mallows", weights="uniform"),
        lr.LabelRanker("fast", random_state=0),
    ],
    ids=repr,
)
def test_draws_count_in_the_estimators(ranker, rng):
    X = rng.normal(size=(100, 1))
    assert ranker.fit(X, RECORD).predict_pairwise(X)[:, 0, 1].mean() == pytest.approx(
        0.535, abs=0.03
    )


def test_a_draw_connects_labels_and_gives_a_finite_maximum():
    assert_allclose(lr.PlackettLuce.fit([[1, 1, nan], [nan, 1, 1]], prior=0).weights, 1 / 3)


def test_a_blank_ballot_says_nothing():
    assert_array_equal(lr.ranks_from_orders([[1], []], 3, top_k=True), [[2, 1, 2], [nan] * 3])


def test_a_draw_counts_in_no_score():
    assert lr.correctness(GAMES, [[0, 1], [0, 0]]) == pytest.approx(7 / 9)
    assert lr.tradeoff_curve(GAMES, [[0.5, 0.9], [0.1, 0.5]]).ordered == 9


def test_selected_comparisons_keep_their_draws_and_covariates():
    games = lr.Comparisons([1, 0], [0, 1], [1, 0], 2, draw=[1, 0], covariates=[3, 4])[[1]]
    assert (games.draw.tolist(), games.covariates.tolist()) == ([True], [[3]])
    assert_array_equal(games.wins(), [[0, 0.5], [0.5, 0]])


def test_leprom_takes_a_draw_for_a_tie(rng):
    X, drawn = rng.normal(size=(60, 1)), np.arange(60) > 5
    games = lr.Comparisons(range(60), [0] * 60, [1] * 60, 2, draw=drawn)
    model = lr.LEPROM("ranks", spread=1, random_state=0).fit(X, games)
    assert model.predict_pair_probabilities(X)[:, 0, 1, 1].mean() == pytest.approx(0.9, abs=0.05)
    assert model.score(X, games) == pytest.approx(model.score(X, np.c_[[1] * 60, 2 - drawn]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"draw": [True]}, "one per comparison"),
        ({"draw": [0, 0.5]}, r"draw\[1\] is 0.5"),
        ({"covariates": [[1, 2]]}, "a row per comparison"),
        ({"covariates": [1, nan]}, r"covariates\[1\] is nan"),
    ],
)
def test_bad_draws_and_covariates_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        lr.Comparisons(0, [0, 1], [1, 0], 2, **options)
