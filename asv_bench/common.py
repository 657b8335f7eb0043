"""What the benchmarks share."""

from functools import wraps
from inspect import signature

import numpy as np

import lrabstain as lr

BACKENDS = ["numba", "c"]
LABELS = [3, 10, 100, 1000, 10_000]


def use(backend):
    """Select a backend on one thread, or skip the case if it is not installed."""
    try:
        lr.use_backend(backend)
    except ImportError as error:
        raise NotImplementedError from error
    lr.set_num_threads(1)


def rows_for(labels, entries=4_000_000):
    """Size a batch so that its matrices hold about `entries` entries."""
    return max(1, entries // labels**2)


def noisy_ranks(rows, labels, rng):
    return (rng.normal(size=labels) + rng.gumbel(size=(rows, labels))).argsort().argsort() + 1.0


def case(labels=LABELS):
    """Turn `prepare(labels, rng)`, which returns the call to measure, into an asv benchmark.

    It runs by backend and label count. Its name, `time_...` or `peakmem_...`, picks the measure.
    """

    def decorate(prepare):
        ready = []

        def setup(backend, n_labels):
            use(backend)
            ready[:] = [prepare(n_labels, np.random.default_rng(0))]
            # Compiles the kernels.
            ready[0]()

        @wraps(prepare)
        def benchmark(_backend, _labels):
            ready[0]()

        # asv checks the parameters against the signature.
        benchmark.__signature__ = signature(benchmark, follow_wrapped=False)
        benchmark.setup, benchmark.timeout = setup, 300
        benchmark.params, benchmark.param_names = (BACKENDS, labels), ("backend", "labels")
        benchmark.rounds, benchmark.repeat = 1, (1, 5, 1.0)
        return benchmark

    return decorate
