"""A file's text, and errors that point into it."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


class FormatError(ValueError):
    """A file is malformed, or can be read in more than one way.

    Attributes
    ----------
    line
        The 1-based line at fault; None if the fault has no one place.
    """

    line: int | None = None


@dataclass(frozen=True)
class Source:
    """A file's text, with each line ended by a line feed.

    `unfinished` says that the file's last line had no line break, so it may have been cut off.
    """

    path: Path
    text: str
    unfinished: bool

    @classmethod
    def read(cls, path: Path, encoding: str) -> Source:
        empty = cls(path, "", False)
        try:
            text = path.read_text(encoding).removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            raise empty.error(
                error.object.count(b"\n", 0, error.start) + 1,
                f"this is not {encoding} text. Save the file as CSV in UTF-8, or give its "
                "`encoding=`, such as cp1252 or utf-16.",
            ) from None
        except LookupError:
            raise ValueError(f"There is no text encoding {encoding!r}.") from None
        if not text or text.isspace():
            raise empty.error(None, "the file is empty.")
        # pandas would silently end a cell at a NUL.
        if (nul := text.find("\0")) >= 0:
            raise empty.error(
                text.count("\n", 0, nul) + 1,
                "a NUL character is not text. Remove it, or give the file's `encoding=`.",
            )
        unfinished = not text.endswith("\n")
        return cls(path, text + "\n" * unfinished, unfinished)

    def error(self, line: int | None, message: str) -> FormatError:
        error = FormatError(f"{self.path}{f', line {line}' if line else ''}: {message}")
        error.line = line
        return error

    def lines(self) -> Iterator[str]:
        """Yield the lines, without copying the whole text."""
        return (match[0] for match in re.finditer(".*\n", self.text))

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
