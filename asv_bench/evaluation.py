"""Batches hold about four million pairs, or one row."""

import lrabstain as lr

from .common import case, rows_for


def predictions(labels, rng):
    model = lr.PlackettLuce.from_scores(5 * rng.normal(size=(rows_for(labels), labels)))
    return model.sample(rng=rng).astype(float), model


@case()
def time_correctness_and_completeness(labels, rng):
    ranks, model = predictions(labels, rng)
    relation = model.partial_order(0.75)
    return lambda: (lr.correctness(ranks, relation), lr.completeness(ranks, relation))


@case()
def time_kendall_tau(labels, rng):
    ranks, model = predictions(labels, rng)
    predicted = model.mode()
    return lambda: lr.kendall_tau(ranks, predicted)


def scoring(function, labels, rng):
    ranks, model = predictions(labels, rng)
    P = model.pairwise()
    return lambda: function(ranks, P)


@case()
def time_tradeoff_curve(labels, rng):
    return scoring(lr.tradeoff_curve, labels, rng)


@case([3, 10, 100, 1000])
def time_aurc(labels, rng):
    return scoring(lr.aurc, labels, rng)


@case([3, 10, 100])
def time_calibrate_threshold(labels, rng):
    return scoring(lr.calibrate_threshold, labels, rng)
