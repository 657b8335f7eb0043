"""Reaches the ranker inside scikit-learn's pipelines and searches."""

from __future__ import annotations

from typing import Any

from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline

from lrabstain._types import Floats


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
