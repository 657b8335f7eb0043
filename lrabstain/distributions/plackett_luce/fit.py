"""Plackett-Luce scores from rankings, comparisons or pairwise probabilities."""

from __future__ import annotations

import numpy as np

from lrabstain._backend import allocate, map_rows, require_memory, run
from lrabstain._types import Floats, Ints
from lrabstain.distributions.plackett_luce.derivatives import (
    dense_derivatives,
    exponentials,
    implicit_derivatives,
)
from lrabstain.distributions.plackett_luce.newton import (
    DENSE_LABELS,
    Slope,
    conjugate_step,
    dense_slope,
    maximize,
    normalized,
)
from lrabstain.observations.connections import label_groups
from lrabstain.observations.orders import Observations
from lrabstain.observations.samples import Samples
from lrabstain.relations.graphs import transitive_closure

_MANY_ENTRIES = 500


def fit_scores(samples: Samples, prior: float) -> Floats:
    """Return each fit's posterior mode, as log weights."""
    m, observations = samples.n_labels, samples.observations
    require_memory(400 * m, f"A fit to {m:,} labels", "Leave out the labels that are never used.")
    scores = np.zeros((samples.n_fits, m + (prior > 0)))
    if samples.n_fits == 1 and m <= DENSE_LABELS and observations.n_ranked > _MANY_ENTRIES * m:
        # The pairs alone come close, and their table costs less than one pass of the real fit.
        start = fit_table(samples.wins()[0], prior)
        scores = scores if start is None else start
    if prior > 0:
        samples = _with_phantom(samples, prior)
    else:
        require_maximum(samples)
    slope = _dense_slope if m <= DENSE_LABELS else _iterative_slope

    def solve(fits: slice) -> Floats:
        part = samples.take(fits)
        best = maximize(scores[fits], lambda running, at: slope(part.take(running), at))
        return normalized(best[:, :m])

    work = samples.take(slice(1)).work() + 4 * scores.shape[1] ** 2
    return np.concatenate([np.empty((0, m)), *map_rows(solve, len(scores), work)])


def fit_table(wins: Floats, prior: float) -> Floats | None:
    """Return a row of scores for a table of wins, with the phantom's last; None if not finite."""
    if prior > 0:
        wins = np.pad(wins, (0, 1), constant_values=prior)
    elif not transitive_closure(wins > 0).all():
        return None
    return scores_from_wins(wins[None])


def _with_phantom(samples: Samples, prior: float) -> Samples:
    """Give each fit one more instance, in which every label beats a label M and loses to it."""
    m, (member, weight) = samples.n_labels, samples.by_fit()
    labels, phantom = np.arange(m), np.full(m, m)
    sides = np.concatenate([labels, phantom]), np.concatenate([phantom, labels])
    games = Observations.of_pairs(m, np.array([0, 2 * m]), sides, np.ones(2 * m))
    return Samples.of(
        Observations.joined([samples.observations, games]),
        np.column_stack([member, np.full(len(member), len(samples.observations))]),
        np.column_stack([weight, np.full(len(weight), prior)]),
    )


def _dense_slope(samples: Samples, scores: Floats) -> Slope:
    return dense_slope(*dense_derivatives(samples, scores))


def _iterative_slope(samples: Samples, scores: Floats) -> Slope:
    slopes = [_conjugate_slope(samples.take(slice(r, r + 1)), row) for r, row in enumerate(scores)]
    return Slope(*map(np.array, zip(*slopes, strict=True)))


def _conjugate_slope(sample: Samples, scores: Floats) -> tuple[Floats, Floats, float]:
    gradient, diagonal, times = implicit_derivatives(sample, scores)
    step, _ = conjugate_step(gradient, diagonal, times)
    return gradient, step, float(diagonal.sum())


def logistic(own: Floats, other: Floats) -> Floats:
    """Return the chance that a label precedes another, from scores however far apart."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(other - own))


def _pairwise(scores: Floats) -> Floats:
    weights, wide = exponentials(scores)
    P = allocate((*scores.shape, scores.shape[1]))
    run("plackett_luce_pairwise", weights, P)
    if wide.any():
        P[wide] = logistic(scores[wide, :, None], scores[wide, None, :])
    return P


def scores_from_wins(wins: Floats) -> Floats:
    """Return the Bradley-Terry scores for tables of wins, which must have a finite maximum."""

    def slope_at(fits: Ints, at: Floats) -> Slope:
        # The wins that the model did not expect; as a difference they would cancel.
        upsets = _pairwise(-at)
        upsets *= wins if len(fits) == len(wins) else wins[fits]
        gradient = np.einsum("rij->ri", upsets) - np.einsum("rij->rj", upsets)
        upsets *= _pairwise(at)
        return dense_slope(gradient, upsets)

    return maximize(np.log(np.einsum("rij->ri", wins) / np.einsum("rij->rj", wins)), slope_at)


def require_maximum(samples: Samples) -> None:
    """Raise unless, in every fit, each label beats each other through some path of wins."""
    for fit, member in enumerate(samples.by_fit()[0]):
        own = samples.observations if samples.n_fits == 1 else samples.observations[member]
        if (strong := label_groups(own, strong=True)).any():
            weak = label_groups(own)
            cause = (
                f"the groups of labels {_listed(weak)} are never compared with each other"
                if weak.any()
                else f"between the groups of labels {_listed(strong)}, wins go one way only"
            )
            where = f" in row {fit} of the batch" if samples.n_fits > 1 else ""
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
