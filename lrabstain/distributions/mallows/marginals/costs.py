"""Results for sums of position costs: exact, exact within a band, or by Markov chain."""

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
    MOST_LABELS,
    MOST_STATES,
    Recursion,
    affordable_bands,
    require_band_limit,
)
from lrabstain.distributions.mallows.marginals.walkers import CostWalkers

_TIGHT_BOUND = 1e-13


def reduced_costs(costs: Floats) -> Floats:
    """Subtract row and column potentials so that no cost is negative and the identity's are 0.

    That leaves the distribution as it is, and keeps the weights from underflowing.
    """
    reduced = costs - costs.diagonal()[:, None]
    rounding = 2.0**-48 * len(costs) * costs.diagonal().max()
    potential = np.zeros(len(costs))
    # Bellman-Ford: the potentials settle unless some cycle of moves beats the identity.
    for _ in range(len(costs) + 1):
        lowered = (potential[:, None] + reduced).min(axis=0)
        if (lowered >= potential - rounding).all():
            reduced += potential[:, None] - potential
            return np.where(reduced > rounding, reduced, 0)
        potential = lowered
    raise ValueError(
        "Some ranking costs less than the identity, but no ranking may be nearer to the centre "
        "than itself. The cost matrix's diagonal must be a cheapest assignment."
    )


class CostSolver(Solver):
    def __init__(self, distance: Distance, n_labels: int, seed: int) -> None:
        super().__init__(distance, n_labels)
        require_band_limit(n_labels)
        assert distance.costs is not None
        # By position, then label.
        self._costs = np.ascontiguousarray(reduced_costs(distance.costs(n_labels)).T)
        self._chain = MarkovChain(distance, n_labels, seed, CostWalkers(self._costs))

    def _factors(self, theta: float) -> Floats:
        factors = np.exp(-penalty(theta, self._costs))
        # Subnormal products are slow, and these are lost beside the identity's weight of 1.
        return np.where(factors > 1e-100, factors, 0)

    @cached_property
    def _swap_gains(self) -> Floats:
        """Return a cost that each ranking with label i at position p can shed by one swap.

        For any t from i to p - 1, a label after t holds a position up to t; by the Monge
        inequality, swapping it with i gains at least as much as if it were t + 1, at t. The case
        p < i mirrors that.
        """
        m, costs = self.n_labels, self._costs
        p, i = np.arange(m)[:, None], np.arange(m)
        t = np.minimum((p + i - 1) // 2, m - 2).clip(0)
        near, far = np.where(p > i, t, t + 1), np.where(p > i, t + 1, t)
        return np.maximum(costs + costs[near, far] - costs[near, i] - costs[p, far], 0)

    def _escapes(self, theta: float, factors: Floats) -> Floats:
        """Bound, for each band, the chance that some label strays beyond it."""
        m = self.n_labels
        chance = np.ones((m, m))
        if self.distance.has_property:
            chance = np.exp(-penalty(theta, self._swap_gains))
        if min(factors.sum(axis=0).max(), factors.sum(axis=1).max()) <= 2:
            # Undoing the cycle through the move costs nothing, and the ways to close it weigh no
            # more than a random walk's chance to return.
            chance = np.minimum(chance, factors)
        shift = np.abs(np.subtract.outer(np.arange(m), np.arange(m)))
        by_shift = np.bincount(shift.ravel(), chance.ravel())
        return np.r_[np.cumsum(by_shift[:0:-1])[::-1], 0]

    def _recursion(self, theta: float, tol: float) -> tuple[Recursion, Estimate] | None:
        """Run the recursion in the band that `theta` needs, if one within `tol` is affordable."""
        m, factors = self.n_labels, self._factors(theta)
        if m <= MOST_LABELS:
            return Recursion(factors, m), Estimate(None, "subset recursion")
        escapes = self._escapes(theta, factors)
        # A tighter bound than was asked for is worth only a quick recursion.
        quick, any_size = affordable_bands(m, MOST_STATES // 16), affordable_bands(m)
        for aim, bands in (_TIGHT_BOUND, quick), (LOOSEST_BOUND, any_size), (tol, any_size):
            for band in bands:
                if escapes[band] <= min(aim, tol):
                    report = Estimate(None, "banded recursion", float(escapes[band]))
                    return Recursion(factors, band), report
        return None

    def inversions(self, theta: float, tol: float) -> Estimate:
        # Interpolation magnifies a bound, so leave it room.
        if (found := self._recursion(theta, tol / 16)) is None:
            return self._chain.inversions(theta, tol)
        return found[1]._replace(value=found[0].marginals()[0])

    def log_normalizer(self, theta: float) -> Estimate:
        if (found := self._recursion(theta, LOOSEST_BOUND)) is None:
            return self._chain.log_normalizer(theta)
        return found[1]._replace(value=found[0].log_total, error=-math.log1p(-found[1].error))

    def mean_excess(self, theta: float) -> Estimate:
        if theta == 0:
            return Estimate(self._costs.sum() / self.n_labels, "closed form")
        if (found := self._recursion(theta, LOOSEST_BOUND)) is None:
            return self._chain.mean_excess(theta)
        mean = (found[0].marginals()[1] * self._costs).sum()
        return found[1]._replace(value=mean, error=found[1].error * self._costs.max(axis=1).sum())

    def sample(self, theta: float, n: int, rng: np.random.Generator) -> Indices:
        if (found := self._recursion(theta, LOOSEST_BOUND)) is None:
            return self._chain.sample(theta, n, rng)
        return found[0].sample(n, rng)
