"""Exact nearest neighbours among points that are grouped into compact blocks."""

import math

import numpy as np

from lrabstain._types import Floats, Indices
from lrabstain.kernels._jit import kernel


@kernel
def nearest_neighbors(
    points: Floats,
    point_index: Indices,
    lower: Floats,
    upper: Floats,
    queries: Floats,
    neighbor: Indices,
    squared: Floats,
) -> None:
    """List each query's k nearest points and their squared distances, ties by `point_index`.

    `points[b, :, s]` is point s of block b, or NaN as padding, and lies in the box from
    `lower[:, b]` to `upper[:, b]`. A block whose box is too far away is never read. The features
    come in threes, padded with zeros.
    """
    blocks, features, size = points.shape
    n, k = neighbor.shape
    to_box, to_point = np.empty(blocks), np.empty(size)
    for r in range(n):
        for b in range(blocks):
            to_box[b] = 0.0
        for f in range(features):
            x = queries[r, f]
            for b in range(blocks):
                gap = max(max(lower[f, b] - x, x - upper[f, b]), 0.0)
                to_box[b] += gap * gap
        home = 0
        for b in range(blocks):
            home = b if to_box[b] < to_box[home] else home
        for slot in range(k):
            squared[r, slot], neighbor[r, slot] = math.inf, 0xFFFFFFFF
        farthest = math.inf
        # Blocks near in the list are near in space, so going outward tightens the bound early.
        for turn in range(2 * max(home + 1, blocks - home)):
            b = home - (turn + 1) // 2 if turn & 1 else home + turn // 2
            if b < 0 or b >= blocks or to_box[np.uint64(b)] > farthest:
                continue
            for s in range(size):
                to_point[s] = 0.0
            for f in range(0, features, 3):
                x, y, z = queries[r, f], queries[r, f + 1], queries[r, f + 2]
                for s in range(size):
                    dx, dy = points[b, f, s] - x, points[b, f + 1, s] - y
                    dz = points[b, f + 2, s] - z
                    to_point[s] = to_point[s] + dx * dx + dy * dy + dz * dz
            close = 0
            for s in range(size):
                close += to_point[s] <= farthest
            for s in range(size if close else 0):
                found, index = to_point[s], point_index[b, s]
                if not found <= farthest or (found == farthest and index > neighbor[r, k - 1]):
                    continue
                at = np.uint64(k - 1)
                while at > 0:
                    left = at - np.uint64(1)
                    if squared[r, left] < found or (
                        squared[r, left] == found and neighbor[r, left] < index
                    ):
                        break
                    squared[r, at], neighbor[r, at] = squared[r, left], neighbor[r, left]
                    at = left
                squared[r, at], neighbor[r, at] = found, index
                farthest = squared[r, k - 1]
