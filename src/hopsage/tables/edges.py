"""Tables of interactions or edges: two ids in each row, and perhaps a time, a weight and more."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage.arrays import Floats, Ints, Mask
from hopsage.errors import HopsageError
from hopsage.kernels.threads import spread
from hopsage.tables.cells import GLANCE
from hopsage.tables.columns import find_role, name_key, require_role, role_keys
from hopsage.tables.formats.frames import to_column
from hopsage.tables.groups import within
from hopsage.tables.header import Wanted
from hopsage.tables.id_text import TEXT, checked_ids, plain_ids, without_zero_fraction
from hopsage.tables.layout import Layout, flag
from hopsage.tables.numbering import Numbering
from hopsage.tables.pieces import after_rows, piecewise
from hopsage.tables.read import Table, blaming, joined, read_batches, read_columns
from hopsage.tables.tally import Tally
from hopsage.tables.values import as_numbers, as_times, decimal_marks, settled

_INTERACTION, _EDGE = ("user", "item", "time", "weight", "event"), ("source", "target", "time", "weight", "graph")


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
        parts = {
            name: getattr(self, name) for name in ("source", "target", "time", "weight", "undated", "events", "columns")
        }
        kept: dict[str, Any] = {
            name: part[~rows] if isinstance(part, np.ndarray) else part.filter(~rows)
            for name, part in parts.items()
            if part is not None
        }
        return replace(self, skipped=self.skipped | {reason: self.skipped.get(reason, 0) + int(rows.sum())}, **kept)


def read_interactions(source: Table, layout: Layout) -> EdgeTable:
    return _read(source, layout, "interactions", _INTERACTION, lambda _: False)


def read_edges(source: Table, layout: Layout, others: bool = True) -> EdgeTable:
    """Without `others`, the columns that have no role are left unread."""
    return _read(_named_ends(source), layout, "edges", _EDGE, lambda _: others)


def read_pairs(source: Table, layout: Layout) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """Every row's two ids. A row with neither is skipped."""
    table = read_columns(_named_ends(source), layout, lambda _: True)
    with blaming(source, "pairs"):
        left, right = _ends(table, _roles(table.column_names, ("source", "target", "graph"), layout))
    filled = pc.or_(left.is_valid(), right.is_valid())
    return left.filter(filled), right.filter(filled)


def _named_ends(source: Table) -> Table:
    """Pairs in a list or an array [pairs, 2] have no header to go by. Any other table stays as it is."""
    if isinstance(source, np.ndarray) and source.shape[1:] == (2,):
        return pa.table([to_column(end) for end in source.T], ["source", "target"])
    if isinstance(source, list) and all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in source):
        return pa.table([to_column([pair[end] for pair in source]) for end in (0, 1)], ["source", "target"])
    return source


def _read(source: Table, layout: Layout, content: str, parts: tuple[str, ...], kept: Wanted) -> EdgeTable:
    keys = role_keys(parts, layout)
    batches = read_batches(source, layout, lambda name: name_key(name) in keys or kept(name))
    first = next(batches)
    with blaming(source, content):
        roles = _roles(first.column_names, parts, layout)
    ends = _Ends(roles, source, content)
    table = joined(ends.taken_from(first, batches), source)
    with blaming(source, content):
        coded = _together(*(numbering.coded for numbering in ends.numberings))
        tally = Tally(len(table))
        tally.skip_totals(ends.bottom)
        for end, own in zip(parts, coded, strict=False):
            tally.skip(f"no {end} id", own.codes < 0)
        if "event" in roles:
            tally.skip("no kind of event", table[roles["event"]].is_null().to_numpy())
        weight = _weights(table, roles["weight"], tally, layout) if "weight" in roles else None
        tally.require_rows()
        time, undated = _times(table, roles["time"], tally, layout) if "time" in roles else (None, None)
        others = [name for name in table.column_names if name not in roles.values() and kept(name)]
        columns = tally.kept_of(pa.table(settled(table, others, layout))) if others else None
    events = tally.kept_of(table.select([roles["event"]]))[0] if "event" in roles else None
    if time is None:
        roles.pop("time", None)
    unused = [name for name in table.column_names if name not in (*roles.values(), *others)]
    left, right = (replace(own, codes=tally.kept_values(own.codes)).column() for own in coded)
    return EdgeTable(left, right, time, weight, tally.skipped, roles, unused, undated, events, columns)


