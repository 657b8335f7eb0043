"""Parsed cells, and their conversion to numbers and to text."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lrabstain._missing import MISSING
from lrabstain._types import Array, Bools, Floats, Ints
from lrabstain.datasets.names import shown, tidy
from lrabstain.datasets.source import FormatError, Source

_NUMBER = re.compile(r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|inf|infinity)", re.I | re.A)
# Also with a currency, a per cent sign or grouped digits: meant as a number, not as a category.
_NUMBER_LIKE = re.compile(r"[-+\u2212($€£¥\s]*\d(?:[\d.,'\u2019\s]*\d)?(?:[eE][-+]?\d+)?[%$€£)\s]*")
_SWAP_MARKS = str.maketrans(",.", ".,")


class Texts(NamedTuple):
    """A column whose row r holds `values[codes[r]]`. Values are in order of first appearance."""

    codes: Ints
    values: list[str]

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))

    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.values))


@dataclass(frozen=True)
class Table:
    """Columns of floats, or of strings where they are not known to be numbers."""

    source: Source
    names: list[str]
    cells: list[Array]
    line_of: Callable[[int], int]
    decimal: str = "."

    def __len__(self) -> int:
        return len(self.cells[0])

    def error(self, row: int, message: str) -> FormatError:
        return self.source.error(self.line_of(row), message)

    def refuse(self, column: int, bad: Bools, rule: str) -> None:
        """Raise an error that shows the first `bad` cell of a column, if there is one."""
        if bad.any():
            row = int(np.argmax(bad))
            cell = self.cells[column][row]
            held = shown(cell.strip()) if isinstance(cell, str) else f"{cell:g}"
            raise self.error(row, f"column {shown(self.names[column])} holds {held}, {rule}")

    def texts(self, column: int) -> Texts:
        """Return a column of strings, tidied."""
        codes, values = pd.factorize(self.cells[column])
        merged, tidied = pd.factorize(np.array([tidy(value) for value in values], object))
        return Texts(merged[codes], tidied.tolist())

    def filled(self, column: int) -> Bools:
        """Say which of a column's cells are not empty."""
        if self.cells[column].dtype.kind == "f":
            return ~np.isnan(self.cells[column])
        codes, values = self.texts(column)
        return np.array(list(map(bool, values)))[codes]

    def is_numeric(self, column: int) -> bool:
        """Say whether at least half of a column's filled cells are meant as numbers."""
        if self.cells[column].dtype.kind == "f":
            return True
        texts = self.texts(column)
        votes = [
            0 if v in MISSING else 1 if _NUMBER.fullmatch(v) or _NUMBER_LIKE.fullmatch(v) else -1
            for v in texts.values
        ]
        return bool(texts.counts() @ np.array(votes) >= 0)

    def numbers(self, column: int, cure: str = "") -> Floats:
        """Return a column as finite numbers, with NaN where one is missing."""
        numbers: Any = self.cells[column]
        if numbers.dtype.kind != "f":
            codes, values = self.texts(column)
            if self.decimal == ",":
                values = [value.translate(_SWAP_MARKS) for value in values]
            numbers = np.array([float(v) if _NUMBER.fullmatch(v) else np.nan for v in values])
            bad = np.isnan(numbers) & np.array([value not in MISSING for value in values])
            if bad.any() and _NUMBER_LIKE.fullmatch(values[np.argmax(bad)]):
                cure = (
                    f" Write plain digits, with {self.decimal!r} or the mark in `decimal=`.{cure}"
                )
            self.refuse(column, bad[codes], f"which is not a number.{cure}")
            numbers = numbers[codes]
        self.refuse(column, np.isinf(numbers), "which is not finite. Correct it or leave it empty.")
        return numbers
