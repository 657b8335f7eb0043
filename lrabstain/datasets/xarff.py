"""WEKA-LR's .xarff: ARFF with an attribute of type RANKING, which ARFF libraries refuse."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from lrabstain.datasets.features import Chooser, Roles
from lrabstain.datasets.layouts import assemble, refuse_cut_ranking
from lrabstain.datasets.names import shown, tidy
from lrabstain.datasets.options import Options
from lrabstain.datasets.orders import read_orders
from lrabstain.datasets.record import Dataset
from lrabstain.datasets.source import Source
from lrabstain.datasets.table import Table

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_VALUE = re.compile(rf"""\s*(?:({_QUOTED})\s*|((?:[^'",\s][^,]*)?))(?:(,)|$)""")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\w*)\s*(?:\{{(.*)\}})?(.*)", re.I)
_NUMERIC = ("numeric", "real", "integer")


class Attribute(NamedTuple):
    name: str
    kind: str
    values: list[str]


def read_xarff(source: Source, options: Options) -> Dataset:
    """Read features of the declared types, and the orders of the declared labels."""
    table, attributes = parse_xarff(source)
    rankings = [column for column, a in enumerate(attributes) if a.kind == "ranking"]
    if len(rankings) != 1:
        raise source.error(
            None, f"one attribute must be like `L RANKING {{a,b,c}}`, but {len(rankings)} are."
        )
    ranks, labels = read_orders(table, rankings[0], attributes[rankings[0]].values)
    refuse_cut_ranking(table, ranks)
    roles = Roles(Chooser(source, None, table.names), rankings, options)
    for column, attribute in enumerate(attributes):
        if attribute.kind in _NUMERIC and column not in roles.text_columns:
            table.cells[column] = table.numbers(column, " Its attribute is declared numeric.")
    declared = {column: a.values for column, a in enumerate(attributes) if a.kind == "nominal"}
    return assemble(ranks, labels, *roles.split(table, declared), roles.groups(table))


def parse_xarff(source: Source) -> tuple[Table, list[Attribute]]:
    """Return a file's cells, as text, and its attributes."""
    stripped = enumerate(map(str.strip, source.lines()), 1)
    content = ((line, text) for line, text in stripped if text and not text.startswith("%"))
    attributes: dict[str, Attribute] = {}
    for line, text in content:
        if (keyword := text.split()[0].lower()) == "@data":
            break
        if keyword != "@relation":
            attribute = _attribute(source, line, text)
            if attributes.setdefault(attribute.name, attribute) is not attribute:
                raise source.error(line, f"a second attribute is named {shown(attribute.name)}.")
    lines, rows = [], []
    for line, text in content:
        lines.append(line)
        rows.append(_values(source, line, text))
        if text.startswith("{") and text.endswith("}"):
            raise source.error(line, "this is a sparse row. Write out all of its values.")
        if len(rows[-1]) != len(attributes):
            raise source.error(
                line,
                f"the row has {len(rows[-1])} values, but {len(attributes)} attributes are "
                "declared. Is it cut off? A missing value is written ?.",
            )
    if not rows:
        raise source.error(source.last_line(), "the file ends with no rows below @data.")
    cells = list(np.array(rows, object).T)
    return Table(source, list(attributes), cells, lines.__getitem__), list(attributes.values())


def _attribute(source: Source, line: int, text: str) -> Attribute:
    match = _ATTRIBUTE.fullmatch(text)
    if match is None:
        raise source.error(line, f"{shown(text)} is none of @relation, @attribute and @data.")
    name, kind = tidy(_unquoted(match[1])), match[2].lower() or "nominal"
    values = [] if match[3] is None else [tidy(v) for v in _values(source, line, match[3])]
    known = kind in (("nominal", "ranking") if values else (*_NUMERIC, "string", "date"))
    if not (name and known) or (kind != "date" and match[4].strip()[:1] not in ("", "%")):
        raise source.error(
            line, "an attribute has a name, then NUMERIC, STRING, DATE, {a,b} or RANKING {a,b}."
        )
    if "" in values or len(set(values)) < len(values):
        raise source.error(line, f"a value of {shown(name)} is empty or is listed twice.")
    return Attribute(name, kind, values)


def _values(source: Source, line: int, text: str) -> list[str]:
    """Split at commas. The csv module cannot, since ARFF mixes both kinds of quote."""
    if "'" not in text and '"' not in text:
        return text.split(",")
    values, at = [], 0
    while match := _VALUE.match(text, at):
        values.append(_unquoted(match[1]) if match[1] else match[2])
        if not match[3]:
            return values
        at = match.end()
    raise source.error(line, "a quote is not closed, or does not enclose a whole value.")


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if re.fullmatch(_QUOTED, text) else text
