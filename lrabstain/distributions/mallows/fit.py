"""The centre and theta of a batch of Mallows distributions."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lrabstain._backend import map_rows, no_fork, require_memory, run
from lrabstain._types import Array, Bools, Floats, Indices, Ints
from lrabstain.distributions.distances import Distance, relative_to
from lrabstain.distributions.mallows.marginals.closed_form import KendallFamily
from lrabstain.distributions.mallows.marginals.family import Family
from lrabstain.distributions.mallows.theta_search import Expectation, solve_theta
from lrabstain.distributions.silence import Silence, joined, silence_of_wins
from lrabstain.observations.rankings import inverse, places
from lrabstain.observations.samples import Samples

# A local search starts from the best of this many observed rankings, and moves labels this far.
_STARTS, _REACH = 10, 8
_PRIOR_SWAPS = 4


def fit_centers(samples: Samples, distance: Distance, by_mean_rank: bool) -> Indices:
    """Return each fit's centre, as 0-based places.

    With `by_mean_rank`, that is Kendall's centre for complete rankings: a local search would fit
    the noise of a small sample.
    """
    center = np.empty((samples.n_fits, samples.n_labels), np.uint32)

    def solve(fits: slice) -> None:
        part = samples.take(fits)
        center[fits] = inverse(_best_orders(part, part.wins(), distance, by_mean_rank))

    map_rows(solve, len(center), _checked_work(samples))
    return center


def fit_parameters(
    samples: Samples, prior: float, family: Family, by_mean_rank: bool
) -> tuple[Indices, Floats, Silence | None]:
    """Return each fit's centre, as `fit_centers` does, its theta, and where its data are silent."""
    center = np.zeros((samples.n_fits, samples.n_labels), np.uint32)
    theta, silences = np.zeros(len(center)), {}

    def solve(fits: slice) -> None:
        part = samples.take(fits)
        wins, complete = part.wins(), _is_complete(part)
        order = _best_orders(part, wins, family.distance, by_mean_rank)
        center[fits], silences[fits.start] = inverse(order), silence_of_wins(wins, complete)
        if isinstance(family, KendallFamily):
            theta[fits] = _kendall_theta(part, wins, order, prior, family)
            return
        if complete.any():
            place, weight = _rankings(part.take(complete))
            excess = family.excess(relative_to(place, order[complete, None]))
            theta[fits][complete] = _theta_from_distances(excess, weight, prior, family)
        if not complete.all():
            observed, expected = _discordance(wins[~complete], order[~complete], prior, family)
            theta[fits][~complete] = solve_theta(observed, expected, family)

    if samples.n_labels > 1:
        family.map_rows(solve, len(center), _checked_work(samples))
    return center, theta, joined([silences[start] for start in sorted(silences)], samples.n_labels)


def _checked_work(samples: Samples) -> float:
    m = samples.n_labels
    advice = "Plackett-Luce needs memory only for the data."
    require_memory(56 * m * m, f"A Mallows fit to {m:,} labels", advice)
    return samples.take(slice(1)).work() / 8 + 2 * m * m


def _is_complete(samples: Samples) -> Bools:
    """Say which fits see only complete, strict rankings, besides some that say nothing."""
    observations, (member, weight) = samples.observations, samples.by_fit()
    complete = observations.list_lengths[member] == samples.n_labels - 1
    return (complete | ~observations.informative[member] | (weight == 0)).all(axis=1)


def _lists(samples: Samples, wanted: Bools) -> tuple[Ints, Floats]:
    """Return each member's first order, and its weight if the instance is `wanted`, else 0."""
    observations, (member, weight) = samples.observations, samples.by_fit()
    first = observations.instance_start[member].view(np.int64) * wanted[member]
    return first, weight * wanted[member] * np.append(observations.order_weight, 0)[first]


def _rankings(samples: Samples) -> tuple[Indices, Floats]:
    """Return the places and weights of fits that are complete."""
    observations, labels = samples.observations, np.arange(samples.n_labels)
    first, weight = _lists(samples, observations.list_lengths == samples.n_labels - 1)
    order, counts = np.tile(labels.astype(np.uint32), (*weight.shape, 1)), weight > 0
    start = observations.order_start[first[counts]].view(np.int64)
    order[counts] = observations.label[start[:, None] + labels]
    return inverse(order), weight


def borda_lag(wins: Floats) -> Floats:
    """Return each label's losses less its wins, over its comparisons; smaller is better."""
    won, lost = np.einsum("rij->ri", wins), np.einsum("rij->rj", wins)
    # Rounded, so that labels with equal counts are equal.
    return np.round((lost - won) / np.maximum(won + lost, 1e-300), 12)


def _best_orders(samples: Samples, wins: Floats, distance: Distance, by_mean_rank: bool) -> Indices:
    borda = inverse(places(borda_lag(wins))[0])
    complete = _is_complete(samples)
    by_mean = distance.center == "mean" or (distance.center == "kemeny" and by_mean_rank)
    if by_mean and complete.all():
        return borda
    order = borda.copy()
    run("improve_order", wins, order)
    if by_mean:
        order[complete] = borda[complete]
    elif distance.center is None and complete.any() and len(samples.member):
        place, weight = _rankings(samples.take(complete))
        if distance.costs is not None:
            order[complete] = _assigned(place, weight, distance.costs(samples.n_labels))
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
    samples: Samples, wins: Floats, order: Indices, prior: float, family: KendallFamily
) -> Floats:
    """Match the discordant pairs; a top-k list's are the sum of its first k stages' delays."""
    observed, expected = _discordance(wins, order, prior, family)
    m, lengths = samples.n_labels, samples.observations.list_lengths
    is_top, member = (lengths > 0) & (lengths < m - 1), samples.by_fit()[0]
    if not is_top[member].any():
        return solve_theta(observed, expected, family)
    others = samples._replace(weight=samples.weight * ~is_top[samples.member]).wins()
    from_others = _discordance(others, order, prior, family)[1]
    lists = np.zeros((len(member), m))
    cell = np.arange(len(member))[:, None], m - 1 - lengths[member]
    np.add.at(lists, cell, _lists(samples, is_top)[1])
    # Column c is for the stage that chooses among c + 1 labels.
    reaching = np.cumsum(lists, axis=1) - lists

    def with_lists(theta: Floats, rows: Ints) -> Floats:
        return from_others(theta, rows) + (reaching[rows] * family.delays(theta)).sum(axis=1)

    return solve_theta(observed, with_lists, family)
