"""Scores shards of rows on MPI ranks and merges the counts: mpiexec -n 2 python with_mpi.py"""

import numpy as np
from mpi4py import MPI

import lrabstain as lr


def main():
    world = MPI.COMM_WORLD
    data = lr.datasets.load("digits")
    X, ranks = np.asarray(data.X), np.asarray(data.ranks)
    model = lr.NeighborsRanker().fit(X[:1000], ranks[:1000]) if world.rank == 0 else None
    model = world.bcast(model)

    shard = np.array_split(np.arange(1000, len(X)), world.size)[world.rank]
    # Curves hold counts, so their sum is exactly the curve of all the rows.
    curve = world.reduce(model.tradeoff(X[shard], ranks[shard], q=[0.5, 0.7, 0.9, 0.99]))
    if world.rank == 0:
        for row in zip(curve.q, curve.completeness, curve.correctness, strict=True):
            print("q = {}: completeness {}, correctness {}".format(*row))


if __name__ == "__main__":
    main()
