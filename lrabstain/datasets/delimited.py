"""Parses the rows below a header with pandas, and refuses what pandas would let pass."""

from __future__ import annotations

import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any, TextIO

import numpy as np
import pandas as pd

from lrabstain._missing import MISSING
from lrabstain._types import Array
from lrabstain.datasets.header import Header
from lrabstain.datasets.names import folded, shown
from lrabstain.datasets.table import Table

_SAMPLE_CELLS = 10_000
_TOTALS = {"total", "totals", "grand total", "sum"}
_FRACTION = re.compile(r"[-+]?\d*([.,])\d+(?:[eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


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
    layout = header, first_line, width, numeric, decimal
    cells = _parse_plain(*layout) or _parse(*layout)
    names = (header.names + [""] * width)[:width]
    table = Table(header.source, names, cells, header.line_of, decimal)
    _refuse_stray_cells(table, named)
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


class _Rows(io.TextIOBase):
    """Hands pandas the rows that are not blank, and counts separators while they are cached."""

    def __init__(self, text: TextIO, separator: str) -> None:
        self._text, self._separator = text, separator
        self._blank_row = re.compile(rf'\n(?![\w-])(?:[ \t{re.escape(separator)}]|""(?!"))*(?=\n)')
        self.separators = 0

    def read(self, size: int | None = -1) -> str:
        """Return the next whole lines, of about `size` characters."""
        lines = ""
        while not lines and (piece := self._text.read(size or -1) + self._text.readline()):
            # A pattern that starts with a line feed is searched for many times quicker than ^.
            ending = "" if piece.endswith("\n") else "\n"
            lines = self._blank_row.sub("", f"\n{piece}{ending}")[1:]
        codes = np.frombuffer(lines.encode(errors="replace"), np.uint8)
        self.separators += int(np.count_nonzero(codes == ord(self._separator)))
        return lines


def _read_csv(file: Any, separator: str, width: int, floats: set[int], **options: Any) -> Any:
    return pd.read_csv(
        file,
        sep=separator,
        header=None,
        dtype={column: float if column in floats else object for column in range(width)},
        na_values=dict.fromkeys(floats, MISSING),
        keep_default_na=False,
        **options,
    )


def _parse_plain(
    header: Header, first_line: int, width: int, numeric: set[int], decimal: str
) -> list[Array] | None:
    """Give pandas the path, which it reads twice as fast; None if any row needs a closer look."""
    source, separator = header.source, header.separator
    if not (numeric and source.is_plain and separator.isascii() and separator != " "):
        return None
    options = {"skiprows": first_line - 1, "decimal": decimal, "compression": None}
    try:
        frame = _read_csv(source.path.absolute(), separator, width, numeric, **options)
    except ValueError:
        return None
    cells = [frame[column].to_numpy() for column in frame]
    above = sum(line.count(separator) for line in islice(source.lines(), first_line - 1))
    if len(cells) != width or source.count(separator) - above != len(frame) * (width - 1):
        return None
    maybe_blank = np.flatnonzero(np.isnan(cells[min(numeric)]))
    for column in numeric:
        maybe_blank = maybe_blank[np.isnan(cells[column][maybe_blank])]
    return None if len(maybe_blank) else cells


def _parse(
    header: Header, first_line: int, width: int, numeric: set[int], decimal: str
) -> list[Array]:
    separator, has_quotes = header.separator, header.source.has_quotes
    # Skipping spaces slows pandas by a quarter, and cells are stripped later anyway.
    options = {"skipinitialspace": has_quotes or separator == " ", "skip_blank_lines": False}

    def read(floats: set[int]) -> tuple[Any, _Rows]:
        with header.source.open() as text:
            for _ in range(first_line - 1):
                text.readline()
            rows = _Rows(text, separator)
            return _read_csv(rows, separator, width, floats, decimal=decimal, **options), rows

    try:
        try:
            frame, rows = read(numeric)
        except ValueError:
            # Some cell below the sample may be no number. `Table.numbers` will say which.
            frame, rows = read(numeric := set())
    except ValueError:
        line = _check_widths(header, header.rows(), width)
        raise header.source.error(line, "a quote is not closed. Is the file cut off?") from None
    cells = [frame[column].to_numpy() for column in frame]
    # pandas pads a short row silently. Counting all separators is the quick way to notice.
    texts = (cells[column] for column in range(len(cells)) if column not in numeric)
    quoted = sum("".join(column).count(separator) for column in texts) if has_quotes else 0
    if rows.separators != len(frame) * (width - 1) + quoted:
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


def _refuse_stray_cells(table: Table, named: int) -> None:
    """Refuse values beyond the named columns, a second header, and a row of totals."""
    for column in range(named, len(table.names)):
        table.refuse(column, table.filled(column), "but it has no name. Name it in the header.")
    first = table.cells[0]
    # Columns of floats cannot hold a second header.
    if all(cells.dtype.kind == "O" for cells in table.cells):
        repeats = np.ones(len(table), np.bool_)
        for column in {0, named - 1}:
            codes, values = table.texts(column)
            repeats &= (np.array(values, object) == table.names[column])[codes]
        table.refuse(named - 1, repeats, "as the header does. Remove this second header.")
    is_total = isinstance(first[-1], str) and folded(first[-1]).rstrip(":") in _TOTALS
    if is_total and np.count_nonzero(first == first[-1]) == 1:
        raise table.error(len(table) - 1, f"{shown(first[-1])} starts a row of totals. Remove it.")
