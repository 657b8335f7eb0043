"""Scores from kernel ridge regression on each label's balance of wins and losses."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from lrabstain._types import Floats, Indices
from lrabstain.estimators.folds import held_out_rows
from lrabstain.estimators.members.base import Member, Task

# The fit is a sum of bumps around at most this many rows (Nystroem's approximation).
_MOST_CENTERS = 600
_MOST_ROWS = 20_000
_PENALTIES = 30 / 4.0 ** np.arange(8)
# Balances lie in [-1, 1]; this brings them near the size of the other members' log odds.
_TO_LOG_ODDS = 4.0


@dataclass(frozen=True)
class Bumps:
    """A constant, and a Laplacian bump around each centre, with a height for each label."""

    centers: Floats
    heights: Floats
    constant: Floats

    def __call__(self, X: Floats) -> Floats:
        return _similarity(X, self.centers) @ self.heights + self.constant


def _similarity(X: Floats, centers: Floats) -> Floats:
    squares = X @ (-2 * centers.T)
    squares += np.einsum("rj,rj->r", X, X)[:, None]
    squares += np.einsum("rj,rj->r", centers, centers)
    squares /= 2 * centers.var(axis=0).sum() + 1e-3
    # The offset keeps the root from magnifying rounding where a row is a centre.
    squares += 1e-6
    return np.exp(-np.sqrt(np.abs(squares, out=squares), out=squares), out=squares)


def fit_kernel(task: Task) -> Member:
    """Choose the penalty by the folds' squared error, and fit all rows with it."""
    (member,) = task.each(_fit, [task])
    return member


def _fit(task: Task, rng: np.random.Generator) -> Member:
    X, weight = task.X, task.loss.weight
    centers = X[rng.permutation(len(X))[:_MOST_CENTERS]]
    target = _TO_LOG_ODDS * task.loss.balance
    roughness = _similarity(centers, centers) + 1e-5 * np.eye(len(centers))

    def fits(rows: Indices, penalties: Floats) -> tuple[list[Floats], Floats]:
        rows = rng.permutation(rows)[:_MOST_ROWS]
        constant, root = np.average(target[rows], 0, weight[rows]), np.sqrt(weight[rows, None])
        columns = _similarity(X[rows], centers) * root
        gram, pull = columns.T @ columns, columns.T @ ((target[rows] - constant) * root)
        gram.flat[:: len(gram) + 1] *= 1 + 1e-10
        factors = (cho_factor(gram + alpha * roughness, check_finite=False) for alpha in penalties)
        return [cho_solve(factor, pull, check_finite=False) for factor in factors], constant

    parts = []
    for fold in task.folds:
        heights, constant = fits(fold.train, _PENALTIES)
        parts.append(_similarity(X[fold.test], centers) @ np.array(heights) + constant)
    held_out, rows = np.concatenate(parts, axis=1), held_out_rows(task.folds)
    best = np.argmin(np.square(held_out - target[rows]).sum(axis=2) @ weight[rows])
    heights, constant = fits(np.arange(len(X), dtype=np.uint32), _PENALTIES[best, None])
    return Member(Bumps(centers, heights[0], constant), held_out[best])
