"""Ridge regression on features, or on their similarities to landmarks (Nystroem's method)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import linalg

from lrabstain._types import Floats

# Each kernel's least width, and what keeps the landmarks' own similarities positive definite.
_SAFEGUARDS = {"gaussian": (1e-6, 1e-6), "laplacian": (1e-3, 1e-5)}


class Landmarks:
    """Similarities to some training rows, with their mean squared distance as the width."""

    def __init__(self, points: Floats, kernel: Literal["gaussian", "laplacian"]) -> None:
        self.points, self.kernel = points, kernel
        self.width = 2 * points.var(axis=0).sum() + _SAFEGUARDS[kernel][0]

    def __call__(self, X: Floats) -> Floats:
        exponent = X @ (-2 * self.points.T)
        exponent += np.einsum("ij,ij->i", X, X)[:, None]
        exponent += np.einsum("ij,ij->i", self.points, self.points)
        exponent /= self.width
        if self.kernel == "laplacian":
            # The offset keeps the root from magnifying rounding where a row is a landmark.
            exponent += 1e-6
            np.sqrt(np.abs(exponent, out=exponent), out=exponent)
        return np.exp(np.negative(exponent, out=exponent), out=exponent)

    def basis(self) -> Floats:
        """Return the basis in which a plain ridge penalty is that of kernel ridge regression."""
        identity = np.eye(len(self.points))
        factor = linalg.cholesky(self(self.points) + _SAFEGUARDS[self.kernel][1] * identity)
        return linalg.solve_triangular(factor, identity)


@dataclass(frozen=True)
class Affine:
    """An affine function of the features, or of their similarities to `landmarks`."""

    coefficients: Floats
    intercept: Floats
    landmarks: Landmarks | None = None

    def __call__(self, X: Floats) -> Floats:
        columns = X if self.landmarks is None else self.landmarks(X)
        return columns @ self.coefficients + self.intercept


class RidgePath:
    """Ridge regression on `columns @ basis` in its principal axes, where any penalty is cheap."""

    def __init__(self, columns: Floats, basis: Floats | None) -> None:
        self.columns = columns if basis is None else columns @ basis
        self.variances, self.axes = np.linalg.eigh(self.columns.T @ self.columns)
        self._basis = basis

    def coefficients(self, target: Floats, penalties: Floats) -> Floats:
        """Return the coefficients of the original columns, for each penalty."""
        along_axes = self.axes.T @ (self.columns.T @ target)
        solved = self.axes @ (along_axes / (self.variances[:, None] + penalties[:, None, None]))
        return solved if self._basis is None else self._basis @ solved
