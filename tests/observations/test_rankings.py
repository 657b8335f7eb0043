from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

import lrabstain as lr


@pytest.mark.parametrize("m", [1, 5, 48, 49, 200])
def test_orders_and_ranks_are_inverses(m, rng):
    keys = rng.random((2, 3, m))
    orders = lr.orders_from_ranks(keys)
    assert_array_equal(orders, keys.argsort())
    assert_array_equal(lr.ranks_from_orders(orders), keys.argsort().argsort() + 1)


@pytest.mark.parametrize("m", [5, 200])
def test_equal_weights_are_ranked_by_label(m, rng):
    weights = rng.integers(1, 4, (9, m))
    assert_array_equal(
        lr.PlackettLuce(weights).mode(), (-weights).argsort(kind="stable").argsort() + 1
    )


def test_any_distinct_ranks_give_their_order():
    for ranks in permutations([0, 1, 1.5, 2, 3, 4, 1e300], 3):
        assert_array_equal(lr.orders_from_ranks(ranks), np.argsort(ranks))


def test_unlisted_labels_are_missing_or_last():
    assert_array_equal(lr.ranks_from_orders([[2, 0], []], 4), [[2, nan, 1, nan], [nan] * 4])
    assert_array_equal(lr.ranks_from_orders(pd.Series([[1, 0], [1]])), [[2, 1], [nan, 1]])
    assert_array_equal(lr.ranks_from_orders([2, 0], 4, top_k=True), [2, 3, 1, 3])


def test_tables_and_masks_keep_their_missing_ranks():
    plain = [[1, nan, 2], [2, 1, nan]]
    nullable = pd.DataFrame({"a": [1, 2], "b": [None, 1], "c": [2, None]}, dtype="Int64")
    masked = np.ma.masked_equal([[1, 9, 2], [2, 1, 9]], 9)
    for ranks in nullable, masked, pd.DataFrame(plain):
        assert_array_equal(lr.vote_fractions(ranks), [[0.5, 0, 1], [1, 0.5, 0.5], [0, 0.5, 0.5]])


@pytest.mark.parametrize(
    "key", [[2, 2, 0], slice(1, None), np.array([True, False, True, True]), -2]
)
def test_comparisons_are_indexed_by_instance(key):
    games = lr.Comparisons([2, 0, 2, 1], [0, 1, 2, 0], [1, 2, 0, 2], 3, [1, 2, 3, 4], n_instances=4)
    by_instance = [[(1, 2, 2)], [(0, 2, 4)], [(0, 1, 1), (2, 0, 3)], []]
    chosen, taken = np.atleast_1d(np.arange(4)[key]), games[key]
    assert len(taken) == len(chosen)
    expected = [(new, *game) for new, old in enumerate(chosen) for game in by_instance[old]]
    assert (
        list(zip(taken.instance, taken.winner, taken.loser, taken.weight, strict=True)) == expected
    )
