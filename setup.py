"""Builds the C backend. Everything else is declared in pyproject.toml."""

import sysconfig

from setuptools import setup

# Free-threaded Python has no stable ABI.
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")

setup(
    cffi_modules=["build_csrc.py:builder"],
    options={"bdist_wheel": {"py_limited_api": "cp310"}} if STABLE_ABI else {},
)
