"""Builds the C backend and lists the packages. Everything else is declared in pyproject.toml."""

import sysconfig

from setuptools import find_packages, setup

# Free-threaded Python has no stable ABI.
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")

setup(
    # The C sources are installed too, for `get_include()`.
    packages=[*find_packages(include=["lrabstain*"]), "lrabstain.csrc"],
    package_dir={"lrabstain.csrc": "csrc"},
    package_data={"lrabstain": ["py.typed"], "lrabstain.csrc": ["*.c", "*.h", "Makefile"]},
    cffi_modules=["build_csrc.py:builder"],
    options={"bdist_wheel": {"py_limited_api": "cp310"}} if STABLE_ABI else {},
)
