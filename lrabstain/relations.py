"""Relations between labels, and the pairwise probabilities `P` that they are cut from.

`relation[..., i, j]` is true where i precedes j, and `P[..., i, j]` is the probability of that. No
label precedes itself, whatever the diagonal of `P`. Every function takes any leading batch axes.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from lrabstain._backend import allocate, map_rows, run, run_rows
from lrabstain._checks import (
    as_matrices,
    as_output,
    as_threshold,
    contiguous,
    locate,
    probability_rows,
    refuse,
    rounded_like,
)
from lrabstain._types import Array, Bools, Floats, Indices, Ints

# Turns a batch of `P` and a threshold into partial orders.
Cut: TypeAlias = Callable[[Floats, float], Bools]


class RankIntervals(NamedTuple):
    """Each label's best and worst 1-based rank over the rankings that extend a partial order."""

    best: Ints
    worst: Ints


def as_relations(relation: ArrayLike) -> Bools:
    """Return checked relations as a contiguous bool array."""
    array = as_matrices(relation, "relation")
    if array.dtype.kind != "b":
        rule = "a relation holds only true and false. For probabilities, call `threshold` first."
        refuse("relation", array, (array != 0) & (array != 1), rule)
    return contiguous(array, np.bool_)


def _rows(matrices: Array) -> Array:
    return matrices.reshape(-1, *matrices.shape[-2:])


def _diagonals(rows: Array) -> Array:
    m = rows.shape[-1]
    return rows.reshape(len(rows), m * m)[:, :: m + 1]


def _is_transposed(array: Array) -> bool:
    """Whether the converse relation, and not this one, is contiguous, as in a DataFrame."""
    return array.ndim == 2 and array.dtype.kind == "b" and bool(array.flags.fnc)


def threshold(P: ArrayLike, q: float, out: Bools | None = None) -> Bools:
    """Return the relation of the pairs whose probability exceeds `q`, which lies in [0.5, 1].

    For any `P`, that may have cycles and need not be transitive; see `repair`.

    Examples
    --------
    >>> threshold([[0.5, 0.8], [0.2, 0.5]], 0.75)
    array([[False,  True],
           [False, False]])
    """
    P = as_matrices(P, "P")
    q = rounded_like(P, as_threshold(q))
    relation = as_output(out, P.shape, np.bool_)
    cut = _rows(relation)

    def fill(rows: slice) -> None:
        _diagonals(np.greater(probability_rows(P, rows), q, out=cut[rows]))[:] = False

    map_rows(fill, len(cut), P.shape[-1] ** 2 * 8)
    return relation


def _cycles(relation: Bools) -> tuple[Indices, Indices]:
    rows = _rows(relation)
    cycle, length = np.empty(rows.shape[:2], np.uint32), np.empty(len(rows), np.uint32)
    run_rows("find_cycle", rows, cycle, length, row_work=rows.shape[1] ** 2)
    return cycle, length


def has_cycle(relation: ArrayLike) -> Any:
    """Say for each relation whether some label precedes itself by way of other labels.

    Examples
    --------
    >>> bool(has_cycle([[0, 1], [1, 0]]))
    True
    """
    relation = as_matrices(relation, "relation")
    relation = as_relations(relation.T if _is_transposed(relation) else relation)
    return (_cycles(relation)[1] > 0).reshape(relation.shape[:-2])[()]


def find_cycle(relation: ArrayLike) -> Any:
    """Return a list of labels, each preceding the next and the last the first, or None.

    A batch gives an object array of those.

    Examples
    --------
    >>> find_cycle([[0, 1, 0], [0, 0, 1], [0, 1, 0]])
    [1, 2]
    """
    relation = as_relations(relation)
    cycle, length = _cycles(relation)
    found = np.empty(len(length), object)
    for row in np.flatnonzero(length):
        found[row] = cycle[row, : length[row]].tolist()
    return found.reshape(relation.shape[:-2])[()]


def transitive_closure(relation: ArrayLike, out: Bools | None = None) -> Bools:
    """Return the smallest transitive relation that contains `relation`.

    A label on a cycle comes to precede itself.

    Examples
    --------
    >>> bool(transitive_closure([[0, 1, 0], [0, 0, 1], [0, 0, 0]])[0, 2])
    True
    """
    relation = as_matrices(relation, "relation")
    if out is None and _is_transposed(relation):
        return transitive_closure(relation.T).T
    closed = as_output(out, relation.shape, np.bool_)
    rows = _rows(as_relations(relation))
    run_rows("transitive_closure", rows, _rows(closed), row_work=rows.shape[1] ** 2)
    return closed


def _refuse_cycles(relation: Bools, cyclic: Bools, what: str) -> None:
    if cyclic.any():
        cyclic = cyclic.reshape(relation.shape[:-2])
        cycle = find_cycle(relation[cyclic][0])
        raise ValueError(
            f"{locate('relation', cyclic)} has a cycle through the labels {cycle[:20]}, so it has "
            f"no {what}. `repair` makes a partial order from probabilities."
        )


