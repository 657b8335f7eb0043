import numpy as np
import pytest

import lrabstain as lr
from tests import reference


def assert_is_counterexample(witness, function):
    ranks, swapped = np.array([witness.ranks, witness.swapped]) - 1
    i, j = witness.labels
    assert sorted(ranks) == list(range(len(ranks)))
    assert i < j
    assert ranks[i] < ranks[j]
    assert np.flatnonzero(ranks != swapped).tolist() == [i, j]
    distances = function(np.array([ranks, swapped])).tolist()
    assert distances == [witness.distance, witness.swapped_distance]
    assert distances[1] < distances[0]


@pytest.mark.parametrize("m", [4, 7, 30])
@pytest.mark.parametrize("name", reference.DISTANCES)
def test_names_and_functions_agree_on_the_property(name, m):
    for distance in name, reference.DISTANCES[name]:
        witness = lr.transposition_witness(distance, m, n_trials=2000)
        if name in reference.WITH_PROPERTY:
            assert witness is None
        else:
            assert_is_counterexample(witness, reference.DISTANCES[name])


def test_the_monge_test_agrees_with_trying_every_swap(rng):
    outcomes = set()
    for _ in range(40):
        costs = np.subtract.outer(range(5), range(5)) ** 2 + rng.integers(3, size=(5, 5)) * (
            rng.random((5, 5)) < 0.4
        )

        def function(place, costs=costs):
            return costs[np.arange(5), place].sum(axis=1)

        witness = lr.transposition_witness(lr.CostDistance(costs), 5)
        assert (witness is None) == (lr.transposition_witness(function, 5) is None)
        outcomes.add(witness is None)
        if witness:
            assert_is_counterexample(witness, function)
    assert outcomes == {True, False}


def test_rounding_is_no_counterexample():
    costs = 0.1 * np.abs(np.subtract.outer(range(40), range(40)))
    assert lr.transposition_witness(lr.CostDistance(costs), 40) is None


def test_the_random_search_reaches_the_last_labels():
    def capped_at_the_end(place):
        return np.minimum(np.abs(place - np.arange(20)), [99] * 15 + [1] * 5).sum(axis=1)

    assert_is_counterexample(lr.transposition_witness(capped_at_the_end, 20), capped_at_the_end)
