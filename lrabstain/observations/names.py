"""Labels that have names, as the columns of a DataFrame do."""

from __future__ import annotations

from typing import Any

import numpy as np

from lrabstain._types import Array


def label_names_of(table: Any) -> Array | None:
    """Return a DataFrame's column names, or None for anything else."""
    return np.fromiter(table.columns, object) if hasattr(table, "columns") else None


def in_label_order(table: Any, label_names: Array | None) -> Any:
    """Put a DataFrame's columns in the order of `label_names`, where both sides have names."""
    if label_names is None or not hasattr(table, "columns"):
        return table
    given, wanted = list(table.columns), list(label_names)
    if given == wanted:
        return table
    if set(given) == set(wanted):
        return table[wanted]
    # A DataFrame that was given no names numbers its columns.
    if list(range(len(given))) in (given, wanted):
        return table
    raise ValueError(f"The table has the labels {given}, but {wanted} are expected.")
