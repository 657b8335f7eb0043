"""Scores from gradient boosting, with one tree per round for all labels."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from lrabstain._learning.folds import Fold
from lrabstain._learning.pair_loss import PairLoss
from lrabstain._types import Array, Floats
from lrabstain.estimators.stack.member import Member, Stages, Task
from lrabstain.estimators.stack.trees import grow, tree_features

_RATE = 0.2
_MOST_ROUNDS, _PATIENCE = 300, 10
_MOST_SAMPLED_ROWS = 10_000
# Added to a leaf's curvature, to which an even pair gives 1/4.
_LEAF_PENALTY = 1.0


@dataclass(frozen=True)
class Boosted:
    """Trees, each with a score per node and label, to be summed."""

    rounds: list[tuple[Any, Floats]]

    def __call__(self, X: Floats) -> Floats:
        single = tree_features(X)
        return sum((values[tree.apply(single)] for tree, values in self.rounds), np.zeros(1))


def fit_boosting(task: Task) -> Member:
    """Boost on each fold for as long as its test rows gain."""
    X = tree_features(task.X)
    return task.averaged(lambda fold, rng: _boost(X, task.loss, fold, rng))


def _boost(X: Array, loss: PairLoss, fold: Fold, rng: np.random.Generator) -> Stages:
    size = min(-(-len(fold.train) // 2), _MOST_SAMPLED_ROWS)
    depth = max(2, round(math.log2(len(fold.train)) / 2))
    scores = np.zeros((len(X), loss.n_labels))
    rounds: list[tuple[Any, Floats]] = []
    stages = Stages(loss, fold, _PATIENCE)
    while len(rounds) < _MOST_ROUNDS and not stages.exhausted:
        rows = rng.choice(fold.train, size, replace=False)
        _, gradient, curvature = loss(scores[rows], rows)
        weight = loss.weight[rows]
        target = gradient / weight[:, None]
        tree = grow(X[rows], target, weight, rng, max_depth=depth, min_samples_leaf=3)
        leaf = tree.apply(X)
        sums = csc_array((np.ones(size), leaf[rows], np.arange(size + 1)), (tree.node_count, size))
        values = -_RATE * (sums @ gradient) / (sums @ curvature + _LEAF_PENALTY)
        scores += values[leaf]
        rounds.append((tree, values))
        stages.add(Boosted(rounds.copy()), scores[fold.test])
    return stages
