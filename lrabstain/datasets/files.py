"""Reads a file of rankings."""

from __future__ import annotations

import os

import numpy as np
import pandas as pd

from lrabstain.datasets.record import Dataset


def read(path: str | os.PathLike[str]) -> Dataset:
    """Read a CSV file whose columns `L1`, `L2`, ... hold ranks."""
    table = pd.read_csv(path)
    ranks = table.filter(regex=r"^L\d+$")
    X = table.drop(columns=ranks.columns)
    return Dataset(
        X.to_numpy(float), ranks.to_numpy(float), np.ones(len(X)), tuple(ranks), tuple(X)
    )
