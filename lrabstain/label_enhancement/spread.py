"""How far label distributions lie from uniform, which orders alone cannot tell."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from lrabstain._types import Bools, Floats
from lrabstain.evaluation.label_distributions import marks_from_distributions
from lrabstain.label_enhancement.posterior import softmax

_SIGMAS = np.geomspace(0.1, 4, 40)
# Recovered scores are right only in part, so the best spread is below the true one.
_SHRINKAGE, _LARGEST_FROM_MARKS = 0.75, 1.0
_SIMULATED_ENTRIES, _FEWEST_SIMULATED_ROWS = 60_000, 200
_CALIBRATED_RANGE = (0.0, 20.0)


@lru_cache
def _expected_marks(n_labels: int) -> Floats:
    """Simulate the mean number of marks of softmax(sigma N(0, I)), which falls as sigma rises."""
    n_rows = max(_SIMULATED_ENTRIES // n_labels, _FEWEST_SIMULATED_ROWS)
    scores = np.random.default_rng(0).standard_normal((n_rows, n_labels))
    counts = [marks_from_distributions(softmax(sigma * scores)).sum() for sigma in _SIGMAS]
    return np.array(counts) / n_rows


def typical_score(scores: Floats, ordered: Bools, weight: Floats) -> float:
    """Return the root mean square of centred scores, given which rows order a pair."""
    squares = np.square(scores).mean(axis=1)
    overall, if_ordered = (np.average(squares, weights=w) for w in (weight, weight * ordered))
    # Where nearly all rows are tied, their noise must not be scaled up to the spread.
    return math.sqrt(max(overall, if_ordered / 4))


def spread_from_marks(marks: Floats, weight: Floats) -> float:
    """Infer the spread from how few labels cover half the mass."""
    # That rule never marks all labels or none, so such rows say nothing about it.
    telling = ~((marks == 0).all(axis=1) | (marks == 1).all(axis=1))
    marks, weight = marks[telling], weight[telling]
    n, m = marks.shape
    marked, seen = weight * np.nansum(marks, axis=1), weight * (~np.isnan(marks)).sum(axis=1)
    rate = marked.sum() / seen.sum()
    standard_error = m * math.sqrt(np.square(marked - rate * seen).sum()) / seen.sum()
    # Many sigmas can give one count, and with two labels all do. So take the middle of those that
    # the count allows, give or take two standard errors and one mark.
    allowed = m * rate + (2 * standard_error + 1 / n) * np.array([1, -1])
    ends = np.interp(-allowed, -_expected_marks(m), np.log(_SIGMAS))
    return min(_LARGEST_FROM_MARKS, _SHRINKAGE * math.exp(ends.mean()))


def spread_from_distributions(scores: Floats, true: Floats) -> float:
    """Return the spread at which `softmax(spread * scores)` diverges least from `true`."""

    def cross_entropy(spread: float) -> float:
        return -(true * log_softmax(spread * scores, axis=1)).sum()

    # It is convex, so the one minimum is found.
    return float(minimize_scalar(cross_entropy, bounds=_CALIBRATED_RANGE, method="bounded").x)
