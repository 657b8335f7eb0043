"""Tells features from IDs and weights, and numbers from categories."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lrabstain._types import Floats
from lrabstain.datasets.names import Columns, folded, listing, look_alikes, natural_order, shown
from lrabstain.datasets.options import Options
from lrabstain.datasets.source import FormatError, Source
from lrabstain.datasets.table import Table

_INDEX = re.compile(r"|id|#|unnamed: \d+(\.\d+)?|\.\.\.1|row ?names?")
_KEY = re.compile(r"(?i:.*[\W_]id|id[\W_].*)|.*[a-z](Id|ID)")
# These are IDs only if no value repeats, and for the ambiguous words only if the values are whole.
_NAMING = re.compile(
    r"(row|index|idx|no|nr|number|key|name|uuid|instance|case|record|sample|obs|observation|subject"
    r"|respondent|participant|user|customer|voter|judge)([\W_]?(id|no|nr|number|name))?"
)
_COUNTS = ("count", "counts", "votes", "voters", "frequency", "freq", "weight", "weights", "n")
# With fewer rows, a feature's values may well all differ, or count upwards.
_TELLING_ROWS = 20


def is_index(name: str) -> bool:
    """Say whether a name is that of an index, whatever the column holds."""
    return bool(_INDEX.fullmatch(folded(name)))


def may_be_id(name: str) -> bool:
    """Say whether a name is that of an ID, should the values bear it out."""
    return is_index(name) or bool(_KEY.fullmatch(name) or _NAMING.fullmatch(folded(name)))


class Chooser:
    """Finds the columns that the caller names, in the header at `line`."""

    def __init__(self, source: Source, line: int | None, names: Sequence[str]) -> None:
        self.source, self.line, self.names, self.columns = source, line, names, Columns(names)

    def error(self, message: str) -> FormatError:
        found = listing([name for name in self.names if name])
        return self.source.error(self.line, f"{message} The columns are {found}.")

    def all(self, wanted: Iterable[str], option: str) -> list[int]:
        found = []
        for name in wanted:
            if not (columns := self.columns.matching(name)):
                raise self.error(f"there is no column {shown(name)}, which `{option}=` asks for.")
            found += columns
        return list(dict.fromkeys(found))

    def one(self, wanted: str | None, option: str, usual: Iterable[str]) -> int | None:
        if wanted is None:
            return self.columns.first_of(usual)
        if len(found := self.all([wanted], option)) > 1:
            raise self.error(f"`{option}=` must name one column, but {shown(wanted)} fits several.")
        return found[0]


class Roles:
    """What the columns other than the `targets` are for."""

    def __init__(self, choose: Chooser, targets: Collection[int], options: Options) -> None:
        self._weight = choose.one(options.weights, "weights", ["sample_weight"])
        self._ids = set(choose.all(options.ids, "ids"))
        self._group = choose.one(options.groups, "groups", [])
        self._ids.update([] if self._group is None else [self._group])
        self._categorical = set(choose.all(options.categorical, "categorical"))
        self._chosen = set(choose.all(options.features, "features"))
        taken = {*targets, self._weight}
        self._rest = [column for column in range(len(choose.names)) if column not in taken]
        named = {column for column in self._rest if may_be_id(choose.names[column])}
        self._doubtful = named - self._chosen - self._categorical
        self.text_columns = (self._ids | self._categorical | self._doubtful) - taken

    def split(
        self, table: Table, declared: Mapping[int, Sequence[str]] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any], Floats]:
        """Return the features and the IDs by name, and the weights.

        `declared` gives the categories of the columns whose file lists them.
        """
        declared = declared or {}
        features: dict[int, Any] = {}
        ids: dict[str, Any] = {}
        for column in filter(lambda column: column < len(table.names), self._rest):
            name = table.names[column]
            if not name and not any(cell.strip() for cell in table.cells[column]):
                continue
            if not name and any(table.names[:column]):
                rule = "but it has no name. Name it in the header."
                table.refuse(column, table.filled(column), rule)
            if column in self._ids or (column not in declared and self._is_id(table, column)):
                ids[name or f"index{column or ''}"] = id_cells(table, column)
            elif column in self._chosen or not self._chosen:
                features[column] = self._feature(table, column, declared.get(column))

        weight = self._weight
        if weight is None and len(features) == 1 and not self._chosen:
            [(column, values)] = features.items()
            if folded(table.names[column]) in _COUNTS and isinstance(values, np.ndarray):
                weight, features = column, {}
        if len(features) > 1 and 0 in features and not self._chosen:
            _refuse_row_counter(table, features[0])
        named = {table.names[column]: values for column, values in features.items()}
        return named, ids, np.ones(len(table)) if weight is None else _weights(table, weight)

    def groups(self, table: Table) -> Any:
        """Return each row's group, or None if no column was named."""
        if self._group is None:
            return None
        if table.cells[self._group].dtype.kind != "O":
            raise ValueError("`groups=` must name a column that holds neither ranks nor weights.")
        codes, values = table.texts(self._group)
        names = np.array(values, object)[codes]
        table.refuse(self._group, names == "", "but it must name a group.")
        return names

    def _is_id(self, table: Table, column: int) -> bool:
        cells = table.cells[column]
        if column in self._chosen or column in self._categorical or cells.dtype.kind == "f":
            return False
        if is_index(table.names[column]):
            return True
        if column in self._doubtful:
            fraction = re.compile(r"\s*-?\d*[.,]\d*[1-9]\d*\s*")
            return len(set(cells)) == len(cells) and not any(map(fraction.fullmatch, cells[:100]))
        # A category that never repeats cannot be learnt from.
        return len(set(cells)) == len(cells) >= _TELLING_ROWS and not table.is_numeric(column)

    def _feature(self, table: Table, column: int, declared: Sequence[str] | None) -> Any:
        if declared is not None or column in self._categorical:
            return categories(table, column, declared)
        if table.is_numeric(column) and not (
            column in self._doubtful and _KEY.fullmatch(table.names[column])
        ):
            return table.numbers(column, " If it holds categories, name it in `categorical=`.")
        values = categories(table, column, None)
        if pair := look_alikes(values.categories):
            rare, common = sorted(pair, key=lambda name: np.count_nonzero(values == name))
            cure = "Spell them alike, or keep them apart by naming the column in `categorical=`."
            table.refuse(column, values == rare, f"which other rows spell {shown(common)}. {cure}")
        return values


