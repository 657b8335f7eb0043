"""Finds the header and the separator of delimited text."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile, islice

from lrabstain.datasets.names import tidy
from lrabstain.datasets.source import FormatError, Source

_ROWS_ABOVE_HEADER = 100
_KEBI_TYPES = {"DOUBLE", "NUMERIC", "INTEGER", "REAL", "NOMINAL", "STRING"}


@dataclass(frozen=True)
class Header:
    """The row that names a table's columns."""

    source: Source
    separator: str
    line: int
    names: list[str]

    def error(self, message: str) -> FormatError:
        return self.source.error(self.line, message)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the line number and the cells of each row of data."""
        records = self.source.records(self.separator)
        below = (row for row in records if row[0] > self.line)
        return dropwhile(lambda row: _names_types(row[1]), below)

    def line_of(self, row: int) -> int:
        return next(islice(self.rows(), row, None), (self.line,))[0]


def _names_types(cells: list[str]) -> bool:
    """Say whether a row is the one below a KEBI file's header, which gives the columns' types."""
    return sum(cell.strip() in _KEBI_TYPES for cell in cells) > max(1, len(cells) / 2)


def find_header(
    source: Source, is_header: Callable[[list[str]], bool], separator: str | None
) -> Header:
    """Find the first row that passes for the header under some separator; else the likeliest.

    Looking for known names is surer than `csv.Sniffer`, which titles and decimal commas mislead.
    """
    rows: list[Header] = []
    found: list[Header] = []
    last_line = math.inf
    for candidate in separator or "\t;,| ":
        # The wrong separator can make a cell too long for the csv module.
        with suppress(FormatError):
            for line, cells in islice(source.records(candidate), _ROWS_ABOVE_HEADER + 1):
                if line > last_line:
                    break
                # NumPy writes the header as a comment.
                names = [tidy(cell) for cell in (cells[0].removeprefix("# "), *cells[1:])]
                rows.append(Header(source, candidate, line, names))
                if is_header(names):
                    found.append(rows[-1])
                    last_line = line if sum(map(bool, names)) > 1 else last_line
    if not rows:
        raise source.error(None, "there is no header. The first row must name the columns.")
    # A title may be the word "Ranking", or have it among its words.
    if found:
        return max(found, key=lambda r: (r.separator != " ", sum(map(bool, r.names)) > 1, -r.line))
    return max(rows, key=lambda row: (row.separator != " ", len(row.names), -row.line))
