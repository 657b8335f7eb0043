"""A normal approximation of the posterior, and what its two solvers share."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lrabstain._types import Floats, Ints
from lrabstain.distributions.plackett_luce.newton import Slope, maximize

# The scores' spread is half-Cauchy between these bounds, so its log has density 1 / cosh.
LOG_SPREADS = math.log(0.05), math.log(20)


class Posterior(NamedTuple):
    """The parameters' means and variances, with scores that sum to zero.

    `covariance` is None where the variances are sampled. Their roots then have a relative standard
    error of at most `precision`.
    """

    mean: Floats
    variance: Floats
    covariance: Floats | None
    spread: float | None
    precision: float = 0.0


class Clusters(NamedTuple):
    """Each order's group, and the factor of its gradient in that group's."""

    group: Ints
    factor: Floats


def find_mode(
    start: Floats, newton_step: Callable[[Floats], tuple[Floats, Floats, float]]
) -> Floats:
    """Climb from `start`, given the gradient, the step and the Hessian's trace at any point."""

    # `maximize` measures steps by their range, so one more parameter stays at zero.
    def slope_at(_fits: Ints, at: Floats) -> Slope:
        gradient, step, trace = newton_step(at[0, :-1])
        return Slope(np.append(gradient, 0)[None], np.append(step, 0)[None], np.array([trace]))

    return maximize(np.append(start, 0)[None], slope_at)[0, :-1]


def centered(values: Floats, n_labels: int) -> Floats:
    """Subtract the scores' mean from the scores, which lie along the first axis."""
    return np.concatenate([values[:n_labels] - values[:n_labels].mean(axis=0), values[n_labels:]])
