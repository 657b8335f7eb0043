"""What the rankers that learn a score for each label have in common."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import validate_data

from lrabstain._checks import as_weights
from lrabstain._types import Floats, Ints
from lrabstain.chains import Chains, Targets, as_targets
from lrabstain.comparisons import Comparisons
from lrabstain.distributions.plackett_luce import PlackettLuce
from lrabstain.estimators.base import DistributionRanker
from lrabstain.estimators.blas import serial_blas
from lrabstain.estimators.features import Encoder
from lrabstain.estimators.folds import Fold, make_folds


class Training(NamedTuple):
    """Encoded training rows, and their inner folds."""

    X: Any
    targets: Targets
    weight: Floats
    folds: list[Fold]


class ScoreRanker(DistributionRanker):
    """A ranker whose scores are the log weights of a Plackett-Luce distribution."""

    _most_categories: ClassVar[int | None] = None
    cv: Any

    @abstractmethod
    def _scores(self, X: Any) -> Floats:
        """Predict a score per label for encoded features."""

    def _features(self, X: Any, reset: bool) -> Any:
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
            if reset and X.empty:
                raise ValueError(f"X must have at least one row and one column, not {X.shape}.")
        else:
            has_categories = not reset and self._encoder.has_categories
            X = validate_data(
                self,
                X,
                reset=reset,
                accept_sparse="csr",
                dtype=object if has_categories else np.float64,
                ensure_all_finite=False,
                ensure_min_samples=int(reset),
            )
        if reset:
            names = X.columns if hasattr(X, "columns") else (f"x{j}" for j in range(X.shape[1]))
            self._encoder: Encoder = Encoder(X, list(map(str, names)), self._most_categories)
        return self._encoder(X)

    def _training(
        self,
        X: Any,
        y: ArrayLike | Comparisons,
        sample_weight: ArrayLike | None,
        rng: np.random.Generator,
        thorough: bool = False,
    ) -> Training:
        """Check what `fit` was given, and split it by `cv`."""
        features, targets, weight = self._training_data(X, y, sample_weight)
        n_given = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
        kept: Ints = np.arange(n_given)
        if len(weight) < n_given:
            given = Chains.of(as_targets(y, n_given), as_weights(sample_weight, (n_given,)))
            kept = np.flatnonzero(given.orders_a_pair())
        return Training(
            features, targets, weight, make_folds(self.cv, kept, n_given, rng, thorough)
        )

    def _distribution(self, X: Any) -> PlackettLuce:
        with serial_blas():
            return PlackettLuce.from_scores(self._scores(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
