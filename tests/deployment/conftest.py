"""Tests of real installs, compilers and clusters. `.ci/run` installs what they need."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CLEAN = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("LRABSTAIN_", "PYTHON", "VIRTUAL_ENV"))
}


def run(*command, cwd=None, **environment):
    """Run a command without this process's lrabstain settings, and return what it printed."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=CLEAN | environment,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def uv(*arguments, **options):
    return run(sys.executable, "-m", "uv", *arguments, **options)


def environment_with(folder, *requirements, python=sys.executable, **settings):
    """Make a clean environment outside the checkout, and return its interpreter."""
    uv("venv", "--python", python, folder, cwd=folder.parent)
    interpreter = folder / "bin" / "python"
    uv("pip", "install", "--python", interpreter, *requirements, cwd=folder, **settings)
    return interpreter


def copy_of_checkout(folder):
    for name in run(
        "git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT
    ).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


@pytest.fixture(scope="session")
def dist(tmp_path_factory):
    """The sdist, and the wheel built from it."""
    source = copy_of_checkout(tmp_path_factory.mktemp("source"))
    uv("build", "--python", sys.executable, cwd=source, LRABSTAIN_REQUIRE_C="1")
    return {"sdist": next(source.glob("dist/*.tar.gz")), "wheel": next(source.glob("dist/*.whl"))}


@pytest.fixture(scope="session")
def installed(dist, tmp_path_factory):
    """An interpreter with the wheel and Numba."""
    # Copies, since a test changes permissions, and links would change uv's cache too.
    requirements = "--link-mode=copy", "--compile-bytecode", dist["wheel"], "numba"
    return environment_with(tmp_path_factory.mktemp("installed") / "env", *requirements)
