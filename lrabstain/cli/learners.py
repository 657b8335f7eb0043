"""The learners by name, each ready for a file's raw features."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from lrabstain._types import Bools, Floats
from lrabstain.cli.arguments import LEARNERS
from lrabstain.cli.mallows import mallows_caveats
from lrabstain.distributions.distances import NAMED
from lrabstain.estimators.ensemble import EnsembleRanker
from lrabstain.estimators.linear import LinearRanker
from lrabstain.estimators.neighbors import NeighborsRanker
from lrabstain.estimators.stack import LabelRanker
from lrabstain.relations import repair

_MOST_CATEGORIES = 100


class RepairedNeighbors(NeighborsRanker):
    """For distances under which thresholding need not give a partial order."""

    def _cut(self, P: Floats, q: float) -> Bools:
        return repair(P, q)


def make_learner(
    name: str, args: Namespace, n_jobs: int | None = None, verbose: bool = False
) -> Any:
    """Return an unfitted estimator that takes a DataFrame with categories and empty cells."""
    if name.startswith("labelranker"):
        preset: Any = "fast" if name.endswith("fast") else "accurate"
        return LabelRanker(preset=preset, random_state=args.seed, n_jobs=n_jobs, verbose=verbose)
    ranker: Any
    if name == "linear":
        ranker = LinearRanker()
    elif name == "ensemble":
        ranker = EnsembleRanker(random_state=args.seed, n_jobs=n_jobs)
    elif name == "mallows":
        kind = NeighborsRanker if NAMED[args.distance].has_property else RepairedNeighbors
        ranker = kind(args.neighbors, "mallows", args.distance, tol=args.tol)
    else:
        ranker = NeighborsRanker(args.neighbors)
    numbers = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())
    categories = OneHotEncoder(
        handle_unknown="ignore", max_categories=_MOST_CATEGORIES, sparse_output=False
    )
    prepare = make_column_transformer(
        (numbers, make_column_selector(dtype_exclude="category")),
        (categories, make_column_selector(dtype_include="category")),
    )
    return make_pipeline(prepare, ranker)


def describe_learner(name: str, args: Namespace) -> str:
    """Say what a learner is, with its settings."""
    text = LEARNERS[name].replace("nearest", f"{args.neighbors} nearest")
    return f"{text}; {mallows_caveats(args)}" if name == "mallows" else text
