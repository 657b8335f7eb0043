"""Which labels the observations connect."""

from __future__ import annotations

import numpy as np

from lrabstain._backend import no_fork
from lrabstain._types import Ints
from lrabstain.observations.orders import Observations
from lrabstain.observations.samples import Samples
from lrabstain.relations.graphs import transitive_closure


def label_groups(observations: Observations, strong: bool = False) -> Ints:
    """Number the groups of labels that the data connect, or with `strong`, connect both ways.

    Labels that draw, or tie above last place, each beat the other.
    """
    m, one_group = observations.n_labels, np.zeros(observations.n_labels, np.int64)
    if not strong and observations.order_weight[observations.top_k].any():
        return one_group
    # The first instances usually connect everything already.
    first = np.arange(min(len(observations), 256))[None]
    if m * m <= 16 * observations.n_ranked and observations.instance_start[first.size] <= 4096:
        wins = Samples.of(observations, first).wins()[0] > 0
        if transitive_closure(wins if strong else wins | wins.T).all():
            return one_group
    with no_fork:
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

    orders = observations.written_out if strong else observations
    entry, lengths, tie_end = (
        np.arange(len(orders.label)),
        orders.lengths,
        orders.tie_end.view(np.int64),
    )
    stop = np.repeat(orders.order_start[1:].view(np.int64), lengths)
    counts = np.repeat(orders.order_weight > 0, lengths)
    opens_tie = np.r_[0, tie_end[:-1]][: len(entry)] == entry
    tie_start = np.maximum.accumulate(np.where(opens_tie, entry, 0))
    on_top = tie_start == stop - np.repeat(lengths, lengths)
    below, tied = counts & ~on_top, counts & ~opens_tie & (on_top | (tie_end < stop))
    source = np.r_[tie_start[below] - 1, entry[tied], tie_start[tied]]
    target = np.r_[entry[below], tie_start[tied], entry[tied]]
    edges = np.ones(len(source), np.bool_), (orders.label[source], orders.label[target])
    graph = coo_array(edges, shape=(m, m))
    return connected_components(graph, connection="strong" if strong else "weak")[1]
