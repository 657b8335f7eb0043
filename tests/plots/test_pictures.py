"""The pictures, checked by their geometry as drawn."""

from itertools import combinations

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path
from numpy.testing import assert_allclose, assert_array_equal

import lrabstain as lr

ODD = ["=1+1", "$x$", "a,b", "<b>", "$\\nonsense{$", "_hidden"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def names(m, long):
    return [f"{j} " + "Ministry of Long Names " * (1 + j % 3) * long + "x" for j in range(m)]


def boxes(ax, artists):
    ax.figure.canvas.draw()
    return [artist.get_window_extent() for artist in artists]


def apart(extents):
    return not any(a.overlaps(b) for a, b in combinations(extents, 2))


def inside(inner, outer):
    return outer.padded(0.5).contains(*inner.min) and outer.padded(0.5).contains(*inner.max)


@pytest.mark.parametrize("own_axes", [False, True])
@pytest.mark.parametrize(("m", "long"), [(1, False), (3, True), (11, False), (30, True)])
def test_hasse_draws_the_order_and_nothing_overlaps(m, long, own_axes, rng):
    shuffled = rng.permutation(m)
    relation = np.triu(rng.random((m, m)) < 3 / m, 1)[np.ix_(shuffled, shuffled)]
    if own_axes:
        # Dense, so that edges share lanes.
        relation = lr.PlackettLuce.from_scores(rng.normal(size=m)).partial_order(0.75)
    ax = lr.plots.hasse(relation, names(m, long), ax=plt.subplots()[1] if own_axes else None)
    nodes, texts = boxes(ax, ax.patches), boxes(ax, ax.texts)
    assert [text.get_text().split() for text in ax.texts] == [n.split() for n in names(m, long)]
    assert apart(nodes)
    assert all(map(inside, texts, nodes))
    assert all(inside(node, ax.figure.bbox) for node in nodes)

    # Follow the drawn lines downwards, from node to node.
    def end(point):
        touched = [j for j, node in enumerate(nodes) if node.padded(0.01).contains(*point)]
        return touched[0] if touched else tuple(point.round(3))

    lines = nx.empty_graph(m, nx.DiGraph)
    for segment in map(ax.transData.transform, ax.collections[0].get_segments()):
        assert segment[0, 1] >= segment[1, 1]
        assert not any(Path(segment).intersects_bbox(node.padded(-0.1), False) for node in nodes)
        lines.add_edge(*map(end, segment))
    wanted = nx.from_numpy_array(relation, create_using=nx.DiGraph)
    for j in range(m):
        assert nx.descendants(lines, j) & set(range(m)) == nx.descendants(wanted, j)


@pytest.mark.parametrize(("m", "long"), [(1, False), (3, False), (11, True), (30, True)])
def test_pairwise_shows_sorted_probabilities_and_nothing_overlaps(m, long):
    weights = np.arange(1.0, m + 1)
    ax = lr.plots.pairwise(lr.PlackettLuce(weights).pairwise(), names(m, long))
    falling = weights[::-1]
    assert_allclose(ax.images[0].get_array(), falling[:, None] / (falling[:, None] + falling))
    assert [int(text.get_text().split()[0]) for text in ax.get_yticklabels()] == [*range(m)][::-1]
    texts = boxes(ax, [*ax.get_xticklabels(), *ax.get_yticklabels(), *ax.texts])
    assert apart(texts)
    assert all(inside(text, ax.figure.bbox) for text in texts)


def test_tradeoff_draws_each_curve():
    curve = lr.Tradeoff(np.array([0.9, 0.5]), np.array([2.0, 3]), np.array([0.0, 1]), 4)
    ax = plt.subplots()[1]
    assert lr.plots.tradeoff(curve, ax=ax) is ax
    assert_allclose(ax.lines[0].get_xydata(), [[1, 0.5], [0.5, 1]])
    ax = lr.plots.tradeoff(dict.fromkeys(names(6, long=True), curve))
    assert len({(line.get_marker(), line.get_linestyle()) for line in ax.lines}) == 6
    legend = boxes(ax, [ax.get_legend(), ax.xaxis.label, ax.patch])
    assert apart(legend)
    assert inside(legend[0], ax.figure.bbox)


def test_names_stay_text(tmp_path):
    P = lr.PlackettLuce(np.arange(1, 7)).pairwise()
    curves = dict.fromkeys(ODD, lr.tradeoff_curve(np.arange(6), P))
    frame = pd.DataFrame(P, columns=ODD)
    for ax in lr.plots.hasse(frame > 0.6), lr.plots.pairwise(frame), lr.plots.tradeoff(curves):
        with plt.rc_context({"svg.fonttype": "none"}):
            ax.figure.savefig(tmp_path / "picture.svg")
        drawn = (tmp_path / "picture.svg").read_text("utf-8")
        for name in ODD:
            assert f">{name.replace('<b>', '&lt;b&gt;')}</text>" in drawn


@pytest.mark.parametrize(
    ("draw", "arguments", "cause"),
    [
        ("hasse", [[[0, 1], [1, 0]]], "cycle"),
        ("hasse", [np.zeros((2, 3, 3), bool)], "one matrix"),
        ("hasse", [np.zeros((3, 3), bool), ["a"]], "1 names"),
        ("hasse", [np.zeros((201, 201), bool)], "up to 200"),
        ("pairwise", [[[0.5, 2], [0, 0.5]]], "probability"),
        ("tradeoff", [{}], "at least one"),
    ],
)
def test_bad_input(draw, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(lr.plots, draw)(*arguments)
    assert not plt.get_fignums()


@pytest.mark.parametrize("show", ["scores", "places"])
def test_a_leaderboard_of_sixty_labels_is_legible(show, rng):
    ranks = lr.PlackettLuce.from_scores(rng.normal(size=60)).sample(20, rng)
    table = lr.Consensus().fit(ranks).table(labels=[*ODD, *names(54, long=True)])
    ax = lr.plots.leaderboard(table, show=show, confidence=0.9)
    texts = boxes(ax, ax.get_yticklabels())
    assert apart(texts)
    assert all(inside(text, ax.figure.bbox) for text in texts)
    assert texts[0].y0 > texts[-1].y0
    assert [text.get_text()[:9] for text in ax.get_yticklabels()] == [n[:9] for n in table.index]
    if show == "scores":
        drawn = np.array(ax.collections[0].get_segments())[..., 0]
        assert_allclose(
            drawn,
            table.score.values[:, None] + np.outer(table.error, [-1.644854, 1.644854]),
            atol=1e-5,
        )
    else:
        drawn = [(bar.get_x(), bar.get_x() + bar.get_width()) for bar in ax.containers[0]]
        assert_array_equal(np.round(drawn), table[["best", "worst"]])


def test_a_large_grid_is_a_picture_of_modest_size(rng):
    figure = lr.plots.pairwise(lr.PlackettLuce(rng.lognormal(size=150)).pairwise()).figure
    assert figure.get_size_inches().max() <= 20
