"""Turns tables with categories and gaps into columns of numbers."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from lrabstain._backend import require_memory
from lrabstain._types import Array, Floats

_DENSE_COPIES = 6


class Encoder:
    """Gives each category a column, and marks missing numbers in columns of their own.

    The output holds the numeric features, with the training mean in place of a missing value; a
    marker for each of them that had a missing value in training; and then the categories. To be
    missing is a category too, and one not seen in training has no column.

    Parameters
    ----------
    X
        A DataFrame, a float array or a sparse matrix.
    names
        The names of its columns.
    most_categories
        How many of a feature's categories get a column, from the most frequent down; None for all.
    """

    def __init__(self, X: Any, names: list[str], most_categories: int | None) -> None:
        self._names = names
        self._categories = {}
        if isinstance(X, pd.DataFrame):
            for place, (_, column) in enumerate(X.items()):
                if _is_categorical(column):
                    counts = _as_categories(column).value_counts(dropna=False, sort=False)
                    ordered = counts.sort_values(ascending=False, kind="stable")
                    self._categories[place] = ordered.index[:most_categories]
        self._numeric = [place for place in range(len(names)) if place not in self._categories]
        numbers = self._numbers(X)
        if sparse.issparse(numbers):
            self._gapped, self._fill = np.zeros(0, np.int64), numbers.mean(axis=0)
        else:
            present = numbers == numbers
            count = present.sum(axis=0)
            self._gapped = np.flatnonzero(count < len(numbers))
            self._fill = (numbers / np.maximum(count, 1)).sum(axis=0, where=present)

    @property
    def has_categories(self) -> bool:
        return bool(self._categories)

    @property
    def names(self) -> list[str]:
        """The names of the output's columns."""
        numeric = [self._names[place] for place in self._numeric]
        markers = [f"{numeric[place]} is missing" for place in self._gapped]
        categories = [
            f"{self._names[place]} is missing"
            if pd.isna(value)
            else f"{self._names[place]}={value}"
            for place, values in self._categories.items()
            for value in values
        ]
        return numeric + markers + categories

    def __call__(self, X: Any) -> Any:
        """Encode rows; the result is sparse if `X` is, or has categories."""
        numbers = self._numbers(X)
        if sparse.issparse(numbers) and len(self._gapped):
            numbers = numbers.toarray()
        if not sparse.issparse(numbers):
            missing = np.isnan(numbers)
            if missing.any():
                numbers = np.where(missing, self._fill, numbers)
            if len(self._gapped):
                numbers = np.hstack([numbers, missing[:, self._gapped]])
        if not self._categories:
            return numbers
        blocks = [sparse.csr_array(numbers)]
        for place, categories in self._categories.items():
            code = categories.get_indexer(_as_categories(pd.DataFrame(X).iloc[:, place]))
            known = np.flatnonzero(code >= 0)
            entries = np.ones(len(known)), (known, code[known])
            blocks.append(sparse.csr_array(entries, shape=(len(code), len(categories))))
        return sparse.hstack(blocks, format="csr")

    def _numbers(self, X: Any) -> Any:
        if sparse.issparse(X):
            X = sparse.csr_array(X)
            if not np.isfinite(X.data).all():
                raise ValueError(
                    "A sparse X must not hold NaN or infinity. Pass it dense to use missing values."
                )
            return X
        if self._categories or isinstance(X, pd.DataFrame):
            table, X = pd.DataFrame(X), np.empty((len(X), len(self._numeric)))
            for out, place in zip(X.T, self._numeric, strict=True):
                out[:] = _as_floats(table.iloc[:, place], self._names[place])
        if (infinite := np.isinf(X)).any():
            row, place = np.argwhere(infinite)[0]
            raise ValueError(
                f"X has an infinity in row {row}, column {self._names[self._numeric[place]]!r}. "
                "Use NaN for a value that is missing."
            )
        return X


def _is_categorical(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    numeric = "boolean", "integer", "floating", "mixed-integer-float", "decimal", "empty"
    return column.dtype.kind not in "biufcmM" and pd.api.types.infer_dtype(column) not in numeric


def _as_categories(column: pd.Series) -> pd.Series:
    """Return plain objects, with one value for all of None, NaN and NA."""
    return pd.Series(column.astype(object).to_numpy(na_value=np.nan), dtype=object)


def _as_floats(column: pd.Series, name: str) -> Floats:
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, tz=column.dt.tz)
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    try:
        if column.dtype.kind == "c":
            raise TypeError("it is complex")
        return column.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {name!r} of X must hold real numbers: {error}") from None


def as_dense(X: Any) -> Floats:
    """Return encoded features as an array."""
    if not sparse.issparse(X):
        return X
    n_bytes = _DENSE_COPIES * 8 * X.shape[0] * X.shape[1]
    require_memory(n_bytes, "Making X dense", "Use LinearRanker, which keeps it sparse.")
    return X.toarray()


def take_rows(X: Any, rows: slice | Array) -> Any:
    """Select rows of an array, a sparse matrix, a DataFrame or `Comparisons`."""
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def count_rows(X: Any) -> int:
    """Count the rows of anything that `take_rows` takes, or of a list."""
    return X.shape[0] if hasattr(X, "shape") else len(X)
