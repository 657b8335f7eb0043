"""Where results go: standard output or whole files, with notes and progress on standard error."""

from __future__ import annotations

import json
import math
import os
import re
import shutil
import signal
import sys
import threading
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

_PICTURES = (".png", ".svg", ".pdf")


def note(message: str) -> None:
    """Write one line to standard error."""
    # With standard error closed, `print` would write among the results.
    if sys.stderr is not None:
        print("lrabstain:", printable(" ".join(message.splitlines())), file=sys.stderr)


def progress(items: Iterable[Any], total: int, label: str) -> Any:
    """Show a bar while `items` are consumed, if standard error is a terminal."""
    from tqdm import tqdm

    return tqdm(items, label, total, leave=False, disable=True if sys.stderr is None else None)


def check_destinations(
    text: Path | None, pictures: Sequence[Path | None], inputs: Sequence[str | Path]
) -> None:
    """Refuse, before the work starts, files that cannot be written or would destroy data."""
    taken = {os.path.realpath(path) for path in inputs}
    for path in filter(None, [text, *pictures]):
        if path.is_dir() or not path.parent.is_dir():
            raise ValueError(f"{path} cannot be written: give a file in a folder that exists.")
        if os.path.realpath(path) in taken:
            raise ValueError(f"{path} is already an input or an output. Choose another name.")
        taken.add(os.path.realpath(path))
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise ValueError(f"{path} cannot be written: permission is denied.")
    for path in filter(None, pictures):
        if path.suffix.lower() not in _PICTURES:
            raise ValueError(f"{path} must end in one of {', '.join(_PICTURES)}.")
        import lrabstain.plots  # noqa: F401, I001
        import matplotlib

        matplotlib.use("agg")


@contextmanager
def _ending_cleanly() -> Iterator[None]:
    """Turn the signals that would kill the process into an exit that unwinds."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    with ExitStack() as undo:
        for number in numbers if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, lambda number, _: sys.exit(128 + number))
                undo.callback(signal.signal, number, signal.SIG_DFL)
        yield


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` only once it is complete."""
    if path.exists() and not path.is_file():
        yield path  # A pipe or a device cannot be replaced.
        return
    target = path.resolve()
    with _ending_cleanly(), TemporaryDirectory(dir=target.parent, prefix=".lrabstain-") as folder:
        yield (draft := Path(folder, path.name))
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def _open_descriptor(path: Path) -> int | None:
    """Find the descriptor by which this process already writes to a file, such as a job's log."""
    if sys.platform == "win32" or not path.exists() or not os.path.isdir("/dev/fd"):
        return None
    import fcntl

    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            writes = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
            if writes and os.path.samestat(os.fstat(descriptor), path.stat()):
                return descriptor
    return None


@contextmanager
def text_output(path: Path | None) -> Iterator[TextIO]:
    """Yield standard output, a stream that is open, or a file that appears once it is complete."""
    if path is None:
        yield sys.stdout
        return
    with ExitStack() as stack:
        descriptor = _open_descriptor(path)
        target = stack.enter_context(whole_file(path)) if descriptor is None else os.dup(descriptor)
        with open(target, "w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            yield file


def save_picture(ax: Any, path: Path) -> None:
    """Write the figure of some axes, and close it."""
    from matplotlib import pyplot

    with whole_file(path) as draft:
        ax.figure.savefig(draft, dpi=150)
    pyplot.close(ax.figure)


def as_json(value: Any) -> str:
    """Return one line of JSON."""
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def finite(value: float) -> float | None:
    """Return a number that JSON can hold, or None."""
    return float(value) if math.isfinite(value) else None


def printable(text: str) -> str:
    """Spell out the control characters, which a terminal would obey, and a name's stray bytes."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: repr(match[0])[1:-1], text)


def spreadsheet_text(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula and not re.fullmatch(r"-[0-9]+", cell) else cell


def quoted(label: str) -> str:
    """Quote a label, as JSON does, if it could be mistaken for the marks around it or a formula."""
    return label if re.fullmatch(r"\w[\w .()/&'-]*", label) else printable(as_json(label))


def aligned(rows: Sequence[Sequence[str]], alignments: str) -> list[str]:
    """Lay out a table whose columns are each aligned to the left, `<`, or to the right, `>`."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, alignment: str) -> str:
        return f"{cell:{alignment}{width + len(cell) - _width(cell)}}"

    return ["  ".join(map(padded, row, widths, alignments)).rstrip() for row in rows]


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))
