"""Tables of interactions or edges: two ids in each row, and perhaps a time, a weight and more."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage.arrays import Floats, Ints, Mask
from hopsage.errors import HopsageError
from hopsage.tables.columns import find_roles, name_key, role_keys
from hopsage.tables.ends import Ends, ends_of
from hopsage.tables.formats.frames import to_column
from hopsage.tables.layout import Layout, flag
from hopsage.tables.pieces import piecewise
from hopsage.tables.read import Table, blaming, joined_batches, read_batches, read_table
from hopsage.tables.tally import Tally
from hopsage.tables.values import as_numbers, as_times, decimal_marks, typed_columns

_INTERACTION_ROLES = ("user", "item", "time", "weight", "event")
_EDGE_ROLES = ("source", "target", "time", "weight", "graph")


@dataclass(frozen=True)
class EdgeTable:
    """The usable rows in file order, repeats included. For interactions, source is the user and target the item."""

    source: pa.ChunkedArray
    target: pa.ChunkedArray
    """Both are dictionary-encoded. A dictionary may also hold the ids of skipped rows."""
    time: Ints | None
    """Microseconds since 1970, UTC. A blank time is just before the oldest in the table."""
    weight: Floats | None
    """Finite, and above zero."""
    skipped: dict[str, int]
    """Rows left out, by reason."""
    roles: dict[str, str]
    """The column taken for each role."""
    unused: list[str]
    undated: Mask | None = None
    """The rows whose time was blank, if there are times."""
    events: pa.ChunkedArray | None = None
    """Of interactions: the kind of each, in lower case."""
    columns: pa.Table | None = None
    """Of edges: the columns that have no role, if there are any."""

    def __len__(self) -> int:
        return len(self.source)

    def skipping(self, reason: str, rows: Mask) -> Self:
        if not rows.any():
            return self
        kept: dict[str, Any] = {
            name: part[~rows] if isinstance(part, np.ndarray) else part.filter(~rows)
            for name in ("source", "target", "time", "weight", "undated", "events", "columns")
            if (part := getattr(self, name)) is not None
        }
        return replace(self, skipped=self.skipped | {reason: self.skipped.get(reason, 0) + int(rows.sum())}, **kept)


def read_interactions(source: Table, layout: Layout) -> EdgeTable:
    return _read(source, layout, "interactions", _INTERACTION_ROLES, others=False)


def read_edges(source: Table, layout: Layout, others: bool = True) -> EdgeTable:
    """Without `others`, the columns that have no role are left unread."""
    return _read(_named_ends(source), layout, "edges", _EDGE_ROLES, others)


def read_pairs(source: Table, layout: Layout) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """Every row's two ids. A row with neither is skipped."""
    table = read_table(_named_ends(source), layout)
    with blaming(source, "pairs"):
        left, right = ends_of(table, _roles(table.column_names, ("source", "target", "graph"), layout))
    filled = pc.or_(left.is_valid(), right.is_valid())
    return left.filter(filled), right.filter(filled)


def _named_ends(source: Table) -> Table:
    """Pairs in a list or an array [pairs, 2] have no header to go by. Any other table stays as it is."""
    if isinstance(source, np.ndarray) and source.shape[1:] == (2,):
        return pa.table([to_column(end) for end in source.T], ["source", "target"])
    if isinstance(source, list) and all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in source):
        return pa.table([to_column([pair[end] for pair in source]) for end in (0, 1)], ["source", "target"])
    return source


def _read(source: Table, layout: Layout, content: str, wanted: tuple[str, ...], others: bool) -> EdgeTable:
    keys = role_keys(wanted, layout)
    batches = read_batches(source, layout, lambda name: others or name_key(name) in keys)
    first = next(batches)
    with blaming(source, content):
        roles = _roles(first.column_names, wanted, layout)
    ends = Ends(roles, source, content)
    table = joined_batches(ends.taken_from(first, batches), source)
    with blaming(source, content):
        coded = ends.coded()
        tally = Tally(len(table))
        tally.skip_totals(ends.bottom)
        for end, own in zip(wanted, coded, strict=False):
            tally.skip(f"no {end} id", own.codes < 0)
        if "event" in roles:
            tally.skip("no kind of event", table[roles["event"]].is_null().to_numpy())
        weight = _weights(table, roles["weight"], tally, layout) if "weight" in roles else None
        tally.require_rows()
        time, undated = _times(table, roles["time"], tally, layout) if "time" in roles else (None, None)
        kept = [name for name in table.column_names if others and name not in roles.values()]
        columns = tally.kept_of(pa.table(typed_columns(table, kept, layout))) if kept else None
    events = tally.kept_of(table.select([roles["event"]]))[0] if "event" in roles else None
    if time is None:
        roles.pop("time", None)
    unused = [name for name in table.column_names if name not in (*roles.values(), *kept)]
    left, right = (replace(own, codes=tally.kept_values(own.codes)).column() for own in coded)
    return EdgeTable(left, right, time, weight, tally.skipped, roles, unused, undated, events, columns)


def _roles(names: list[str], wanted: tuple[str, ...], layout: Layout) -> dict[str, str]:
    """The first two `wanted` are the ends, which must be there."""
    roles = find_roles(names, ends := wanted[:2], wanted[2:], layout)
    if roles[ends[0]] == roles[ends[1]]:
        options = " and ".join(flag(f"{end}_col") for end in ends)
        raise HopsageError(f"Column {roles[ends[0]]!r} cannot be both {' and '.join(ends)}. Check {options}.")
    return roles


def _weights(table: pa.Table, name: str, tally: Tally, layout: Layout) -> Floats:
    numbers = as_numbers(tally.blanked(table[name]), name, decimal_marks(table, [name], layout).get(name))
    with np.errstate(over="ignore"):
        weight = piecewise(numbers, np.asarray, np.float32)
    tally.skip("no weight", np.isnan(weight))
    tally.skip("weight of zero or less", weight <= 0)
    tally.skip("infinite weight", np.isinf(weight))
    return tally.kept_values(weight)


def _times(table: pa.Table, name: str, tally: Tally, layout: Layout) -> tuple[Ints, Mask] | tuple[None, None]:
    """The times of the rows that are kept, and which were blank. A column with only blanks is as good as none."""
    times = as_times(tally.blanked(table[name]), name, layout.date_order, layout.dated)
    micros = tally.kept_values(times.view(np.int64))
    blank = np.isnat(micros.view("datetime64[us]"))
    if blank.all():
        return None, None
    if blank.any():
        np.putmask(micros, blank, micros.min(where=~blank, initial=np.iinfo(np.int64).max) - 1)
    return micros, blank
