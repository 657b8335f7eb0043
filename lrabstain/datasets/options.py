"""What the caller says about a file."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

Names: TypeAlias = "str | Iterable[str] | None"
_ROLES = ("weights", "features", "categorical", "ids", "groups")
_TABLE = (*_ROLES, "labels", "separator", "decimal")
_USES: dict[str | None, tuple[str, ...]] = {
    "ranks": (*_TABLE, "zero"),
    "orders": (*_TABLE, "orders"),
    "comparisons": (*_TABLE, "winner", "loser", "instance"),
    "xarff": _ROLES,
    "preflib": (),
    "matlab": (),
}
_CHOICES = {
    "layout": tuple(_USES),
    "unlisted": ("unknown", "last"),
    "zero": ("best", "unranked"),
    "decimal": (".", ","),
}


@dataclass(frozen=True)
class Options:
    """The arguments of `read`, checked."""

    layout: str | None = None
    labels: tuple[str, ...] = ()
    orders: str | None = None
    winner: str | None = None
    loser: str | None = None
    instance: str | None = None
    weights: str | None = None
    features: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    groups: str | None = None
    unlisted: str = "unknown"
    zero: str | None = None
    separator: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise ValueError(f"`{name}=` must be one of {choices}, not {value!r}.")
        mark = self.separator
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise ValueError(f"`separator=` must be one ASCII character, not {mark!r}.")

    def require_use(self, layout: str | None) -> None:
        """Refuse an option that a layout would ignore."""
        if layout == "comparisons" and self.unlisted == "last":
            raise ValueError("`unlisted=` is for rankings: comparisons have no last place.")
        for name, value in vars(self).items():
            if value and name not in ("layout", "unlisted", *_USES.get(layout, [name])):
                raise ValueError(f"`{name}=` has no meaning for the layout {layout!r}.")


def as_names(names: Names) -> tuple[str, ...]:
    """Return no name, one name or several as a tuple."""
    if names is None:
        return ()
    return (names,) if isinstance(names, str) else tuple(map(str, names))
