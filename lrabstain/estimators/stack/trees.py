"""Extra trees that split on a vector per row, for the forest and for boosting."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from lrabstain._types import Array, Floats

# More outputs are projected at random, anew for each tree, which bounds its time and memory.
_MOST_OUTPUTS = 12


def tree_features(X: Floats) -> Array:
    """Return `X` in the one form that trees take without checking it."""
    return np.ascontiguousarray(X, np.float32)


def grow(X: Array, target: Floats, weight: Floats, rng: np.random.Generator, **limits: int) -> Any:
    """Grow a tree on `tree_features`, within scikit-learn's `limits`; its `apply` finds leaves."""
    if target.shape[1] > _MOST_OUTPUTS:
        target = target @ rng.standard_normal((target.shape[1], _MOST_OUTPUTS))
    d = X.shape[1]
    tried = min(d, max(8, min(d // 2, int(4 * math.sqrt(d)))))
    tree = ExtraTreeRegressor(max_features=tried, random_state=int(rng.integers(2**31)), **limits)
    # On small data, checking the parameters and weights would take longer than the growing.
    unequal = weight if weight.min() < weight.max() else None
    with config_context(skip_parameter_validation=True):
        return tree.fit(X, target, sample_weight=unequal, check_input=False).tree_
