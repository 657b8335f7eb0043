"""Batches hold about four million pairs, or one row."""

import numpy as np

import lrabstain as lr

from .common import case, noisy_ranks, rows_for


def acyclic(labels, rng):
    keys = rng.random((rows_for(labels), labels))
    return (keys[:, :, None] < keys[:, None, :]) & (
        rng.random((len(keys), labels, labels), np.float32) < 0.3
    )


def probabilities(labels, rng):
    return lr.vote_fractions(rng.random((rows_for(labels), 7, labels)))


def on(make, function, *arguments):
    """Make the case that calls `function` on the output of `make`."""

    def prepare(labels, rng):
        given = make(labels, rng)
        return lambda: function(given, *arguments)

    prepare.__name__ = f"time_{function.__name__}"
    return case()(prepare)


time_has_cycle = on(acyclic, lr.has_cycle)
time_find_cycle = on(lambda labels, rng: probabilities(labels, rng) > 0.8, lr.find_cycle)
time_transitive_closure = on(acyclic, lr.transitive_closure)
time_transitive_reduction = on(acyclic, lr.transitive_reduction)
time_is_partial_order = on(acyclic, lr.is_partial_order)
time_rank_intervals = on(acyclic, lr.rank_intervals)
time_threshold = on(probabilities, lr.threshold, 0.6)
time_min_feasible_threshold = on(probabilities, lr.min_feasible_threshold)
time_make_transitive = on(probabilities, lr.make_transitive)
time_repair = on(probabilities, lr.repair, 0.6)
time_vote_fractions = on(
    lambda labels, rng: rng.random((rows_for(labels), 7, labels)), lr.vote_fractions
)
time_orders_from_ranks = on(
    lambda labels, rng: noisy_ranks(300_000 // labels, labels, rng), lr.orders_from_ranks
)
time_ranks_from_orders = on(
    lambda labels, rng: rng.random((300_000 // labels, labels)).argsort(), lr.ranks_from_orders
)


@case([1000, 10_000])
def peakmem_transitive_closure(labels, _rng):
    chain = np.eye(labels, k=1, dtype=bool)
    return lambda: lr.transitive_closure(chain)
