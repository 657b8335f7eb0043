"""Each job as a good user of another library would write it."""

from itertools import permutations

import networkx as nx
import numpy as np
import rustworkx as rx
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, shortest_path
from scipy.special import ndtr


def fill(shape):
    return np.full(shape, 0.5)


def plackett_luce_pairwise(weights):
    own = weights[..., :, None]
    total = own + weights[..., None, :]
    return np.divide(own, total, out=total)


def kendall_pairwise(center, theta):
    n, m = center.shape
    size = np.arange(1, m + 1)
    terms = size / -np.expm1(-theta[:, None] * size)
    ahead = np.diff(terms)
    by_gap = np.hstack([1 - ahead[:, ::-1], np.full((n, 1), 0.5), ahead])
    start = np.arange(n)[:, None] * (2 * m - 1) + m - 1 - center
    return by_gap.take(start[:, :, None] + center[:, None, :])


def enumerate_marginals(m, theta):
    """The unit of the marginals' speed: the footrule's table from all rankings."""
    place = np.array(list(permutations(range(m))), np.int8)
    weights = np.exp(-theta * np.abs(place - np.arange(m, dtype=np.int8)).sum(axis=1))
    return np.array([weights @ (place[:, [i]] < place) for i in range(m)]) / weights.sum()


def min_feasible_threshold(P):
    widest, through = P.copy(), np.empty_like(P)
    for k in range(P.shape[-1]):
        np.minimum(widest[..., :, k, None], widest[..., None, k, :], out=through)
        np.maximum(widest, through, out=widest)
    return np.maximum(np.diagonal(widest, axis1=-2, axis2=-1).max(axis=-1), 0.5)


def make_transitive(P):
    widest, through = np.maximum(P, 0.5), np.empty_like(P)
    for k in range(P.shape[-1]):
        np.minimum(widest[..., :, k, None], widest[..., None, k, :], out=through)
        np.maximum(widest, through, out=widest)
    back = widest.swapaxes(-1, -2)
    return np.where(widest > back, widest, np.where(widest < back, 1 - back, 0.5))


def thurstone_pairwise(mean, covariance):
    variance = np.einsum("...ii->...i", covariance)
    apart = variance[..., :, None] + variance[..., None, :] - 2 * covariance
    np.einsum("...ii->...i", apart)[:] = 1
    return ndtr((mean[..., :, None] - mean[..., None, :]) / np.sqrt(apart, out=apart))


def closure_blas(relation):
    reach = relation.astype(np.float32)
    count = np.count_nonzero(relation)
    while True:
        closed = reach @ reach + reach > 0
        if (grown := np.count_nonzero(closed)) == count:
            return closed
        reach, count = closed.astype(np.float32), grown


def repair(P, q):
    return closure_blas(P > np.maximum(min_feasible_threshold(P), q)[:, None, None])


def _sparse(relation):
    """Build the graph from flat positions, which is quicker than SciPy's own conversion."""
    m, flat = len(relation), np.flatnonzero(relation)
    starts = np.searchsorted(flat, np.arange(m + 1) * m).astype(np.int32)
    return csr_array((np.ones(len(flat)), (flat % m).astype(np.int32), starts), shape=(m, m))


def _rustworkx(relation):
    graph = rx.PyDiGraph()
    graph.add_nodes_from(range(len(relation)))
    tails, heads = np.divmod(np.flatnonzero(relation), len(relation))
    graph.add_edges_from_no_data(list(zip(tails.tolist(), heads.tolist(), strict=True)))
    return graph


def _matrix(edges, m):
    relation = np.zeros((m, m), bool)
    relation[tuple(np.array(edges, int).reshape(-1, 2).T)] = True
    return relation


def has_cycle_scipy(relation):
    components = connected_components(_sparse(relation), connection="strong")[0]
    return components < len(relation) or relation.diagonal().any()


def has_cycle_rustworkx(relation):
    return not rx.is_directed_acyclic_graph(_rustworkx(relation))


def has_cycle_networkx(relation):
    return not nx.is_directed_acyclic_graph(nx.DiGraph(np.argwhere(relation).tolist()))


def closure_scipy(relation):
    closed = np.isfinite(shortest_path(_sparse(relation), method="D", unweighted=True))
    np.fill_diagonal(closed, (closed & relation.T).any(axis=1))
    return closed


def reduction_blas(relation):
    return relation & (relation.astype(np.float32) @ closure_blas(relation).astype(np.float32) == 0)


def reduction_rustworkx(relation):
    reduced, _ = rx.transitive_reduction(_rustworkx(relation))
    return _matrix(reduced.edge_list(), len(relation))


def gumbel_sort(scores, size, rng):
    order = np.argsort(rng.gumbel(size=(size, len(scores))) + scores)
    ranks = np.empty_like(order)
    np.put_along_axis(ranks, order, np.arange(len(scores), 0, -1), axis=1)
    return ranks


def tradeoff_counts(ranks, P, q):
    """Count right and wrong decisions by sorting, which beats a pass or a search per threshold."""
    before = ranks[:, :, None] < ranks[:, None, :]
    right = np.sort(P[before])
    return len(right) - np.searchsorted(right, q, "right"), np.searchsorted(right, 1 - q, "left")
