"""A leaderboard as a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from lrabstain._types import Array, Ints


def leaderboard(
    columns: dict[str, Array], place: Array, group: Ints, names: Sequence[Any] | Array | None = None
) -> pd.DataFrame:
    """Sort the labels by group, the largest first, and then by rising `place`."""
    if names is not None and len(names) != len(group):
        raise ValueError(f"labels has {len(names)} names, but there are {len(group)} labels.")
    index = pd.Index(
        range(len(group)) if names is None else names, name="label", tupleize_cols=False
    )
    order = np.lexsort((place, group, -np.bincount(group)[group]))
    table = pd.DataFrame(columns, index).iloc[order]
    return table.assign(group=pd.factorize(group[order])[0] + 1) if group.any() else table
