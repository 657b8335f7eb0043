"""PrefLib's orders: .soc, .soi, .toc and .toi."""

from __future__ import annotations

import re
from collections import Counter

import numpy as np

from lrabstain.datasets.layouts import assemble
from lrabstain.datasets.names import shown, tidy
from lrabstain.datasets.orders import MOST_LABELS, Order, ranks_of
from lrabstain.datasets.record import Dataset
from lrabstain.datasets.source import FormatError, Source

KINDS = ("soc", "soi", "toc", "toi")
# Larger counts would not be exact as floats.
_COUNT = r"[0-9]{1,15}"
_GROUP = r"(?:[0-9]+|\{\s*[0-9]+(?:\s*,\s*[0-9]+)*\s*\})"
_ROW = re.compile(rf"({_COUNT})\s*:\s*({_GROUP}(?:\s*,\s*{_GROUP})*)?")
_NAME = re.compile(r"ALTERNATIVE NAME ([0-9]+)")


def read_preflib(source: Source) -> Dataset:
    """Read each distinct order once, with its count as its weight."""
    facts: dict[str, tuple[int, str]] = {}
    lines, counts, texts = [], [], []
    for line, text in enumerate(map(str.strip, source.lines()), 1):
        if text.startswith("#"):
            key, _, value = text[1:].partition(":")
            key = " ".join(key.upper().split())
            if _NAME.fullmatch(key) and key in facts:
                raise source.error(line, f"{key} is given twice.")
            facts[key] = line, tidy(value)
        elif match := _ROW.fullmatch(text):
            lines.append(line)
            counts.append(int(match[1]))
            texts.append(match[2] or "")
        elif text:
            raise source.error(
                line,
                f"{shown(text)} is malformed or cut off. A row of PrefLib's current format is a "
                "count of up to 15 digits and an order, like 12: 3,{1,4},2.",
            )
    if not lines:
        raise source.error(source.last_line(), "the file ends before its first order.")

    def blame(row: int, fault: str) -> FormatError:
        return source.error(lines[row], f"the order {shown(texts[row])} {fault}")

    names = _alternatives(source, facts)
    orders: list[Order] = [
        [group.strip("{}").split(",") for group in re.findall(_GROUP, "".join(text.split()))]
        for text in texts
    ]
    ranks = ranks_of(orders, {number: j for j, number in enumerate(names)}, blame)
    kind = facts.get("DATA TYPE", (0, source.path.suffix[1:]))[1].lower()
    if kind not in KINDS and "DATA TYPE" in facts:
        raise source.error(facts["DATA TYPE"][0], f"the type {shown(kind)} is none of {KINDS}.")
    for row, order in enumerate(orders):
        if kind in ("soc", "toc") and sum(map(len, order)) < len(names):
            raise blame(row, f"leaves labels out, which a .{kind} file may not. Is it cut off?")
        if kind in ("soc", "soi") and any(len(group) > 1 for group in order):
            raise blame(row, f"has a tie, which a .{kind} file may not.")
    for key, found in ("NUMBER UNIQUE ORDERS", len(orders)), ("NUMBER VOTERS", sum(counts)):
        if (claimed := _number(source, facts, key)) not in (None, found):
            raise source.error(
                lines[-1],
                f"the rows up to here make {found}, but line {facts[key][0]} gives {key} as "
                f"{claimed}. Is the file cut off? If not, correct that line.",
            )
    return assemble(ranks, list(names.values()), {}, {}, np.array(counts, np.float64))


def _number(source: Source, facts: dict[str, tuple[int, str]], key: str) -> int | None:
    line, text = facts.get(key, (0, ""))
    if text and not re.fullmatch("[0-9]{1,30}", text):
        raise source.error(line, f"{key} must be a whole number, not {shown(text)}.")
    return int(text) if text else None


def _alternatives(source: Source, facts: dict[str, tuple[int, str]]) -> dict[str, str]:
    """Return each alternative's distinct name by its number."""
    matches = filter(None, map(_NAME.fullmatch, facts))
    names = {match[1]: facts[match[0]][1] or match[1] for match in matches}
    claimed = _number(source, facts, "NUMBER ALTERNATIVES")
    if claimed is not None:
        line = facts["NUMBER ALTERNATIVES"][0]
        if claimed > MOST_LABELS:
            raise source.error(line, f"{claimed:,} alternatives exceed the limit, {MOST_LABELS:,}.")
        names = names or {str(number): str(number) for number in range(1, claimed + 1)}
        if claimed != len(names):
            raise source.error(line, f"{claimed} alternatives are claimed, but {len(names)} named.")
    if not names:
        raise source.error(1, "the header must list the labels, like `# ALTERNATIVE NAME 1: Oslo`.")
    uses = Counter(names.values())
    return {
        number: names[number] if uses[names[number]] == 1 else f"{names[number]} ({number})"
        for number in sorted(names, key=lambda number: (len(number), number))
    }
