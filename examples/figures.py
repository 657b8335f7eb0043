"""Draws the README's figures from the bundled digits: python examples/figures.py [FOLDER]"""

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


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1] / "docs/images"
    folder.mkdir(parents=True, exist_ok=True)
    digits = lr.datasets.load("digits")
    for name, draw in ("hasse", draw_hasse), ("tradeoff", draw_tradeoff):
        draw(digits).savefig(folder / f"{name}.png", dpi=110)
