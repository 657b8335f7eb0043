"""What every batch of distributions over rankings has in common."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np

from lrabstain._backend import allocate
from lrabstain._checks import as_count, as_output, as_threshold
from lrabstain._types import Array, Bools, Floats, Ints, Seed, Shape

_Self = TypeVar("_Self", bound="Distribution")


class Distribution(ABC):
    """A batch of distributions over the rankings of `n_labels` labels, of batch shape `shape`."""

    shape: Shape
    n_labels: int

    def pairwise(self, out: Floats | None = None) -> Floats:
        """Return `P` of shape (..., M, M): the probability that label i precedes label j.

        `out` may be a memory map.
        """
        m = self.n_labels
        P = as_output(out, (*self.shape, m, m), np.float64)
        self._fill(P.reshape(-1, m, m), None)
        return P

    def partial_order(self, q: float, out: Bools | None = None) -> Bools:
        """Return the pairs whose probability exceeds `q`, which lies in [0.5, 1].

        The result is a partial order, and equals `pairwise() > q` entry for entry.
        """
        m, q = self.n_labels, as_threshold(q)
        relation = as_output(out, (*self.shape, m, m), np.bool_)
        self._fill(relation.reshape(-1, m, m), q)
        return relation

    def sample(self, size: int | Shape | None = None, rng: Seed = None) -> Ints:
        """Draw 1-based rank vectors, of shape (*size, ..., M); `rng` is a seed or a generator."""
        sizes: Any = () if size is None else size if isinstance(size, tuple | list) else (size,)
        sizes = tuple(as_count(length, "size", 0) for length in sizes)
        ranks = allocate((math.prod(sizes), math.prod(self.shape), self.n_labels), np.int64)
        if ranks.size:
            self._draw(ranks, np.random.default_rng(rng))
        return ranks.reshape(*sizes, *self.shape, self.n_labels)

    @abstractmethod
    def mode(self) -> Ints:
        """Return the most probable ranking, as 1-based ranks."""

    @abstractmethod
    def _fill(self, out: Array, q: float | None) -> None:
        """Write the flattened batch's `P`, or `P > q`, to `out`."""

    @abstractmethod
    def _draw(self, ranks: Ints, rng: np.random.Generator) -> None:
        """Fill an array of shape (draws, flattened batch, M)."""

    @abstractmethod
    def _take(self: _Self, key: tuple[Any, ...]) -> _Self:
        """Index the batch axes."""

    def __getitem__(self: _Self, key: Any) -> _Self:
        """Select distributions from the batch, as from an array of shape `shape`."""
        return self._take(key if isinstance(key, tuple) else (key,))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("A single distribution has no length.")
        return self.shape[0]

    def __iter__(self: _Self) -> Iterator[_Self]:
        return map(self.__getitem__, range(len(self)))

    def __bool__(self) -> bool:
        return True
