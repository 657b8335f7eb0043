"""Laplace's approximation for many labels: variances from samples, and no M x M matrix."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from scipy.linalg import eigh_tridiagonal
from scipy.optimize import brentq

from lrabstain._types import Floats
from lrabstain.distributions.plackett_luce.newton import conjugate_step
from lrabstain.estimators.consensus.likelihood import Likelihood, Operator, Prior
from lrabstain.estimators.consensus.posterior import (
    LOG_SPREADS,
    Clusters,
    Posterior,
    centered,
    find_mode,
)

# Blocks of samples are drawn until every standard error has this relative precision.
_BLOCK, _MOST_BLOCKS, _PRECISION = 32, 4, 0.05
# The sum of the variances, which is all that the spread depends on, needs far fewer.
_SAMPLES_FOR_SPREAD = 2
_MOST_LANCZOS_STEPS, _RESIDUAL = 2000, 0.1


def sampled_posterior(
    likelihood: Likelihood, prior: Prior | None, clusters: Clusters | None, seed: int
) -> Posterior:
    """Approximate the posterior under `prior`, or with None under the likeliest spread."""
    m, start, spread = likelihood.n_labels, np.zeros(likelihood.n_parameters), None
    if prior is None:
        spread, start = _likeliest_spread(likelihood, seed)
        prior = Prior(likelihood, spread)
    mode, rng = _mode(prior, start), np.random.default_rng(seed)
    hessian, total = _derivatives(prior, mode)[1], np.zeros((2, len(mode)))
    gradients = None if clusters is None else likelihood.group_gradients(mode, *clusters)
    for blocks in range(1, _MOST_BLOCKS + 1):
        total[0] += _variance_through_others(hessian, m, _BLOCK, rng)
        if gradients is not None:
            total[1] += _sandwich_variance(prior, mode, hessian, gradients, rng)
        through_others, sandwich = total / blocks
        variance = np.maximum(1 / hessian.diagonal + through_others, sandwich)
        sampled_share = 1.0 if gradients is not None else (through_others / variance).max()
        if (precision := sampled_share / math.sqrt(2 * blocks * _BLOCK)) <= _PRECISION:
            break
    return Posterior(centered(mode, m), variance, None, spread, float(precision))


def _derivatives(prior: Prior, parameters: Floats) -> tuple[Floats, Operator]:
    gradient, hessian = prior.likelihood.implicit(parameters)
    shrinkage, precision = prior.derivatives(parameters)
    m, diagonal = prior.likelihood.n_labels, hessian.diagonal + precision
    # The scores' mean is zero at the mode. Holding it there keeps the Hessian well conditioned.
    stiffness = 0.0 if prior.phantom_games else float(diagonal[:m].min()) / m
    diagonal[:m] += stiffness
    gradient[:m] -= stiffness * parameters[:m].sum()

    def times(columns: Floats) -> Floats:
        product = hessian.times(columns) + precision[:, None] * columns
        product[:m] += stiffness * columns[:m].sum(axis=0)
        return product

    return gradient + shrinkage, Operator(diagonal, times)


def _mode(prior: Prior, start: Floats) -> Floats:
    def newton_step(parameters: Floats) -> tuple[Floats, Floats, float]:
        gradient, (diagonal, times) = _derivatives(prior, parameters)
        step, _ = conjugate_step(gradient, diagonal, lambda x: times(x[:, None])[:, 0])
        return gradient, step, diagonal.sum()

    return find_mode(start, newton_step)


def _likeliest_spread(likelihood: Likelihood, seed: int) -> tuple[float, Floats]:
    """Find the spread that matches the posterior's mean square score; also return a nearby mode."""
    m, mode = likelihood.n_labels, np.zeros(likelihood.n_parameters)

    @cache
    def slope(log_spread: float) -> float:
        prior, rng = Prior(likelihood, math.exp(log_spread)), np.random.default_rng(seed)
        mode[:] = _mode(prior, mode)
        hessian = _derivatives(prior, mode)[1]
        variance = 1 / hessian.diagonal + _variance_through_others(
            hessian, m, _SAMPLES_FOR_SPREAD, rng
        )
        squares = (np.square(mode) + variance)[:m].sum() / prior.spread**2
        return float(squares - m - math.tanh(log_spread))

    step = math.copysign(LOG_SPREADS[1] / 6, slope(0.0))
    for steps in range(1, 7):
        if slope(steps * step) * step <= 0:
            return math.exp(brentq(slope, (steps - 1) * step, steps * step, xtol=0.01)), mode
    return math.exp(6 * step), mode


