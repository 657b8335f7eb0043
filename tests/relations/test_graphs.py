from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

import lrabstain as lr
from tests import reference

SIZES = [1, 2, 3, 7, 8, 9, 32, 33, 63, 64, 65, 130]


def graph_of(relation):
    return nx.from_numpy_array(relation, create_using=nx.DiGraph)


def matrix_of(graph):
    return nx.to_numpy_array(graph, range(len(graph)), dtype=bool, weight=None)


def relations(m, rng):
    """Sparse to dense, each without cycles, with a few, and with many."""
    found = []
    for density in 0.7 / m, 2 / m, 0.3 if m < 40 else 5 / m:
        edges, place = rng.random((m, m)) < density, rng.permutation(m)
        acyclic = edges & (place[:, None] < place)
        found += [acyclic, acyclic | (rng.random((m, m)) < 3 / m**2), edges]
    return np.array(found)


@pytest.mark.parametrize("m", SIZES)
def test_relations_match_networkx(m, rng):
    batch = relations(m, rng)
    results = lr.has_cycle(batch), lr.find_cycle(batch), lr.transitive_closure(batch)
    for relation, cyclic, cycle, closed in zip(batch, *results, strict=True):
        graph = graph_of(relation)
        assert cyclic != nx.is_directed_acyclic_graph(graph)
        assert_array_equal(closed, matrix_of(nx.transitive_closure(graph)))
        assert_array_equal(lr.transitive_closure(np.asfortranarray(relation)), closed)
        assert lr.is_partial_order(relation) == reference.is_partial_order(relation)
        assert lr.is_partial_order(closed) != cyclic
        if cyclic:
            assert len(set(cycle)) == len(cycle)
            assert relation[cycle, np.roll(cycle, -1)].all()
        else:
            assert cycle is None
            reduced = matrix_of(nx.transitive_reduction(graph))
            assert_array_equal(lr.transitive_reduction(relation), reduced)
            assert_array_equal(lr.transitive_reduction(np.asfortranarray(closed)), reduced)


def test_a_long_chain_needs_no_recursion():
    m = 20_000
    chain = np.eye(m, k=1, dtype=bool)
    assert not lr.has_cycle(chain)
    assert np.count_nonzero(lr.transitive_closure(chain)) == m * (m - 1) // 2
    chain[-1, 0] = True
    assert len(lr.find_cycle(chain)) == m


@pytest.mark.parametrize("m", [1, 2, 3, 5, 10, 17, 40])
@pytest.mark.parametrize("kind", ["votes", "random", "not reciprocal"])
def test_repair_uses_the_smallest_threshold_without_a_cycle(m, kind, rng):
    P = rng.integers(11, size=(8, m, m)) / 10 if kind == "votes" else rng.random((8, m, m))
    if kind != "not reciprocal":
        P = np.triu(P, 1) + np.tril(1 - P.transpose(0, 2, 1), -1) + np.eye(m) / 2
    for row, feasible, repaired in zip(
        P, lr.min_feasible_threshold(P), lr.repair(P, 0.7), strict=True
    ):
        row = row * ~np.eye(m, dtype=bool)
        assert feasible == 0.5 or not nx.is_directed_acyclic_graph(graph_of(row >= feasible))
        assert nx.is_directed_acyclic_graph(graph_of(row > feasible))
        expected = nx.transitive_closure(graph_of(row > max(feasible, 0.7)))
        assert_array_equal(repaired, matrix_of(expected))


def test_threshold_is_strict_and_ignores_the_diagonal():
    assert_array_equal(lr.threshold([[1, 0.7], [0.3, 1]], 0.7), np.zeros((2, 2)))
    assert_array_equal(lr.threshold([[1, 0.7], [0.3, 1]], 0.69), [[0, 1], [0, 0]])


def test_votes_are_counted_exactly():
    P = lr.vote_fractions([[1, 2]] * 14 + [[2, 1]] * 6)
    assert P[0, 1] == 0.7
    assert not lr.threshold(P, 0.7).any()


def test_votes_with_ties_and_missing_labels(rng):
    ranks = np.where(rng.random((3, 4, 9)) < 0.4, nan, rng.integers(3, size=(3, 4, 9)))
    for voters, P in zip(ranks, lr.vote_fractions(ranks), strict=True):
        for i, j in combinations(range(9), 2):
            votes = [(a < b) + (a == b) / 2 for a, b in voters[:, [i, j]] if a + b >= 0]
            assert P[i, j] == (np.mean(votes) if votes else 0.5) == pytest.approx(1 - P[j, i])


def test_rank_intervals_are_the_extremes_of_the_linear_extensions(rng):
    place = reference.rankings(6)
    for relation in np.triu(rng.random((10, 6, 6)) < 0.3, 1):
        extends = ((place[:, :, None] < place[:, None, :]) | ~relation).all(axis=(1, 2))
        best, worst = lr.rank_intervals(relation)
        assert_array_equal(best, place[extends].min(axis=0) + 1)
        assert_array_equal(worst, place[extends].max(axis=0) + 1)


@pytest.mark.parametrize("function", [lr.transitive_reduction, lr.rank_intervals])
def test_a_cycle_is_named(function):
    with pytest.raises(ValueError, match=r"relation\[1\] has a cycle through the labels \[0, 1\]"):
        function([[[0, 1], [0, 0]], [[0, 1], [1, 0]]])


def test_closure_may_overwrite_its_input(rng):
    batch = relations(40, rng)
    expected = [matrix_of(nx.transitive_closure(graph_of(relation))) for relation in batch]
    assert_array_equal(lr.transitive_closure(batch, out=batch), expected)
