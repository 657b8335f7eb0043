"""Tables of features: checking them, selecting their rows, and finding those that repeat."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from pandas.util import hash_array
from scipy import sparse
from sklearn.utils.validation import validate_data

from lrabstain._types import Array, Ints, Words
from lrabstain.observations.names import in_label_order, label_names_of

# Whole numbers make a repeat where fewer rows than this are expected to agree by chance.
_CHANCE_REPEATS = 0.01


def checked_table(estimator: Any, X: Any, reset: bool) -> Any:
    """Return a float array, a sparse matrix, or a DataFrame if `X` holds more than numbers."""
    X = with_known_columns(estimator, as_pandas(X), reset)
    if isinstance(X, pd.DataFrame):
        if reset and X.empty:
            raise ValueError(f"X must have at least one row and one column, not {X.shape}.")
        return validate_data(estimator, X, reset=reset, skip_check_array=True)
    if not sparse.issparse(X):
        X = _as_array(X)
    plain = X.dtype.kind in "biufc"
    X = validate_data(
        estimator,
        X,
        reset=reset,
        accept_sparse="csr",
        dtype=np.float64 if plain else None,
        ensure_all_finite=False,
        ensure_min_samples=int(reset),
    )
    return (
        X
        if plain
        else pd.DataFrame(
            X,
            columns=[f"x{j}" for j in range(X.shape[1])],
            dtype=X.dtype if X.dtype == object else None,
        )
    )


def as_pandas(X: Any) -> Any:
    """Convert a Polars frame, column by column, and leave anything else."""
    if hasattr(X, "get_columns"):
        return pd.DataFrame({column.name: column.to_numpy() for column in X.get_columns()})
    return X


def with_known_columns(estimator: Any, X: Any, reset: bool) -> Any:
    """Record a frame's column names, or put its columns in the order that was recorded."""
    names = label_names_of(X) if hasattr(X, "columns") else None
    if reset:
        estimator._columns = names
        return X
    known = estimator._columns
    # scikit-learn has the better message for missing names, but reads only those that are text.
    if hasattr(estimator, "feature_names_in_") and names is not None and set(names) != set(known):
        return X
    return in_label_order(X, known)


def without_mask(X: Any) -> Any:
    """Make a masked array's masked entries missing values."""
    if not isinstance(X, np.ma.MaskedArray):
        return X
    missing = np.array("NaT", X.dtype) if X.dtype.kind in "mM" else np.nan
    return np.where(
        np.ma.getmaskarray(X), missing, X.data.astype(object) if X.dtype.kind in "US" else X.data
    )


def _as_array(X: Any) -> Array:
    array = np.asarray(without_mask(X))
    if array.dtype.kind not in "OUS":
        return array
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError):
        # From the original, since NumPy turns the numbers beside a text into text.
        return np.array(without_mask(X), object)


def take_rows(X: Any, rows: slice | Array) -> Any:
    """Select rows of an array, a sparse matrix, a DataFrame or `Comparisons`."""
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def count_rows(X: Any) -> int:
    """Count the rows of anything that `take_rows` takes, or of a list."""
    return X.shape[0] if hasattr(X, "shape") else len(X)


def repeated_rows(X: Any) -> Ints | None:
    """Number the groups of rows that are about one thing; None if each row is its own.

    Those agree in every feature, where that is no coincidence: one feature is real-valued, or
    whole numbers agree in more ways than chance allows. Rows that share only categories are not.
    """
    if sparse.issparse(X):
        X = sparse.csr_array(X)
        row, filled = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr)), X.data != 0
        words = np.zeros(X.shape[0], np.uint64)
        np.add.at(words, row, hash_array(hash_array(X.data) + X.indices.astype(np.uint64)) * filled)
        numbers = [X.data]
    else:
        table = pd.DataFrame(as_pandas(without_mask(X)))
        numbers = [
            column.to_numpy(np.float64, na_value=np.nan)
            for _, column in table.infer_objects().items()
            if column.dtype.kind in "iuf"
        ]
        if not numbers:
            return None
        words = _row_words(table)
    groups, distinct = pd.factorize(words)
    if len(distinct) == len(groups):
        return None
    first, chance = np.unique(groups, return_index=True)[1], len(distinct) ** 2 / 2
    for column in numbers:
        column = column if sparse.issparse(X) else column[first]
        values, counts = np.unique(column[np.isfinite(column)], return_counts=True)
        # Two values are a category, however they were scaled.
        if len(values) > 2:
            chance *= 0 if (values % 1).any() else np.square(counts / counts.sum()).sum()
    return groups if chance < _CHANCE_REPEATS else None


def _row_words(table: pd.DataFrame) -> Words:
    try:
        return pd.util.hash_pandas_object(table, index=False).to_numpy()
    except TypeError:
        return _row_words(table.astype(str))
