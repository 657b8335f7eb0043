"""LE-PROM's variational posterior, fitted by reparameterised gradients. See docs/prom.md."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from lrabstain._learning.network import AdamW
from lrabstain._types import Floats, Ints
from lrabstain.label_enhancement.prom import PROM
from lrabstain.label_enhancement.weak_labels import WeakLabels

_RATE, _BETAS, _STEPS_PER_REFIT = 0.1, (0.9, 0.99), 10
_FIRST_DEVIATION, _FIRST_T = 0.5, 3.0
# How far t stays from the edges of the feasible region.
_T_MARGIN = 1e-3


class Decoder(Protocol):
    """The likelihood of the training features, given label distributions."""

    def refit(self, draws: list[Floats]) -> None:
        """Learn from draws of each row's distribution."""

    def gradient(self, z: Floats) -> Floats:
        """Return the derivative of the negated log-likelihood in `z`."""


class Learner(Protocol):
    """Trains the predictor of the latent scores."""

    def refit(self, scores: Floats) -> Floats:
        """Learn the training rows' scores, and predict each row as if it had been left out."""

    def predictor(self) -> Callable[[Floats], Floats]:
        """Return the function from features to scores, which keeps no training arrays."""


class Rows(NamedTuple):
    """The training rows' weights, of mean 1, and their groups from 0 if some are related."""

    weight: Floats
    groups: Ints | None = None

    @classmethod
    def of(cls, weight: Floats, groups: Ints | None) -> Rows:
        if groups is not None:
            distinct, groups = np.unique(groups, return_inverse=True)
            groups = None if len(distinct) == len(weight) else groups
        weight = weight / weight.max()
        return cls(weight / weight.mean(), groups)


class Weights(NamedTuple):
    """The weights of the objective's terms: alpha, beta, gamma and lambda."""

    marks: float
    pairs: float
    features: float
    predictor: float


def softmax(scores: Floats) -> Floats:
    """Turn rows of scores into distributions, avoiding NumPy's slow reductions of short rows."""
    if np.abs(scores).max(initial=0) > 300:
        scores = scores - scores.max(axis=1, keepdims=True)
    z = np.exp(scores)
    z /= np.einsum("ij->i", z)[:, None]
    return z


@dataclass
class Posterior:
    """A normal distribution over each row's scores u, and the t of their PROM."""

    mean: Floats
    log_deviation: Floats
    t: Floats

    @property
    def prom(self) -> PROM:
        # Degrees are about 1 / M, so a grows with M. With a = 2 b, any t in (0, a + b) is feasible.
        m = self.mean.shape[1]
        return PROM(3.0 * m, 1.5 * m, float(self.t[0]))


def gradients(
    posterior: Posterior,
    noise: Floats,
    predicted: Floats,
    labels: WeakLabels,
    decoder: Decoder,
    weights: Weights,
    row_weight: Floats,
) -> list[Floats]:
    """Differentiate the objective, estimated at `mean +- deviation * noise`, in each parameter.

    A row's weight would only scale the gradient in its own parameters, so just t's has it.
    """
    mean, deviation, prom = posterior.mean, np.exp(posterior.log_deviation), posterior.prom
    offset = deviation * noise

    def likelihood_slopes(u: Floats) -> tuple[Floats, float]:
        z = softmax(u)
        slope, t_slope = labels.slopes(prom, z)
        slope *= weights.pairs
        if weights.features:
            slope += weights.features * decoder.gradient(z)
        slope -= np.einsum("ij,ij->i", slope, z)[:, None]
        slope *= z
        if labels.marks is not None:
            surprise = 1 / (1 + np.exp(-u)) - labels.marks
            surprise[np.isnan(surprise)] = 0
            slope += weights.marks * surprise
        return slope, weights.pairs * (row_weight * t_slope).sum()

    (above, t_above), (below, t_below) = map(likelihood_slopes, (mean + offset, mean - offset))
    # The two Kullback-Leibler terms have closed forms.
    precision = 1 + weights.predictor
    return [
        0.5 * (above + below) + precision * mean - weights.predictor * predicted,
        0.5 * (above - below) * offset + precision * (deviation * deviation - 1),
        np.array([0.5 * (t_above + t_below)]),
    ]


def fit_posterior(
    labels: WeakLabels,
    start: Floats,
    decoder: Decoder,
    learner: Learner,
    weights: Weights,
    row_weight: Floats,
    n_steps: int,
    rng: np.random.Generator,
) -> Posterior:
    """Minimise the objective from the means `start`, refitting the two models along the way."""
    log_deviation = np.full(start.shape, math.log(_FIRST_DEVIATION))
    posterior = Posterior(start.copy(), log_deviation, np.array([_FIRST_T]))
    mean, t, highest_t = posterior.mean, posterior.t, posterior.prom.a + posterior.prom.b
    optimizer = AdamW([mean, log_deviation, t], betas=_BETAS)
    for step in range(n_steps):
        noise = rng.standard_normal(start.shape)
        if step % _STEPS_PER_REFIT == 0:
            predicted = learner.refit(mean)
            if weights.features:
                offset = np.exp(log_deviation) * noise
                decoder.refit([softmax(mean + offset), softmax(mean - offset)])
        optimizer.rate = _RATE * (1 + math.cos(math.pi * step / n_steps)) / 2
        optimizer.step(gradients(posterior, noise, predicted, labels, decoder, weights, row_weight))
        np.clip(t, _T_MARGIN, highest_t - _T_MARGIN, out=t)
    return posterior
