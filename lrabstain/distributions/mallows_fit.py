"""The centre and theta of a batch of Mallows distributions."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lrabstain._backend import map_rows, no_fork, require_memory, run
from lrabstain._types import Array, Bools, Floats, Indices, Ints
from lrabstain.chains import Chains, count_wins
from lrabstain.comparisons import Comparisons
from lrabstain.distributions.distances import Distance, relative_to
from lrabstain.distributions.marginals.closed_form import KendallFamily
from lrabstain.distributions.marginals.family import Family
from lrabstain.distributions.samples import Samples
from lrabstain.distributions.theta_search import Expectation, solve_theta
from lrabstain.rankings import inverse, places

# A local search starts from the best of this many observed rankings, and moves labels this far.
_STARTS, _REACH = 10, 8
_PRIOR_SWAPS = 4


class _Data:
    """A batch of samples, with what each instance's ranking says about the centre's fit."""

    def __init__(self, samples: Samples, few: bool) -> None:
        self.samples, self.m, self.few = samples, samples.n_labels, few
        purpose = f"A Mallows fit to {self.m:,} labels"
        require_memory(56 * self.m**2, purpose, "Plackett-Luce needs memory only for the data.")
        chains = samples.chains
        # How many labels a ranking of all labels lists strictly before the tie for last, else 0.
        self.top = np.zeros(chains.n_instances, np.int64)
        self.silent = np.zeros(chains.n_instances, np.bool_)
        if isinstance(samples.targets, Comparisons):
            return
        self.silent = ~chains.orders_a_pair()
        full = np.flatnonzero(chains.lengths == self.m)
        first = chains.chain_start[full, None].astype(np.int64)
        ends = chains.tie_end[first + np.arange(self.m)].astype(np.int64) - first
        listed = ends < self.m
        strict = (~listed | (ends == np.arange(1, self.m + 1))).all(axis=1)
        self.top[full] = listed.sum(axis=1) * strict

    def is_complete(self, fits: slice) -> Bools:
        """Say which fits see only complete, strict rankings, besides some that say nothing."""
        member, weight = self.samples.member[fits], self.samples.weight[fits]
        return (((self.top == self.m - 1) | self.silent)[member] | (weight == 0)).all(axis=1)

    def rankings(self, fits: Ints) -> tuple[Indices, Floats]:
        """Return the places and weights of fits that are complete."""
        member = self.samples.member[fits]
        counts = self.top[member] == self.m - 1
        ranks = np.where(counts[..., None], np.asarray(self.samples.targets)[member], 0)
        return places(ranks)[0], self.samples.weight[fits] * counts

    def wins(self, fits: slice, chains: Chains | None = None) -> Floats:
        members = self.samples.members(fits)
        return count_wins(self.samples.chains if chains is None else chains, members, self.m)

    def work(self) -> float:
        return self.samples.members(slice(1)).work(self.samples.chains) / 8 + 2 * self.m**2


def fit_centers(samples: Samples, distance: Distance, few: bool) -> Indices:
    """Return each fit's centre, as 0-based places.

    With `few` complete rankings, Kendall's centre is left at the mean rank: a local search would
    fit their noise.
    """
    data = _Data(samples, few)
    center = np.empty((len(samples.member), data.m), np.uint32)

    def solve(fits: slice) -> None:
        center[fits] = inverse(_best_orders(data, fits, data.wins(fits), distance))

    map_rows(solve, len(center), data.work())
    return center


def fit_parameters(
    samples: Samples, prior: float, family: Family, few: bool
) -> tuple[Indices, Floats]:
    """Return each fit's centre, as `fit_centers` does, and its theta."""
    data = _Data(samples, few)
    center = np.empty((len(samples.member), data.m), np.uint32)
    theta = np.zeros(len(center))

    def solve(fits: slice) -> None:
        wins = data.wins(fits)
        order = _best_orders(data, fits, wins, family.distance)
        center[fits] = inverse(order)
        if isinstance(family, KendallFamily):
            theta[fits] = _kendall_theta(data, fits, wins, order, prior, family)
            return
        complete = data.is_complete(fits)
        if complete.any():
            place, weight = data.rankings(fits.start + np.flatnonzero(complete))
            excess = family.excess(relative_to(place, order[complete, None]))
            theta[fits][complete] = _theta_from_distances(excess, weight, prior, family)
        if not complete.all():
            observed, expected = _discordance(wins[~complete], order[~complete], prior, family)
            theta[fits][~complete] = solve_theta(observed, expected, family)

    if data.m > 1:
        family.map_rows(solve, len(center), data.work())
    else:
        center[:] = 0
    return center, theta


def borda_lag(wins: Floats) -> Floats:
    """Return each label's losses less its wins, over its comparisons; smaller is better."""
    won, lost = np.einsum("rij->ri", wins), np.einsum("rij->rj", wins)
    # Rounded, so that labels with equal counts are equal.
    return np.round((lost - won) / np.maximum(won + lost, 1e-300), 12)


