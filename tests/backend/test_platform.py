"""What the operating system and other libraries may do around a call."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

import lrabstain as lr
from lrabstain._backend import cgroups, threads

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def python(code, **environment):
    settings = {k: v for k, v in os.environ.items() if not k.endswith(("_BACKEND", "_NUM_THREADS"))}
    command = sys.executable, "-c", code
    done = subprocess.run(
        command, env=settings | environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.skipif(not find_spec("lrabstain._backend._csrc"), reason="needs the C backend")
@pytest.mark.parametrize("fault", ["switched off", "broken"])
def test_c_stands_in_for_a_numba_that_cannot_compile(fault, tmp_path):
    (tmp_path / "llvmlite.py").write_text("raise OSError('cannot load libllvmlite.so')")
    setting = {"PYTHONPATH": str(tmp_path)} if fault == "broken" else {"NUMBA_DISABLE_JIT": "1"}
    code = "import lrabstain as lr; print(lr.PlackettLuce([3, 1]).pairwise()[0, 1], lr.backend())"
    assert python(code, **setting) == ["0.75", "c"]


OVERLAPPING = """
import os, signal, threading, time
import lrabstain as lr
from threadpoolctl import threadpool_info, threadpool_limits
def blas():
    return max(p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas")
class Waiting(lr.LinearRanker):
    def _scores(self, X):
        self.inside.set()
        self.go_on.wait()
        return super()._scores(X)
def started():
    model, done = Waiting(1).fit([[0], [1]], [[1, 2], [2, 1]]), threading.Event()
    model.inside, model.go_on = threading.Event(), threading.Event()
    # The thread lives on, as a pool's does.
    work = lambda: (model.predict([[0]]), done.set(), time.sleep(99))
    threading.Thread(target=work, daemon=True).start()
    model.inside.wait()
    return lambda: (model.go_on.set(), done.wait())
"""


def test_calls_that_overlap_on_threads_hand_back_the_blas_threads():
    code = f"{OVERLAPPING}\nbefore = blas(); first, second = started(), started()"
    assert python(
        f"{code}\nfirst(); during = blas(); second(); print(during, blas() == before)"
    ) == ["1", "True"]


@linux
def test_a_fork_beside_a_predicting_thread_runs():
    code = """
before, model = blas(), lr.LinearRanker(1).fit([[0], [1]], [[1, 2], [2, 1]])
def predict():
    while True:
        model.predict([[0]])
threading.Thread(target=predict, daemon=True).start()
for _ in range(25):
    if not os.fork():
        signal.alarm(5)
        model.predict([[0]])
        os._exit(blas() != before)
    assert os.wait()[1] == 0
print("ran", flush=True)
os._exit(0)
"""
    assert python(OVERLAPPING + code) == ["ran"]


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/job/step",
            {
                "job/cpu.max": "250000 100000",
                "job/step/cpu.max": "max 100000",
                "job/memory.max": "999",
            },
        ),
        (
            "4:cpu,memory:/job",
            {
                "cpu,memory/job/cpu.cfs_quota_us": "250000",
                "cpu,memory/job/cpu.cfs_period_us": "100000",
                "cpu,memory/job/memory.limit_in_bytes": "999",
                "cpu,memory/cpu.cfs_quota_us": "-1",
                "cpu,memory/cpu.cfs_period_us": "100000",
            },
        ),
    ],
    ids=["nested", "mounted together"],
)
def test_control_groups_limit_threads_and_memory(membership, files, tmp_path, monkeypatch):
    for name, text in (files | {"cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(cgroups, "ROOT", str(tmp_path))
    monkeypatch.setattr(cgroups, "MEMBERSHIP", str(tmp_path / "cgroup"))
    assert threads._usable_cpus.__wrapped__(64) == 3
    assert list(cgroups.memory_limits()) == [999]


@pytest.mark.skipif(not (shutil.which("make") and shutil.which("cc")), reason="needs make and cc")
def test_make_builds_in_a_path_with_a_space(tmp_path):
    sources = tmp_path / "my sources"
    sources.mkdir()
    for name in "Makefile", "lrabstain.h", "machine.h", "laplacian.c":
        shutil.copy(Path(lr.get_include(), name), sources)
    subprocess.run(["make", "-s", "-f", sources / "Makefile"], cwd=tmp_path, check=True)
    assert b"lr_solve_laplacian" in (tmp_path / "liblrabstain.a").read_bytes()


@pytest.mark.parametrize("function", [lr.transitive_closure, lr.make_transitive])
@pytest.mark.parametrize("shift", [-1, 0, 1])
def test_an_output_may_overlap_the_input(function, shift, rng):
    memory = rng.random((3002, 6, 6))
    memory = memory < 0.2 if function is lr.transitive_closure else memory
    given = memory[1:-1]
    expected = function(given)
    assert_array_equal(function(given, out=memory[1 + shift :][:3000]), expected)
