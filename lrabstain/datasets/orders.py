"""Orders written as text, such as `b>a=c`, and their conversion to ranks."""

from __future__ import annotations

import re
import string
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, takewhile
from typing import TypeAlias

import numpy as np

from lrabstain._backend import allocate
from lrabstain._missing import MISSING
from lrabstain._types import Floats
from lrabstain.datasets.names import listing, look_alikes, natural_order, shown, tidy
from lrabstain.datasets.source import FormatError
from lrabstain.datasets.table import Table

# Groups of tied labels, from best to worst.
Order: TypeAlias = list[list[str]]
Blame: TypeAlias = Callable[[int, str], FormatError]

MOST_LABELS = 100_000
DECLARE = "If it is right, list all the labels with `labels=`."
_MARKS = re.compile(r"""[=~{}"']""")


class OrderSyntax:
    """Splits an order into its labels. Marks inside quotes or a declared label are plain text."""

    def __init__(self, declared: Sequence[str]) -> None:
        marked = sorted((name for name in declared if re.search("[>=~{},]", name)), key=len)
        whole = "|".join([*map(re.escape, reversed(marked)), "(?!)"])
        start = (
            rf"""\s*(?:({whole})(?=\s*(?:[>=~,}}]|$))|"([^"]+)"|'([^']+)'(?=\s*(?:[>=~,}}]|$))"""
        )
        self._label = re.compile(start + r"|(=?[^>=~{}\s][^>=~{}]*))\s*")
        self._braced_label = re.compile(start + r"|(=?[^>=~{},\s][^>=~{},]*))\s*")
        self._splits_plainly = not marked
        self._declared = set(declared)

    def split(self, text: str) -> Order | None:
        """Return the groups of an order; None if it is malformed."""
        if text in MISSING and text not in self._declared:
            return []
        if self._splits_plainly and not _MARKS.search(text):
            order = [[name.strip()] for name in text.split(">")]
            return None if [""] in order else order
        order, at = [], 0
        while True:
            while text[at : at + 1].isspace():
                at += 1
            braced = text.startswith("{", at) and not self._label.match(text, at)
            label, ties = (self._braced_label, ",=~") if braced else (self._label, "=~")
            order.append([])
            at += braced
            while True:
                if not (match := label.match(text, at)):
                    return None
                order[-1].append("".join(match.groups("")).strip())
                mark, at = text[match.end() : match.end() + 1], match.end() + 1
                if not mark or mark not in ties:
                    break
            if braced:
                if mark != "}":
                    return None
                while text[at : at + 1].isspace():
                    at += 1
                mark, at = text[at : at + 1], at + 1
            if mark != ">":
                return None if mark or "" in chain(*order) else order


def read_orders(
    table: Table, column: int, declared: Sequence[str]
) -> tuple[Floats, tuple[str, ...]]:
    """Return the ranks and the label names of a column of orders."""
    texts = table.texts(column)

    def blame(code: int, fault: str) -> FormatError:
        return table.error(texts.first_row(code), f"the order {shown(texts.values[code])} {fault}")

    syntax, orders = OrderSyntax(declared), []
    for code, text in enumerate(texts.values):
        if (order := syntax.split(text)) is None:
            raise blame(
                code,
                "is malformed or cut off. Write it like b>a=c, and quote a label that holds "
                "one of >=~{}.",
            )
        orders.append(order)
    if not declared and all(len([*chain(*order)]) < 2 for order in orders):
        raise blame(
            0,
            "has no '>', and nor has any other. Write the labels from best to worst, like b>a>c. "
            "Ranks need a column per label.",
        )
    written = set(chain.from_iterable(chain.from_iterable(orders)))
    if _joins_letters(written, declared):
        orders = [[list("".join(group)) for group in order] for order in orders]
        written = set("".join(written))
    labels = tuple(declared or natural_order(written))
    if not declared:
        _refuse_slips(orders, texts.counts().tolist(), labels, blame)
        if table.source.unfinished and column == len(table.names) - 1:
            last = texts.codes[-1]
            others = (order for code, order in enumerate(orders) if code != last)
            if orders[last] and texts.counts()[last] == 1:
                refuse_cut_name(table, orders[last][-1][-1], {*chain(*chain(*others))})
    distinct = ranks_of(orders, {name: j for j, name in enumerate(labels)}, blame)
    ranks = allocate((len(table), len(labels)))
    return np.take(distinct, texts.codes, axis=0, out=ranks, mode="clip"), labels


