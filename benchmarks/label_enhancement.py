"""Measure LE-PROM on a folder of .mat files of label distributions.

A split trains on the first 70% of `default_rng(seed).permutation(n)`, and tests on the rest.
"""

import argparse
import cProfile
import pstats
import time
import tracemalloc
from pathlib import Path
from unittest import mock

import numpy as np

import lrabstain as lr
from lrabstain.datasets.matlab import read_label_distributions
from lrabstain.evaluation.label_distributions import kl_divergence, marks_from_distributions
from lrabstain.label_enhancement import weak_labels
from lrabstain.label_enhancement.prom_fit import PairLosses


def print_header(*names):
    print_row(*names)
    print("|---" * len(names) + "|")


def print_row(*cells):
    print(
        "|",
        " | ".join(f"{c:#.3g}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )


def split(data, seed):
    rows = np.split(np.random.default_rng(seed).permutation(len(data.X)), [int(0.7 * len(data.X))])
    return [(data.X[part], data.distributions[part]) for part in rows]


def uniform_kl(true):
    return kl_divergence(true, np.full(true.shape, 1 / true.shape[1]))


def calibration_error(chances, marks):
    """Return the mean gap between predicted and observed rates, over ten bins of each outcome."""
    i, j = np.triu_indices(marks.shape[1], 1)
    happened = (marks[:, i] - marks[:, j])[..., None] == [1, 0, -1]
    chances = chances[:, i, j]
    bins = np.minimum(10 * chances, 9).astype(int) + np.array([0, 10, 20])
    return np.abs(np.bincount(bins.ravel(), (chances - happened).ravel())).sum() / chances.size


def from_marks(data, seed, model):
    (X, true), (new_X, new_true) = split(data, seed)
    marks, new_marks = marks_from_distributions(true), marks_from_distributions(new_true)
    fitted = lr.LEPROM(model=model, random_state=seed).fit(X, marks)
    recovered, prediction = (
        fitted.label_distribution_,
        kl_divergence(new_true, fitted.predict(new_X)),
    )
    wrong = (marks[:, :, None] > marks[:, None]) & (recovered[:, :, None] <= recovered[:, None])
    return (
        uniform_kl(true),
        kl_divergence(true, recovered),
        prediction,
        calibration_error(fitted.predict_pair_probabilities(new_X), new_marks),
        prediction / uniform_kl(new_true),
        wrong.sum(),
    )


def from_grades(data, seed, model):
    """Grade by the quintiles of all training degrees, and calibrate on ten rows."""
    (X, true), _ = split(data, seed)
    grades = np.digitize(true, np.quantile(true, [0.2, 0.4, 0.6, 0.8]), right=True)
    known = np.where(np.arange(len(X))[:, None] < 10, true, np.nan)
    fitted = lr.LEPROM("grades", model=model, random_state=seed).fit(X, grades, known)
    return kl_divergence(true, fitted.label_distribution_) / uniform_kl(true)


def accuracy(sets, n_splits, model):
    print_header(
        "set", "uniform", "recovery", "prediction", "worst prediction / uniform", "reversed pairs",
        "calibration error", "grades: recovery / uniform", "worst split",
    )  # fmt: skip
    for name, data in sets.items():
        marks = np.array([from_marks(data, seed, model) for seed in range(n_splits)])
        grades = np.array([from_grades(data, seed, model) for seed in range(n_splits)])
        *divergences, error = marks[:, :4].mean(axis=0)
        worst, wrong = marks[:, 4].max(), int(marks[:, 5].sum())
        print_row(name, *divergences, worst, wrong, f"{error:.3f}", grades.mean(), grades.max())


def numpy_pair_losses(ranks):
    """Return the kernel's derivatives in plain NumPy, for complete `ranks` and a moderate a.

    It skips the loss, which a fit does not use, and works once, in place or in BLAS if it can.
    """
    i, j = np.triu_indices(ranks.shape[1], 1)
    incidence = np.eye(ranks.shape[1])[i] - np.eye(ranks.shape[1])[j]
    outcome = np.sign(ranks[:, j] - ranks[:, i])
    tied = (outcome == 0).astype(float)

    def pair_losses(a, b, t, z, _ranks):
        d = z @ incidence.T
        higher, tie = np.exp(a * d), np.exp(t - b * d * d)
        lower = 1 / higher
        total = higher + tie + lower
        tie /= total
        tie -= tied
        higher -= lower
        higher /= total
        higher -= outcome
        d *= tie
        return PairLosses(None, a * (higher @ incidence) - 2 * b * (d @ incidence), tie.sum(axis=1))

    return pair_losses


def fit(X, marks):
    return lr.LEPROM(random_state=0).fit(X, marks)


def fit_in_numpy(X, marks):
    with mock.patch.object(weak_labels, "pair_losses", numpy_pair_losses(-1.0 * marks)):
        return fit(X, marks)


def best_time(call, *arguments):
    times = []
    for _ in range(3):
        start = time.process_time()
        result = call(*arguments)
        times.append(time.process_time() - start)
    return min(times), result


def shares(X, marks):
    """Return the shares of a fit spent on the pairs, and on the ridge's and decoder's algebra."""
    profile = cProfile.Profile()
    profile.runcall(fit, X, marks)
    stats = pstats.Stats(profile)

    def entered_from_outside(stem):
        return sum(
            cumulative
            for (file, _, _), (*_, callers) in stats.stats.items()
            for (caller, _, _), (*_, cumulative) in callers.items()
            if Path(file).stem == stem
            and Path(caller).stem in ("leprom", "weak_labels", "posterior")
        )

    return [f"{entered_from_outside(stem) / stats.total_tt:.0%}" for stem in ("prom_fit", "linear")]


def speed(sets):
    lr.set_num_threads(1)
    print_header("set", "CPU s", "plain NumPy", "ratio", "in the pairs", "in matrix algebra")
    for name, data in sets.items():
        (X, true), _ = split(data, 0)
        marks = marks_from_distributions(true)
        (ours, first), (plain, second) = best_time(fit, X, marks), best_time(fit_in_numpy, X, marks)
        np.testing.assert_allclose(first.label_distribution_, second.label_distribution_, atol=1e-6)
        print_row(name, ours, plain, plain / ours, *shares(X, marks))
    print()
    print_header("rows of 20 features and 10 labels", "CPU s", "peak MB")
    for n in 2000, 4000, 8000, 16_000, 32_000:
        rng = np.random.default_rng(0)
        X = rng.normal(size=(n, 20))
        weights = np.exp(np.sin(X @ rng.normal(size=(20, 10)) / 4))
        marks = marks_from_distributions(weights / weights.sum(axis=1, keepdims=True))
        tracemalloc.start()
        fit(X, marks)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print_row(f"{n:,}", best_time(fit, X, marks)[0], round(peak / 1e6))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", help="file names without .mat; by default all")
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--model", choices=["ridge", "neural"], default="ridge")
    parser.add_argument("--speed", action="store_true", help="time fits instead of scoring them")
    options = parser.parse_args()
    names = options.sets or sorted(path.stem for path in options.folder.glob("*.mat"))
    if not names:
        parser.error(f"{options.folder} holds no .mat file")
    sets = {name: read_label_distributions(options.folder / f"{name}.mat") for name in names}
    if options.speed:
        speed(sets)
    else:
        accuracy(sets, options.splits, options.model)


if __name__ == "__main__":
    main()
