"""Small inputs of the kinds that trip ranking libraries."""

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

import lrabstain as lr


def fitted(orders, **options):
    return lr.PlackettLuce.fit(lr.ranks_from_orders(orders), **options)


def test_no_finite_maximum():
    weights = fitted([[0, 1, 2]] * 3).weights
    assert 1 > weights[0] > weights[1] > weights[2] > 0
    with pytest.raises(ValueError, match=r"labels \[0\], \[1\], \[2\], wins go one way"):
        fitted([[0, 1, 2]] * 3, prior=0)


def test_groups_never_compared():
    orders = [[0, 1], [1, 0], [2, 3], [2, 3], [3, 2]]
    with pytest.raises(ValueError, match=r"\[0, 1\], \[2, 3\] are never compared"):
        fitted(orders, prior=0)
    assert np.isfinite(fitted(orders).scores).all()
    assert fitted(orders).pairwise()[0, 1] == 0.5


def test_no_hidden_regularisation():
    assert fitted([[0, 1]] * 3 + [[1, 0]], prior=0).pairwise()[0, 1] == pytest.approx(0.75)
    ranks = [[1, 2]] * 3 + [[2, 1]]
    assert lr.Mallows.fit(ranks, prior=0).pairwise()[0, 1] == pytest.approx(0.75)


def test_ranks_are_not_taken_for_an_order():
    assert np.exp(lr.PlackettLuce([3, 2, 1]).logpmf([2, 3, 1])) == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("orders", "weights"),
    [
        ([[0, 1], [0, 1], [1, 0], [1, 2], [2, 1]], [0.5, 0.25, 0.25]),
        ([[0, 1, 2], [0, 1, 2], [2, 1, 0]], [0.479482, 0.374369, 0.146149]),
        (
            [[0, 1, 2, 3], [1, 0, 3, 2], [3, 0], [2, 3, 1], [0, 2]],
            [0.449907, 0.249434, 0.130348, 0.170311],
        ),
    ],
    ids=["subsets", "not independent pairs", "mixed lengths"],
)
def test_maximum_likelihood(orders, weights):
    assert_allclose(fitted(orders, prior=0).weights, weights, atol=1e-6)


def test_top_k_is_not_missing():
    ranks = lr.ranks_from_orders([[0], [0], [1], [2]], top_k=True)
    assert_allclose(lr.PlackettLuce.fit(ranks, prior=0).weights, [0.5, 0.25, 0.25])


def test_rows_that_say_nothing():
    ranks = [[1, 2, 3], [1, 2, 3], [3, 2, 1]]
    padded = [*ranks, [nan, 1, nan], [nan] * 3]
    assert_allclose(
        lr.PlackettLuce.fit(padded, prior=0).weights, [0.479482, 0.374369, 0.146149], atol=1e-6
    )
    for name in "kendall", "spearman", "ulam":
        assert lr.Mallows.fit(padded, distance=name).theta == pytest.approx(
            lr.Mallows.fit(ranks, distance=name).theta
        )


@pytest.mark.parametrize("ranks", [[1, 1, 2], [1, 2, 1], [2, 1, 1]])
def test_tied_labels_get_equal_weights(ranks):
    model = lr.PlackettLuce.fit([ranks])
    first, second = model.weights[np.equal(ranks, 1)]
    assert first == second > model.weights.min()
    assert model.partial_order(0.5).sum() == 2


@pytest.mark.parametrize("ranks", [[1, nan, 3], [0, nan, 1]])
def test_gapped_and_zero_based_ranks(ranks):
    assert_array_equal(
        lr.PlackettLuce.fit([ranks]).weights, lr.PlackettLuce.fit([[1, nan, 2]]).weights
    )


@pytest.mark.parametrize("order", [[0, 0, 1], [0, -1]])
def test_invalid_orders(order):
    with pytest.raises(ValueError, match=r"orders\[1\] lists"):
        lr.ranks_from_orders([[1, 0], order])


def test_overflow():
    model = lr.PlackettLuce.from_scores([0, -800, -801])
    assert model.pairwise()[1, 2] == pytest.approx(0.731059, abs=1e-6)
    assert model.logpmf([1, 2, 3]) == pytest.approx(-0.313262, abs=1e-6)


def test_theta_is_not_divided_by_the_number_of_labels():
    model = lr.Mallows([1, 2, 3], np.log(2))
    assert np.exp(model.log_normalizer) == pytest.approx(2.625)
    assert_allclose(model.pairwise()[0, 1:], [2 / 3, 16 / 21])
