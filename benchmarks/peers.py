"""Time lrabstain beside its peers in one run, on one thread, and check that the answers agree.

A ratio is the fastest peer's time over ours, so higher is better; a miss is in bold.
"""

import argparse
from functools import partial
from time import perf_counter

import jobs
import numpy as np
from threadpoolctl import threadpool_limits

import lrabstain as lr

BACKENDS = "numba", "c"


def on(backend, call):
    def run():
        with lr.use_backend(backend):
            return best_time(call)

    return run


def best_time(call, budget=0.08):
    """Return the shortest time of as many calls as fit in the budget, and the last result."""
    times, deadline = [], perf_counter() + budget
    while not times or perf_counter() < deadline:
        start = perf_counter()
        result = call()
        times.append(perf_counter() - start)
    return min(times), result


def measure(job):
    """Take turns, so that a slow moment of the machine does not fall on one side only."""
    runs = {backend: on(backend, job.ours) for backend in BACKENDS}
    runs |= {name: partial(best_time, call) for name, call in job.peers.items()}
    times, results = {}, {}
    for _ in range(4):
        for name, run in runs.items():
            if name in BACKENDS or times.get(name, 0) < 1.5:
                seconds, results[name] = run()
                times[name] = min(seconds, times.get(name, np.inf))
    for peer in job.peers if job.agree else ():
        if not all(job.agree(results[backend], results[peer]) for backend in BACKENDS):
            raise SystemExit(f"{job.name} ({job.case}) disagrees with {peer}.")
    return times


def duration(seconds):
    unit, factor = next(
        u for u in [("s", 1), ("ms", 1e3), ("µs", 1e6)] if seconds * u[1] >= 1 or u[1] == 1e6
    )
    return f"{seconds * factor:.3g} {unit}"


def ratio(value, target):
    text = f"{value:,.0f}" if value >= 20 else f"{value:.2g}" if value < 1 else f"{value:.1f}"
    return text if value >= target else f"**{text}**"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    groups = {group.__name__: group for group in jobs.GROUPS}
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(groups)}; all by default")
    parser.add_argument("--data", help="a folder of label ranking CSV files, to race scikit-lr on")
    options = parser.parse_args()
    if options.data:
        groups["neighbors"] = lambda _rng: jobs.neighbors(options.data)
    lr.set_num_threads(1)
    threadpool_limits(1)
    print("| job | case | fastest peer | its time | Numba | C | target |")
    print("|---|---|---|--:|--:|--:|--:|")
    for name in options.groups or groups:
        for job in groups[name](np.random.default_rng(0)):
            times = measure(job)
            peer = min(job.peers, key=times.get)
            ratios = (ratio(times[peer] / times[backend], job.target) for backend in BACKENDS)
            cells = job.name, job.case, peer, duration(times[peer]), *ratios, f"{job.target:.3g}"
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
