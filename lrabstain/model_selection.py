"""Cross-validation of partial orders, and scorers for scikit-learn's `scoring=`."""

from __future__ import annotations

from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.model_selection import KFold, check_cv
from sklearn.utils import indexable

from lrabstain._checks import as_weights
from lrabstain._learning.features import count_rows, take_rows
from lrabstain._learning.wrappers import final_ranker, fit_clone
from lrabstain._types import Floats, Ints
from lrabstain.estimators.base import Ranker
from lrabstain.evaluation.metrics import aurc, kendall_tau
from lrabstain.evaluation.tradeoff import Tradeoff, as_thresholds, as_tradeoff, count_relations
from lrabstain.evaluation.truth import as_truth
from lrabstain.observations.comparisons import Comparisons
from lrabstain.observations.kinds import Targets, as_observations, as_targets
from lrabstain.observations.names import in_label_order
from lrabstain.relations.graphs import as_relations


def cross_tradeoff(
    estimator: Any,
    X: Any,
    ranks: ArrayLike | Comparisons,
    cv: Any = 5,
    n_jobs: int | None = None,
    q: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Tradeoff:
    """Cross-validate an estimator's `predict_partial_order`, and pool the folds' pairs.

    Parameters
    ----------
    estimator
        A ranker, or a pipeline or a parameter search that ends in one.
    cv
        A number of folds, which are shuffled with a fixed seed; or a scikit-learn splitter, which
        gets `groups` and each row's best label; or a list of (train, test) rows.
    n_jobs
        Folds to run at once, through joblib.
    q
        The thresholds; by default 0.5, 0.51, ..., 0.99.
    sample_weight
        Weights for both fitting and scoring.
    """
    X = np.asarray(X) if isinstance(X, list | tuple) else indexable(X)[0]
    targets, thresholds = as_targets(ranks, count_rows(X)), as_thresholds(q)
    weight = None if sample_weight is None else as_weights(sample_weight, (len(targets),))
    if isinstance(cv, int | np.integer):
        if groups is not None:
            raise ValueError("groups needs a splitter that uses them, such as cv=GroupKFold(5).")
        cv = KFold(cv, shuffle=True, random_state=0)
    curves = Parallel(n_jobs=n_jobs)(
        delayed(_fold)(estimator, X, targets, weight, thresholds, train, test)
        for train, test in check_cv(cv).split(X, _favourites(targets), groups)
    )
    return sum(curves[1:], curves[0])


def _favourites(targets: Targets) -> Ints:
    """Return a class to stratify by: the best label of each row's last order."""
    observations = as_observations(targets)
    first_entry = observations.order_start[observations.instance_start[1:].view(np.int64) - 1]
    return np.append(observations.label, 0)[first_entry] * observations.informative


def _fold(
    estimator: Any,
    X: Any,
    targets: Targets,
    weight: Floats | None,
    q: Floats,
    train: Ints,
    test: Ints,
) -> Tradeoff:
    train_weight = None if weight is None else weight[train]
    fitted = fit_clone(estimator, take_rows(X, train), targets[train], train_weight)
    ranker, features = final_ranker(fitted, take_rows(X, test))
    truth = targets[test]
    test_weight = np.ones(len(truth)) if weight is None else weight[test]
    if getattr(type(ranker), "predict_partial_order", None) is Ranker.predict_partial_order:
        return ranker.tradeoff(features, truth, q, test_weight)
    relations = (as_relations(ranker.predict_partial_order(features, level)) for level in q)
    return as_tradeoff(
        q, *count_relations(as_truth(truth, truth.shape, ""), relations, test_weight)
    )


def tau_scorer(
    estimator: Any, X: Any, y: ArrayLike | Comparisons, sample_weight: ArrayLike | None = None
) -> float:
    """Return the mean Kendall tau of any estimator's predicted ranks."""
    ranker, features = final_ranker(estimator, X)
    predicted = ranker.predict(features)
    return float(kendall_tau(_matched(ranker, y), predicted, sample_weight))


def neg_aurc_scorer(
    estimator: Any, X: Any, y: ArrayLike | Comparisons, sample_weight: ArrayLike | None = None
) -> float:
    """Return minus the AURC of a ranker, or of a pipeline that ends in one."""
    ranker, features = final_ranker(estimator, X)
    P = ranker.predict_pairwise(features)
    return -aurc(_matched(ranker, y), P, sample_weight)


def _matched(ranker: Any, y: Any) -> Any:
    return in_label_order(y, getattr(ranker, "label_names_", None))