def _variance_through_others(
    hessian: Operator, m: int, size: int, rng: np.random.Generator
) -> Floats:
    """Sample the variance of each parameter's mean given the others.

    The rest of its variance is exactly 1 / diagonal (Siden, Lindgren, Bolin and Villani, 2018).
    """
    draws = _power(hessian, -0.5, rng.standard_normal((len(hessian.diagonal), size)))
    given_others = draws - hessian.times(draws) / hessian.diagonal[:, None]
    given_others[:m] -= draws[:m].mean(axis=0)
    return np.square(given_others).mean(axis=1)


def _sandwich_variance(
    prior: Prior, mode: Floats, hessian: Operator, gradients: Any, rng: np.random.Generator
) -> Floats:
    """Sample how the mode moves when each group's weight, and the prior's centre, is perturbed."""
    n, precision = gradients.shape[0], prior.derivatives(mode)[1]
    shifts = np.sqrt(precision)[:, None] * rng.standard_normal((len(mode), _BLOCK))
    for column in shifts.T:
        noise = rng.standard_normal(n)
        column += (noise - noise.mean()) @ gradients * math.sqrt(n / (n - 1))
    moves = _power(hessian, -1, shifts / np.sqrt(hessian.diagonal)[:, None])
    return np.square(centered(moves, prior.likelihood.n_labels)).mean(axis=1)


def _power(hessian: Operator, exponent: float, columns: Floats) -> Floats:
    """Return `S (S H S)^exponent columns`, where S gives H a unit diagonal, by Lanczos's method.

    The basis is computed twice, in place of being stored.
    """
    scale, norms = hessian.diagonal[:, None] ** -0.5, np.linalg.norm(columns, axis=0)

    def lanczos() -> Iterator[tuple[Floats, Floats, Floats]]:
        previous, vector, coupling = (
            np.zeros_like(columns),
            columns / np.maximum(norms, 1e-300),
            0 * norms,
        )
        while True:
            following = scale * hessian.times(scale * vector) - coupling * previous
            own = np.einsum("pk,pk->k", following, vector)
            following -= own * vector
            coupling = np.sqrt(np.einsum("pk,pk->k", following, following))
            # A column that is used up stays at zero, under any positive diagonal.
            yield vector, np.where(vector.any(axis=0), own, 1), coupling
            previous, vector = vector, following / np.where(coupling > 1e-12, coupling, np.inf)

    diagonals, couplings, pivot, residual = [], [0 * norms], 1 + 0 * norms, norms
    for _, own, coupling in lanczos():
        pivot = own - couplings[-1] ** 2 / pivot
        residual = residual * coupling / pivot
        diagonals.append(own)
        couplings.append(coupling)
        if np.abs(residual).max() <= _RESIDUAL:
            break
        if len(diagonals) == _MOST_LANCZOS_STEPS:
            raise RuntimeError("The standard errors did not converge. Use prior='auto'.")
    weights = []
    for diagonal, coupling in zip(np.transpose(diagonals), np.transpose(couplings), strict=True):
        values, axes = eigh_tridiagonal(diagonal, coupling[1:-1])
        weights.append(axes @ (values**exponent * axes[0]))
    steps = zip(np.transpose(weights), lanczos(), strict=False)
    return scale * norms * sum(weight * vector for weight, (vector, _, _) in steps)
