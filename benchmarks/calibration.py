"""Measure the guarantee of `calibrate_threshold` on a simulated, overconfident model.

The true scores are normal, rankings are Plackett-Luce, and the model sees the scores with noise
and triples them. A large sample gives each threshold's true correctness and completeness.
"""

import argparse
import warnings

import numpy as np

import lrabstain as lr


def simulate(n, m, scale, rng):
    scores = scale * rng.normal(size=(n, m))
    claimed = 3 * (scores + 0.5 * rng.normal(size=(n, m)))
    truth = lr.PlackettLuce.from_scores(scores).sample(rng=rng)
    return truth, lr.PlackettLuce.from_scores(claimed).pairwise()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--correctness", type=float, default=0.95)
    parser.add_argument("--scale", type=float, default=3, help="spread of the true scores")
    options = parser.parse_args()
    warnings.simplefilter("ignore", lr.CalibrationWarning)
    rng = np.random.default_rng(0)
    q = 1 / (1 + np.exp(-np.arange(3601) / 100))
    print("| labels | rows | missed | missed without the test | completeness kept |")
    print("|---|---|---|---|---|")
    for m in 3, 5, 10:
        truth = lr.tradeoff_curve(*simulate(400_000, m, options.scale, rng), q=np.append(q, 1))
        reached = ~(truth.correctness < options.correctness)
        attainable = truth.completeness[reached].max()
        for n in 200, 500, 1000, 5000:
            chosen = np.empty((options.runs, 2), int)
            for run in chosen:
                ranks, P = simulate(n, m, options.scale, rng)
                level = lr.calibrate_threshold(ranks, P, options.correctness)
                run[0] = np.abs(truth.q - level).argmin()
                run[1] = np.argmax(
                    lr.tradeoff_curve(ranks, P, q).correctness >= options.correctness
                )
            missed, naive = 1 - reached[chosen].mean(axis=0)
            kept = truth.completeness[chosen[:, 0]].mean() / attainable
            print(f"| {m} | {n:,} | {missed:.1%} | {naive:.0%} | {kept:.0%} |", flush=True)


if __name__ == "__main__":
    main()