def _best_orders(data: _Data, fits: slice, wins: Floats, distance: Distance) -> Indices:
    borda = inverse(places(borda_lag(wins))[0])
    complete = data.is_complete(fits)
    by_mean = distance.center == "mean" or (distance.center == "kemeny" and data.few)
    if by_mean and complete.all():
        return borda
    order = borda.copy()
    run("improve_order", wins, order)
    if by_mean:
        order[complete] = borda[complete]
    elif distance.center is None and complete.any() and data.samples.member.shape[1]:
        place, weight = data.rankings(fits.start + np.flatnonzero(complete))
        if distance.costs is not None:
            order[complete] = _assigned(place, weight, distance.costs(data.m))
        else:
            order[complete] = _searched(place, weight, order[complete], distance)
    return order


def _assigned(place: Indices, weight: Floats, costs: Floats) -> Array:
    with no_fork:
        from scipy.optimize import linear_sum_assignment

    m = len(costs)
    orders = []
    for rankings, weights in zip(place, weight, strict=True):
        cell = (rankings.astype(np.int64) * m + np.arange(m)).ravel()
        held = np.bincount(cell, np.repeat(weights, m), m * m).reshape(m, m)
        orders.append(linear_sum_assignment(costs @ held)[1])
    return np.array(orders)


def _moves(m: int) -> Iterator[Ints]:
    """Yield, as rearrangements of positions, each swap and each move of one label within reach."""
    for first in range(m - 1):
        for last in range(first + 1, min(first + _REACH + 1, m)):
            span = list(range(first, last + 1))
            swap = (last, *span[1:-1], first)
            for changed in sorted({swap, (*span[1:], first), (last, *span[:-1])}):
                yield np.concatenate([np.arange(first), changed, np.arange(last + 1, m)])


def _searched(place: Indices, weight: Floats, order: Indices, distance: Distance) -> Indices:
    total = np.full(len(order), np.inf)

    def offer(fits: Ints, candidate: Indices) -> Ints:
        found = (distance(relative_to(place[fits], candidate[:, None])) * weight[fits]).sum(axis=1)
        better = found < total[fits] * (1 - 1e-12)
        order[fits[better]], total[fits[better]] = candidate[better], found[better]
        return fits[better]

    fits = np.arange(len(order))
    offer(fits, order.copy())
    for heaviest in np.argsort(-weight, kind="stable").T[:_STARTS]:
        offer(fits, inverse(place[fits, heaviest]))
    while len(fits):
        improved = [offer(fits, order[fits][:, move]) for move in _moves(order.shape[1])]
        fits = np.unique(np.concatenate([fits[:0], *improved]))
    return order


def _bounded(prior: float, swaps: float, m: int) -> float:
    """Lighten the prior's random ranking, which is `swaps` adjacent swaps' worth from the centre.

    With many labels or steep costs, its distance would otherwise outweigh all the data's.
    """
    return prior * min(1, _PRIOR_SWAPS * (m - 1) / max(swaps, 1))


def _theta_from_distances(excess: Floats, weight: Floats, prior: float, family: Family) -> Floats:
    uniform = family.mean_excess(np.zeros(1))[0]
    prior = _bounded(prior, uniform / family.step, family.n_labels)
    total = weight.sum(axis=1) + prior
    observed = (weight * excess).sum(axis=1) + prior * uniform
    return solve_theta(
        observed, lambda theta, fits: total[fits] * family.mean_excess(theta), family
    )


def _arranged(wins: Floats, order: Indices) -> Floats:
    arranged = np.empty_like(wins)
    run("table_pairwise", wins, np.arange(len(wins), dtype=np.uint32), order, arranged)
    return arranged


def _discordance(
    wins: Floats, order: Indices, prior: float, family: Family
) -> tuple[Floats, Expectation]:
    """Return the weight of the observed pairs that contradict the centre, and its expectation."""
    m, arranged = order.shape[1], _arranged(wins, order)
    prior = _bounded(prior, m * (m - 1) / 4, m)
    earlier, later = np.triu_indices(m, 1)
    against = np.ascontiguousarray(arranged[:, later, earlier]) + prior / 2
    compared = against + np.ascontiguousarray(arranged[:, earlier, later]) + prior / 2
    return against.sum(axis=1), family.expected_discordance(compared)


def _kendall_theta(
    data: _Data, fits: slice, wins: Floats, order: Indices, prior: float, family: KendallFamily
) -> Floats:
    """Match the discordant pairs; a top-k list's are the sum of its first k stages' delays."""
    observed, expected = _discordance(wins, order, prior, family)
    is_top = (data.top > 0) & (data.top < data.m - 1)
    member, chains = data.samples.member[fits], data.samples.chains
    if not is_top[member].any():
        return solve_theta(observed, expected, family)
    others = data.wins(fits, chains._replace(chain_weight=chains.chain_weight * ~is_top))
    from_others = _discordance(others, order, prior, family)[1]
    lists = np.zeros((len(member), data.m))
    weight = data.samples.weight[fits] * is_top[member]
    np.add.at(lists, (np.arange(len(member))[:, None], data.m - 1 - data.top[member]), weight)
    # Column c is for the stage that chooses among c + 1 labels.
    reaching = np.cumsum(lists, axis=1) - lists

    def with_lists(theta: Floats, rows: Ints) -> Floats:
        return from_others(theta, rows) + (reaching[rows] * family.delays(theta)).sum(axis=1)

    return solve_theta(observed, with_lists, family)