def ranks_of(orders: Sequence[Order], index: dict[str, int], blame: Blame) -> Floats:
    """Rank each order's groups 1, 2, ...; a label that it does not list is NaN."""
    if len(index) > MOST_LABELS:
        raise blame(0, f"is one of a set with {len(index):,} labels; {MOST_LABELS:,} is the limit.")
    groups = list(chain.from_iterable(orders))
    names = list(chain.from_iterable(groups))
    lengths = np.fromiter(map(len, orders), np.int64)
    sizes = np.fromiter(map(len, groups), np.int64)
    row = np.repeat(np.arange(len(orders)), lengths)
    place = np.arange(1, len(groups) + 1) - (np.cumsum(lengths) - lengths)[row]
    row, place = np.repeat(row, sizes), np.repeat(place, sizes)
    label = np.fromiter((index.get(name, -1) for name in names), np.int64, len(names))

    ranks = allocate((len(orders), len(index)))
    ranks.fill(np.nan)
    if (unknown := label < 0).any():
        entry = np.argmax(unknown)
        fault = (
            f"lists the unknown label {shown(names[entry])}. The labels are {listing([*index])}."
        )
        raise blame(row[entry], fault)
    # Of two entries for one cell, only one can read its own number back.
    ranks[row, label] = entries = np.arange(len(names))
    if (twice := ranks[row, label] != entries).any():
        entry = np.argmax(twice)
        raise blame(row[entry], f"lists {shown(names[entry])} twice.")
    ranks[row, label] = place
    return ranks


def declared_labels(names: Sequence[str]) -> tuple[str, ...]:
    """Return the labels that the caller lists, one by one or in one string with commas."""
    labels = tuple(map(tidy, names[0].split(",") if len(names) == 1 else names))
    if len(set(labels)) < len(labels) or "" in labels:
        raise ValueError(f"`labels=` must list distinct names, not {listing(labels)}.")
    return labels


def refuse_cut_name(table: Table, last: str, others: set[str]) -> None:
    """Refuse an unfinished file whose last word is only the start of one of its labels."""
    if last not in others and any(name.startswith(last) for name in others):
        raise cut_off(table, f"{shown(last)} is only the start of a label")


def cut_off(table: Table, sign: str) -> FormatError:
    """Return the error for a file that shows a `sign` of ending inside its last cell."""
    return table.error(
        len(table) - 1,
        f"the file seems cut off: {sign}. If the row is whole, end it with a line break.",
    )


def _joins_letters(written: set[str], declared: Sequence[str]) -> bool:
    """Say whether labels are single letters, and `abc` ties three of them."""
    if declared:
        return all(len(name) == 1 and name.isalpha() for name in declared)
    alone = {name for name in written if len(name) == 1 and name.isalpha()}
    used = set("".join(written))
    # A label that is always tied never stands alone, but such files count their labels a, b, c, ...
    counted = alone.union(takewhile(used.__contains__, string.ascii_lowercase))
    joined = [
        set(name) <= alone or (set(name) <= counted and list(name) == sorted(set(name)))
        for name in written - alone
    ]
    return 2 * sum(joined) > len(joined)


def _refuse_slips(
    orders: list[Order], counts: list[int], labels: Sequence[str], blame: Blame
) -> None:
    """Where nothing declares the labels, refuse those that look like slips of the hand."""
    label_sets: Counter[frozenset[str]] = Counter()
    for order, count in zip(orders, counts, strict=True):
        label_sets[frozenset(chain(*order))] += count
    uses: Counter[str] = Counter()
    for names, count in label_sets.items():
        uses.update(dict.fromkeys(names, count))

    def slip(name: str, fault: str) -> FormatError:
        code = next(code for code, order in enumerate(orders) if name in chain(*order))
        return blame(code, f"lists {shown(name)}, {fault}. {DECLARE}")

    if pair := look_alikes(labels):
        rare, common = sorted(pair, key=uses.__getitem__)
        raise slip(rare, f"which other rows spell {shown(common)}")
    for name in labels:
        parts = re.findall(r"[^,;<=|/\s]+", name)
        if parts and parts != [name] and all(part in uses for part in parts):
            raise slip(name, "which is made of other labels. A tie is written a=b")
    usual, n_usual = label_sets.most_common(1)[0]
    if n_usual >= 2 and 2 * n_usual > sum(counts) and usual:
        for name in labels:
            if name not in usual and uses[name] <= max(1, n_usual // 100):
                raise slip(
                    name, f"an unknown label: most rows rank {listing(natural_order(usual))}"
                )
