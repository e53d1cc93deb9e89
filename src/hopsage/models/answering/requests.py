"""From the options of a call for lists to what the ranker is asked."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypedDict

import numpy as np

from hopsage.arrays import Ints
from hopsage.errors import HopsageError
from hopsage.models.graphs.columns import named_columns
from hopsage.models.graphs.nodes import Nodes, Unknown, checked_unknown
from hopsage.ranking.caps import Cap
from hopsage.ranking.filters import groups_of, matching
from hopsage.ranking.methods import METHODS, Ranker, Request
from hopsage.search.allowed import Eligible
from hopsage.settings import whole_number
from hopsage.tables.ids import as_sequence

_REMEMBERED = 32


class ListOptions(TypedDict, total=False):
    method: str | None
    among: Any
    """Only these item ids."""
    where: Mapping[str, Any] | None
    """Only items whose column has this value, or one of a list, or lies within bounds: {">=": 5, "<": 20}."""
    exclude: Any
    """Never these item ids."""
    max_per: tuple[str, int] | None
    """At most so many items with any one value of a column."""
    include_seen: bool | None
    unknown: Unknown


class Selection:
    """A filter costs a pass over the catalogue, so the latest are remembered for as long as the items stay the same."""

    def __init__(self, items: Nodes) -> None:
        self.items = items
        self._where, self._groups = lru_cache(_REMEMBERED)(self._meeting), lru_cache(_REMEMBERED)(self._grouped)

    def suits(self, items: Nodes) -> bool:
        return items.sheet is self.items.sheet and items.alive is self.items.alive

    def request(self, ranker: Ranker, k: int, options: ListOptions) -> Request:
        if strange := options.keys() - ListOptions.__optional_keys__:
            raise HopsageError(
                f"Unknown option {min(strange)!r}. The options are: {', '.join(ListOptions.__annotations__)}."
            )
        if (method := options.get("method") or "blend") not in list(METHODS):
            raise HopsageError(f"Unknown method {method!r}. The methods are: {', '.join(METHODS)}.")
        if method == "content" and not ranker.known.content:
            raise HopsageError("The content method needs item features, and this model has none. Train it with items.")
        if method == "profile" and ranker.profile is None:
            raise HopsageError("The profile method needs user features that tell something. Train with users.")
        if method == "blend" and not len(ranker.known.edges):
            method = "content"
        k = min(whole_number("k", k), len(self.items))
        return Request(
            k, method, self._eligible(options), options.get("include_seen"), self._cap(options.get("max_per"))
        )

    def living(self, ids: Any, unknown: Unknown) -> Ints:
        """An item that was removed is passed over, since lists of ids are often older than the removal."""
        places = self.items.places([] if ids is None else ids, unknown, removed=True)
        return self.items.living(places[places >= 0])

    def _eligible(self, options: ListOptions) -> Eligible | None:
        among, where, exclude = options.get("among"), options.get("where"), options.get("exclude")
        unknown = checked_unknown(options.get("unknown", "error"))
        if where is not None and not isinstance(where, Mapping):
            raise HopsageError("where must map columns to values, such as {'colour': 'red'}. For ids, use among.")
        eligible = self._where(tuple((name, _frozen(condition)) for name, condition in (where or {}).items()))
        if among is None and exclude is None:
            return eligible
        mask = np.full(len(self.items), among is None)
        mask[self.living(among, unknown)] = True
        mask[self.living(exclude, unknown)] = False
        return Eligible(mask if eligible is None else mask & eligible.mask)

    def _meeting(self, conditions: tuple[tuple[str, tuple[bool, tuple[Any, ...]]], ...]) -> Eligible | None:
        mask = self.items.alive
        for name, (bounded, values) in conditions:
            (column,) = named_columns(self.items.sheet.names, [name], "filter by")
            met = matching(self.items.columns[column], column, dict(values) if bounded else list(values))
            mask = met if mask is None else mask & met
        return None if mask is None else Eligible(mask, broad=not conditions)

    def _cap(self, given: Any) -> Cap | None:
        if given is None:
            return None
        if not isinstance(given, tuple | list) or len(given) != 2:
            raise HopsageError(f"max_per must be a column and a number, such as ('restaurant', 2), not {given!r}.")
        (column,) = named_columns(self.items.sheet.names, given[:1], "limit by")
        return Cap(self._groups(column), whole_number("The number in max_per", given[1]))

    def _grouped(self, column: str) -> Ints:
        return groups_of(self.items.columns[column], column)


def _frozen(condition: Any) -> tuple[bool, tuple[Any, ...]]:
    """Whether it is bounds, and its parts as text, which is how they are matched."""
    if isinstance(condition, Mapping):
        return True, tuple((sign, str(bound)) for sign, bound in condition.items() if bound is not None)
    return False, tuple(map(str, as_sequence(condition)))
