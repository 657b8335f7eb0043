"""Draws the README's figures: python examples/figures.py [FOLDER]"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lrabstain as lr

THRESHOLDS = np.r_[np.arange(50, 100, 2) / 100, 0.99, 0.995, 0.999]


def draw_hasse(data):
    """One unseen image, and its partial order at three thresholds."""
    model = lr.LabelRanker(random_state=0).fit(data.X[:1200], data.rank_table()[:1200])
    image = data.X[1200:1201]
    figure, axes = plt.subplots(1, 4, figsize=(8, 4), layout="constrained")
    axes[0].imshow(image.reshape(8, 8), cmap="gray_r")
    axes[0].set(title="a new image", xticks=[], yticks=[])
    for ax, q in zip(axes[1:], (0.6, 0.9, 0.99), strict=True):
        lr.plots.hasse(model.predict_partial_order(image, q)[0], model.label_names_, ax=ax)
        ax.set(title=f"q = {q}", anchor="N")
    axes[0].set_anchor("N")
    return figure


def draw_tradeoff(data):
    """The paper's experiment, with 5-fold cross-validation."""
    scaled = {
        "Plackett-Luce neighbours": lr.NeighborsRanker(),
        "Mallows neighbours": lr.NeighborsRanker(model="mallows"),
        "bagged votes, repaired": lr.EnsembleRanker(random_state=0),
    }
    learners = {name: make_pipeline(StandardScaler(), ranker) for name, ranker in scaled.items()}
    learners["LabelRanker"] = lr.LabelRanker(random_state=0)
    curves = {
        name: lr.cross_tradeoff(learner, data.X, data.ranks, q=THRESHOLDS)
        for name, learner in learners.items()
    }
    ax = lr.plots.tradeoff(curves)
    ax.set_title("digits, at thresholds from 0.5 to 0.999")
    return ax.figure


def draw_leaderboard(_):
    """A simulated season, in which the later letters played fewer games."""
    rng, names = np.random.default_rng(0), [f"team {letter}" for letter in "ABCDEFGHIJKL"]
    strength, share = rng.normal(size=12), 0.72 ** np.arange(12)
    sides = np.transpose([rng.choice(12, 2, False, share / share.sum()) for _ in range(600)])
    first_wins = rng.logistic(size=600) < np.subtract(*strength[sides])
    games = lr.Comparisons(0, *np.where(first_wins, sides, sides[::-1]), n_labels=12)
    return lr.plots.leaderboard(lr.Consensus().fit(games).table(labels=names)).figure


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1] / "docs/images"
    folder.mkdir(parents=True, exist_ok=True)
    digits = lr.datasets.load("digits")
    for name, draw in {
        "hasse": draw_hasse,
        "tradeoff": draw_tradeoff,
        "leaderboard": draw_leaderboard,
    }.items():
        draw(digits).savefig(folder / f"{name}.png", dpi=110)
