"""Turns tables with categories and gaps into columns of numbers on one scale."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from lrabstain._backend import require_memory
from lrabstain._types import Floats

# A column is left linear within this many spreads of its median.
_LINEAR_RANGE = 3.0
# A narrower column counts as constant: dividing by its spread could overflow.
_SMALLEST_RANGE = 1e-280
_DENSE_COPIES = 6
_LEVELS = (np.arange(100) + 0.5) / 100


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


class Scale(NamedTuple):
    """Each column's centre and spread."""

    center: Floats
    spread: Floats

    @classmethod
    def of(cls, X: Any, weight: Floats) -> Scale:
        """Take the mean, and the standard deviation over the root of the share that is not zero.

        The divisor keeps a rare category or word from being blown up. A constant column has an
        infinite spread, so that it counts for nothing.
        """
        share = weight / weight.sum()
        if sparse.issparse(X):
            low, high = X.min(axis=0).toarray().ravel(), X.max(axis=0).toarray().ravel()
        else:
            low, high = X.min(axis=0), X.max(axis=0)
        # Squares are taken in units of the largest value, where they cannot overflow.
        varies = high > low + _SMALLEST_RANGE
        unit = np.where(varies, np.maximum(high, -low), 1)
        X = X * (varies / unit)
        center, filled = X.T @ share, (X != 0).T @ share
        if sparse.issparse(X):
            X = X.tocsr()
            X.data = np.where(X.data != 0, X.data - center[X.indices], 0)
            variance = (X**2).T @ share + center**2 * np.where(filled < 1 - 1e-12, 1 - filled, 0)
        else:
            variance = ((X - center) ** 2).T @ share
        spread = unit * np.sqrt(variance / np.maximum(filled, 1e-300))
        return cls(center * unit, np.where(spread > 0, spread, np.inf))


class Normalizer:
    """Puts columns on one scale, in a way that outliers and heavy tails do not upset.

    Tails are drawn in logarithmically, and a heavy-tailed column gets a second one with the normal
    scores of its ranks.
    """

    def __init__(self, X: Any, weight: Floats) -> None:
        X = _dense(X)
        lowest, lower, self._median, upper, highest = np.quantile(
            X, [0.05, 0.25, 0.5, 0.75, 0.95], axis=0, method="nearest"
        )
        spread = Scale.of(X, weight).spread
        # The ranges between quantiles come into play only where outliers inflate the spread.
        self._spread = np.where(highest > lowest, np.minimum(spread, highest - lowest), spread)
        heavy = np.flatnonzero(
            (upper > lower) & (spread > 1.5 * (upper - lower)) & (spread < np.inf)
        )
        self._ranked = {place: _normal_scores(X[:, place]) for place in heavy}
        self._scale = Scale.of(self._tamed(X), weight)

    def _tamed(self, X: Floats) -> Floats:
        with np.errstate(over="ignore"):
            Z = np.clip((X / 2 - self._median / 2) / self._spread * 2, -1e30, 1e30)
        far = np.abs(Z) > _LINEAR_RANGE
        Z[far] = np.copysign(_LINEAR_RANGE + np.log1p(np.abs(Z[far]) - _LINEAR_RANGE), Z[far])
        ranked = [np.interp(X[:, place], *table) for place, table in self._ranked.items()]
        return np.column_stack([Z, *ranked])

    def __call__(self, X: Any) -> Floats:
        Z = (self._tamed(_dense(X)) - self._scale.center) / self._scale.spread
        return np.ascontiguousarray(Z)


def _normal_scores(column: Floats) -> tuple[Floats, Floats]:
    """Return some of a column's values, and the normal quantiles of their ranks."""
    values, level = np.unique(np.quantile(column, _LEVELS, method="nearest"), return_inverse=True)
    return values, ndtri(np.bincount(level, _LEVELS) / np.bincount(level))


def _dense(X: Any) -> Floats:
    if not sparse.issparse(X):
        return X
    n_bytes = _DENSE_COPIES * 8 * X.shape[0] * X.shape[1]
    require_memory(n_bytes, "Making X dense", "Use LinearRanker, which keeps it sparse.")
    return X.toarray()