def transitive_reduction(relation: ArrayLike) -> Bools:
    """Return the fewest pairs with the same closure: the edges of a Hasse diagram.

    A relation with a cycle raises `ValueError`.

    Examples
    --------
    >>> bool(transitive_reduction([[0, 1, 1], [0, 0, 1], [0, 0, 0]])[0, 2])
    False
    """
    relation = as_matrices(relation, "relation")
    flip = _is_transposed(relation)
    rows = _rows(as_relations(relation.T if flip else relation))
    reduced, acyclic = allocate(rows.shape, np.bool_), np.empty(len(rows), np.bool_)
    run_rows("transitive_reduction", rows, reduced, acyclic, row_work=rows.shape[1] ** 2)
    _refuse_cycles(relation, ~acyclic, "unique reduction")
    return reduced[0].T if flip else reduced.reshape(relation.shape)


def is_partial_order(relation: ArrayLike) -> Any:
    """Say for each relation whether it is a strict partial order: asymmetric and transitive.

    Examples
    --------
    >>> bool(is_partial_order([[0, 1, 0], [0, 0, 1], [0, 0, 0]]))
    False
    """
    relation = as_relations(relation)
    given = _rows(relation)
    valid = np.empty(len(given), np.bool_)

    def fill(rows: slice) -> None:
        closed = transitive_closure(given[rows])
        # A cycle puts a label on the closure's diagonal.
        extra = np.greater(closed, given[rows], out=closed)
        valid[rows] = ~(extra.any(axis=(1, 2)) | _diagonals(given[rows]).any(axis=1))

    map_rows(fill, len(given), given.shape[1] ** 2)
    return valid.reshape(relation.shape[:-2])[()]


def min_feasible_threshold(P: ArrayLike) -> Any:
    """Return for each `P` the smallest q, at least 1/2, at which `threshold(P, q)` has no cycle.

    Examples
    --------
    >>> float(min_feasible_threshold([[0.5, 0.9, 0.3], [0.1, 0.5, 0.8], [0.7, 0.2, 0.5]]))
    0.7
    """
    P = as_matrices(P, "P")
    feasible = np.empty(math.prod(P.shape[:-2]))

    def fill(rows: slice) -> None:
        run("min_feasible_threshold", probability_rows(P, rows), 0.5, feasible[rows])

    map_rows(fill, len(feasible), P.shape[-1] ** 2 * 8)
    return feasible.reshape(P.shape[:-2])[()]


def repair(P: ArrayLike, q: float, out: Bools | None = None) -> Bools:
    """Make a partial order from any pairwise probabilities, as Cheng et al. (2010) do.

    Each row's threshold is raised from `q` to the smallest at which there is no cycle, and the
    relation is then closed transitively.

    Examples
    --------
    >>> repair([[0.5, 0.9, 0.3], [0.1, 0.5, 0.8], [0.7, 0.2, 0.5]], 0.5).astype(int)
    array([[0, 1, 1],
           [0, 0, 1],
           [0, 0, 0]])
    """
    P = as_matrices(P, "P")
    q = rounded_like(P, as_threshold(q))
    relation = as_output(out, P.shape, np.bool_)
    closed = _rows(relation)

    def fill(rows: slice) -> None:
        chunk = probability_rows(P, rows)
        feasible = np.empty(len(chunk))
        run("min_feasible_threshold", chunk, q, feasible)
        cut = chunk > feasible[:, None, None]
        _diagonals(cut)[:] = False
        run("transitive_closure", cut, closed[rows])

    map_rows(fill, len(closed), P.shape[-1] ** 2 * 8)
    return relation


def require_partial_orders(relation: Array, q: float) -> None:
    """Raise if thresholding, under a distance without the theorem's guarantee, went wrong."""
    if (bad := ~np.asarray(is_partial_order(relation))).any():
        raise ValueError(
            f"At q = {q}, {locate('the relation', bad)} is not a partial order, since the distance "
            "is not known to have the transposition property. `repair(P, q)` makes one from the "
            "pairwise probabilities."
        )


def checked_threshold(P: Floats, q: float) -> Bools:
    """Return `threshold(P, q)`, or raise if that is no partial order."""
    relation = threshold(P, q)
    require_partial_orders(relation, q)
    return relation


def choose_cut(transitive: bool, may_repair: bool) -> Cut:
    """Say how to cut partial orders from a `P` that is known to be `transitive`, or is not."""
    if transitive:
        return threshold
    return repair if may_repair else checked_threshold


def rank_intervals(relation: ArrayLike) -> RankIntervals:
    """Return the best and the worst rank that each label can take in a ranking that agrees.

    A relation with a cycle raises `ValueError`.

    Examples
    --------
    >>> best, worst = rank_intervals([[0, 1, 1], [0, 0, 0], [0, 0, 0]])
    >>> best.tolist(), worst.tolist()
    ([1, 2, 2], [1, 3, 3])
    """
    relation = as_relations(relation)
    closed = transitive_closure(relation)
    _refuse_cycles(relation, np.asarray(_diagonals(_rows(closed)).any(axis=1)), "rank intervals")
    flags = closed.view(np.uint8)
    above, below = (np.einsum(f"...ij->...{axis}", flags, dtype=np.int64) for axis in "ji")
    return RankIntervals(1 + above, relation.shape[-1] - below)
