"""The one form in which fits see rankings and comparisons."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from lrabstain._backend import CHUNK_WORK, allocate, map_rows, no_fork, run
from lrabstain._types import Array, Bools, Floats, Indices, Ints, Words
from lrabstain.comparisons import Comparisons
from lrabstain.rankings import as_ranks, inverse, whole_places
from lrabstain.relations import transitive_closure

Targets: TypeAlias = "Floats | Comparisons"


def as_targets(
    ranks: ArrayLike | Comparisons, n_rows: int | None = None, name: str = "ranks"
) -> Targets:
    """Return checked comparisons or a 2-D array of ranks, for `n_rows` instances if given."""
    if isinstance(ranks, Comparisons):
        if n_rows is None or len(ranks) == n_rows:
            return ranks
        fields = ranks.instance, ranks.winner, ranks.loser, ranks.n_labels, ranks.weight
        return Comparisons(*fields, n_instances=n_rows)
    array = as_ranks(ranks, name)
    if array.ndim != 2:
        raise ValueError(f"{name} must have shape (n, M), one ranking per row, not {array.shape}.")
    if n_rows is not None and len(array) != n_rows:
        raise ValueError(f"{name} has {len(array)} rows, but {n_rows} are expected.")
    return array


class Chains(NamedTuple):
    """Lists of labels from best to worst: one per ranking, or one of two labels per comparison.

    Instance x owns the chains from `instance_start[x]` up to `instance_start[x + 1]`. Chain c holds
    the entries from `chain_start[c]` up to `chain_start[c + 1]`. Entry e is `label[e]`, and
    `tie_end[e]` is the entry past the last one tied with it.
    """

    instance_start: Words
    chain_start: Words
    chain_weight: Floats
    label: Indices
    tie_end: Words

    @classmethod
    def of(cls, targets: Targets, sample_weight: Floats | None = None) -> Chains:
        """Convert checked targets, with one weight per instance."""
        weight = np.ones(len(targets)) if sample_weight is None else sample_weight
        if not isinstance(targets, Comparisons):
            return cls._of_ranks(targets, weight)
        order, start = targets._by_instance
        weight = (targets.weight * weight[targets.instance])[order]
        return cls.of_pairs(start, targets.winner[order], targets.loser[order], weight)

    @classmethod
    def of_pairs(
        cls, instance_start: ArrayLike, winner: Array, loser: Array, weight: Floats
    ) -> Chains:
        """Convert comparisons that are sorted by instance."""
        label = np.empty((len(winner), 2), np.uint32)
        label[:, 0], label[:, 1] = winner, loser
        entries = np.arange(label.size + 1, dtype=np.uint64)
        starts = np.array(instance_start, np.uint64)
        return cls(starts, entries[::2].copy(), weight, label.ravel(), entries[1:])

    @classmethod
    def _of_ranks(cls, ranks: Floats, weight: Floats) -> Chains:
        n, m = ranks.shape
        instance_start = np.arange(n + 1, dtype=np.uint64)
        if (place := whole_places(ranks)) is not None:
            alone = np.arange(1, n * m + 1, dtype=np.uint64)
            return cls(instance_start, instance_start * m, weight, inverse(place).ravel(), alone)
        label = np.argsort(ranks, kind="stable").astype(np.uint32).ravel()
        ordered = ranks.ravel()[label + np.repeat(np.arange(0, n * m, m), m)]
        chain_start = np.arange(0, n * m + 1, m)
        if not (ranked := ordered == ordered).all():
            label, ordered = label[ranked], ordered[ranked]
            chain_start[1:] = np.cumsum(ranked.reshape(n, m).sum(axis=1))
        new_group = np.ones(len(label) + 1, np.bool_)
        np.not_equal(ordered[1:], ordered[:-1], out=new_group[1:-1])
        new_group[chain_start] = True
        edges = np.flatnonzero(new_group)
        tie_end = edges[1:] if len(edges) > len(label) else np.repeat(edges[1:], np.diff(edges))
        return cls(
            instance_start, chain_start.astype(np.uint64), weight, label, tie_end.astype(np.uint64)
        )

    @property
    def n_instances(self) -> int:
        return len(self.instance_start) - 1

    @property
    def lengths(self) -> Ints:
        """The number of labels in each chain."""
        return np.diff(self.chain_start).astype(np.int64)

    def orders_a_pair(self) -> Bools:
        """Say which instances put some label before another, with a positive weight."""
        first_group_end = np.append(self.tie_end, self.chain_start[-1])[self.chain_start[:-1]]
        useful = (first_group_end < self.chain_start[1:]) & (self.chain_weight > 0)
        return np.diff(np.r_[0, np.cumsum(useful)][self.instance_start]) > 0

    def followed_by(self, other: Chains) -> Chains:
        """Append another set of instances."""
        chains, entries = np.uint64(len(self.chain_weight)), np.uint64(len(self.label))
        return Chains(
            np.concatenate([self.instance_start, other.instance_start[1:] + chains]),
            np.concatenate([self.chain_start, other.chain_start[1:] + entries]),
            np.concatenate([self.chain_weight, other.chain_weight]),
            np.concatenate([self.label, other.label]),
            np.concatenate([self.tie_end, other.tie_end + entries]),
        )

    def components(self, n_labels: int, strong: bool = False) -> Ints:
        """Number the groups of labels that the data connect, or with `strong`, connect both ways.

        Labels tied above last place each beat the other, and a chain that is all ties says nothing.
        """
        # The first instances usually connect everything already.
        first = np.arange(min(self.n_instances, 256))[None]
        if n_labels**2 <= 16 * len(self.label) and self.instance_start[first.size] <= 4096:
            wins = count_wins(self, Members.of(first, np.ones(first.shape)), n_labels)[0] > 0
            if transitive_closure(wins if strong else wins | wins.T).all():
                return np.zeros(n_labels, np.int64)
        with no_fork:
            from scipy.sparse import coo_array
            from scipy.sparse.csgraph import connected_components

        entry = np.arange(len(self.label))
        stop = np.repeat(self.chain_start[1:].astype(np.int64), self.lengths)
        tie_end = self.tie_end.astype(np.int64)
        counts = np.repeat(self.chain_weight > 0, self.lengths)
        opens_group = np.r_[0, tie_end[:-1]][: len(entry)] == entry
        group_start = np.maximum.accumulate(np.where(opens_group, entry, 0))
        below = counts & (group_start > stop - np.repeat(self.lengths, self.lengths))
        tied = counts & (tie_end < stop) & ~opens_group
        source = np.r_[group_start[below] - 1, entry[tied], group_start[tied]]
        target = np.r_[entry[below], group_start[tied], entry[tied]]
        edges = np.ones(len(source), np.bool_), (self.label[source], self.label[target])
        graph = coo_array(edges, shape=(n_labels, n_labels))
        return connected_components(graph, connection="strong" if strong else "weak")[1]


class Members(NamedTuple):
    """What each of a batch of fits learns from: the instances `member[begin[r]:end[r]]`."""

    begin: Words
    end: Words
    member: Indices
    weight: Floats

    @classmethod
    def of(cls, member: Array, weight: Floats) -> Members:
        """Convert two (n, k) arrays, one row per fit."""
        n, k = member.shape
        begin = np.arange(n, dtype=np.uint64) * np.uint64(k)
        return cls(begin, begin + np.uint64(k), member.astype(np.uint32).ravel(), weight.ravel())

    def take(self, fits: slice | Array) -> Members:
        """Select some of the fits."""
        return Members(self.begin[fits], self.end[fits], self.member, self.weight)

    def summed(self, task: Callable[[Members], Floats], chains: Chains, n_labels: int) -> Floats:
        """Return `task(self)`, which adds over members; one large fit is split over threads."""
        size = n_labels**2
        if len(self.begin) != 1 or (work := self.work(chains)) < 16 * size:
            return task(self)
        count = int(self.end[0] - self.begin[0])

        def part(rows: slice) -> Floats:
            first = self.begin + np.uint64(rows.start)
            return task(self._replace(begin=first, end=self.begin + np.uint64(rows.stop)))

        # Parts are large enough that their results together take less memory than the data.
        parts = map_rows(part, count, work / count * min(1 / 2, CHUNK_WORK / (4096 * size)))
        return sum(parts[1:], parts[0])

    def work(self, chains: Chains) -> float:
        """Estimate the pairs of labels that one fit visits."""
        members = len(self.begin) and int((self.end - self.begin).sum()) / len(self.begin)
        entries = len(chains.label) / max(chains.n_instances, 1)
        return members * entries * (4 + len(chains.label) / max(len(chains.chain_weight), 1) / 2)


def count_wins(chains: Chains, members: Members, n_labels: int) -> Floats:
    """Return, for each fit, the weight of its data that puts label i strictly before label j."""

    def count(part: Members) -> Floats:
        wins = allocate((len(part.begin), n_labels, n_labels))
        run("count_wins", *part, *chains, wins)
        return wins

    return members.summed(count, chains, n_labels)
