"""Cross-validates an ensemble on a Dask cluster, through joblib, and compares with one process."""

import joblib
from distributed import Client, LocalCluster

import lrabstain as lr


def main():
    data = lr.datasets.load("wine")
    serial = lr.cross_tradeoff(lr.EnsembleRanker(random_state=0), data.X, data.ranks)

    # For a real cluster, give Client your scheduler's address.
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
        ensemble = lr.EnsembleRanker(random_state=0, n_jobs=-1)
        spread = lr.cross_tradeoff(ensemble, data.X, data.ranks, n_jobs=-1)
        tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
    print(f"tasks on the workers: {sum(tasks.values())}")
    print(f"same as serial: {spread == serial}")


if __name__ == "__main__":
    main()
