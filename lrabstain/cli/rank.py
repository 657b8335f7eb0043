"""`lrabstain rank`: one distribution for all of a file's rankings, and its partial order."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

import numpy as np

from lrabstain._types import Bools, Floats, Ints
from lrabstain.cli import output
from lrabstain.cli.inputs import counted, describe, read_data
from lrabstain.cli.mallows import mallows_caveats, require_mallows
from lrabstain.datasets import Dataset
from lrabstain.distributions.mallows.distribution import Mallows
from lrabstain.distributions.plackett_luce.distribution import PlackettLuce
from lrabstain.observations.connections import label_groups
from lrabstain.observations.kinds import as_observations
from lrabstain.relations import rank_intervals, repair, transitive_reduction

_LIST_WIDTH = 55
_KEY = (
    "best, worst: the ranks that a label can take in a ranking that agrees with the partial order"
)


def run(args: Namespace) -> None:
    """Fit the model, and report the consensus."""
    output.check_destinations(args.output, [args.plot, args.plot_pairwise], [args.data])
    require_mallows(args, [args.model])
    data = read_data(args, needs_features=False)
    groups = label_groups(as_observations(data.ranks, data.weights))
    model: Mallows | PlackettLuce
    if args.model == "mallows":
        model = Mallows.fit(
            data.ranks, data.weights, distance=args.distance, tol=args.tol, rng=args.seed
        )
    else:
        model = PlackettLuce.fit(data.ranks, data.weights)
    P = model.pairwise()
    P[groups[:, None] != groups] = 0.5
    # This is plain thresholding wherever that gives a partial order.
    relation = repair(P, args.threshold)
    _draw(P, relation, data, args)
    result = _consensus(model, relation, groups, data, args)
    with output.text_output(args.output) as file:
        print(output.as_json(result) if args.json else _as_table(result, data, args), file=file)


def _draw(P: Floats, relation: Bools, data: Dataset, args: Namespace) -> None:
    if args.plot or args.plot_pairwise:
        from lrabstain import plots

        if args.plot:
            output.save_picture(plots.hasse(relation, data.label_names), args.plot)
        if args.plot_pairwise:
            output.save_picture(plots.pairwise(P, data.label_names), args.plot_pairwise)


def _consensus(
    model: Mallows | PlackettLuce, relation: Bools, groups: Ints, data: Dataset, args: Namespace
) -> dict[str, Any]:
    names, covers = np.array(data.label_names, object), transitive_reduction(relation)
    best, worst = rank_intervals(relation)
    # The largest group comes first; within a group, the model's own order.
    order = np.lexsort((model.mode(), groups, -np.bincount(groups)[groups]))
    group_number = {group: k for k, group in enumerate(dict.fromkeys(groups[order]), 1)}
    labels = [
        {
            "label": names[j],
            "group": group_number[groups[j]],
            "best": int(best[j]),
            "worst": int(worst[j]),
            "directly_above": names[order[covers[j, order]]].tolist(),
        }
        for j in order
    ]
    if isinstance(model, Mallows):
        fit = {"distance": args.distance, "theta": output.finite(model.theta), "error": model.error}
    else:
        fit, weights = {}, model.weights
        for label, j in zip(labels, order, strict=True):
            label["weight"] = float(weights[j])
    return {
        "data": args.data,
        "model": args.model,
        **fit,
        "threshold": args.threshold,
        "pairs": len(names) * (len(names) - 1) // 2,
        "ordered_pairs": int(relation.sum()),
        "labels": labels,
    }


def _as_table(result: dict[str, Any], data: Dataset, args: Namespace) -> str:
    labels = result["labels"]
    n_groups = labels[-1]["group"]
    model = "Plackett-Luce"
    if args.model == "mallows":
        model = f"Mallows (theta {result['theta']:.3g}; {mallows_caveats(args)})"
    heading = [
        describe(args.data, data),
        f"{model} orders {result['ordered_pairs']:,} of {counted(result['pairs'], 'pair')} "
        f"with a probability above {args.threshold}.",
    ]
    if data.feature_names:
        heading.append("The features are not used. If one counts the rows, give it with --weights.")
    if n_groups > 1:
        heading.append(f"No comparisons connect the {n_groups} groups, so they are not ordered.")
    numbers = {"group": "d"} if n_groups > 1 else {}
    numbers |= {"best": "d", "worst": "d"} | ({"weight": "#.3g"} if "weight" in labels[0] else {})
    rows = [["label", *numbers, "directly above"]]
    for label in labels:
        below, *more = _listed(label["directly_above"])
        cells = (format(label[name], form) for name, form in numbers.items())
        rows.append([output.quoted(label["label"]), *cells, below])
        rows += [["", *[""] * len(numbers), line] for line in more]
    return "\n".join([*heading, "", *output.aligned(rows, f"<{'>' * len(numbers)}<"), "", _KEY])


def _listed(names: list[str]) -> list[str]:
    """Join names into lines, which break only between them."""
    lines = [""]
    for name in map(output.quoted, names):
        if lines[-1] and len(lines[-1] + name) > _LIST_WIDTH:
            lines.append("")
        lines[-1] += f"{name}, "
    return [*lines[:-1], lines[-1].removesuffix(", ")]
