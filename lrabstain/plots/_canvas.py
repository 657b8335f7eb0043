"""What the pictures share: axes, colours, and names that stay text."""

from __future__ import annotations

import textwrap
from typing import Any

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
# Without this, matplotlib sets a name like $x$ as a formula.
PLAIN_TEXT = {"parse_math": False, "usetex": False}


def axes_or_new(ax: Any, size: tuple[float, float]) -> Any:
    """Return `ax`, or if that is None the axes of a new figure of `size` inches."""
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError:
        raise ImportError("Pictures need matplotlib: pip install 'lrabstain[plot]'.") from None
    return pyplot.subplots(figsize=size, layout="constrained")[1]


def wrapped(name: object, width: int) -> str:
    """Break a name into lines of at most `width` characters."""
    return textwrap.fill(str(name), width)
