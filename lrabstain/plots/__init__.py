"""Pictures, drawn with matplotlib. Each function takes `ax=` and returns the axes."""

from lrabstain.plots._hasse import hasse
from lrabstain.plots._leaderboard import leaderboard
from lrabstain.plots._pairwise import pairwise
from lrabstain.plots._prom import prom
from lrabstain.plots._tradeoff import tradeoff

__all__ = ["hasse", "leaderboard", "pairwise", "prom", "tradeoff"]