def categories(table: Table, column: int, declared: Sequence[str] | None) -> Any:
    """Return a column as a pandas Categorical, in which an empty cell or `?` is missing."""
    codes, values = table.texts(column)
    present = set(values) - {"", "?"}
    index = {name: k for k, name in enumerate(declared or natural_order(present))}
    unknown = np.array([value in present and value not in index for value in values])
    table.refuse(column, unknown[codes], f"but its declared values are {listing([*index])}.")
    recoded = np.array([index.get(value, -1) for value in values])
    return pd.Categorical.from_codes(recoded[codes], list(index))


def id_cells(table: Table, column: int) -> Any:
    """Return a column of IDs as they were written."""
    return pd.Series(np.fromiter(map(str.strip, table.cells[column]), object), dtype=object)


def stacked(columns: Sequence[Floats], n_rows: int) -> Floats:
    """Put columns side by side, in C order."""
    array = np.empty((n_rows, len(columns)))
    # A block at a time, so that the rows being filled stay in the cache.
    for start in range(0, n_rows if columns else 0, 4096):
        rows = slice(start, start + 4096)
        array[rows] = np.array([column[rows] for column in columns]).T
    return array


def as_features(columns: Mapping[str, Any], n_rows: int) -> Any:
    """Return a float array, or a DataFrame if some column is categorical."""
    if all(isinstance(values, np.ndarray) for values in columns.values()):
        return stacked(list(columns.values()), n_rows)
    return pd.DataFrame(columns)


def _weights(table: Table, column: int) -> Floats:
    weights = table.numbers(column)
    table.refuse(column, ~(weights >= 0), "but a weight is a number that is not negative.")
    return weights.copy()


def _refuse_row_counter(table: Table, values: Any) -> None:
    counts = isinstance(values, np.ndarray) and values[0] in (0, 1) and (np.diff(values) == 1).all()
    if counts and len(values) >= _TELLING_ROWS:
        raise table.error(
            0,
            f"column {shown(table.names[0])} counts the rows, so it may be an index. "
            "Name it in `ids=`, or keep every feature by giving '*' as `features=`.",
        )
