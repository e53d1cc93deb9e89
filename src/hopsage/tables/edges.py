"""Tables of interactions or edges: two ids in each row, and perhaps a time and a weight."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage.arrays import Floats, Ints
from hopsage.errors import HopsageError
from hopsage.tables.columns import find_role, match_column, name_key, require_role, role_keys
from hopsage.tables.formats.frames import to_column
from hopsage.tables.id_text import checked_ids
from hopsage.tables.layout import Layout, flag
from hopsage.tables.read import Table, blaming, read_columns
from hopsage.tables.tally import Tally
from hopsage.tables.values import as_numbers, as_times

_OPTIONAL = ("time", "weight")


@dataclass(frozen=True)
class EdgeTable:
    """The usable rows in file order, repeats included. For interactions, source is the user and target the item."""

    source: pa.ChunkedArray
    target: pa.ChunkedArray
    time: Ints | None
    """Microseconds since 1970, UTC. A blank time is just before the oldest in the table."""
    weight: Floats | None
    """Finite, and above zero."""
    skipped: dict[str, int]
    """Rows left out, by reason."""
    roles: dict[str, str]
    """The column taken for each role."""
    unused: list[str]

    def __len__(self) -> int:
        return len(self.source)


def read_interactions(source: Table, layout: Layout) -> EdgeTable:
    return _read(source, layout, "interactions", ("user", "item"))


def read_edges(source: Table, layout: Layout) -> EdgeTable:
    return _read(_named_ends(source), layout, "edges", ("source", "target"))


def read_pairs(source: Table, layout: Layout, first: str, second: str) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """Every row's two ids, under the standard names or else `first` and `second`. A row with neither is skipped."""
    table = read_columns(_named_ends(source), layout, lambda _: True)
    if not (layout.source_col or layout.target_col) and all(
        match_column(table.column_names, n) for n in (first, second)
    ):
        layout = replace(layout, source_col=first, target_col=second)
    with blaming(source, "pairs"):
        ends = [require_role(table.column_names, end, layout) for end in ("source", "target")]
        left, right = (checked_ids(table, end) for end in ends)
    filled = pc.or_(left.is_valid(), right.is_valid())
    return left.filter(filled), right.filter(filled)


def _named_ends(source: Table) -> Table:
    """Pairs in a list or an array [pairs, 2] have no header to go by. Any other table stays as it is."""
    if isinstance(source, np.ndarray) and source.shape[1:] == (2,):
        return pa.table([to_column(end) for end in source.T], ["source", "target"])
    if isinstance(source, list) and all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in source):
        return pa.table([to_column([pair[end] for pair in source]) for end in (0, 1)], ["source", "target"])
    return source


def _read(source: Table, layout: Layout, content: str, ends: tuple[str, str]) -> EdgeTable:
    keys = role_keys(ends + _OPTIONAL, layout)
    table = read_columns(source, layout, lambda name: name_key(name) in keys)
    with blaming(source, content):
        roles = _roles(table.column_names, ends, layout)
        tally = Tally(len(table))
        first, second = (checked_ids(table, roles[end]) for end in ends)
        for end, ids in zip(ends, (first, second), strict=True):
            tally.skip(f"no {end} id", ids.is_null().to_numpy())
        weight = _weights(table, roles["weight"], tally, layout) if "weight" in roles else None
        tally.require_rows()
        time = _times(table, roles["time"], tally, layout) if "time" in roles else None
    if time is None:
        roles.pop("time", None)
    unused = [name for name in table.column_names if name not in roles.values()]
    return EdgeTable(tally.kept_of(first), tally.kept_of(second), time, weight, tally.skipped, roles, unused)


def _roles(names: list[str], ends: tuple[str, str], layout: Layout) -> dict[str, str]:
    roles = {end: require_role(names, end, layout) for end in ends}
    if len(set(roles.values())) == 1:
        options = " and ".join(flag(f"{end}_col") for end in ends)
        raise HopsageError(f"Column {roles[ends[0]]!r} cannot be both {' and '.join(ends)}. Check {options}.")
    return roles | {role: name for role in _OPTIONAL if (name := find_role(names, role, layout))}


def _weights(table: pa.Table, name: str, tally: Tally, layout: Layout) -> Floats:
    with np.errstate(over="ignore"):
        weight = as_numbers(tally.blanked(table[name]), name, layout.decimal).astype(np.float32)
    tally.skip("no weight", np.isnan(weight))
    tally.skip("weight of zero or less", weight <= 0)
    tally.skip("infinite weight", np.isinf(weight))
    return weight[tally.kept]


def _times(table: pa.Table, name: str, tally: Tally, layout: Layout) -> Ints | None:
    times = as_times(tally.blanked(table[name]), name, layout.date_order)[tally.kept]
    blank, micros = np.isnat(times), times.view(np.int64)
    if blank.all():
        return None
    micros[blank] = micros[~blank].min() - 1
    return micros
