"""Batches hold about four million pairs, or one row; `one_row` cases time a single small call."""

import lrabstain as lr

from .common import case, noisy_ranks, rows_for


def weights(labels, rng):
    return rng.lognormal(size=(rows_for(labels), labels))


@case()
def time_pairwise(labels, rng):
    given = weights(labels, rng)
    return lambda: lr.PlackettLuce(given).pairwise()


@case()
def time_partial_order(labels, rng):
    given = weights(labels, rng)
    return lambda: lr.PlackettLuce(given).partial_order(0.75)


@case()
def peakmem_partial_order(labels, rng):
    return time_partial_order.__wrapped__(labels, rng)


@case([3, 5, 10])
def time_one_row(labels, rng):
    given = rng.lognormal(size=labels)
    return lambda: lr.PlackettLuce(given).partial_order(0.75)


@case([100, 10_000, 1_000_000])
def time_rank_intervals(labels, rng):
    model = lr.PlackettLuce(rng.lognormal(size=labels))
    return lambda: model.rank_intervals(0.75)


@case()
def time_sample(labels, rng):
    model = lr.PlackettLuce(rng.lognormal(size=labels))
    return lambda: model.sample(1_000_000 // labels, rng)


@case()
def time_logpmf(labels, rng):
    model, ranks = (
        lr.PlackettLuce(rng.lognormal(size=labels)),
        noisy_ranks(1_000_000 // labels, labels, rng),
    )
    return lambda: model.logpmf(ranks)


@case()
def time_fit_rankings(labels, rng):
    ranks = noisy_ranks(200_000 // labels, labels, rng)
    return lambda: lr.PlackettLuce.fit(ranks)


@case()
def time_fit_comparisons(labels, rng):
    winner = rng.integers(labels, size=1_000_000)
    loser = (winner + rng.integers(1, labels, len(winner))) % labels
    return lambda: lr.PlackettLuce.fit(lr.Comparisons(0, winner, loser, labels))


@case([3, 10, 100, 1000])
def time_from_pairwise(labels, rng):
    P = lr.vote_fractions(rng.random((rows_for(labels, 400_000), 9, labels)))
    return lambda: lr.PlackettLuce.from_pairwise(P, 0.001)
