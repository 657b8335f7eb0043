"""Exact results for the Chebyshev distance, from one subset recursion per band."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from lrabstain._types import Floats, Indices
from lrabstain.distributions.marginals.family import penalty
from lrabstain.distributions.marginals.solver import Estimate, Solver
from lrabstain.distributions.marginals.subsets import Recursion

MOST_LABELS = 21
_METHOD = "subset recursion"


class ChebyshevBands(Solver):
    """A mixture, over b, of the uniform distributions on the rankings within distance b."""

    def _within(self, band: int) -> Recursion:
        labels = np.arange(self.n_labels)
        return Recursion((np.abs(labels - labels[:, None]) <= band).astype(np.float64), band)

    @cached_property
    def _bands(self) -> tuple[Floats, Floats]:
        """By band: the number of rankings, and the chances of inversion."""
        recursions = map(self._within, range(self.n_labels))
        logs, tables = zip(*((r.log_total, r.marginals()[0]) for r in recursions), strict=True)
        return np.exp(logs), np.array(tables)

    def _mixture(self, theta: float) -> Floats:
        weights = np.exp(-penalty(theta, np.arange(self.n_labels))) * self._bands[0]
        weights[:-1] *= -np.expm1(-theta)
        return weights

    def inversions(self, theta: float, tol: float) -> Estimate:
        weights = self._mixture(theta)
        return Estimate(np.einsum("b,bij->ij", weights / weights.sum(), self._bands[1]), _METHOD)

    def log_normalizer(self, theta: float) -> Estimate:
        return Estimate(np.log(self._mixture(theta).sum()), _METHOD)

    def mean_excess(self, theta: float) -> Estimate:
        distances = np.arange(self.n_labels)
        weights = np.exp(-penalty(theta, distances)) * np.diff(self._bands[0], prepend=0)
        return Estimate((weights * distances).sum() / weights.sum(), _METHOD)

    def sample(self, theta: float, n: int, rng: np.random.Generator) -> Indices:
        weights = self._mixture(theta)
        band = rng.choice(self.n_labels, n, p=weights / weights.sum())
        place = np.empty((n, self.n_labels), np.uint32)
        for width, count in zip(*np.unique(band, return_counts=True), strict=True):
            place[band == width] = self._within(int(width)).sample(count, rng)
        return place
