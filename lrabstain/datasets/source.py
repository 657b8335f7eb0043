"""A file's text, and errors that point into it."""

from __future__ import annotations

import codecs
import csv
import io
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TextIO

import numpy as np


class FormatError(ValueError):
    """A file is malformed, or can be read in more than one way.

    Attributes
    ----------
    line
        The 1-based line at fault; None if the fault has no one place.
    """

    line: int | None = None


class Source:
    """A file that is known to be text. It is read in passes, so that it is never all in memory.

    `unfinished` says that its last line has no line break, so it may have been cut off.
    `is_plain` says that it is a regular file in UTF-8, with LF or CRLF and without quotes.
    """

    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self._passes = path, ExitStack()
        # A pipe can be read only once.
        self._piped = None if path.is_file() else path.read_bytes()
        try:
            name = codecs.lookup(encoding).name
            self._encoding = "utf-8-sig" if name == "utf-8" else name
            ending, has_content, self.has_quotes = "", False, False
            with self.open() as text:
                while piece := text.read(1 << 18):
                    ending, has_content = piece[-1], has_content or not piece.isspace()
                    self.has_quotes |= '"' in piece
                    # pandas would silently end a cell at a NUL.
                    if "\0" in piece:
                        raise UnicodeError
                # After a blank line that ends in a lone CR, pandas would drop a separator.
                usual_ends = text.newlines in ("\n", "\r\n")
        except LookupError:
            raise ValueError(f"There is no text encoding {encoding!r}.") from None
        except UnicodeError:
            with self.open(errors="replace") as text:
                bad = (k for k, line in enumerate(text, 1) if "\0" in line or "\ufffd" in line)
                raise self.error(
                    next(bad, None),
                    f"this is not {encoding} text. Save the file as CSV in UTF-8, or give its "
                    "`encoding=`, such as cp1252 or utf-16.",
                ) from None
        if not has_content:
            raise self.error(None, "the file is empty.")
        self.unfinished = ending != "\n"
        self.is_plain = name == "utf-8" and usual_ends and not (self._piped or self.has_quotes)

    def count(self, mark: str) -> int:
        """Count an ASCII character in a plain file."""
        with self.path.open("rb") as raw:
            pieces = (
                np.frombuffer(piece, np.uint8) for piece in iter(partial(raw.read, 1 << 18), b"")
            )
            return sum(int(np.count_nonzero(piece == ord(mark))) for piece in pieces)

    def open(self, errors: str = "strict") -> TextIO:
        raw = self.path.open("rb") if self._piped is None else io.BytesIO(self._piped)
        return self._passes.enter_context(io.TextIOWrapper(raw, self._encoding, errors))

    def close(self) -> None:
        """End the passes that an error left halfway."""
        self._passes.close()

    def error(self, line: int | None, message: str) -> FormatError:
        error = FormatError(f"{self.path}{f', line {line}' if line else ''}: {message}")
        error.line = line
        return error

    def lines(self) -> Iterator[str]:
        with self.open() as text:
            yield from text

    def last_line(self) -> int:
        return sum(1 for _ in self.lines())

    def records(self, separator: str) -> Iterator[tuple[int, list[str]]]:
        """Yield the line number and the cells of each row that is not blank."""
        reader = csv.reader(self.lines(), delimiter=separator, skipinitialspace=True)
        first = 1
        try:
            for cells in reader:
                if "".join(cells).strip(" \t"):
                    yield first, cells
                first = reader.line_num + 1
        except csv.Error as error:
            raise self.error(first, f"{error}. Look for a quote that is not closed.") from None
