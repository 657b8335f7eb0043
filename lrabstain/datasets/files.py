"""Reads a file of rankings, in whichever layout it announces."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from lrabstain.datasets.layouts import assemble, read_table
from lrabstain.datasets.matlab import read_label_distributions
from lrabstain.datasets.options import Names, Options, as_names
from lrabstain.datasets.preflib import KINDS, read_preflib
from lrabstain.datasets.record import Dataset
from lrabstain.datasets.source import Source
from lrabstain.datasets.xarff import read_xarff

_SUFFIXES = {"xarff": "xarff", "arff": "xarff", "mat": "matlab"} | dict.fromkeys(KINDS, "preflib")
_WORKBOOKS = (".xls", ".xlsx", ".ods")


def read(
    path: str | os.PathLike[str],
    *,
    layout: str | None = None,
    labels: Names = None,
    orders: str | None = None,
    winner: str | None = None,
    loser: str | None = None,
    instance: str | None = None,
    weights: str | None = None,
    features: Names = None,
    categorical: Names = None,
    ids: Names = None,
    groups: str | None = None,
    unlisted: str = "unknown",
    zero: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> Dataset:
    """Read rankings, with their features and names, from a file.

    A table says what it holds by its header: columns `L1`, `L2`, ... hold ranks, a column `ranking`
    holds orders such as `b>a=c`, and columns `winner` and `loser` hold comparisons. WEKA-LR's
    .xarff, PrefLib's .soc, .soi, .toc and .toi, and .mat files of label distributions are read too.
    A file that is malformed or ambiguous raises `FormatError`, with the line and the cure.

    Columns are matched whatever their letter case. Where an argument takes several, it also takes a
    pattern such as `"rank_*"`.

    Parameters
    ----------
    layout
        `"ranks"`, `"orders"`, `"comparisons"`, `"xarff"`, `"preflib"` or `"matlab"`, where the
        file's name and header do not settle it.
    labels
        The columns of ranks. For orders and comparisons, all the labels, in the order wanted.
    orders, winner, loser
        The columns of these, if they have other names.
    instance
        The column that says which comparisons are about one instance; by default `instance` or
        `id`. Without one, each comparison is an instance.
    weights
        The column that says how many times a row counts. By default it is `sample_weight`, or
        `count` or the like if the table has no other feature.
    features
        The columns to learn from; by default all that have no other job.
    categorical
        Columns of categories that look like numbers.
    ids
        Columns to keep apart from the features, besides those that are named like an index or ID.
    groups
        The column that says which rows are related, such as those of one person. It is no feature.
    unlisted
        Whether the labels that a row does not rank are `"unknown"` (NaN) or tied `"last"`.
    zero
        Whether a rank of 0 is the `"best"` or means `"unranked"`, where the table leaves doubt.
    separator, decimal
        The marks between cells and before a fraction; by default found from the table.
    encoding
        The text's encoding. A byte-order mark is dropped.
    """
    options = Options(
        layout=layout,
        labels=as_names(labels),
        orders=orders,
        winner=winner,
        loser=loser,
        instance=instance,
        weights=weights,
        features=as_names(features),
        categorical=as_names(categorical),
        ids=as_names(ids),
        groups=groups,
        unlisted=unlisted,
        zero=zero,
        separator=separator,
        decimal=decimal,
    )
    with open_file(Path(path), layout, encoding) as (layout, source):
        options.require_use(layout)
        if source is None:
            data = read_matlab(Path(path))
        elif layout == "preflib":
            data = read_preflib(source)
        else:
            data = read_xarff(source, options) if layout == "xarff" else read_table(source, options)
    return _with_unlisted_last(data) if unlisted == "last" else data


@contextmanager
def open_file(
    path: Path, layout: str | None, encoding: str
) -> Iterator[tuple[str | None, Source | None]]:
    """Yield a file's layout, or None for a table; and its text, or None if it is binary."""
    if path.suffix.lower() in _WORKBOOKS:
        raise ValueError(f"{path} is a workbook. Save its sheet as CSV in UTF-8.")
    layout = layout or _SUFFIXES.get(path.suffix[1:].lower())
    if layout == "matlab":
        yield layout, None
        return
    source = Source(path, encoding)
    with source.open() as text:
        start = text.read(10_000)
    if layout is None and re.search(r"^@relation\s", start, re.I | re.M):
        layout = "xarff"
    if layout is None and re.search(r"^# (NUMBER ALTERNATIVES|ALTERNATIVE NAME 1):", start, re.M):
        layout = "preflib"
    with closing(source):
        yield layout, source


def read_matlab(path: Path) -> Dataset:
    """Rank the labels of each label distribution by falling degree."""
    from scipy.stats import rankdata

    X, degrees = read_label_distributions(path)
    ranks = rankdata(-degrees, "dense", axis=1).astype(np.float64)
    labels = [f"L{j + 1}" for j in range(ranks.shape[1])]
    features = {f"A{k + 1}": column for k, column in enumerate(X.T)}
    return assemble(ranks, labels, features, {}, np.ones(len(ranks)))


def _with_unlisted_last(data: Dataset) -> Dataset:
    ranks = np.asarray(data.ranks)
    last = np.fmax.reduce(ranks, axis=1, keepdims=True) + 1
    return replace(data, ranks=np.where(np.isnan(ranks), last, ranks))
