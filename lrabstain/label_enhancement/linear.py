"""LE-PROM's default decoder and predictor, which both have closed forms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lrabstain._backend import map_rows
from lrabstain._learning.landmarks import Affine, Landmarks, RidgePath
from lrabstain._types import Floats

VARIANCE_FLOOR = 1e-3
_MOST_LANDMARKS, _MOST_DIRECTIONS = 1000, 2000
# As shares of the design's total variance.
_PENALTIES = np.logspace(-6, 2, 25)


def ridge_bytes(n_rows: int, n_features: int) -> int:
    """Bound the memory that grows with the rows while a `RidgeLearner` is built."""
    return 8 * n_rows * (4 * _MOST_LANDMARKS + 4 * n_features)


class LinearDecoder:
    """Normal features whose mean is linear in z, with one variance per feature."""

    def __init__(self, X: Floats) -> None:
        self.X, self._mean_square = X, np.einsum("ij,ij->j", X, X) / len(X)

    def refit(self, draws: list[Floats]) -> None:
        # z sums to 1, so it carries its own intercept.
        n, m = draws[0].shape
        moments = np.mean([z.T @ z for z in draws], axis=0) / n
        cross = np.mean(draws, axis=0).T @ self.X / n
        self.coefficients = np.linalg.solve(moments + 1e-9 / m**2 * np.eye(m), cross)
        explained = np.einsum("ij,ij->j", self.coefficients, cross)
        self.variance = np.maximum(self._mean_square - explained, VARIANCE_FLOOR)
        # The loss is quadratic in z, so the steps between refits need not touch the features.
        scaled = (self.coefficients / self.variance).T
        self._curvature, self._offset = self.coefficients @ scaled, self.X @ scaled

    def gradient(self, z: Floats) -> Floats:
        return z @ self._curvature - self._offset


@dataclass(frozen=True)
class Predictor:
    """The mean scores, plus a weighted sum of predicted departures from them."""

    parts: list[tuple[float, Callable[[Floats], Floats]]]
    mean: Floats

    def __call__(self, X: Floats) -> Floats:
        return sum((share * predict(X) for share, predict in self.parts), self.mean)


class RidgeDesign:
    """Ridge regression on `columns @ basis`, at the best penalty for left-out `scores`."""

    def __init__(
        self, columns: Floats, basis: Floats | None, landmarks: Landmarks | None, scores: Floats
    ) -> None:
        self._landmarks, self._center = landmarks, columns.mean(axis=0)
        self._path = RidgePath(columns - self._center, basis)
        variances, self._components = self._path.variances, self._path.columns @ self._path.axes
        # Constant features leave only rounding errors, which must not be fitted.
        penalties = _PENALTIES * max(variances.sum(), 1e-6)
        gains = 1 / (variances[:, None] + penalties)
        leverage = np.square(self._components) @ gains + 1 / len(columns)
        # A single row is predicted by itself.
        freedom = np.maximum(1 - leverage, 1e-12)
        errors = self._held_out_errors(scores, gains, freedom)
        best = int(np.argmin(errors))
        self.penalty, self._gain, self._freedom = (
            penalties[best],
            gains[:, [best]],
            freedom[:, [best]],
        )

    def held_out(self, scores: Floats) -> Floats:
        """Predict each row's scores from all the other rows."""
        fitted = scores.mean(axis=0) + self._components @ (self._gain * self._project(scores))
        return scores - (scores - fitted) / self._freedom

    def predictor(self, scores: Floats) -> Affine:
        """Return the predictor of departures from the mean scores."""
        (coefficients,) = self._path.coefficients(scores, np.array([self.penalty]))
        return Affine(coefficients, -self._center @ coefficients, self._landmarks)

    def _project(self, scores: Floats) -> Floats:
        return (scores.T @ self._components).T

    def _held_out_errors(self, scores: Floats, gains: Floats, freedom: Floats) -> Floats:
        """Sum the squared errors of left-out rows for all penalties, in one pass."""
        departures, (n, m) = scores - scores.mean(axis=0), scores.shape
        coordinates = (gains[:, :, None] * self._project(scores)[:, None]).reshape(len(gains), -1)

        def errors(rows: slice) -> Floats:
            fitted = (self._components[rows] @ coordinates).reshape(-1, len(_PENALTIES), m)
            squares = np.square(fitted - departures[rows, None]).sum(axis=2)
            return (squares / freedom[rows] ** 2).sum(axis=0)

        return np.sum(map_rows(errors, n, len(gains) + coordinates.shape[1]), axis=0)


class RidgeLearner:
    """The blend of linear and landmark ridge regression that best predicts left-out `start`."""

    def __init__(self, X: Floats, start: Floats, rng: np.random.Generator) -> None:
        curved, straight = landmark_design(X, start, rng), linear_design(X, start, rng)
        base = curved.held_out(start)
        share = best_share(start - base, straight.held_out(start) - base)
        self._parts = [part for part in [(share, straight), (1 - share, curved)] if part[0]]

    def refit(self, scores: Floats) -> Floats:
        self._scores = scores
        return np.sum([share * design.held_out(scores) for share, design in self._parts], axis=0)

    def predictor(self) -> Predictor:
        scores = self._scores
        return Predictor(
            [(share, design.predictor(scores)) for share, design in self._parts],
            scores.mean(axis=0),
        )


def best_share(target: Floats, direction: Floats) -> float:
    """Return the multiple of `direction`, from 0 to 1, that comes closest to `target`."""
    return float(
        np.clip(np.vdot(target, direction) / (np.vdot(direction, direction) + 1e-12), 0, 1)
    )


def linear_design(X: Floats, scores: Floats, rng: np.random.Generator) -> RidgeDesign:
    if X.shape[1] <= min(len(X), _MOST_DIRECTIONS):
        return RidgeDesign(X, None, None, scores)
    # The best coefficients lie in the span of the rows; of very many rows, a sample stands in.
    return RidgeDesign(X, np.linalg.qr(_some_rows(X, _MOST_DIRECTIONS, rng).T)[0], None, scores)


def landmark_design(X: Floats, scores: Floats, rng: np.random.Generator) -> RidgeDesign:
    landmarks = Landmarks(_some_rows(X, _MOST_LANDMARKS, rng), "gaussian")
    return RidgeDesign(landmarks(X), landmarks.basis(), landmarks, scores)


def _some_rows(X: Floats, most: int, rng: np.random.Generator) -> Floats:
    return X[rng.choice(len(X), min(len(X), most), replace=False)]
