"""Pictures, drawn with matplotlib. Each function takes `ax=` and returns the axes."""

from lrabstain.plots._tradeoff import tradeoff

__all__ = ["tradeoff"]
