"""Laplace's approximation with the whole covariance, mixed over the scores' spread."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg

from lrabstain._types import Floats
from lrabstain.distributions.plackett_luce.newton import ridge
from lrabstain.estimators.consensus.likelihood import Likelihood, Prior
from lrabstain.estimators.consensus.posterior import (
    LOG_SPREADS,
    Clusters,
    Posterior,
    centered,
    find_mode,
)

# The first grid has 19 log spreads. It ends early where a point's weight is below exp(-7).
_FIRST_STEP, _NEGLIGIBLE, _REFINEMENTS = LOG_SPREADS[1] / 9, 7.0, 2


class _Fit(NamedTuple):
    """The mode under one prior, with the inverse of the negated Hessian and its log determinant."""

    prior: Prior
    mode: Floats
    covariance: Floats
    log_determinant: float


def _derivatives(prior: Prior, parameters: Floats) -> tuple[Floats, Floats]:
    gradient, hessian = prior.likelihood.dense(parameters)
    shrinkage, precision = prior.derivatives(parameters)
    m = prior.likelihood.n_labels
    hessian.flat[:: len(hessian) + 1] += precision
    if not prior.phantom_games:
        # The scores' mean is zero at the mode. Holding it there keeps the Hessian well conditioned.
        stiffness = (hessian.diagonal()[:m].mean() or 1) / m
        hessian[:m, :m] += stiffness
        gradient[:m] -= stiffness * parameters[:m].sum()
    return gradient + shrinkage, hessian


def _fit(prior: Prior, start: Floats) -> _Fit:
    def newton_step(parameters: Floats) -> tuple[Floats, Floats, float]:
        gradient, hessian = _derivatives(prior, parameters)
        hessian.flat[:: len(hessian) + 1] += ridge(hessian.diagonal(), gradient)
        trace, factor = (
            hessian.trace(),
            linalg.cho_factor(hessian.T, overwrite_a=True, check_finite=False),
        )
        return gradient, linalg.cho_solve(factor, gradient, check_finite=False), trace

    mode = find_mode(start, newton_step)
    m, hessian = prior.likelihood.n_labels, _derivatives(prior, mode)[1]
    along_mean = hessian[:m, :m].sum() / m
    hessian.flat[:: len(hessian) + 1] *= 1 + 1e-13
    factor = linalg.cholesky(hessian.T, overwrite_a=True, check_finite=False)
    # Without the direction of the scores' mean, which the data say nothing about.
    log_determinant = 2 * np.log(factor.diagonal()).sum() - math.log(along_mean)
    upper = linalg.lapack.dpotri(factor, overwrite_c=True)[0]
    covariance = upper + np.triu(upper, 1).T
    return _Fit(prior, mode, centered(centered(covariance, m).T, m), log_determinant)


class _Grid:
    """Fits at even steps of the log spread, outwards from a first one, with their log weights."""

    def __init__(self, first: _Fit, step: float) -> None:
        self.fits, self.log_weights, self.step = [first], [_log_weight(first, 0)], step
        for direction in 1, -1:
            self._extend(first, direction * step)
            self.fits.reverse()
            self.log_weights.reverse()

    def _extend(self, fit: _Fit, step: float) -> None:
        height = 0.0
        while self.log_weights[-1] > max(self.log_weights) - _NEGLIGIBLE:
            log_spread = math.log(fit.prior.spread) + step
            if not LOG_SPREADS[0] - 1e-9 <= log_spread <= LOG_SPREADS[1] + 1e-9:
                return
            before, fit = _height_slopes(fit), _moved(fit, step)
            after = _height_slopes(fit)
            # The log posterior at the mode, by Hermite's rule from its first two derivatives.
            height += step * (before[0] + after[0]) / 2 + step**2 * (before[1] - after[1]) / 12
            self.fits.append(fit)
            self.log_weights.append(_log_weight(fit, height))

    def refined(self) -> _Grid | None:
        """Return a finer grid around the peak, if this one is too coarse for it."""
        top = int(np.argmax(self.log_weights))
        if not 0 < top < len(self.fits) - 1:
            return None
        low, peak, high = self.log_weights[top - 1 : top + 2]
        if (sharpness := 2 * peak - low - high) < 3:
            return None
        shift = self.step * (high - low) / (2 * sharpness)
        return _Grid(_moved(self.fits[top], shift), self.step * 1.4 / math.sqrt(sharpness))


def _drift(fit: _Fit) -> Floats:
    """Return the derivative of the mode in the log spread."""
    m = fit.prior.likelihood.n_labels
    return 2 * fit.covariance[:, :m] @ fit.mode[:m] / fit.prior.spread**2


def _moved(fit: _Fit, step: float) -> _Fit:
    prior = fit.prior._replace(spread=fit.prior.spread * math.exp(step))
    return _fit(prior, fit.mode + step * _drift(fit))


def _height_slopes(fit: _Fit) -> tuple[float, float]:
    """Differentiate the largest `log-likelihood - |scores / spread|^2 / 2` in the log spread."""
    m = fit.prior.likelihood.n_labels
    scaled = fit.mode[:m] / fit.prior.spread**2
    first = float(scaled @ fit.mode[:m])
    return first, 2 * float(scaled @ _drift(fit)[:m]) - 2 * first


def _log_weight(fit: _Fit, height: float) -> float:
    log_spread, contrasts = math.log(fit.prior.spread), fit.prior.likelihood.n_labels - 1
    evidence = height - contrasts * log_spread - fit.log_determinant / 2
    return evidence - math.log(math.cosh(log_spread))


def dense_posterior(
    likelihood: Likelihood, prior: Prior | None, clusters: Clusters | None
) -> Posterior:
    """Approximate the posterior under `prior`, or with None under a spread that is learnt."""
    start, m = np.zeros(likelihood.n_parameters), likelihood.n_labels
    fits, weight, spread = [_fit(prior or Prior(likelihood, 1.0), start)], np.ones(1), None
    if prior is None:
        grid = _Grid(fits.pop(), _FIRST_STEP)
        for _ in range(_REFINEMENTS):
            grid = grid.refined() or grid
        fits, weight = grid.fits, np.exp(np.array(grid.log_weights) - max(grid.log_weights))
        weight /= weight.sum()
        spread = float(weight @ [fit.prior.spread for fit in fits])
    modes = centered(np.transpose([fit.mode for fit in fits]), m)
    mean = modes @ weight
    departures = modes - mean[:, None]
    covariance = departures * weight @ departures.T
    for fit, share in zip(fits, weight, strict=True):
        covariance += share * fit.covariance
    if clusters is not None:
        covariance += _cluster_excess(fits[int(weight.argmax())], clusters)
    covariance = (covariance + covariance.T) / 2
    return Posterior(mean, np.maximum(covariance.diagonal(), 0), covariance, spread)


def covariance_at(prior: Prior, start: Floats, clusters: Clusters | None) -> Floats:
    """Return the covariance under one prior, whose mode is near `start`."""
    fit = _fit(prior, start)
    return fit.covariance + (0 if clusters is None else _cluster_excess(fit, clusters))


def _cluster_excess(fit: _Fit, clusters: Clusters) -> Floats:
    """Return what a sandwich over the groups adds to the model's covariance, in any direction."""
    likelihood = fit.prior.likelihood
    gradients = likelihood.group_gradients(fit.mode, *clusters)
    n, total = gradients.shape[0], gradients.sum(axis=0)
    scatter = ((gradients.T @ gradients).toarray() - np.outer(total, total) / n) * n / (n - 1)
    excess = scatter - likelihood.dense(fit.mode)[1]
    ratios, axes = linalg.eigh(excess, _derivatives(fit.prior, fit.mode)[1])
    axes = centered(axes, likelihood.n_labels)
    return axes * np.maximum(ratios, 0) @ axes.T
