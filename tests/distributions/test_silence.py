"""A fit orders no labels that its data do not tell apart."""

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

import lrabstain as lr
from tests import reference

LEAGUES = [[1, 2, nan, nan, nan]] * 30 + [[nan, nan, 1, 2, 3]] * 9


@pytest.mark.parametrize("distance", reference.DISTANCES)
def test_labels_tied_last_are_even_and_share_their_chances(distance):
    fitted = lr.Mallows.fit([[1, 2, 2, 2]] * 20, distance=distance)
    P, plain = fitted.pairwise(), lr.Mallows(fitted.center, fitted.theta, distance).pairwise()
    assert (P[1:, 1:] == 0.5).all()
    assert_allclose(P[0, 1:], plain[0, 1:].mean(), rtol=1e-14)


def test_labels_with_mirrored_records_are_even():
    P = lr.Mallows.fit([[1, 2, 3], [2, 1, 3]] * 10).pairwise()
    assert P[0, 1] == 0.5 < P[0, 2] == P[1, 2]


@pytest.mark.parametrize("model", [lr.Mallows, lr.PlackettLuce])
def test_a_label_never_ranked_is_even_with_all(model):
    P = model.fit([[1, 2, 3, nan]] * 20).pairwise()
    assert (P[3] == 0.5).all()
    assert (P[:, 3] == 0.5).all()
    assert P[0, 1] > 0.9


@pytest.mark.parametrize("model", [lr.Mallows, lr.PlackettLuce])
@pytest.mark.parametrize("form", ["ranks", "comparisons", "batch"])
def test_groups_never_compared_are_even(model, form):
    data = {
        "ranks": LEAGUES,
        "comparisons": lr.Comparisons(0, [0, 2, 3] * 20, [1, 3, 4] * 20, 5),
        "batch": [[[1, 2, 3, 4, 5]] * 39, LEAGUES],
    }[form]
    fitted = model.fit(data)
    if form == "batch":
        assert fitted.partial_order(0.5).sum(axis=(1, 2)).tolist() == [10, 4]
        fitted = fitted[1]
    assert np.argwhere(fitted.pairwise() > 0.5).tolist() == [[0, 1], [2, 3], [2, 4], [3, 4]]


@pytest.mark.parametrize("model", [lr.Mallows, lr.PlackettLuce])
def test_both_promises_hold_with_silence(model, rng):
    ranks = np.where(rng.random((60, 4, 7)) < 0.6, nan, rng.integers(3, size=(60, 4, 7)))
    fitted = model.fit(ranks)
    P = fitted.pairwise()
    for q in 0.5, *np.unique(P[P > 0.5])[::9]:
        relation = fitted.partial_order(q)
        assert_array_equal(relation, P > q)
        assert reference.is_partial_order(relation)
        if model is lr.PlackettLuce:
            assert_array_equal(fitted.rank_intervals(q), lr.rank_intervals(relation))


def test_what_follows_the_parameters_alone():
    fitted = lr.PlackettLuce.fit(LEAGUES)
    plain = lr.PlackettLuce.from_scores(fitted.scores)
    assert_array_equal(fitted.sample(5, 0), plain.sample(5, 0))
    assert fitted.logpmf(fitted.mode()) == plain.logpmf(plain.mode())
    with pytest.raises(ValueError, match="compact order cannot"):
        fitted.compact_order(0.7)


@pytest.mark.parametrize(
    "ranker", [lr.LabelRanker("fast"), lr.LinearRanker(), lr.NeighborsRanker()]
)
def test_a_rankers_distributions_are_silent_too(ranker, rng):
    X = rng.normal(size=(40, 2))
    P = ranker.fit(X, [[1, 2, 2, nan]] * 40).predict_distribution(X).pairwise()
    assert (P[:, 1:, 1:] == 0.5).all()
    assert (P[:, 0, 1:3] > 0.9).all()
