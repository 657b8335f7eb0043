"""Exact Euclidean nearest neighbours, the same on every backend and for any number of threads."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial import cKDTree

from lrabstain._backend import run_rows
from lrabstain._types import Floats, Indices


class NeighborIndex:
    """Points in compact blocks, which a kernel scans with vector instructions or skips whole.

    A k-d tree's own search spends its time on branches, and loses from about five features up.
    """

    def __init__(self, X: Floats) -> None:
        n = self.n_points = len(X)
        # Scaled by a power of two, which changes no comparison, so that squares stay in range.
        self._exponent = int(np.frexp(np.abs(X).max())[1])
        X = self._padded(X)
        # A balanced tree halves its points, so equal blocks of its order are close to its nodes.
        blocks = 2 ** max(0, round(math.log2(n / max(48, math.sqrt(n) / 2))))
        order = cKDTree(X, leafsize=-(-n // blocks), compact_nodes=True).indices
        start = np.zeros(1, np.int64)
        while len(start) < blocks:
            start = np.column_stack([start, (start + np.r_[start[1:], n]) // 2]).ravel()
        sizes = np.diff(start, append=n)
        slot = np.arange(-(-sizes.max() // 16) * 16)
        self._index = order[start[:, None] + np.minimum(slot, sizes[:, None] - 1)].astype(np.uint32)
        points = X[self._index].transpose(0, 2, 1).copy()
        self._boxes = points.min(axis=2).T.copy(), points.max(axis=2).T.copy()
        np.copyto(points, np.nan, where=(slot >= sizes[:, None])[:, None])
        self._points = points

    def _padded(self, X: Floats) -> Floats:
        padded = np.zeros((len(X), -(-X.shape[1] // 3) * 3))
        with np.errstate(over="ignore"):
            padded[:, : X.shape[1]] = np.ldexp(X, -self._exponent)
        return np.clip(padded, -1e150, 1e150, out=padded)

    def query(self, X: Floats, k: int) -> tuple[Indices, Floats]:
        """Return the nearest points, ties by row, and their distances up to a common factor."""
        shape = len(X), min(k, self.n_points)
        neighbor, squared = np.empty(shape, np.uint32), np.empty(shape)
        inputs = self._points, self._index, *self._boxes, self._padded(X)
        run_rows("nearest_neighbors", *inputs, neighbor, squared, row_work=self._points.size / 8)
        return neighbor, np.sqrt(squared, out=squared)
