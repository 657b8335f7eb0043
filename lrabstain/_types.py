"""Short names for the array types that annotations use."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
# Unsigned, so that Numba indexes with them without checking for a negative value.
Indices: TypeAlias = NDArray[np.uint32]
Words: TypeAlias = NDArray[np.uint64]
Shape: TypeAlias = tuple[int, ...]
Seed: TypeAlias = "int | np.random.Generator | np.random.SeedSequence | None"
