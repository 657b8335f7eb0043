"""Scores from a small network."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from itertools import islice

import numpy as np

from lrabstain._learning.folds import Fold
from lrabstain._learning.network import AdamW, Network
from lrabstain._learning.pair_loss import PairLoss
from lrabstain._types import Array, Indices
from lrabstain.estimators.stack.member import Member, Stages, Task

_WIDTH, _RATE, _DECAY = 64, 0.02, 0.1
_BATCH = 128
_FEWEST_STEPS, _MOST_STEPS = 1000, 20_000
_STEPS_PER_CHECK, _PATIENCE = 20, 5
# The running mean of the weights, which is what predicts, takes this share of each new step.
_AVERAGING = 0.02


def fit_networks(task: Task, epochs: int) -> Member:
    """Train a network on each fold, for `epochs` or a thousand steps, or until it overfits."""
    X = task.X.astype(np.float32)
    return task.averaged(lambda fold, rng: _train(X, task.loss, fold, epochs, rng))


def _train(X: Array, loss: PairLoss, fold: Fold, epochs: int, rng: np.random.Generator) -> Stages:
    size = min(_BATCH, len(fold.train))
    n_steps = min(max(epochs * len(fold.train) // size, _FEWEST_STEPS), _MOST_STEPS)
    # A long run can afford, and has the rows for, a wider network with a gentler weight decay.
    length = n_steps / _FEWEST_STEPS
    width = _WIDTH * 2 if length > 2 else _WIDTH
    network = Network([X.shape[1], width, width, loss.n_labels], rng, np.float32)
    network.parameters[-2] *= 0.1
    optimizer = AdamW(network.parameters, decay=_DECAY / length, betas=(0.9, 0.99))
    average = copy.deepcopy(network)
    interval, batch_pairs = int(_STEPS_PER_CHECK * length**1.5), size * loss.pairs.mean()
    tested, stages = X[fold.test], Stages(loss, fold, _PATIENCE)
    for step, rows in enumerate(islice(_batches(fold.train, size, rng), n_steps), 1):
        scores, tape = network.forward(X[rows])
        gradient = (loss(scores, rows).gradient / batch_pairs).astype(np.float32)
        optimizer.rate = _RATE * _WIDTH / width * min(1, 2 * (1 - step / n_steps))
        optimizer.step(network.backward(tape, gradient)[0])
        for mean, array in zip(average.parameters, network.parameters, strict=True):
            mean += max(_AVERAGING, 2 / (step + 1)) * (array - mean)
        if step % interval == 0 or step == n_steps:
            stages.add(copy.deepcopy(average), average(tested))
            if stages.exhausted:
                break
    return stages


def _batches(rows: Indices, size: int, rng: np.random.Generator) -> Iterator[Indices]:
    while True:
        yield from rng.permutation(rows)[: len(rows) // size * size].reshape(-1, size)
