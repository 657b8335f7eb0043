"""Plackett-Luce scores from rankings, comparisons or pairwise probabilities."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from lrabstain._backend import allocate, map_rows, require_memory, run
from lrabstain._types import Floats, Ints
from lrabstain.chains import Chains, Members, count_wins
from lrabstain.comparisons import Comparisons
from lrabstain.distributions.newton import (
    DENSE_LABELS,
    Slope,
    conjugate_step,
    dense_slope,
    maximize,
    settled,
)
from lrabstain.distributions.samples import Samples
from lrabstain.relations import transitive_closure

# exp(-700) is the last round power that keeps all its digits.
WIDEST_SPAN = 700.0
_MANY_ENTRIES = 500


def fit_comparisons(games: Comparisons, sample_weight: ArrayLike | None, prior: float) -> Floats:
    """Return the posterior mode for pooled comparisons, from a table if there are many."""
    m = games.n_labels
    if 1 < m * m <= 4 * len(games.winner):
        wins = games.wins(sample_weight)
        if prior > 0:
            wins = np.pad(wins, (0, 1), constant_values=prior)
        if prior > 0 or transitive_closure(wins > 0).all():
            return settled(scores_from_wins(wins[None])[:, :m])[0]
    return fit_scores(Samples.of(games, sample_weight)[0], prior)[0]


def fit_scores(samples: Samples, prior: float) -> Floats:
    """Return each fit's posterior mode, as log weights."""
    m, chains = samples.n_labels, samples.chains
    require_memory(400 * m, f"A fit to {m:,} labels", "Leave out the labels that are never used.")
    if prior > 0:
        # The prior is one more instance, whose comparisons are with one more label.
        labels, phantom = np.arange(m), np.full(m, m)
        winner, loser = np.concatenate([labels, phantom]), np.concatenate([phantom, labels])
        chains = chains.followed_by(Chains.of_pairs([0, 2 * m], winner, loser, np.ones(2 * m)))
    else:
        _require_maximum(samples)
    size = m + (prior > 0)
    scores = np.empty((len(samples.member), m))

    def members_of(fits: slice) -> Members:
        member, weight = samples.member[fits], samples.weight[fits]
        if prior > 0:
            member = np.column_stack([member, np.full(len(member), chains.n_instances - 1)])
            weight = np.column_stack([weight, np.full(len(weight), prior)])
        return Members.of(member, weight)

    def solve(fits: slice) -> None:
        members = members_of(fits)
        slope = _dense_slope if m <= DENSE_LABELS else _iterative_slope
        start = np.zeros((len(members.begin), size))
        if len(scores) == 1 and m <= DENSE_LABELS and len(chains.label) > _MANY_ENTRIES * m:
            # The pairs alone come close, and their table costs less than one pass of the real fit.
            wins = count_wins(chains, members, size)
            if transitive_closure(wins > 0).all():
                start = scores_from_wins(wins)
        best = maximize(start, lambda running, at: slope(chains, members.take(running), at))
        scores[fits] = settled(best[:, :m])

    map_rows(solve, len(scores), members_of(slice(1)).work(chains) + 4 * size**2)
    return scores


def _exponentials(scores: Floats) -> Floats:
    """Return weights for the derivatives kernel, with its mark on rows that need logarithms."""
    if np.abs(scores).max() <= WIDEST_SPAN / 2:
        return np.exp(scores)
    narrow = np.abs(scores).max(axis=1, keepdims=True) <= WIDEST_SPAN / 2
    return np.exp(scores, out=np.zeros_like(scores), where=narrow)


def _dense_slope(chains: Chains, members: Members, scores: Floats) -> Slope:
    n, m = scores.shape
    unused = np.empty((n, 0))
    inputs = *chains, scores, _exponentials(scores), unused

    def split(both: Floats) -> tuple[Floats, Floats]:
        return both[: n * m].reshape(n, m), both[n * m :].reshape(n, m, m)

    def derivatives(part: Members) -> Floats:
        gradient, links = split(both := np.zeros(n * m * (m + 1)))
        run("plackett_luce_derivatives", *part, *inputs, gradient, unused, unused, links)
        return both

    return dense_slope(*split(members.summed(derivatives, chains, m)))


