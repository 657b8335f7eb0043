"""Newton's method for a batch of concave log-likelihoods of score differences."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from lrabstain._backend import no_fork, run
from lrabstain._types import Floats, Ints

# Beyond this, conjugate gradients are quicker than factoring the Hessian.
DENSE_LABELS = 200
_MOST_STEPS = 1000
# The last step is still taken, and Newton's method then leaves about the square of its length.
_SHORT_STEP = 1e-5
# A predicted gain this small beside the total curvature is rounding.
_NOISE = 1e-18
# Scores this close are equal as far as the solver can tell.
_SAME_SCORE = 1e-10


class Slope(NamedTuple):
    """Each fit's gradient, its Newton step, and the trace of its negated Hessian."""

    gradient: Floats
    step: Floats
    curvature: Floats


def ridge(diagonal: Floats, gradient: Floats) -> Floats:
    """Return what to add to a Hessian's diagonal, which leaves the maximum where it is.

    The Hessian is singular, since a constant added to all scores changes nothing, and nearly zero
    far from the maximum, where the gradient's share keeps one label's step from throttling all.
    """
    return 1e-13 * diagonal + 0.1 * np.abs(gradient) + 1e-100


def dense_slope(gradient: Floats, links: Floats) -> Slope:
    """Solve for the steps, given the negated Hessians as `solve_laplacian` takes them."""
    n, m = gradient.shape
    if m <= DENSE_LABELS:
        return _direct_slope(gradient, links)
    totals = np.einsum("rij->ri", links) + np.einsum("rij->rj", links)
    step = np.empty_like(gradient)
    for r in range(n):
        times = partial(_laplacian_times, links[r], totals[r])
        step[r], unfinished = conjugate_step(gradient[r], totals[r], times, m // 16)
        if unfinished:
            step[r] = _direct_slope(gradient[r : r + 1], links[r : r + 1]).step
    return Slope(gradient, step, totals.sum(axis=1))


def _direct_slope(gradient: Floats, links: Floats) -> Slope:
    step, curvature = np.empty_like(gradient), np.einsum("rij->r", links)
    # The kernel's sums do not cancel, so a far smaller ridge than usual will do.
    added = ridge(curvature[:, None] * (1e-3 / gradient.shape[1]), gradient)
    run("solve_laplacian", links, added, gradient, step)
    return Slope(gradient, step, 2 * curvature)


def _laplacian_times(links: Floats, totals: Floats, x: Floats) -> Floats:
    return totals * x - np.einsum("ij,j->i", links, x) - np.einsum("ij,i->j", links, x)


def conjugate_step(
    gradient: Floats, diagonal: Floats, times: Callable[[Floats], Floats], most: int | None = None
) -> tuple[Floats, bool]:
    """Solve for one step from products with the negated Hessian; say if `most` were too few."""
    with no_fork:
        from scipy.sparse.linalg import LinearOperator, cg

    m, added = len(gradient), ridge(diagonal, gradient)
    scale = (diagonal + added) ** -0.5

    def scaled_hessian(direction: Floats) -> Floats:
        direction = direction * scale
        return (times(direction) + added * direction) * scale

    system, right = LinearOperator((m, m), scaled_hessian, dtype=np.float64), gradient * scale
    # Far from the maximum a rough step does as well.
    rough = float(np.clip(np.abs(right * scale).max() / 10, 1e-6, 1e-2))
    noise = 1e-13 * float(np.sqrt(diagonal.sum()))
    solution, unfinished = cg(system, right, rtol=rough, atol=noise, maxiter=most)
    return solution * scale, bool(unfinished)


def maximize(start: Floats, slope_at: Callable[[Ints, Floats], Slope]) -> Floats:
    """Return the best scores; `slope_at(fits, scores)` differentiates the fits that still run."""
    best = np.empty_like(start)
    fits, scores = np.arange(len(start)), start
    gradient, step, curvature = slope_at(fits, scores)
    gain, length = _dot(gradient, step), np.ones(len(start))
    for _ in range(_MOST_STEPS):
        # NumPy reduces along the first axis several times faster.
        by_label = step.T.copy()
        spread = np.maximum.reduce(by_label) - np.minimum.reduce(by_label)
        done = (spread <= _SHORT_STEP) | (gain <= _NOISE * curvature)
        if done.any():
            best[fits[done]] = scores[done] + step[done]
            state = fits, scores, step, curvature, gain, length, spread
            fits, scores, step, curvature, gain, length, spread = (part[~done] for part in state)
        if not len(fits):
            return best
        trial = scores + length[:, None] * step
        slope = slope_at(fits, trial)
        trial_gain = _dot(slope.gradient, slope.step)
        # The third derivative along a step is at most its spread times the second, so a step of
        # this length is sure to climb. A longer one must stop short of the top, or come nearer.
        safe = np.log1p(spread) / spread
        good = (length <= safe) | (_dot(slope.gradient, step) >= 0) | (trial_gain < gain / 2)
        if good.all():
            scores, step, gain, curvature = trial, slope.step, trial_gain, slope.curvature
            length = np.ones(len(fits))
            continue
        scores, step = np.where(good[:, None], (trial, slope.step), (scores, step))
        gain, curvature = np.where(good, (trial_gain, slope.curvature), (gain, curvature))
        length = np.where(good, 1.0, np.where(length < 4 * safe, safe, np.sqrt(length * safe)))
    raise RuntimeError(
        f"The fit did not converge in {_MOST_STEPS} steps. A larger `prior`, or sample weights of "
        "a smaller range, make it better conditioned."
    )


def _dot(left: Floats, right: Floats) -> Floats:
    return np.einsum("ri,ri->r", left, right)


def normalized(scores: Floats) -> Floats:
    """Return `merged` scores whose weights sum to 1."""
    scores = merged(scores)
    scores -= scores.max(axis=1, keepdims=True)
    return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))


def merged(scores: Floats) -> Floats:
    """Make scores equal where they differ only by rounding.

    Otherwise q = 1/2 would turn that rounding into a preference.
    """
    ordered = np.sort(scores)
    gaps = np.diff(ordered)
    rows = np.flatnonzero(((gaps > 0) & (gaps <= _SAME_SCORE)).any(axis=1))
    scores = scores.copy()
    if len(rows):
        kept = ordered[rows]
        kept[:, 1:][gaps[rows] <= _SAME_SCORE] = -np.inf
        scores[rows[:, None], np.argsort(scores[rows])] = np.maximum.accumulate(kept, axis=1)
    return scores
