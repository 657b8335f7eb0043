"""Finds, for a batch of fits, the theta at which an expectation meets what was observed.

SciPy's elementwise root finder would do, but its cost per step makes Mallows neighbours 1.4 times
as slow on 500 rows, and 3 times on one.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from lrabstain._types import Array, Floats, Ints
from lrabstain.distributions.mallows.marginals.family import Family

# Maps some thetas, and the fits that they belong to, to values that fall as theta grows.
Expectation = Callable[[Floats, Ints], Floats]

_MOST_DOUBLINGS, _MOST_STEPS, _PRECISION = 400, 200, 1e-12


def solve_theta(observed: Floats, expected: Expectation, family: Family) -> Floats:
    """Return each fit's root, or 0 or infinity if the expectation stays on one side."""

    def surplus(theta: Floats, fits: Ints) -> Floats:
        # In logarithms, an exponential tail is a straight line.
        with np.errstate(over="ignore"):
            ratio = (np.maximum(expected(theta, fits), 0) + 1e-300) / (observed[fits] + 1e-300)
        return np.log(np.clip(ratio, 1e-30, 1e30))

    theta = np.zeros(len(observed))
    fits = np.flatnonzero(surplus(theta, np.arange(len(theta))) > _PRECISION)
    theta[fits] = math.inf
    fits = fits[observed[fits] > 0]
    bracket = _bracket(surplus, fits, family.typical_theta)
    _, at_low, _, at_high = bracket
    theta[fits[at_low <= 0]] = 0
    inside = (at_low > 0) & (at_high <= 0)
    fits, (old, at_old, new, at_new) = fits[inside], bracket[:, inside]
    # The Anderson-Björck form of false position, with enough bisection to end within the steps.
    for step in range(_MOST_STEPS):
        theta[fits] = new
        running = np.abs(at_new) > _PRECISION
        running &= np.abs(new - old) > _PRECISION * new
        if not running.any():
            break
        fits = fits[running]
        old, at_old, new, at_new = (part[running] for part in (old, at_old, new, at_new))
        guess = new - at_new * (new - old) / (at_new - at_old)
        if step > 10 and step % 2:
            guess = (new + old) / 2
        at_guess = surplus(guess, fits)
        crossed, shrink = (at_guess > 0) != (at_new > 0), 1 - at_guess / at_new
        at_old = np.where(crossed, at_new, at_old * np.where(shrink > 0, shrink, 0.5))
        old, new, at_new = np.where(crossed, new, old), guess, at_guess
    return theta


def _bracket(surplus: Expectation, fits: Ints, start: float) -> Array:
    """Double or halve until the sign changes: powers of two need no interpolation."""
    low, at_low, high, at_high = bracket = np.full((4, len(fits)), start)
    at_low[:] = at_high[:] = surplus(low, fits)
    finite = np.ones(len(fits), np.bool_)
    for doubling in range(_MOST_DOUBLINGS):
        if doubling == 12 and (far := at_high > 0).any():
            finite[far] = surplus(np.full(far.sum(), math.inf), fits[far]) < 0
        rise, fall = np.flatnonzero((at_high > 0) & finite), np.flatnonzero(at_low <= 0)
        if len(rise):
            low[rise], at_low[rise], high[rise] = high[rise], at_high[rise], 2 * high[rise]
            at_high[rise] = surplus(high[rise], fits[rise])
        if len(fall):
            high[fall], at_high[fall], low[fall] = low[fall], at_low[fall], low[fall] / 2
            at_low[fall] = surplus(low[fall], fits[fall])
        if not len(rise) + len(fall):
            break
    return bracket
