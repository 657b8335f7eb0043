"""Scores from the preferences of the rows that share a row's leaves in extra trees."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from lrabstain._backend import map_rows
from lrabstain._learning.pair_loss import PairLoss
from lrabstain._types import Array, Floats, Indices
from lrabstain.distributions.plackett_luce.distribution import PlackettLuce
from lrabstain.estimators.stack.member import Member, Task
from lrabstain.estimators.stack.trees import grow, tree_features
from lrabstain.observations.samples import Samples

# A larger leaf keeps a random sample of its rows, so that the work of a prediction is bounded.
_MOST_LEAF_ROWS = 32
# The smallest node to split grows by one for each this many rows, which bounds a tree's memory.
_ROWS_PER_STEP = 5000
# Added to the share of the leaf mates that put a label first, to keep the scores finite.
_PRIOR = 1e-3


class _Tree(NamedTuple):
    """The splits, and for each node the training rows in it, with the factor that averages them."""

    splits: Any
    mates: Any


def fit_forest(task: Task, n_trees: int) -> Member:
    """Grow `n_trees` on all rows, and a smaller forest for each fold."""
    X, loss = tree_features(task.X), task.loss
    per_fold = n_trees // 6
    samples = [fold.train for fold in task.folds for _ in range(per_fold)]
    tested = len(samples)
    samples += [np.arange(len(X), dtype=np.uint32)] * n_trees
    trees = task.each(lambda rows, rng: _grow(X, loss, rows, rng), samples)
    inner = [Forest(trees[start : start + per_fold], loss) for start in range(0, tested, per_fold)]
    return Member(Forest(trees[tested:], loss), task.held_out(inner))


def _grow(X: Array, loss: PairLoss, rows: Indices, rng: np.random.Generator) -> _Tree:
    rows = rng.permutation(rows)
    X, weight = X[rows], loss.weight[rows]
    # Where rows compare few of the pairs, a leaf needs more rows to have seen each pair.
    smallest = min(1 + round(1 / loss.coverage), _MOST_LEAF_ROWS) + len(rows) // _ROWS_PER_STEP
    tree = grow(X, loss.balance[rows], weight, rng, min_samples_split=smallest)
    leaf = tree.apply(X)
    order, sizes = np.argsort(leaf, kind="stable"), np.bincount(leaf, minlength=tree.node_count)
    place = np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[leaf[order]]
    kept = order[place < _MOST_LEAF_ROWS]
    factor = 1 / np.bincount(leaf[kept], weight[kept])[leaf[kept]]
    starts = np.r_[0, np.cumsum(np.minimum(sizes, _MOST_LEAF_ROWS))]
    entries = factor, rows[kept].astype(np.int32), starts.astype(np.int32)
    return _Tree(tree, csr_array(entries, shape=(tree.node_count, loss.n_rows)))


class Forest:
    """Bradley-Terry scores for the mean outcome of each pair among a row's leaf mates."""

    def __init__(self, trees: list[_Tree], loss: PairLoss) -> None:
        self._splits = [tree.splits for tree in trees]
        self._mates = vstack([tree.mates for tree in trees], format="csr")
        self._first_node = np.cumsum([0] + [tree.node_count for tree in self._splits[:-1]])
        self._observations = loss.observations
        self._prior = _PRIOR * loss.coverage

    def __call__(self, X: Floats) -> Floats:
        single = tree_features(X)
        node = np.column_stack([tree.apply(single) for tree in self._splits]) + self._first_node
        row_work = 4 * (self._observations.n_labels**2 + len(self._splits))
        parts = map_rows(lambda rows: self._scores(node[rows]), len(X), row_work)
        return np.concatenate(parts)

    def _scores(self, node: Array) -> Floats:
        n, n_trees = node.shape
        starts = np.arange(0, node.size + 1, n_trees, dtype=np.int32)
        entries = np.full(node.size, 1 / n_trees), node.ravel().astype(np.int32), starts
        mates = csr_array(entries, shape=(n, self._mates.shape[0])) @ self._mates
        edges = mates.indptr.astype(np.uint64)
        member = mates.indices.astype(np.uint32)
        wins = Samples(self._observations, edges[:-1], edges[1:], member, mates.data).wins()
        wins += self._prior
        return PlackettLuce.from_pairwise(wins / wins.max(axis=(1, 2), keepdims=True)).scores
