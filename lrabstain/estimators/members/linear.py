"""Scores that are linear in the features."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lrabstain._types import Floats
from lrabstain.estimators.members.base import Member, Task
from lrabstain.estimators.ridge import Design, follow_path


@dataclass(frozen=True)
class Linear:
    """A row of slopes per feature, and last the intercepts."""

    coefficients: Floats

    def __call__(self, X: Floats) -> Floats:
        return X @ self.coefficients[:-1] + self.coefficients[-1]


def fit_linear(task: Task) -> Member:
    """Average the folds' ridge fits, at the penalty that suits their test rows best."""
    design = Design(task.X, np.zeros(task.X.shape[1]))
    (path,) = task.each(lambda folds, _: follow_path(design, task.loss, folds), [task.folds])
    return Member(Linear(path.coefficients), path.held_out)
