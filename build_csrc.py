"""Describes the cffi extension that wraps csrc/."""

import os
import re
import sys
from pathlib import Path

from cffi import FFI

CSRC = Path("csrc")
# Fused multiply-add rounds differently, which could flip a threshold between the backends.
# Without -fno-trapping-math GCC does not vectorise loops that select between two floats.
FLAGS = ["-O3", "-ffp-contract=off", "-fno-trapping-math", "-fno-math-errno"]

header = (CSRC / "lrabstain.h").read_text(encoding="utf-8")
builder = FFI()
builder.cdef("\n".join(re.findall(r"^(?:enum|int lr_)[^;]*;", header, flags=re.MULTILINE)))
builder.set_source(
    "lrabstain._backend._csrc",
    '#include "lrabstain.h"',
    sources=sorted(path.as_posix() for path in CSRC.glob("*.c")),
    depends=sorted(path.as_posix() for path in CSRC.glob("*.h")),
    include_dirs=[str(CSRC)],
    libraries=[] if sys.platform == "win32" else ["m"],
    extra_compile_args=["/O2", "/fp:precise"] if sys.platform == "win32" else FLAGS,
    # A machine without a compiler can still install, and run on Numba.
    optional=os.environ.get("LRABSTAIN_REQUIRE_C") != "1",
)
