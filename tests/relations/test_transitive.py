from itertools import pairwise, permutations

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lrabstain as lr
from tests import reference


def reciprocal(upper):
    m = upper.shape[-1]
    return (
        np.where(np.tri(m, k=-1, dtype=bool).T, upper, 1 - upper.swapaxes(-1, -2))
        * ~np.eye(m, dtype=bool)
        + np.eye(m) / 2
    )


def from_widths(widest):
    back = widest.swapaxes(-1, -2)
    return np.where(widest > back, widest, np.where(widest < back, 1 - back, 0.5))


def test_it_matches_a_search_over_all_paths(rng):
    for P in reciprocal(rng.integers(17, size=(30, 5, 5)) / 16):
        widest = np.full((5, 5), 0.5)
        for path in (path for k in range(2, 6) for path in permutations(range(5), k)):
            ends = path[0], path[-1]
            widest[ends] = max(widest[ends], min(P[edge] for edge in pairwise(path)))
        assert_array_equal(lr.make_transitive(P), from_widths(widest))


@pytest.mark.parametrize(("n", "m"), [(1, 1), (37, 7), (1, 41), (9, 70), (2, 130)])
@pytest.mark.parametrize("step", [2.0**-4, 2.0**-52])
@pytest.mark.parametrize("noise", [0.1, 9])
def test_every_method_matches_floyd_and_warshall(n, m, step, noise, rng):
    scores = rng.normal(size=(n, m, 1))
    upper = (1 + np.tanh(scores - scores.mT + noise * rng.normal(size=(n, m, m)))) / 2
    P = reciprocal(np.round(upper / step) * step)
    widest = np.maximum(P, 0.5)
    for k in range(m):
        widest = np.maximum(widest, np.minimum(widest[..., [k]], widest[:, [k]]))
    assert_array_equal(lr.make_transitive(P), from_widths(widest))


@pytest.mark.parametrize("m", [6, 50])
def test_any_matrix_comes_out_transitive_and_then_stays(m, rng):
    # Not reciprocal, with any diagonal.
    closed = lr.make_transitive(rng.integers(11, size=(5, m, m)) / 10)
    assert all(reference.is_partial_order(closed > q) for q in np.arange(5, 11) / 10)
    assert_array_equal(lr.make_transitive(closed), closed)


@pytest.mark.parametrize("m", [6, 150])
def test_a_distributions_marginals_stay_bit_for_bit(m, rng):
    P = lr.PlackettLuce(rng.lognormal(size=(3, m))).pairwise()
    assert_array_equal(lr.make_transitive(P), P)


@pytest.mark.parametrize("m", [6, 100])
def test_it_works_in_place_and_on_any_layout(m, rng):
    P = reciprocal(rng.random((2, 3, m, m), np.float32).astype(float))
    expected = lr.make_transitive(P)
    assert_array_equal(lr.make_transitive(np.asfortranarray(P, np.float32)), expected)
    assert lr.make_transitive(P, out=P) is P
    assert_array_equal(P, expected)
    assert lr.make_transitive(P[:0]).shape == (0, 3, m, m)


def test_what_is_no_probability_is_named():
    with pytest.raises(ValueError, match=r"P\[0, 1\] is nan"):
        lr.make_transitive([[0.5, np.nan], [0.5, 0.5]])