def _iterative_slope(chains: Chains, members: Members, scores: Floats) -> Slope:
    fits = (members.take(slice(r, r + 1)) for r in range(len(scores)))
    slopes = [_conjugate_slope(chains, fit, row) for fit, row in zip(fits, scores, strict=True)]
    return Slope(*map(np.array, zip(*slopes, strict=True)))


def _conjugate_slope(
    chains: Chains, members: Members, scores: Floats
) -> tuple[Floats, Floats, float]:
    m = len(scores)
    inputs, unused = (*chains, scores[None], _exponentials(scores[None])), np.empty((1, 0, 0))

    def derivatives(direction: Floats) -> Floats:
        def of(part: Members) -> Floats:
            outputs = np.zeros((3, 1, m))
            run("plackett_luce_derivatives", *part, *inputs, direction[None], *outputs, unused)
            return outputs[:, 0]

        return members.summed(of, chains, m)

    gradient, diagonal, _ = derivatives(np.zeros(m))
    diagonal = np.abs(diagonal)
    step, _ = conjugate_step(gradient, diagonal, lambda direction: derivatives(direction)[2])
    return gradient, step, float(diagonal.sum())


def logistic(own: Floats, other: Floats) -> Floats:
    """Return the chance that a label precedes another, from scores however far apart."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(other - own))


def _pairwise(scores: Floats) -> Floats:
    weights = _exponentials(scores)
    P = allocate((*scores.shape, scores.shape[1]))
    run("plackett_luce_pairwise", weights, P)
    if not (narrow := weights[:, 0] > 0).all():
        P[~narrow] = logistic(scores[~narrow, :, None], scores[~narrow, None, :])
    return P


def scores_from_wins(wins: Floats) -> Floats:
    """Return the Bradley-Terry scores for tables of wins, which must have a finite maximum."""

    def slope_at(fits: Ints, at: Floats) -> Slope:
        # The wins that the model did not expect; as a difference they would cancel.
        pull = _pairwise(-at)
        pull *= wins if len(fits) == len(wins) else wins[fits]
        gradient = np.einsum("rij->ri", pull) - np.einsum("rij->rj", pull)
        pull *= _pairwise(at)
        return dense_slope(gradient, pull)

    return maximize(np.log(np.einsum("rij->ri", wins) / np.einsum("rij->rj", wins)), slope_at)


def _require_maximum(samples: Samples) -> None:
    """Raise unless, in every fit, each label beats each other through some chain of labels."""
    m = samples.n_labels
    for fit, (member, weight) in enumerate(zip(samples.member, samples.weight, strict=True)):
        if isinstance(samples.targets, Comparisons):
            chains = samples.chains
        elif len(samples.member) == 1:
            chains = samples.chains._replace(chain_weight=np.ascontiguousarray(weight))
        else:
            chains = Chains.of(samples.targets[member], weight)
        if (strong := chains.components(m, strong=True)).any():
            weak = chains.components(m)
            cause = (
                f"the groups of labels {_listed(weak)} are never compared with each other"
                if weak.any()
                else f"between the groups of labels {_listed(strong)}, wins go one way only"
            )
            where = f" in row {fit} of the batch" if len(samples.member) > 1 else ""
            raise ValueError(
                f"With prior=0 the likelihood has no single finite maximum{where}: {cause}. "
                "Use a positive prior."
            )


def _listed(component: Ints, most: int = 12) -> str:
    def shortened(items: list[str]) -> str:
        return ", ".join(items[:most] + ["..."] * (len(items) > most))

    _, first = np.unique(component, return_index=True)
    groups = (np.flatnonzero(component == component[label]) for label in np.sort(first)[: most + 1])
    return shortened([f"[{shortened([str(label) for label in group])}]" for group in groups])
