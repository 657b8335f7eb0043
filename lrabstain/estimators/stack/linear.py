"""Scores that are linear in the features."""

from __future__ import annotations

import numpy as np

from lrabstain._learning.landmarks import Affine
from lrabstain._learning.ridge import Design, follow_path
from lrabstain.estimators.stack.member import Member, Task


def fit_linear(task: Task) -> Member:
    """Average the folds' ridge fits, at the penalty that suits their test rows best."""
    design = Design(task.X, np.zeros(task.X.shape[1]))
    (path,) = task.each(lambda folds, _: follow_path(design, task.loss, folds), [task.folds])
    return Member(Affine(path.coefficients[:-1], path.coefficients[-1]), path.held_out)
