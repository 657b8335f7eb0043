"""What a member of the stack is given, and what it hands back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from joblib import Parallel, delayed
from tqdm.auto import tqdm

from lrabstain._learning.folds import Fold
from lrabstain._learning.pair_loss import PairLoss
from lrabstain._types import Array, Floats

Scorer: TypeAlias = Callable[[Floats], Floats]
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_LEAST_GAIN_PER_PAIR = 2e-5


class Member(NamedTuple):
    """A fitted score model, and held-out scores for the folds' `held_out_rows`."""

    scorer: Scorer
    held_out: Floats


@dataclass(frozen=True)
class Mean:
    """The mean score of several models."""

    scorers: Sequence[Scorer]

    def __call__(self, X: Floats) -> Floats:
        return sum((scorer(X) for scorer in self.scorers), np.zeros(1)) / len(self.scorers)


class Patience:
    """Follows a fold's test loss, to say when training has stopped paying."""

    def __init__(self, loss: PairLoss, fold: Fold, most_misses: int) -> None:
        self._loss, self._rows, self._most_misses = loss, fold.test, most_misses
        self._least_gain = _LEAST_GAIN_PER_PAIR * loss.pairs[fold.test].sum()
        self._lowest, self._misses = np.inf, 0

    def improved(self, scores: Array) -> bool:
        """Take the test rows' latest scores, and say whether they are the best so far."""
        value = self._loss.total(scores, self._rows)
        self._misses += 1
        if value < self._lowest - self._least_gain:
            self._lowest, self._misses = value, 0
        return self._misses == 0

    @property
    def exhausted(self) -> bool:
        return self._misses >= self._most_misses


@dataclass(frozen=True)
class Task:
    """Normalised features with their loss and folds, and the means to fit a member to them."""

    name: str
    X: Floats
    loss: PairLoss
    folds: list[Fold]
    rng: np.random.Generator
    n_jobs: int | None = None
    verbose: bool = False

    def each(
        self, fit: Callable[[_Item, np.random.Generator], _Result], items: Sequence[_Item]
    ) -> list[_Result]:
        """Fit once per item, each with a generator of its own, so that their order is free."""
        jobs = map(delayed(fit), items, self.rng.spawn(len(items)))
        # Trees, kernels and BLAS release the GIL, and threads share the data.
        results = Parallel(self.n_jobs, require="sharedmem", return_as="generator")(jobs)
        if self.verbose:
            results = tqdm(results, self.name, len(items), unit="fit")
        return list(results)

    def held_out(self, scorers: Sequence[Scorer]) -> Floats:
        """Score each fold's test rows with that fold's model."""
        pairs = zip(scorers, self.folds, strict=True)
        return np.concatenate([scorer(self.X[fold.test]) for scorer, fold in pairs])

    def averaged(self, fit: Callable[[Fold, np.random.Generator], Scorer]) -> Member:
        """Fit a model to each fold, and predict with their mean."""
        scorers = self.each(fit, self.folds)
        return Member(Mean(scorers), self.held_out(scorers))
