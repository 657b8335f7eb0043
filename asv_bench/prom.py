"""PROM and LE-PROM. A fit takes 1,000 rows of 10 features."""

import numpy as np

import lrabstain as lr
from lrabstain.evaluation.label_distributions import marks_from_distributions

from .common import case, rows_for

LABELS = [3, 10, 100, 1000]
PAPER = lr.PROM(16, 8, 3)


def degrees(labels, rng):
    return rng.dirichlet(np.ones(labels), rows_for(labels))


def fit(labels, rng, **options):
    X = rng.normal(size=(1000, 10))
    weights = np.exp(np.sin(X @ rng.normal(size=(10, labels)) / 3))
    marks = marks_from_distributions(weights / weights.sum(axis=1, keepdims=True))
    return lambda: lr.LEPROM(random_state=0, **options).fit(X, marks)


@case(LABELS)
def time_log_likelihood(labels, rng):
    z = degrees(labels, rng)
    ranks = rng.integers(5, size=z.shape).astype(float)
    return lambda: PAPER.log_likelihood(z, ranks)


@case(LABELS)
def time_partial_order(labels, rng):
    z = degrees(labels, rng)
    return lambda: PAPER.partial_order(z, 0.9)


@case([3, 10, 30])
def time_leprom(labels, rng):
    return fit(labels, rng)


@case([3, 10, 30])
def time_leprom_neural(labels, rng):
    return fit(labels, rng, model="neural")


@case([10])
def peakmem_leprom(labels, rng):
    return fit(labels, rng)
