"""The default ranker: a stack of score models."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.sparse import issparse
from sklearn.utils import check_random_state

from lrabstain._types import Floats
from lrabstain.comparisons import Comparisons
from lrabstain.estimators.features import Scale
from lrabstain.estimators.folds import Mean, serial_blas, tested_rows
from lrabstain.estimators.forest import Forest, Tree
from lrabstain.estimators.neural import fit_network
from lrabstain.estimators.pair_loss import PairLoss
from lrabstain.estimators.ridge import Design, follow_path
from lrabstain.estimators.score_ranker import ScoreRanker


class LabelRanker(ScoreRanker):
    """A forest, a network and a linear model, stacked into one Plackett-Luce distribution per row."""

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
        """Learn from the rows of `X` and their ranks or comparisons `y`."""
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        X, targets, weight, folds = self._training(X, y, sample_weight, rng)
        with serial_blas():
            loss, self._scale = PairLoss(targets, weight), Scale.of(X, weight)
            Z, rows = self._scaled(X), tested_rows(folds)
            n_trees = (200 if self.preset == "accurate" else 50) // len(folds)
            single = Z.astype(np.float32)
            trees = [[Tree(single, loss, f.train, rng, 0.5) for _ in range(n_trees)] for f in folds]
            networks = [fit_network(Z, loss, fold, rng) for fold in folds]
            path = follow_path(Design(Z, np.zeros(Z.shape[1])), loss, folds)
            forests = [Forest(part, loss) for part in trees]
            held_out = [
                np.concatenate([model(Z[f.test]) for model, f in zip(models, folds, strict=True)])
                for models in (forests, networks)
            ]
            scores = np.stack([*held_out, path.held_out], axis=-1)

            def objective(w: Floats) -> tuple[float, Floats]:
                value, gradient, _ = loss(scores @ w, rows)
                spread = w - w.mean()
                return value.sum() + 10 * spread @ spread, np.tensordot(
                    gradient, scores
                ) + 20 * spread

            self._weights = minimize(objective, np.ones(3) / 3, jac=True, bounds=[(0, 9)] * 3).x
        self._members = Forest([t for part in trees for t in part], loss), Mean(networks)
        self._linear = path.coefficients
        return self

    def _scaled(self, X: Any) -> Floats:
        Z = ((X.toarray() if issparse(X) else X) - self._scale.center) / self._scale.spread
        return np.ascontiguousarray(3 * np.arcsinh(Z / 3))

    def _scores(self, X: Any) -> Floats:
        Z = self._scaled(X)
        linear = Z @ self._linear[:-1] + self._linear[-1]
        return np.stack([*(member(Z) for member in self._members), linear], axis=-1) @ self._weights
