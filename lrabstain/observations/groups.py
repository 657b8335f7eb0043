"""Groups of observations that are related, such as the votes of one person."""

from __future__ import annotations

from typing import Any

import numpy as np

from lrabstain._backend import no_fork
from lrabstain._types import Ints


def as_groups(groups: Any, *lengths: int) -> Ints:
    """Number the groups from 0, given one name or number for each of some allowed `lengths`."""
    with no_fork:
        import pandas as pd

    names = np.fromiter(groups, object) if isinstance(groups, list | tuple) else np.asarray(groups)
    if names.ndim != 1 or len(names) not in lengths:
        allowed = " or ".join(map(str, dict.fromkeys(lengths)))
        raise ValueError(
            f"groups must list {allowed} values, one per row, not shape {names.shape}."
        )
    codes = pd.factorize(names)[0].astype(np.int64)
    if (codes < 0).any():
        raise ValueError(f"groups[{np.argmax(codes < 0)}] is missing, but every row needs a group.")
    return codes
