"""Results for the Chebyshev distance, from one subset recursion per band."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from lrabstain._types import Floats, Indices
from lrabstain.distributions.distances import Distance
from lrabstain.distributions.mallows.marginals.family import penalty
from lrabstain.distributions.mallows.marginals.markov import MarkovChain
from lrabstain.distributions.mallows.marginals.solver import Estimate, Solver
from lrabstain.distributions.mallows.marginals.subsets import (
    LOOSEST_BOUND,
    Recursion,
    affordable_bands,
    require_band_limit,
)
from lrabstain.distributions.mallows.marginals.walkers import FunctionWalkers

MOST_LABELS = 21


class ChebyshevSolver(Solver):
    """A mixture, over b, of the uniform distributions on the rankings within distance b."""

    def __init__(self, distance: Distance, n_labels: int, seed: int) -> None:
        super().__init__(distance, n_labels)
        require_band_limit(n_labels)
        self._chain = MarkovChain(distance, n_labels, seed, FunctionWalkers(distance, n_labels))
        self._known: dict[int, tuple[float, Floats]] = {}

    def _within(self, band: int) -> Recursion:
        labels = np.arange(self.n_labels)
        return Recursion((np.abs(labels - labels[:, None]) <= band).astype(np.float64), band)

    def _band(self, band: int) -> tuple[float, Floats]:
        """Return the log number of rankings within a band, and their chances of inversion."""
        if band not in self._known:
            recursion = self._within(band)
            self._known[band] = recursion.log_total, recursion.marginals()[0]
        return self._known[band]

    @cached_property
    def _log_count_bounds(self) -> Floats:
        """Bound each band's log number of rankings, by Bregman's inequality for permanents."""
        m, labels = self.n_labels, np.arange(self.n_labels)
        per_label = np.cumsum(np.log(labels + 1)) / (labels + 1)
        others = (np.minimum(labels, band) + np.minimum(m - 1 - labels, band) for band in range(m))
        return np.array([per_label[reachable].sum() for reachable in others])

    def _mixture(self, theta: float, tol: float) -> tuple[Floats, Estimate] | None:
        """Return the bands' shares and the log normaliser, unless the wider bands hold too much."""
        m = self.n_labels
        cost = penalty(theta, np.arange(m))
        bounds = self._log_count_bounds - cost
        beyond = np.r_[np.logaddexp.accumulate(bounds[:0:-1])[::-1], -np.inf]
        widest = m - 1 if m <= MOST_LABELS else affordable_bands(m)[-1]
        if beyond[widest] - np.logaddexp.reduce(bounds) > math.log(tol):
            return None
        logs: list[float] = []
        for band in range(widest + 1):
            logs.append(self._band(band)[0] - cost[band])
            escape = math.exp(min(beyond[band] - max(logs), 0))
            if m > MOST_LABELS and escape <= min(tol, LOOSEST_BOUND if band > 6 else 1e-13):
                break
        if escape > tol:
            return None
        shares = np.exp(np.subtract(logs, max(logs)))
        shares[:-1] *= -math.expm1(-theta)
        method = "subset recursion" if m <= MOST_LABELS else "banded recursion"
        return shares / shares.sum(), Estimate(max(logs) + math.log(shares.sum()), method, escape)

    def inversions(self, theta: float, tol: float) -> Estimate:
        # Interpolation magnifies a bound, so leave it room.
        if (found := self._mixture(theta, tol / 16)) is None:
            return self._chain.inversions(theta, tol)
        behind = sum(share * self._band(band)[1] for band, share in enumerate(found[0]))
        return found[1]._replace(value=behind)

    def log_normalizer(self, theta: float) -> Estimate:
        found = self._mixture(theta, LOOSEST_BOUND)
        return self._chain.log_normalizer(theta) if found is None else found[1]

    def mean_excess(self, theta: float) -> Estimate:
        if (found := self._mixture(theta, LOOSEST_BOUND)) is None:
            return self._chain.mean_excess(theta)
        logs = np.array([self._band(band)[0] for band in range(len(found[0]))])
        # Within band b, the mean distance is the sum over a < b of the chance to exceed a.
        means = [-np.expm1(logs[:band] - log).sum() for band, log in enumerate(logs)]
        return found[1]._replace(
            value=(found[0] * means).sum(), error=found[1].error * self.n_labels
        )

    def sample(self, theta: float, n: int, rng: np.random.Generator) -> Indices:
        if (found := self._mixture(theta, LOOSEST_BOUND)) is None:
            return self._chain.sample(theta, n, rng)
        band = rng.choice(len(found[0]), n, p=found[0])
        place = np.empty((n, self.n_labels), np.uint32)
        for width, count in zip(*np.unique(band, return_counts=True), strict=True):
            place[band == width] = self._within(int(width)).sample(count, rng)
        return place
