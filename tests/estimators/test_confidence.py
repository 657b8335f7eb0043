"""No ranker is sure of what the data do not show."""

from itertools import product

import numpy as np
import pytest

import lrabstain as lr
from lrabstain._learning.evidence import trust_in_log_odds

RANKERS = {
    "accurate": lr.LabelRanker(random_state=0),
    "fast": lr.LabelRanker("fast", random_state=0),
    "linear": lr.LinearRanker(),
    "plackett_luce": lr.NeighborsRanker(),
    "mallows": lr.NeighborsRanker(model="mallows"),
    "calibrated": lr.CalibratedRanker(lr.NeighborsRanker(), completeness=0.5, random_state=0),
    "leprom": lr.LEPROM("ranks", spread=1, random_state=0),
}
ROWS, KINDS = (5, 20, 200, 2000), ("complete", "top-k", "tied", "pairs")
# The strength of the signal, and the copies of each row.
WORLDS = list(product((0, 0.5), (1, 5)))


def simulate(n, kind, signal, copies, rng):
    """Return training rows and their targets, and new rows with their true probabilities."""
    m, distinct = 30 if kind == "pairs" else 6, max(n // copies, 5)
    X = rng.normal(size=(distinct + 100, 3))
    scores = signal * np.c_[X, np.ones(len(X))] @ rng.normal(size=(4, m)) / 2
    truth = lr.PlackettLuce.from_scores(scores)
    y = ranks = truth[:distinct].sample(rng=rng)
    if kind == "pairs":
        row, first = np.repeat(np.arange(distinct), 3), rng.integers(m, size=3 * distinct)
        pair = np.array([first, (first + rng.integers(1, m, len(first))) % m])
        y = lr.Comparisons(row, *np.where(np.less(*ranks[row, pair]), pair, pair[::-1]), m)
    elif kind != "complete":
        y = np.minimum(ranks, 3) if kind == "top-k" else (ranks + 1) // 2
    rows = np.tile(np.arange(distinct), copies)
    return X[rows], y[rows], X[distinct:], truth[distinct:].pairwise()


def ordered_and_wrong(ranker, case, seed):
    """Return the shares of all pairs ordered at 0.9, and expected to be ordered wrongly."""
    X, y, new, P = simulate(*case, np.random.default_rng(seed))
    relation = ranker.fit(X, y).predict_partial_order(new, 0.9)
    return (
        np.array([relation.sum(), (1 - P)[relation].sum()])
        / (P > -1).sum(where=~np.eye(P.shape[1], dtype=bool))
        * 2
    )


def cases(name):
    """All cases for the quick rankers. The others take each size and kind, with worlds in turn."""
    for (row, n), (column, kind) in product(enumerate(ROWS), enumerate(KINDS)):
        turn = [WORLDS[(row + column + (name == "fast")) % len(WORLDS)]]
        for world in turn if name in ("accurate", "fast", "calibrated", "leprom") else WORLDS:
            yield n, kind, *world


@pytest.mark.parametrize("name", RANKERS)
def test_what_is_ordered_on_noise_or_a_weak_signal_is_right(name):
    shares = {
        case: ordered_and_wrong(RANKERS[name], case, seed) for seed, case in enumerate(cases(name))
    }
    assert {
        case: share
        for case, share in shares.items()
        if share[0] >= 0.01 and share[1] > 0.12 * share[0]
    } == {}


@pytest.mark.parametrize("name", ["fast", "linear", "plackett_luce", "mallows", "leprom"])
def test_a_strong_signal_is_not_abstained_on(name):
    ordered, wrong = ordered_and_wrong(RANKERS[name], (200, "complete", 5, 1), 0)
    assert ordered > 1 / 3
    assert wrong < 0.05 * ordered


@pytest.mark.parametrize("name", ["linear", "plackett_luce", "mallows"])
def test_coin_flips_among_many_labels_are_not_ordered(name, rng):
    X, first = rng.normal(size=(200, 3)), rng.integers(200, size=600)
    games = lr.Comparisons(
        np.arange(600) // 3, first, (first + rng.integers(1, 200, 600)) % 200, 200
    )
    assert RANKERS[name].fit(X, games).predict_partial_order(X[:20], 0.9).mean() < 0.01 / 2


@pytest.mark.parametrize("prior", ["auto", 0.1])
def test_one_neighbor_is_one_rankings_evidence(prior):
    model = lr.NeighborsRanker(prior=prior).fit([[0]] + [[1]] * 19, [[1, 2]] + [[2, 1]] * 19)
    assert (
        model.predict_pairwise([[0.49]])[0, 0, 1]
        <= lr.PlackettLuce.fit([[1, 2]]).pairwise()[0, 1] + 1e-9
    )


def test_neighbors_on_a_one_hot_survey_are_not_sure_of_noise(rng):
    X = np.hstack([np.eye(k)[rng.integers(k, size=900)] for k in (2, 4, 5, 5, 9)])
    ranks = lr.PlackettLuce([3, 3, 2, 2, 1, 1]).sample(900, rng)
    relation = lr.NeighborsRanker().fit(X[:600], ranks[:600]).predict_partial_order(X[600:], 0.99)
    assert not relation.any()


def test_odds_that_held_out_rows_refute_are_withdrawn(rng):
    # Most pairs are as sure as they say. A few claim 0.998, and are right three times in four.
    claimed, chance = np.repeat([[1.0, 0.73], [6.0, 0.75]], [20_000, 200], axis=0).T
    log_odds = np.where(rng.random(len(claimed)) < chance, claimed, -claimed)
    trust = trust_in_log_odds(log_odds, np.ones(len(claimed)), np.arange(len(claimed)))
    assert 0.85 < 1 / (1 + np.exp(-6 * trust)) <= 0.9
