"""Delimited text: finding the header and the separator, and parsing the rows below them."""

from __future__ import annotations

import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile, islice
from typing import Any

import numpy as np
import pandas as pd

from lrabstain._types import Array
from lrabstain.datasets.names import MISSING, folded, shown, tidy
from lrabstain.datasets.source import FormatError, Source
from lrabstain.datasets.table import Table

_ROWS_ABOVE_HEADER = 100
_SAMPLE_CELLS = 20_000
_KEBI_TYPES = {"DOUBLE", "NUMERIC", "INTEGER", "REAL", "NOMINAL", "STRING"}
_TOTALS = {"total", "totals", "grand total", "sum"}
_FRACTION = re.compile(r"[-+]?\d*([.,])\d+(?:[eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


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
        return dropwhile(lambda row: {cell.strip() for cell in row[1]} <= _KEBI_TYPES, below)

    def line_of(self, row: int) -> int:
        return next(islice(self.rows(), row, None), (self.line,))[0]


def find_header(
    source: Source, is_header: Callable[[list[str]], bool], separator: str | None
) -> Header:
    """Find the first row that passes for the header under some separator; else the likeliest.

    Looking for known names is surer than `csv.Sniffer`, which titles and decimal commas mislead.
    """
    rows = []
    for candidate in separator or "\t;,| ":
        # The wrong separator can make a cell too long for the csv module.
        with suppress(FormatError):
            for line, cells in islice(source.records(candidate), _ROWS_ABOVE_HEADER + 1):
                # NumPy writes the header as a comment.
                names = [tidy(cell) for cell in (cells[0].removeprefix("# "), *cells[1:])]
                rows.append(Header(source, candidate, line, names))
    if not rows:
        raise source.error(None, "there is no header. The first row must name the columns.")

    def promise(row: Header) -> tuple[bool, bool, bool, int]:
        # A title may be the word "Ranking", or have it among its words.
        several, words = sum(map(bool, row.names)) > 1, row.separator == " "
        return not words, several, len(row.names) == 1, -row.line if several or words else row.line

    if found := [row for row in rows if is_header(row.names)]:
        return max(found, key=promise)
    return max(rows, key=lambda row: (row.separator != " ", len(row.names), -row.line))


def parse_rows(header: Header, text_columns: Collection[int], decimal: str | None) -> Table:
    """Parse the rows below a header. The `text_columns` are never taken for numbers."""
    for name, count in Counter(filter(None, header.names)).items():
        if count > 1:
            raise header.error(f"{count} columns are named {shown(name)}. Rename all but one.")
    sample = list(islice(header.rows(), 2 + _SAMPLE_CELLS // len(header.names)))
    if not sample:
        raise header.error("there are no rows below the header.")
    first_line, first_cells = sample[0]
    # Separators may trail the header, the rows or both.
    named = max((column + 1 for column, name in enumerate(header.names) if name), default=1)
    trailing = len(first_cells) >= named and not "".join(first_cells[named:]).strip()
    alike = all(len(cells) == len(first_cells) for _, cells in sample)
    width = len(first_cells) if trailing and alike else len(header.names)
    _check_widths(header, iter(sample), width)

    heads = zip(*(cells for _, cells in sample), strict=True)
    guessed = {
        c: {*map(str.strip, cells)} for c, cells in enumerate(heads) if c not in text_columns
    }
    decimal = decimal or _decimal_mark(header, set().union(*guessed.values()))
    number = re.compile(rf"[-+\d{decimal}][-+\deE{decimal}]*")
    numeric = {c for c, cells in guessed.items() if all(map(number.fullmatch, cells - MISSING))}
    cells = _parse(header, first_line, width, numeric, decimal)
    names = (header.names + [""] * width)[:width]
    table = Table(header.source, names, cells, header.line_of, decimal)
    _refuse_totals(table)
    return table


def _decimal_mark(header: Header, cells: set[str]) -> str:
    fractions = [match for cell in sorted(cells) if (match := _FRACTION.fullmatch(cell))]
    sure = Counter(match[1] for match in fractions if not _MAYBE_THOUSANDS.fullmatch(match[0]))
    doubtful = [match[0] for match in fractions if match[1] == "," or header.separator == ";"]
    if doubtful and not sure:
        line = next(line for line, row in header.rows() if doubtful[0] in map(str.strip, row))
        raise header.source.error(
            line,
            f"{shown(doubtful[0])} may be a fraction or a number of thousands. "
            "Give the decimal mark with `decimal=`.",
        )
    return "," if sure[","] > sure["."] else "."


def _parse(
    header: Header, first_line: int, width: int, numeric: set[int], decimal: str
) -> list[Array]:
    separator, text = header.separator, header.source.text
    start = sum(map(len, islice(header.source.lines(), first_line - 1)))
    blank_row = rf'\n(?:[ \t{re.escape(separator)}]|""(?!"))*(?=\n)'
    body = re.sub(blank_row.encode(), b"", text[start:].encode(errors="replace"))

    def read(floats: set[int]) -> Any:
        return pd.read_csv(
            io.BytesIO(body),
            sep=separator,
            header=None,
            dtype={column: float if column in floats else object for column in range(width)},
            na_values=dict.fromkeys(floats, MISSING),
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            decimal=decimal,
        )

    try:
        try:
            frame = read(numeric)
        except pd.errors.ParserError:
            raise
        except ValueError:
            # Some cell below the sample is no number. `Table.numbers` will say which.
            frame = read(numeric := set())
    except ValueError:
        line = _check_widths(header, header.rows(), width)
        raise header.source.error(line, "a quote is not closed. Is the file cut off?") from None
    cells = [frame[column].to_numpy() for column in frame]
    # pandas pads a short row silently. Counting all separators is the quick way to notice.
    texts = (cells[column] for column in range(len(cells)) if column not in numeric)
    quoted = sum("".join(column).count(separator) for column in texts) if b'"' in body else 0
    if body.count(separator.encode()) != len(frame) * (width - 1) + quoted:
        _check_widths(header, header.rows(), width)
    return cells


def _check_widths(header: Header, rows: Iterator[tuple[int, list[str]]], width: int) -> int:
    """Refuse a row that is too short or too long; return the last row's line."""
    line = header.line
    for line, cells in rows:
        if len(cells) != width:
            cure = (
                "Is it cut off, or is a quote not closed? A missing value needs an empty cell."
                if len(cells) < width
                else f"Name every column, and quote a cell that holds {header.separator!r}."
            )
            raise header.source.error(
                line, f"the row has {len(cells)} cells, but the table has {width} columns. {cure}"
            )
    return line


def _refuse_totals(table: Table) -> None:
    first = table.cells[0]
    is_total = isinstance(first[-1], str) and folded(first[-1]).rstrip(":") in _TOTALS
    if is_total and np.count_nonzero(first == first[-1]) == 1:
        raise table.error(len(table) - 1, f"{shown(first[-1])} starts a row of totals. Remove it.")
