"""Check the claims of `Consensus` on simulated Plackett-Luce rankings, and print them as a table.

Scores are normal with each of the spreads. Two labels are always equal, and at spread 0 all are.
"""

import argparse

import numpy as np

import lrabstain as lr

LABELS, RANKINGS, SPREADS = (3, 10, 30, 100), (1, 3, 10, 100, 1000), (0, 0.25, 0.5, 1, 2)


def one_run(m, n, spread, rng):
    scores = rng.normal(size=m) * spread
    scores[1] = scores[0]
    truth = lr.PlackettLuce.from_scores(scores)
    board = lr.Consensus(random_state=rng).fit(truth.sample(n, rng))
    P, established = board.pairwise(), board.established()
    sure, equal = P > 0.8, (scores[:, None] == scores) & ~np.eye(m, dtype=bool)
    return {
        "sure": sure.sum(),
        "excess": (P - truth.pairwise())[sure].sum(),
        "equal": established[equal].sum() / (equal.sum() / 2),
        "any error": (board.established(simultaneous=True) & (scores[:, None] <= scores)).any(),
        "established": established.sum() / (m * (m - 1) / 2),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="for each size and spread")
    runs, rng = parser.parse_args().runs, np.random.default_rng(0)
    heads = "chances above 0.8, too high by", "equal pairs established", "simultaneous order wrong"
    print(f"| labels | rankings | {' | '.join(heads)} | pairs established |\n|{'--:|' * 6}")
    for m in LABELS:
        for n in RANKINGS:
            found = [one_run(m, n, spread, rng) for spread in SPREADS for _ in range(runs)]
            mean = {name: np.mean([run[name] for run in found]) for name in found[0]}
            excess = f"{mean['excess'] / mean['sure']:.3f}" if mean["sure"] else "none"
            shares = (f"{mean[name]:.1%}" for name in ("equal", "any error", "established"))
            print(f"| {m} | {n:,} | {excess} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    main()
