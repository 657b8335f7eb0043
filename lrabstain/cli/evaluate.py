"""`lrabstain evaluate`: the paper's experiment, on any data."""

from __future__ import annotations

from argparse import Namespace
from functools import reduce
from operator import add
from pathlib import Path

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from lrabstain._types import Floats
from lrabstain.cli import output
from lrabstain.cli.inputs import describe, read_data, row_weights
from lrabstain.cli.learners import describe_learner, make_learner, row_groups
from lrabstain.cli.mallows import require_mallows
from lrabstain.datasets import Dataset
from lrabstain.evaluation.tradeoff import Tradeoff
from lrabstain.model_selection import cross_tradeoff, shuffled_splits

# Closer together near 1, where a confident learner gives up most of its pairs.
_PLOTTED = np.r_[np.arange(50, 100, 2) / 100, 0.99, 0.995, 0.998, 0.999]
_KEY = """\
A learner orders two labels only if it gives that order a probability above q.
complete  the share of pairs that it orders
correct   (right - wrong) / (right + wrong) among those: 1 is flawless, 0 is chance"""


def run(args: Namespace) -> None:
    """Cross-validate the learners, and report their trade-offs."""
    output.check_destinations(args.output, [args.plot], [args.data])
    require_mallows(args, args.learners)
    data = read_data(args, needs_features=True)
    listed = np.unique(args.thresholds)
    q = np.union1d(listed, _PLOTTED) if args.plot else listed
    curves = _cross_validate(data, q, args)
    if args.plot:
        from lrabstain import plots

        ax = plots.tradeoff(curves)
        ax.set_title(output.printable(Path(args.data).name), parse_math=False)
        output.save_picture(ax, args.plot)
    rows = np.searchsorted(q, listed)
    scores = {
        name: np.column_stack([curve.completeness, curve.correctness])[rows]
        for name, curve in curves.items()
    }
    report = _as_json if args.json else _as_table
    with output.text_output(args.output) as file:
        print(report(data, listed, scores, args), file=file)


def _cross_validate(data: Dataset, q: Floats, args: Namespace) -> dict[str, Tradeoff]:
    X, weight = data.feature_table(), row_weights(data)
    groups = row_groups(data)
    folds = shuffled_splits(groups, args.folds, args.seed)
    names = list(dict.fromkeys(args.learners))
    jobs = Parallel(args.jobs, return_as="generator")(
        delayed(cross_tradeoff)(
            make_learner(name, args),
            X,
            data.ranks,
            cv=[fold],
            q=q,
            sample_weight=weight,
            groups=groups,
        )
        for fold in folds
        for name in names
    )
    parts = list(output.progress(jobs, len(folds) * len(names), "cross-validating"))
    if not any(part.ordered for part in parts):
        raise ValueError(f"No row of {args.data} puts one label before another.")
    return {name: reduce(add, parts[k :: len(names)]) for k, name in enumerate(names)}


def _as_table(data: Dataset, q: Floats, scores: dict[str, Floats], args: Namespace) -> str:
    def cell(completeness: float, correctness: float) -> str:
        return f"{completeness:8.3f} {correctness:7.3f}".replace("nan", "  -")

    rows = [["", *(f" {name:^16}" for name in scores)], ["q", *[" complete correct"] * len(scores)]]
    for row, level in enumerate(q):
        shown = np.format_float_positional(level, min_digits=2)
        rows.append([shown, *(cell(*score[row]) for score in scores.values())])
    learners = [[name, describe_learner(name, args)] for name in scores]
    heading = f"{describe(args.data, data)}\n{args.folds}-fold cross-validation, seed {args.seed}"
    table, legend = output.aligned(rows, "<" + ">" * len(scores)), output.aligned(learners, "<<")
    return "\n\n".join([heading, "\n".join(table), _KEY, "\n".join(legend)])


def _as_json(data: Dataset, q: Floats, scores: dict[str, Floats], args: Namespace) -> str:
    learners = {
        name: {
            "description": describe_learner(name, args),
            "completeness": list(map(output.finite, score[:, 0])),
            "correctness": list(map(output.finite, score[:, 1])),
        }
        for name, score in scores.items()
    }
    return output.as_json(
        {
            "data": args.data,
            "rows": len(data.weights),
            "features": data.feature_names,
            "labels": data.label_names,
            "folds": args.folds,
            "seed": args.seed,
            "thresholds": q.tolist(),
            "learners": learners,
        }
    )
