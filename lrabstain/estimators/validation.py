"""Cross-validation of partial orders."""

from __future__ import annotations

from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import indexable

from lrabstain._checks import as_weights
from lrabstain._types import Floats, Ints
from lrabstain.chains import Targets, as_targets
from lrabstain.comparisons import Comparisons
from lrabstain.estimators.base import Ranker, count_rows, take_rows
from lrabstain.evaluation.metrics import count_agreements, weighted_sum
from lrabstain.evaluation.tradeoff import Tradeoff, as_thresholds
from lrabstain.relations import as_relations


def final_ranker(fitted: Any, X: Any) -> tuple[Any, Any]:
    """Return the ranker inside fitted pipelines and searches, and the features that it sees."""
    if hasattr(fitted, "best_estimator_"):
        return final_ranker(fitted.best_estimator_, X)
    if not isinstance(fitted, Pipeline):
        return fitted, X
    for _, step in fitted.steps[:-1]:
        if step not in (None, "passthrough"):
            X = step.transform(X)
    return final_ranker(fitted[-1], X)


def fit_clone(estimator: Any, X: Any, y: Any, sample_weight: Floats | None = None) -> Any:
    """Fit a copy of an estimator; in a pipeline, the weights go to the last step."""
    prefix, step = "", estimator
    while isinstance(step, Pipeline | GridSearchCV | RandomizedSearchCV):
        if isinstance(step, Pipeline):
            prefix, step = f"{prefix}{step.steps[-1][0]}__", step[-1]
        else:
            step = step.estimator
    options = {} if sample_weight is None else {f"{prefix}sample_weight": sample_weight}
    fitted = clone(estimator, safe=False)
    fitted.fit(X, y, **options)
    return fitted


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
    """Return a class to stratify by: each row's best label, or one of its winners."""
    if not isinstance(targets, Comparisons):
        return np.nan_to_num(targets, nan=np.inf).argmin(axis=1)
    winner = np.zeros(len(targets), np.int64)
    winner[targets.instance] = targets.winner
    return winner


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
    counts = np.array([weighted_sum(count_agreements(truth, r), test_weight) for r in relations])
    return Tradeoff(q, counts[:, 0], counts[:, 1], float(counts[0, 2]))
