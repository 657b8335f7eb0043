"""The inner cross-validation on which a ranker makes its own choices."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv

from lrabstain._checks import as_count
from lrabstain._types import Indices, Ints

_FOLDS = 5
# Held-out rows beyond about this many change no choice, and are better spent on training.
_ENOUGH_ROWS = 3000
# With fewer, each inner model misses the rows held out, and more folds cost little.
_SCARCE_ROWS = 1000


class Fold(NamedTuple):
    """The rows that one inner model learns from, and those that judge it."""

    train: Indices
    test: Indices


def held_out_rows(folds: list[Fold]) -> Indices:
    """List the folds' test rows, one fold after another."""
    return np.concatenate([fold.test for fold in folds])


def make_folds(
    cv: Any, kept: Ints, n_given: int, rng: np.random.Generator, thorough: bool = False
) -> list[Fold]:
    """Split the rows `kept` of the `n_given` that `fit` got, numbering them from 0."""
    n = len(kept)
    if cv is None or isinstance(cv, int | np.integer):
        parts = _FOLDS if cv is None else as_count(cv, "cv", 2)
        if cv is None and thorough and n <= _SCARCE_ROWS:
            parts = 2 * _FOLDS
        used = parts
        if cv is None and n > _ENOUGH_ROWS:
            parts, used = 2 * _FOLDS, 2
        part = rng.permutation(n) % parts
        splits = [(np.flatnonzero(part != k), np.flatnonzero(part == k)) for k in range(used)]
    else:
        place = np.full(n_given, -1)
        place[kept] = np.arange(n)
        given = check_cv(cv).split(np.empty((n_given, 0)))
        splits = [(_kept(place[train]), _kept(place[test])) for train, test in given]
    folds = [Fold(train.astype(np.uint32), test.astype(np.uint32)) for train, test in splits]
    if usable := [fold for fold in folds if len(fold.train) and len(fold.test)]:
        return usable
    if n > 1:
        raise ValueError("cv has no split with usable rows on both sides. Use cv=None.")
    # A single row has only itself to be judged by.
    return [Fold(np.zeros(1, np.uint32), np.zeros(1, np.uint32))]


def _kept(places: Ints) -> Ints:
    return places[places >= 0]
