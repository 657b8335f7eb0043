"""Scores from the preferences of the rows that share leaves with a row, in extra trees."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array
from sklearn.tree import ExtraTreeRegressor

from lrabstain._backend import map_rows
from lrabstain._types import Array, Floats, Indices, Ints
from lrabstain.chains import Chains, Members, count_wins
from lrabstain.distributions.plackett_luce import PlackettLuce
from lrabstain.estimators.pair_loss import PairLoss

# These three bound a tree's memory, and the work of a prediction, on any data.
_MOST_OUTPUTS = 12
_MOST_LEAF_ROWS = 16
_ROWS_PER_SPLIT = 6000


class Tree:
    """An extra tree, and for each of its leaves some training rows, with weights."""

    def __init__(
        self, X: Array, loss: PairLoss, rows: Indices, rng: np.random.Generator, mf=1.0, split=2
    ) -> None:
        rows = rng.permutation(rows)
        X, target, weight = X[rows], loss.balance[rows], loss.weight[rows]
        if loss.n_labels > _MOST_OUTPUTS:
            target = target @ rng.standard_normal((loss.n_labels, _MOST_OUTPUTS))
        self.splits = ExtraTreeRegressor(
            max_features=mf,
            min_samples_split=split + len(rows) // _ROWS_PER_SPLIT,
            random_state=int(rng.integers(2**31)),
        ).fit(X, target, sample_weight=weight, check_input=False)
        leaf, n_nodes = self.splits.apply(X, check_input=False), self.splits.tree_.node_count
        order = np.argsort(leaf, kind="stable")
        sizes = np.bincount(leaf, minlength=n_nodes)
        place = np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[leaf[order]]
        kept = order[place < _MOST_LEAF_ROWS]
        share = 1 / np.bincount(leaf[kept], weight[kept], n_nodes)[leaf[kept]]
        starts = np.r_[0, np.cumsum(np.minimum(sizes, _MOST_LEAF_ROWS))]
        arrays = share, rows[kept].astype(np.int32), starts.astype(np.int32)
        self.leaves = csr_array(arrays, shape=(n_nodes, loss.n_rows))


class Forest:
    """Bradley-Terry scores for the mean outcome of each pair among a row's leaf mates."""

    def __init__(self, trees: list[Tree], loss: PairLoss, prior=1e-3) -> None:
        from scipy.sparse import vstack

        self.splits = [tree.splits for tree in trees]
        self.leaves = vstack([tree.leaves for tree in trees], format="csr")
        self.first_node = np.cumsum([0] + [tree.leaves.shape[0] for tree in trees[:-1]])
        self.chains, self.n_labels, self.prior = loss.chains, loss.n_labels, prior

    def __call__(self, X: Floats) -> Floats:
        X, n_trees = np.ascontiguousarray(X, np.float32), len(self.splits)
        node = np.column_stack([tree.apply(X, check_input=False) for tree in self.splits])
        node += self.first_node
        scores = np.empty((len(X), self.n_labels))

        def fill(rows: slice) -> None:
            nodes = node[rows].ravel().astype(np.int32)
            arrays = (
                np.full(len(nodes), 1 / n_trees),
                nodes,
                np.arange(0, len(nodes) + 1, n_trees, dtype=np.int32),
            )
            mates = (
                csr_array(arrays, shape=(len(nodes) // n_trees, self.leaves.shape[0])) @ self.leaves
            )
            edges = mates.indptr.astype(np.uint64)
            members = Members(edges[:-1], edges[1:], mates.indices.astype(np.uint32), mates.data)
            wins = count_wins(self.chains, members, self.n_labels) + self.prior
            wins /= wins.max(axis=(1, 2), keepdims=True)
            fitted = PlackettLuce.from_pairwise(wins).scores
            scores[rows] = fitted - fitted.mean(axis=1, keepdims=True)

        map_rows(fill, len(X), 4 * self.n_labels**2 + 4 * n_trees)
        return scores
