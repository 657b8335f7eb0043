"""Lays out a Hasse diagram in layers, after Sugiyama, Tagawa and Toda (1981).

An edge slants only between two layers, and crosses a layer straight down, in a lane that is placed
like a node. So no edge can pass through a node. The edges of one label share its lanes, and so do
labels whose edges go on to the very same nodes, which cannot suggest an edge that is not there.
"""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from lrabstain._types import Bools, Floats, Ints

_GAP = 10
_SWEEPS = 12
# A layer is filled up to this many points, or this many nodes if their names are long.
_WIDTH, _ABREAST = 760, 9


class Layout(NamedTuple):
    """The nodes' centres, and each edge's corners from top to bottom, in points, y down."""

    centers: Floats
    edges: list[Floats]


def lay_out(covers: Bools, sizes: Floats) -> Layout:
    """Place nodes of the given widths and heights, each below those that cover it."""
    n = len(covers)
    level = _levels(covers, sizes[:, 0])
    # Slots are the nodes, then the lanes.
    lanes: dict[tuple[bytes, int], int] = {}
    routes = []
    for upper, lower in np.argwhere(covers).tolist():
        crossed = range(level[upper] + 1, level[lower])
        onward = (((covers[upper] & (level > layer)).tobytes(), layer) for layer in crossed)
        passed = [lanes.setdefault(key, n + len(lanes)) for key in onward]
        routes.append([upper, *passed, lower])
    level = np.array([*level, *(layer for _, layer in lanes)])
    links = np.array(sorted({link for route in routes for link in pairwise(route)}), np.int64)
    links = links.reshape(-1, 2)
    x = _place(level, links, np.r_[sizes[:, 0], np.zeros(len(lanes))])

    half, run = np.zeros((2, level.max() + 1))
    np.maximum.at(half, level[:n], sizes[:, 1] / 2)
    np.maximum.at(run, level[links[:, 1]], np.abs(x[links[:, 0]] - x[links[:, 1]]))
    # Layers stand further apart where the edges between them are flat or many.
    crowd = np.bincount(level[links[:, 1]], minlength=len(run))
    y = np.cumsum(2 * half + np.clip(np.maximum(run / 6, 10 + 2 * crowd), 15, 90)) - half

    def corners(route: list[int]) -> Floats:
        points = [(x[s], y[level[s]] + side * half[level[s]]) for s in route for side in (-1, 1)]
        upper, lower = route[0], route[-1]
        points[0] = x[upper], y[level[upper]] + sizes[upper, 1] / 2
        points[-1] = x[lower], y[level[lower]] - sizes[lower, 1] / 2
        return np.array(points)

    return Layout(np.column_stack([x[:n], y[level[:n]]]), [corners(route) for route in routes])


def _levels(covers: Bools, widths: Floats) -> Ints:
    """Fill the layers from the top, with the unrelated nodes below all others."""
    level = np.full(len(covers), -1)
    related = covers.any(axis=0) | covers.any(axis=1)
    room = max(_WIDTH, (widths + _GAP).mean() * max(_ABREAST, np.sqrt(2 * len(widths))))
    while (waiting := level < 0).any():
        ready = waiting & ~covers[waiting].any(axis=0)
        nodes = np.flatnonzero(ready & related if (ready & related).any() else ready)
        nodes = nodes[np.argsort(-covers[nodes].sum(axis=1), kind="stable")]
        fitting = max(1, int(np.count_nonzero(np.cumsum(widths[nodes] + _GAP) <= room)))
        level[nodes[:fitting]] = level.max() + 1
    # A node with more edges below than above it sinks, which shortens them.
    for node in np.argsort(-level, kind="stable"):
        if covers[node].sum() > covers[:, node].sum():
            load = np.bincount(level, widths + _GAP) + widths[node] + _GAP
            lower = range(level[node] + 1, level[covers[node]].min())
            level[node] = max((k for k in lower if load[k] <= room), default=level[node])
    return np.unique(level, return_inverse=True)[1]


def _place(level: Ints, links: Ints, widths: Floats) -> Floats:
    """Sweep down and up, moving slots towards their neighbours; keep the fewest crossings."""
    layers = [np.flatnonzero(level == layer) for layer in range(level.max() + 1)]
    ends = np.r_[links, links[:, ::-1]]
    ends_in = [ends[level[ends[:, 0]] == layer] for layer in range(len(layers))]
    x = np.zeros(len(level))

    def settle(layer: int, sides: tuple[int, ...], reorder: bool = True) -> None:
        slots, near = layers[layer], ends_in[layer]
        slot, other = near[np.isin(level[near[:, 1]] - layer, sides)].T
        degree = np.bincount(slot, minlength=len(x))[slots]
        total = np.bincount(slot, x[other], len(x))[slots]
        wish = np.where(degree > 0, total / np.maximum(degree, 1), x[slots])
        order = np.argsort(wish if reorder else x[slots], kind="stable")
        slots = layers[layer] = slots[order]
        # The nearest positions that keep the order and the gaps are an isotonic regression.
        packed = np.cumsum(widths[slots] + _GAP) - widths[slots] / 2
        x[slots] = packed + isotonic_regression(wish[order] - packed, weights=degree[order] + 0.1).x

    def crossings() -> int:
        total = 0
        for layer, near in enumerate(ends_in):
            top, bottom = x[near[level[near[:, 1]] > layer]].T
            total += int(np.count_nonzero((top[:, None] < top) & (bottom[:, None] > bottom)))
        return total

    tried = []
    for sweep in range(_SWEEPS):
        way = -1 if sweep % 2 else 1
        for layer in range(len(layers))[::way]:
            settle(layer, (-way,))
        tried.append((crossings(), x.copy()))
    x[:] = min(tried, key=lambda attempt: attempt[0])[1]
    for _ in range(_SWEEPS):
        for layer in range(len(layers)):
            settle(layer, (-1, 1), reorder=False)
    middle = (x[links].min() + x[links].max()) / 2 if len(links) else 0
    for slots, near in zip(layers, ends_in, strict=True):
        if not len(near):
            x[slots] += middle - x[slots].mean()
    return x