class _Ends:
    """Numbers the two ids of each row as its batch goes by."""

    def __init__(self, roles: dict[str, str], source: Table, content: str) -> None:
        self.roles, self.blaming = roles, partial(blaming, source, content)
        self.numberings = [Numbering(), Numbering()]
        self.bottom = pa.table({})

    def taken_from(self, batch: pa.Table | None, rest: Iterator[pa.Table]) -> Iterator[pa.Table]:
        """The batches without their ids. Each end has a thread, and a third reads on meanwhile."""
        rows = 0
        while batch is not None:
            with self.blaming(), after_rows(rows):
                ends, others = _ends(batch, self.roles), self._others(batch)
            short = len(batch) < GLANCE and self.bottom.schema.equals(batch.schema)
            self.bottom = pa.concat_tables([self.bottom[-GLANCE:], batch]) if short else batch
            rows += len(batch)
            jobs = [partial(numbering.add, ids) for numbering, ids in zip(self.numberings, ends, strict=True)]
            batch, *_ = _together(partial(next, rest, None), *jobs)
            yield others

    def _others(self, batch: pa.Table) -> pa.Table:
        """With nulls in place of the ids, and with events under their plain names."""
        columns = dict(zip(batch.column_names, batch.columns, strict=True))
        needed = [self.roles.get("time"), self.roles.get("weight")]
        columns |= {name: pa.nulls(len(batch)) for name in self.roles.values() if name not in needed}
        if name := self.roles.get("event"):
            columns[name] = _events(batch[name], name)
        return pa.table(columns, metadata=batch.schema.metadata)


def _together(*jobs: Callable[[], Any]) -> list[Any]:
    results: list[Any] = [None] * len(jobs)

    def run(job: int, _: int) -> None:
        results[job] = jobs[job]()

    spread(run, len(jobs), tile=1)
    return results


def _ends(table: pa.Table, roles: dict[str, str]) -> list[pa.ChunkedArray]:
    ends = [checked_ids(table, name) for name in list(roles.values())[:2]]
    return [within(checked_ids(table, roles["graph"]), ids) for ids in ends] if "graph" in roles else ends


def _events(column: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    if pa.types.is_nested(column.type):
        raise HopsageError(f"Column {name!r} holds {column.type}. A kind of event is a word or a number.")
    return event_names(column)


def event_names(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Case and spaces around a name do not matter, and 2.0 is 2."""
    names = pc.utf8_lower(pc.utf8_trim_whitespace(plain_ids(column).cast(TEXT)))
    names = without_zero_fraction(names) if pc.any(pc.ends_with(names, "0")).as_py() else names
    return pc.if_else(pc.equal(names, ""), None, names)


def _roles(names: list[str], parts: tuple[str, ...], layout: Layout) -> dict[str, str]:
    """The first two `parts` are the ends, which must be there."""
    ends, optional = parts[:2], parts[2:]
    roles = {end: require_role(names, end, layout) for end in ends}
    if len(set(roles.values())) == 1:
        options = " and ".join(flag(f"{end}_col") for end in ends)
        raise HopsageError(f"Column {roles[ends[0]]!r} cannot be both {' and '.join(ends)}. Check {options}.")
    return roles | {role: name for role in optional if (name := find_role(names, role, layout))}


def _weights(table: pa.Table, name: str, tally: Tally, layout: Layout) -> Floats:
    numbers = as_numbers(tally.blanked(table[name]), name, decimal_marks(table, [name], layout).get(name))
    with np.errstate(over="ignore"):
        weight = piecewise(numbers, np.asarray, np.float32)
    tally.skip("no weight", np.isnan(weight))
    tally.skip("weight of zero or less", weight <= 0)
    tally.skip("infinite weight", np.isinf(weight))
    return tally.kept_values(weight)


def _times(table: pa.Table, name: str, tally: Tally, layout: Layout) -> tuple[Ints, Mask] | tuple[None, None]:
    micros = tally.kept_values(
        as_times(tally.blanked(table[name]), name, layout.date_order, layout.dated).view(np.int64)
    )
    blank = np.isnat(micros.view("datetime64[us]"))
    if blank.all():
        return None, None
    if blank.any():
        np.putmask(micros, blank, micros.min(where=~blank, initial=np.iinfo(np.int64).max) - 1)
    return micros, blank
