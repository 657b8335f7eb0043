import os

import numpy as np
import pytest
from hypothesis import settings

os.environ.setdefault("MPLBACKEND", "agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(20100920)


@pytest.fixture(autouse=True)
def seeded_estimators():
    """Without a `random_state`, an estimator draws from NumPy's global generator."""
    np.random.seed(0)  # noqa: NPY002
