"""The three kinds of table: of ranks, of orders and of comparisons."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from lrabstain._missing import MISSING
from lrabstain._types import Bools, Floats
from lrabstain.datasets.delimited import parse_rows
from lrabstain.datasets.features import Chooser, Roles, as_features, id_cells, is_index, stacked
from lrabstain.datasets.header import find_header
from lrabstain.datasets.names import (
    Columns,
    folded,
    listing,
    look_alikes,
    natural_order,
    shown,
)
from lrabstain.datasets.options import Options
from lrabstain.datasets.orders import (
    DECLARE,
    cut_off,
    declared_labels,
    read_orders,
    refuse_cut_name,
)
from lrabstain.datasets.record import Dataset
from lrabstain.datasets.source import Source
from lrabstain.datasets.table import Table
from lrabstain.observations.comparisons import Comparisons

_ORDERS = ("ranking", "rankings", "order", "orders")


def read_table(source: Source, options: Options) -> Dataset:
    """Read delimited text, in the layout that the options or the header say."""
    header = find_header(source, lambda names: bool(_layouts(names, options)), options.separator)
    choose = Chooser(source, header.line, header.names)
    layout = _the_layout(choose, options)
    options.require_use(layout)
    if layout == "ranks":
        targets, labels = _rank_columns(choose, options)
    elif layout == "orders":
        targets = [_required(choose, options.orders, "orders", _ORDERS)]
    else:
        targets = [_required(choose, getattr(options, r), r, [r]) for r in ("winner", "loser")]
        if (instance := choose.one(options.instance, "instance", ["instance", "id"])) is not None:
            targets.append(instance)
    roles = Roles(choose, targets, options)
    text_columns = roles.text_columns.union(() if layout == "ranks" else targets)
    table = parse_rows(header, text_columns, options.decimal)
    if layout == "comparisons":
        return _read_comparisons(table, targets, roles, options)
    if layout == "ranks":
        ranks = _read_ranks(table, targets, options.zero)
    else:
        ranks, labels = read_orders(table, targets[0], declared_labels(options.labels))
    if len(table.names) - 1 in targets:
        refuse_cut_ranking(table, ranks)
    return assemble(ranks, labels, *roles.split(table), roles.groups(table))


def assemble(
    ranks: Floats | Comparisons,
    labels: Sequence[str],
    features: dict[str, Any],
    ids: dict[str, Any],
    weights: Floats,
    groups: Any = None,
) -> Dataset:
    """Make a data set of its columns."""
    X, id_table = as_features(features, len(ranks)), pd.DataFrame(ids, pd.RangeIndex(len(ranks)))
    return Dataset(X, ranks, weights, tuple(labels), tuple(features), id_table, groups)


def refuse_cut_ranking(table: Table, ranks: Floats) -> None:
    """Refuse an unfinished file if its last ranking alone is incomplete, or alone has a tie."""
    if table.source.unfinished and len(ranks) > 1:
        if np.isnan(ranks[-1]).any() and not np.isnan(ranks[:-1]).any():
            raise cut_off(table, "only its last row leaves a label out")
        # A rank of 12 that is cut off reads as 1.
        if np.nanmax(ranks, initial=0) > 9 and _tied(ranks[-1]) and not _tied(ranks[:-1]).any():
            raise cut_off(table, "only its last row has a tie")


def _tied(ranks: Floats) -> Bools:
    return (np.diff(np.sort(ranks)) == 0).any(axis=-1)


def _numbered(names: Sequence[str]) -> list[tuple[int, int]]:
    """Return the number and the column of each of L1, L2, ..., by number."""
    matches = (re.fullmatch(r"l(\d{1,9})", folded(name)) for name in names)
    return sorted((int(match[1]), column) for column, match in enumerate(matches) if match)


def _stated_layout(options: Options) -> str | None:
    if options.layout is None and (options.winner or options.loser):
        return "comparisons"
    return options.layout or ("orders" if options.orders else None)


def _layouts(names: list[str], options: Options) -> list[str]:
    """List the layouts that a row would announce, if it were the header."""
    columns = Columns(names)
    sides = options.winner or "winner", options.loser or "loser"
    fits = {
        "ranks": all(map(columns.matching, options.labels)) if options.labels else _numbered(names),
        "orders": columns.first_of([options.orders] if options.orders else _ORDERS) is not None,
        "comparisons": all(map(columns.matching, sides)),
    }
    return [name for name, fit in fits.items() if fit and _stated_layout(options) in (None, name)]


def _the_layout(choose: Chooser, options: Options) -> str:
    layouts = _layouts(list(choose.names), options)
    if len(layouts) > 1:
        raise choose.error(f"the table may hold {' or '.join(layouts)}. Say which with `layout=`.")
    if layouts or (stated := _stated_layout(options)):
        return layouts[0] if layouts else str(stated)
    if options.labels:
        return "ranks"
    raise choose.error(
        "no columns of rankings were found. Name the columns of ranks L1, L2, ... or list them "
        "with `labels=`; or name a column of orders 'ranking' or give it with `orders=`; or name "
        "two columns 'winner' and 'loser'."
    )


def _required(choose: Chooser, wanted: str | None, option: str, usual: Sequence[str]) -> int:
    if (column := choose.one(wanted, option, usual)) is None:
        raise choose.error(f"there is no column {usual[0]!r}. Give its name with `{option}=`.")
    return column


def _rank_columns(choose: Chooser, options: Options) -> tuple[list[int], Sequence[str]]:
    names = choose.names
    if options.labels:
        # A pattern leaves the columns that have another job.
        others = {choose.one(options.weights, "weights", ["sample_weight"])}
        others.add(choose.one(options.groups, "groups", []))
        for option in "ids", "features", "categorical":
            others.update(choose.all(set(getattr(options, option)) - {"*"}, option))
        others.update(column for column, name in enumerate(names) if is_index(name))
        others -= set(map(choose.columns.named, options.labels))
        columns = [c for c in choose.all(options.labels, "labels") if c not in others]
        if not columns:
            raise choose.error("`labels=` leaves no column of ranks.")
        return columns, [names[column] for column in columns]
    numbered = _numbered(names)
    numbers = [number for number, _ in numbered]
    if len(numbers) < 2 or numbers[0] > 1 or (np.diff(numbers) != 1).any():
        raise choose.error(
            "the columns of ranks must be L1, L2, ... with none left out or repeated. "
            "Rename them, or list them with `labels=`."
        )
    return [column for _, column in numbered], [f"L{number}" for number in numbers]


def _read_ranks(table: Table, columns: list[int], zero: str | None) -> Floats:
    cure = " A rank is a label's place, and an empty cell leaves the label unranked."
    numbers = [table.numbers(column, cure) for column in columns]
    for column, values in zip(columns, numbers, strict=True):
        table.refuse(column, values < 0, f"which is negative.{cure}")
    ranks = stacked(numbers, len(table))
    if zero == "unranked":
        ranks[ranks == 0] = np.nan
    elif zero is None and (zeros := ranks == 0).any():
        # Surveys write 0 for "not ranked". Ranks that start at 0 have one in every complete row,
        # and do not tie in first place alone.
        per_row = zeros @ np.ones(len(columns), np.uint32)
        odd = per_row > 1
        if not np.isnan(ranks[per_row == 0]).any(axis=1).all():
            odd = per_row > 0
        elif odd.any() and _tied(np.where(zeros, np.nan, ranks)).any():
            return ranks
        if odd.any():
            raise table.error(
                int(np.argmax(odd)),
                "a rank of 0 may be the best, or mean that the label was not ranked. "
                "Give `zero=` as 'best' or 'unranked'.",
            )
    return ranks


def _read_comparisons(table: Table, columns: list[int], roles: Roles, options: Options) -> Dataset:
    sides = [table.texts(column) for column in columns[:2]]
    declared = declared_labels(options.labels)
    labels = declared or natural_order({*sides[0].values, *sides[1].values} - MISSING)
    index = {name: j for j, name in enumerate(labels)}
    winner, loser = (np.array([index.get(v, -1) for v in s.values])[s.codes] for s in sides)
    for column, side in zip(columns, (winner, loser), strict=False):
        table.refuse(column, side < 0, f"which is none of the labels {listing(labels)}. {DECLARE}")
    table.refuse(columns[1], winner == loser, "which is also the winner.")
    if not declared:
        uses = np.bincount(np.r_[winner, loser])
        if pair := look_alikes(labels):
            rare, common = sorted(pair, key=lambda name: uses[index[name]])
            row = int(np.argmax((winner == index[rare]) | (loser == index[rare])))
            raise table.error(row, f"other rows spell {shown(rare)} as {shown(common)}. {DECLARE}")
        for column, side in zip(columns, (winner, loser), strict=False):
            last = labels[side[-1]]
            if table.source.unfinished and column == len(table.names) - 1 and uses[side[-1]] == 1:
                refuse_cut_name(table, last, set(labels) - {last})

    (features, ids, counts), groups = roles.split(table), roles.groups(table)
    instance = first = np.arange(len(table))
    for column in columns[2:]:
        instance, keys = table.texts(column)
        table.refuse(
            column, np.array(keys, object)[instance] == "", "but it must name an instance."
        )
        first = np.unique(instance, return_index=True)[1]
        ids[table.names[column]] = id_cells(table, column)
        for name, values in features.items():
            codes = pd.factorize(values)[0]
            rule = "unlike this instance's first row. An instance has one set of features."
            table.refuse(table.names.index(name), codes != codes[first][instance], rule)
        if groups is not None and (split := groups != groups[first][instance]).any():
            raise table.error(
                int(np.argmax(split)), "this instance's first row is in another group."
            )
    return assemble(
        Comparisons(instance, winner, loser, len(labels), counts),
        labels,
        {name: values[first] for name, values in features.items()},
        {name: values.iloc[first].reset_index(drop=True) for name, values in ids.items()},
        np.ones(len(first)),
        None if groups is None else groups[first],
    )
