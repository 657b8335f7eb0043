"""Combines the members' scores into log weights whose probabilities are calibrated."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from lrabstain._learning.pair_loss import PairLoss
from lrabstain._types import Floats, Indices

# Penalties, in units of one pair's loss: on unequal weights, on large ones, and on the power.
_UNEQUAL, _LARGE, _POWER = 1.0, 0.1, 10.0


class Blend(NamedTuple):
    """A weighted sum of scores, with each row then multiplied by a power of its own spread.

    The power corrects a sum that is too sure, or too timid, only where it is strong. The spread is
    measured against `typical`, and held between `bounds`, both in logarithms.
    """

    weights: Floats
    power: float = 0.0
    typical: float = 0.0
    bounds: tuple[float, float] = (0.0, 0.0)

    def __call__(self, total: Floats) -> Floats:
        """Turn the weighted sum of the members' scores into log weights."""
        strength = np.clip(_log_spread(total), *self.bounds) - self.typical
        return _centered(total) * np.exp(self.power * strength)[:, None]


def _centered(scores: Floats) -> Floats:
    return scores - scores.mean(axis=1, keepdims=True)


def _log_spread(scores: Floats) -> Floats:
    return np.log(scores.var(axis=1) + 1e-3) / 2


def fit_blend(held_out: list[Floats], loss: PairLoss, rows: Indices) -> Blend:
    """Minimise the loss of the members' held-out scores for `rows`, with no weight negative."""
    scores = np.stack([_centered(member) for member in held_out], axis=-1)
    k, unit = len(held_out), loss.pairs[rows].sum()

    def by_weights(weights: Floats) -> tuple[float, Floats]:
        value, gradient, _ = loss(scores @ weights, rows)
        shrinkage = _UNEQUAL * (weights - weights.mean()) + _LARGE * weights
        slope = np.tensordot(gradient, scores) + 2 * shrinkage
        return (value.sum() + shrinkage @ weights) / unit, slope / unit

    options = {"ftol": 1e-10, "gtol": 1e-8}
    start = np.full(k, 1 / k)
    weights = minimize(by_weights, start, jac=True, bounds=[(0, None)] * k, options=options).x
    total = scores @ weights
    spread = _log_spread(total)
    typical = float(np.average(spread, weights=loss.pairs[rows]))
    terms = np.column_stack([spread - typical, np.ones(len(rows))])

    def by_power(exponents: Floats) -> tuple[float, Floats]:
        scaled = total * np.exp(terms @ exponents)[:, None]
        value, gradient, _ = loss(scaled, rows)
        shrinkage = _POWER * exponents
        slope = np.einsum("rj,rj->r", gradient, scaled) @ terms + 2 * shrinkage
        return (value.sum() + shrinkage @ exponents) / unit, slope / unit

    limits = [(-0.8, 1), (-1, 1)]
    power, gain = minimize(by_power, np.zeros(2), jac=True, bounds=limits, options=options).x
    bounds = spread.min() + gain, spread.max() + gain
    return Blend(weights * np.exp(gain), power, typical + gain, bounds)
