"""Scorers to pass as `scoring=` in scikit-learn's model selection; higher is better."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from lrabstain.comparisons import Comparisons
from lrabstain.estimators.base import Ranker
from lrabstain.estimators.validation import final_ranker
from lrabstain.evaluation.metrics import aurc, kendall_tau


def tau_scorer(
    estimator: Any, X: Any, y: ArrayLike | Comparisons, sample_weight: ArrayLike | None = None
) -> float:
    """Return the mean Kendall tau of any estimator's predicted ranks."""
    ranker, features = final_ranker(estimator, X)
    predicted = ranker.predict(features)
    return float(kendall_tau(_matched(ranker, y, len(predicted)), predicted, sample_weight))


def neg_aurc_scorer(
    estimator: Any, X: Any, y: ArrayLike | Comparisons, sample_weight: ArrayLike | None = None
) -> float:
    """Return minus the AURC of a ranker, or of a pipeline that ends in one."""
    ranker, features = final_ranker(estimator, X)
    P = ranker.predict_pairwise(features)
    return -aurc(_matched(ranker, y, len(P)), P, sample_weight)


def _matched(ranker: Any, y: ArrayLike | Comparisons, n_rows: int) -> ArrayLike | Comparisons:
    return ranker._truth(y, n_rows) if isinstance(ranker, Ranker) else y
