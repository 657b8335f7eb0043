"""What a member of the stack is given, and what it hands back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from sklearn.utils.parallel import Parallel, delayed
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


class Stages:
    """A model after each stage of its training, which ends when its test rows stop gaining."""

    def __init__(self, loss: PairLoss, fold: Fold, most_misses: int) -> None:
        self._loss, self._rows, self._most_misses = loss, fold.test, most_misses
        self._least_gain, self._lowest = _LEAST_GAIN_PER_PAIR * loss.pairs[fold.test].sum(), np.inf
        self.scorers: list[Scorer] = []
        self.best = 0

    def add(self, scorer: Scorer, test_scores: Array) -> None:
        """Record the next stage."""
        if (value := self._loss.total(test_scores, self._rows)) < self._lowest - self._least_gain:
            self._lowest, self.best = value, len(self.scorers)
        self.scorers.append(scorer)

    @property
    def exhausted(self) -> bool:
        return len(self.scorers) - self.best > self._most_misses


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
        jobs = (delayed(fit)(*job) for job in zip(items, self.rng.spawn(len(items)), strict=True))
        # Trees, kernels and BLAS release the GIL, and threads share the data.
        results = Parallel(
            self.n_jobs, prefer="threads", require="sharedmem", return_as="generator"
        )(jobs)
        if self.verbose:
            results = tqdm(results, self.name, len(items), unit="fit")
        return list(results)

    def held_out(self, scorers: Sequence[Scorer]) -> Floats:
        """Score each fold's test rows with that fold's model."""
        pairs = zip(scorers, self.folds, strict=True)
        return np.concatenate([scorer(self.X[fold.test]) for scorer, fold in pairs])

    def averaged(self, train: Callable[[Fold, np.random.Generator], Stages]) -> Member:
        """Train a model on each fold, and predict with their mean.

        Each stops where the others did best: its own best stage would flatter its held-out scores.
        """
        runs, scorers = self.each(train, self.folds), []
        for own in runs:
            stage = np.median([run.best for run in runs if run is not own] or own.best)
            scorers.append(own.scorers[min(round(stage), len(own.scorers) - 1)])
        return Member(Mean(scorers), self.held_out(scorers))
