"""The inner form, against the tables that it was made from."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lrabstain as lr
from lrabstain.estimators import base
from lrabstain.observations.kinds import as_observations
from lrabstain.observations.samples import Samples


def mixed_ranks(rng, n, m):
    """Rows that are in turn complete, top-3, tied, partial, top-k with ties, and blank."""
    ranks = rng.random((n, m)).argsort() + 1.0
    ranks[1::6], ranks[2::6] = np.minimum(ranks[1::6], 4), ranks[2::6] // 2
    ranks[3::6] = np.where(ranks[3::6] % 2, ranks[3::6], np.nan)
    ranks[4::6], ranks[5::6] = np.minimum(ranks[4::6] // 2, 2), np.nan
    return ranks


@pytest.fixture(params=[1 << 22, 0], ids=["written out once", "for each pass"])
def _either_way(request, monkeypatch):
    monkeypatch.setattr("lrabstain.observations.orders._KEPT_ENTRIES", request.param)


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize("m", [6, 33, 37, 60])
def test_selected_instances_keep_their_wins(m, rng):
    ranks, weight, rows = mixed_ranks(rng, 30, m), rng.random(30), rng.integers(30, size=20)
    observations = as_observations(ranks, weight)
    wins = (ranks[:, :, None] < ranks[:, None]) * weight[:, None, None]
    assert_array_equal(Samples.of(observations, rows[:, None]).wins(), wins[rows])
    assert_array_equal(Samples.of(observations[rows], np.arange(20)[:, None]).wins(), wins[rows])
    assert_array_equal(observations.informative, wins.any(axis=(1, 2)))
    assert observations.list_lengths.tolist() == [m - 1, 3, 0, 0, 0, 0] * 5


@pytest.mark.usefixtures("_either_way")
def test_an_implied_rest_fits_as_a_listed_one(rng, monkeypatch):
    X, ranks = rng.normal(size=(60, 2)), mixed_ranks(rng, 60, 40)

    def results():
        rankers = lr.LinearRanker(1), lr.NeighborsRanker(), lr.NeighborsRanker(model="mallows")
        fits = (
            lr.PlackettLuce.fit(ranks, prior=0),
            lr.PlackettLuce.fit(ranks),
            lr.Mallows.fit(ranks),
        )
        predicted = [ranker.fit(X, ranks).predict_pairwise(X[:1])[0] for ranker in rankers]
        return [*predicted, *(fit.pairwise() for fit in fits)]

    implied = results()
    monkeypatch.setattr("lrabstain.observations.kinds._LISTED_REST", 100)
    assert_allclose(implied, results(), atol=1e-9)


@pytest.mark.parametrize("rest", [np.nan, 6])
def test_only_what_was_observed_is_stored(rest, rng):
    ranks = rng.random((50, 2000)).argsort() + 1.0
    assert len(as_observations(np.where(ranks <= 5, ranks, rest)).label) == 50 * 5


def test_a_fit_converts_its_observations_once(rng, monkeypatch):
    calls = []
    monkeypatch.setattr(base, "as_observations", lambda y: calls.append(y) or as_observations(y))
    lr.LabelRanker("fast").fit(rng.normal(size=(30, 2)), mixed_ranks(rng, 30, 4))
    assert len(calls) == 1


def test_columns_without_names_go_by_position():
    named = pd.DataFrame([[1, 2, 3]], columns=list("abc"))
    assert lr.kendall_tau(named, pd.DataFrame([[3, 2, 1]])) == -1
    assert lr.kendall_tau(named, named[list("cba")]) == 1
