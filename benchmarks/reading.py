"""Times `datasets.read` beside `pandas.read_csv` on tables of ranks, in one run.

python benchmarks/reading.py [--rows 1000000] [--repeats 3]
"""

import argparse
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import lrabstain as lr


def tables(rows):
    """Yield each case's name, its table, and the marks that it is written with."""
    rng = np.random.default_rng(0)
    ranks = pd.DataFrame(rng.random((rows, 10)).argsort() + 1, columns=range(1, 11)).add_prefix("L")
    features = pd.DataFrame(rng.normal(size=(rows, 10)).round(6)).add_prefix("A")
    both = features.join(ranks)
    yield "10 ranks", ranks, {}
    yield "10 ranks, a fifth empty", ranks.astype("Int64").mask(rng.random(ranks.shape) < 0.2), {}
    yield "10 features, 10 ranks", both, {}
    yield "the same, with ; and decimal commas", both, {"sep": ";", "decimal": ","}
    city = rng.choice(["Lima", "Oslo", "Pune"], rows)
    yield "the same, with an ID and a category", both.assign(id=range(rows), city=city), {}


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    print(f"{args.rows:,} rows, best of {args.repeats}, pandas {pd.__version__}\n")
    print("| table | `pandas.read_csv`, s | `datasets.read`, s | ratio |\n|---|---|---|---|")
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, table, marks in tables(args.rows):
            table.to_csv(path, index=False, **marks)
            calls = partial(pd.read_csv, path, **marks), partial(lr.datasets.read, path)
            theirs, ours = np.min([list(map(seconds, calls)) for _ in range(args.repeats)], axis=0)
            print(f"| {name} | {theirs:.2f} | {ours:.2f} | {ours / theirs:.2f} |")


if __name__ == "__main__":
    main()
