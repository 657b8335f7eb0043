"""Scores from a small network."""

from __future__ import annotations

import copy

import numpy as np

from lrabstain._types import Floats
from lrabstain.estimators.folds import Fold
from lrabstain.estimators.network import AdamW, Network
from lrabstain.estimators.pair_loss import PairLoss


def fit_network(X: Floats, loss: PairLoss, fold: Fold, rng: np.random.Generator) -> Network:
    """Train on a fold, and return the averaged weights that did best on its test rows."""
    Z = X.astype(np.float32)
    network = Network([X.shape[1], 64, 64, loss.n_labels], rng, np.float32)
    network.parameters[-2] *= 0.1
    average, optimizer = copy.deepcopy(network), AdamW(network.parameters, 0.02, 0.05, (0.9, 0.99))
    best, lowest, misses, size = copy.deepcopy(network), np.inf, 0, min(128, len(fold.train))
    for step in range(1000):
        rows = rng.choice(fold.train, size)
        scores, tape = network.forward(Z[rows])
        gradient = loss(scores, rows).gradient / (loss.pairs.mean() * size)
        optimizer.step(network.backward(tape, gradient.astype(np.float32))[0])
        for mean, array in zip(average.parameters, network.parameters, strict=True):
            mean += max(0.02, 2 / (step + 2)) * (array - mean)
        if step % 25 == 24:
            misses += 1
            if (value := loss.total(average(Z[fold.test]), fold.test)) < lowest:
                best, lowest, misses = copy.deepcopy(average), value, 0
            if misses == 4:
                break
    return best
