"""The default ranker: a stack of score models."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from lrabstain._backend import row_chunks
from lrabstain._learning.blas import serial_blas
from lrabstain._learning.folds import held_out_rows, make_folds
from lrabstain._learning.pair_loss import PairLoss
from lrabstain._learning.scaling import Normalizer
from lrabstain._types import Floats
from lrabstain.estimators.base import ScoreRanker
from lrabstain.estimators.stack.blend import Blend, fit_blend
from lrabstain.estimators.stack.boosting import fit_boosting
from lrabstain.estimators.stack.forest import fit_forest
from lrabstain.estimators.stack.kernel import fit_kernel
from lrabstain.estimators.stack.linear import fit_linear
from lrabstain.estimators.stack.member import Member, Scorer, Task
from lrabstain.estimators.stack.neural import fit_networks
from lrabstain.observations.comparisons import Comparisons

_PRESETS: dict[str, dict[str, Callable[[Task], Member]]] = {
    "accurate": {
        "forest": partial(fit_forest, n_trees=180),
        "network": partial(fit_networks, epochs=40),
        "linear": fit_linear,
        "boosting": fit_boosting,
        "kernel": fit_kernel,
    },
    "fast": {
        "forest": partial(fit_forest, n_trees=60),
        "network": partial(fit_networks, epochs=8),
        "linear": fit_linear,
    },
}


class LabelRanker(ScoreRanker):
    """The default ranker: it blends several models into one Plackett-Luce distribution per row.

    Each member gives every label a score, and learns from all the pairs that the training rows
    order. The blend is fitted to held-out scores, which calibrates its probabilities. There is
    nothing to tune and no need to scale. `X` may hold NaN, and a DataFrame may hold categories,
    strings and dates; the 256 most frequent categories of a column are told apart.

    Parameters
    ----------
    preset
        `"accurate"` blends a forest, a network, a linear model, boosted trees and kernel
        regression. `"fast"` blends smaller versions of the first three.
    random_state
        Seeds the folds and the members.
    n_jobs
        Trees or folds to fit at once, through joblib. The result does not depend on it.
    verbose
        Whether to show progress bars while fitting.
    cv
        The inner folds: their number, a scikit-learn splitter, or a list of (train, test) rows. By
        default 5 shuffled folds, 2 of 10 above 3,000 rows, and for `"accurate"` 10 up to 1,000
        rows. Where rows come in related groups and new rows will not, pass splits that keep each
        group together.

    Attributes
    ----------
    member_weights_
        Each member's weight in the blend, by name.

    Examples
    --------
    >>> X = np.linspace(-1, 1, 60)[:, None]
    >>> ranks = np.where(np.abs(X) < 0.5, [1, 2, 3], [3, 2, 1])
    >>> LabelRanker(preset="fast", random_state=0).fit(X, ranks).predict([[0.1], [-0.9]])
    array([[1, 2, 3],
           [3, 2, 1]])
    """

    _most_categories = 256

    def __init__(
        self,
        preset: Literal["accurate", "fast"] = "accurate",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        cv: Any = None,
    ) -> None:
        self.preset = preset
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.cv = cv

    def fit(
        self, X: Any, y: ArrayLike | Comparisons, sample_weight: ArrayLike | None = None
    ) -> LabelRanker:
        """Learn from the rows of `X` and their ranks or comparisons `y`.

        Only the ratios of `sample_weight` matter: a heavy row is still one row of evidence.
        """
        if self.preset not in tuple(_PRESETS):
            raise ValueError(f"preset must be 'accurate' or 'fast', not {self.preset!r}.")
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        X, observations, weight, targets, kept = self._training_data(X, y, sample_weight)
        folds = make_folds(self.cv, kept, len(targets), rng, thorough=self.preset == "accurate")
        recipe = _PRESETS[self.preset]
        with serial_blas():
            weight = weight / weight.max()
            loss = PairLoss(observations, weight / weight.mean())
            self._normalizer = Normalizer(X, weight)
            X, members, self._blend = self._normalizer(X), [], Blend(np.zeros(len(recipe)))
            if loss.pairs.any():
                members = [
                    fit(Task(name, X, loss, folds, stream, self.n_jobs, self.verbose))
                    for (name, fit), stream in zip(
                        recipe.items(), rng.spawn(len(recipe)), strict=True
                    )
                ]
                held_out = [member.held_out for member in members]
                self._blend = fit_blend(held_out, loss, held_out_rows(folds))
        weights = self._blend.weights.tolist()
        self.member_weights_ = dict(zip(recipe, weights, strict=True))
        self._scorers: list[tuple[float, Scorer]] = [
            (share, member.scorer) for share, member in zip(weights, members, strict=False) if share
        ]
        return self

    def _scores(self, X: Any) -> Floats:
        total = np.zeros((X.shape[0], self.n_labels_))
        for rows in row_chunks(len(total), max(X.shape[1] / 4, 128)):
            features = self._normalizer(X[rows])
            for share, scorer in self._scorers:
                total[rows] += share * scorer(features)
        return self._blend(total)
