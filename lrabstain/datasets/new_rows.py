"""Reads the rows to predict for, with the features of the training data."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lrabstain.datasets.delimited import parse_rows
from lrabstain.datasets.features import Chooser, categories, id_cells, may_be_id
from lrabstain.datasets.files import open_file, read_matlab
from lrabstain.datasets.header import find_header
from lrabstain.datasets.layouts import assemble
from lrabstain.datasets.names import Columns, listing
from lrabstain.datasets.options import Options
from lrabstain.datasets.record import Dataset
from lrabstain.datasets.source import Source
from lrabstain.datasets.table import Table
from lrabstain.datasets.xarff import parse_xarff


def read_features(
    path: str | os.PathLike[str],
    like: Any,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> Dataset:
    """Read new rows, from a table, an .xarff or a .mat file, to go with a `Dataset` or a model.

    Columns are matched by name, in any order and letter case. `X` has the features of `like`, in
    its order and of its kinds; a missing one raises `FormatError`. IDs are kept, other columns are
    ignored, and all `ranks` are NaN. The remaining arguments are those of `read`.

    A model must have been fitted to a DataFrame, such as `feature_table()`, to know the names.
    """
    if not isinstance(like, Dataset):
        like = _training_data_of(like)
    options = Options(separator=separator, decimal=decimal)
    with open_file(Path(path), None, encoding) as (layout, source):
        if source is not None:
            return _read_text(source, layout, like, options)
    data, wanted = read_matlab(Path(path)), like.feature_names
    if data.feature_names != wanted:
        raise ValueError(f"{path} lacks the training data's features, {listing(wanted)}.")
    return _unranked(like, dict(zip(wanted, data.X.T, strict=True)), {}, len(data.X))


def _training_data_of(model: Any) -> Dataset:
    """Describe what a fitted ranker, or a pipeline or a search around one, learnt from."""
    from sklearn.utils.validation import check_is_fitted

    from lrabstain._learning.wrappers import innermost

    check_is_fitted(model)
    if not hasattr(model, "feature_names_in_"):
        raise ValueError(
            "The model was fitted without feature names, so columns cannot be matched to it. Fit "
            "it to `data.feature_table()`, or give the training data as `like=`."
        )
    ranker = innermost(model)
    # A calibration hands its ranker no label names.
    names = getattr(model, "label_names_", ranker.label_names_)
    encoder = getattr(ranker, "_encoder", None)
    kinds = {} if encoder is None else dict(zip(encoder.feature_names, encoder.kinds, strict=True))
    # A column that the model's own steps encode is of whichever kind the file shows.
    empty = {"number": np.empty(0), None: np.empty(0, object)}
    features = {
        name: empty.get(kinds.get(name), pd.Categorical([])) for name in model.feature_names_in_
    }
    names = [f"L{j + 1}" for j in range(ranker.n_labels_)] if names is None else names
    ranks = np.empty((0, len(names)))
    return Dataset(
        pd.DataFrame(features), ranks, np.empty(0), tuple(map(str, names)), tuple(features)
    )


def _read_text(source: Source, layout: str | None, like: Dataset, options: Options) -> Dataset:
    wanted, categorical = like.feature_names, like.feature_table().select_dtypes("category")
    known = {name: column.cat.categories.tolist() for name, column in categorical.items()}
    open_kind = [
        name for name, dtype in like.feature_table().dtypes.items() if dtype == np.dtype(object)
    ]
    if layout == "xarff":
        table = parse_xarff(source)[0]
        columns, ids = _match(Chooser(source, None, table.names), like)
    else:
        header = find_header(
            source, lambda names: Columns(names).first_of(wanted) is not None, options.separator
        )
        columns, ids = _match(Chooser(source, header.line, header.names), like)
        numeric = {column for name, column in columns.items() if name not in known}
        table = parse_rows(header, set(range(len(header.names))) - numeric, options.decimal)
    known |= {name: [] for name in open_kind if not table.is_numeric(columns[name])}
    features = {
        name: _categories_like(table, column, known[name])
        if name in known
        else table.numbers(column, " It is one in the training data.")
        for name, column in columns.items()
    }
    named_ids = {table.names[column] or "index": id_cells(table, column) for column in ids}
    filled = {name: cells for name, cells in named_ids.items() if any(cells)}
    return _unranked(like, features, filled, len(table))


def _match(choose: Chooser, like: Dataset) -> tuple[dict[str, int], list[int]]:
    """Return each feature's column, and the columns of IDs."""
    found = {name: choose.columns.named(name) for name in like.feature_names}
    # Features that differ only in letter case cannot share a column.
    owner = {column: name for name, column in found.items() if column is not None}
    owner.update((column, name) for column, name in enumerate(choose.names) if name in found)
    columns = {name: c for name, c in found.items() if c is not None and owner[c] == name}
    if missing := [name for name in found if name not in columns]:
        raise choose.error(f"features of the training data have no column: {listing(missing)}.")
    training_ids = Columns([] if like.ids is None else list(like.ids))
    return columns, [
        column
        for column, name in enumerate(choose.names)
        if column not in owner
        and (name or column == 0)
        and (may_be_id(name) or training_ids.named(name) is not None)
    ]


def _categories_like(table: Table, column: int, known: list[str]) -> Any:
    """Spell categories as the training data does, and put new ones after its own."""
    values, spellings = categories(table, column, None), Columns(known)
    found = [(spellings.named(name), name) for name in values.categories]
    names = [name if k is None else known[k] for k, name in found]
    index = {name: k for k, name in enumerate(dict.fromkeys([*known, *names]))}
    # The code of a missing value is -1.
    recoded = np.array([*map(index.get, names), -1])
    return pd.Categorical.from_codes(recoded[values.codes], list(index))


def _unranked(like: Dataset, features: dict[str, Any], ids: dict[str, Any], n_rows: int) -> Dataset:
    ranks = np.broadcast_to(np.nan, (n_rows, len(like.label_names)))
    return assemble(ranks, like.label_names, features, ids, np.ones(n_rows))
