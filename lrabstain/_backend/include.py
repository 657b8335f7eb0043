"""Finds the C sources."""

from __future__ import annotations

import os


def get_include() -> str:
    """Return the folder that holds `lrabstain.h` and the C sources, for building into your code."""
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    installed = os.path.join(package, "csrc")
    # An editable install runs from the checkout, where the folder is beside the package.
    return installed if os.path.isdir(installed) else os.path.join(os.path.dirname(package), "csrc")
