"""The nodes of one type, and how they come from the user's tables."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa

from hopsage import spill
from hopsage.adjacency.edges import row_type
from hopsage.arrays import Ints, Mask, State
from hopsage.errors import HopsageError, UnknownId
from hopsage.growth import appended, written
from hopsage.models.graphs.sheets import Sheet, no_columns
from hopsage.sampling.block import Bags
from hopsage.tables import groups
from hopsage.tables.ids import Ids, as_column, as_sequence
from hopsage.tables.layout import Layout
from hopsage.tables.nodes import NodeTable
from hopsage.tables.values import as_times

type Unknown = Literal["error", "skip"]
NOW = np.iinfo(np.int64).max
"""The time of a node that has none."""


@dataclass(frozen=True)
class Nodes:
    """A node is (type, id). Each type has a range of the graph's rows, and its own columns."""

    name: str
    ids: Ids
    start: int
    sheet: Sheet
    """The columns as the user gave them. A node that was in no table has nulls."""
    id_column: str | None = None
    """What the user's tables call the ids."""
    folder: Path = field(default_factory=Path)
    """Where relative paths in the columns start from. It is not saved."""
    graph_column: str | None = None
    """Set when there are many graphs. Each id then holds its graph too."""
    whole: tuple[bool, ...] = (False, False)
    """With many graphs: whether all their names are whole numbers, and whether all the ids are."""
    time_column: str | None = None
    times: Ints | None = None
    alive: Mask | None = None
    """False for a node that was removed. It keeps its place, but nothing else."""

    @classmethod
    def of(
        cls, name: str, start: int, table: NodeTable | None, *ends: Any, id_column: str | None = None
    ) -> tuple[Self, list[Ints]]:
        """The nodes of `table` and then the others that edges mention, and each column of `ends` as graph rows."""
        if table is None:
            ids, places = Ids.of(*ends, numbered=True)
            nodes = cls(name, ids, start, Sheet.of(no_columns(len(ids))), id_column)
        else:
            ids, (_, *places) = Ids.of(table.ids, *ends)
            if any(map(len, places)) and min(end.min() for end in places if len(end)) >= len(table):
                raise HopsageError(
                    f"The {name}s table shares no id with the other table: one has {ids.values[0].as_py()!r} and "
                    f"the other {ids.values[len(table)].as_py()!r}. Check that both use the same ids."
                )
            nodes = cls(name, ids, start, Sheet.of(table.columns, len(ids)), table.id_column, table.folder)
        if not start:
            return nodes, places
        dtype = row_type(nodes.end)
        return nodes, [np.add(end, start, out=spill.empty(len(end), dtype), dtype=dtype) for end in places]

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def end(self) -> int:
        return self.start + len(self)

    @property
    def living_count(self) -> int:
        return len(self) if self.alive is None else int(np.count_nonzero(self.alive))

    @property
    def columns(self) -> pa.Table:
        return self.sheet.whole

    def with_columns(self, columns: pa.Table) -> Self:
        return replace(self, sheet=Sheet.of(columns, len(self)))

    def find(self, ids: Any, *, removed: bool = False) -> Ints:
        """Each id's place among these nodes, or -1. With many graphs, an id is a pair (graph, id)."""
        ids = as_sequence(ids)
        places = self.ids.find(groups.from_pairs(ids) if self.graph_column and not _is_arrow(ids) else ids)
        return places if removed else np.where(self.are_removed(places), -1, places)

    def places(self, ids: Any, unknown: Unknown = "error", *, removed: bool = False) -> Ints:
        """The same, for a user's question: -1 is for an id that is skipped."""
        places = self.find(ids := as_sequence(ids), removed=removed)
        if checked_unknown(unknown) == "error" and len(missing := np.flatnonzero(places < 0)):
            more = f" (and {len(missing) - 1:,} more)" if len(missing) > 1 else ""
            first = ids[int(missing[0])] if isinstance(ids, list) else as_column(ids)[int(missing[0])].as_py()
            shown = (
                "with a blank id" if first is None else repr(first.item() if isinstance(first, np.generic) else first)
            )
            raise UnknownId(
                f"Unknown {self.name} {shown}{more}. "
                "Check the id, or pass over such ids with --unknown skip (unknown='skip' in Python)."
            )
        return places

    def rows(self, ids: Any, unknown: Unknown = "error") -> Ints:
        """The graph's rows for some ids, or for all if None."""
        if ids is None:
            return self.start + (np.arange(len(self)) if self.alive is None else np.flatnonzero(self.alive))
        places = self.places(ids, unknown)
        return self.start + places[places >= 0]

    def rows_at(self, places: Ints) -> Ints:
        """A place of -1, an unknown node, stays -1."""
        return np.where(places < 0, -1, self.start + places)

    def are_removed(self, places: Ints) -> Mask:
        """A place of -1 is not."""
        if self.alive is None or not len(self):
            return np.zeros(len(places), np.bool_)
        return (places >= 0) & ~self.alive[places]

    def have_removed(self, ids: Any) -> Mask:
        return self.are_removed(self.find(ids, removed=True))

    def living(self, places: Ints) -> Ints:
        return places if self.alive is None else places[self.alive[places]]

    def distinct_rows(self, ids: Any, unknown: Unknown = "error") -> Ints:
        return Bags.each(self.rows(ids, unknown)).reindexed()[0]

    def ids_of(self, rows: Ints) -> pa.Array:
        return self.ids.take(rows - self.start)

    def labelled(self, rows: Ints, name: str = "node_id") -> dict[str, pa.Array]:
        """The columns that name some rows in a result."""
        if self.graph_column is None:
            return {name: self.ids_of(rows)}
        parts = zip((self.graph_column, name), groups.split_ids(self.ids_of(rows)), self.whole, strict=True)
        return {column: part.cast(pa.int64()) if whole else part for column, part, whole in parts}

    @property
    def graph_names(self) -> pa.Array:
        """Each node's graph, if there are many."""
        return groups.split_ids(self.ids.values)[0]

    def including(self, ids: Any) -> tuple[Self, Ints]:
        """With any of `ids` that are new or were removed, and the place of each."""
        grown, places = self.ids.extended(ids)
        more, alive = len(grown) - len(self), self.alive
        alive = appended(alive, np.ones(more, np.bool_)) if more and alive is not None else alive
        if alive is not None and not alive[places].all():
            alive = written(alive.copy(), len(alive), places, True)
        times = None if self.times is None else appended(self.times, np.full(more, NOW))
        sheet = replace(self.sheet, length=len(grown)) if more else self.sheet
        whole = groups.are_whole(grown.values[len(self) :], self.whole) if self.graph_column else self.whole
        return replace(self, ids=grown, sheet=sheet, whole=whole, times=times, alive=alive), places

    def without(self, places: Ints) -> Self:
        alive = np.ones(len(self), np.bool_) if self.alive is None else self.alive.copy()
        alive[places] = False
        return replace(self, alive=alive, sheet=self.sheet.written(places, self.sheet.nulls(len(places))))

    def only(self, places: Ints) -> Self:
        times = None if self.times is None else self.times[places]
        alive = None if self.alive is None else self.alive[places]
        sheet = Sheet.of(self.sheet.take(places))
        return replace(self, ids=Ids(self.ids.take(places)), sheet=sheet, times=times, alive=alive)

    def state(self) -> State:
        own = ("name", "start", "columns", "id_column", "graph_column", "whole", "time_column", "times", "alive")
        return {name: getattr(self, name) for name in own} | self.ids.state()

    @classmethod
    def from_state(cls, state: State) -> Self:
        ids = Ids.from_state(state)
        plain = {name: state[name] for name in state.keys() - {"ids", "columns"}}
        return cls(ids=ids, sheet=Sheet.of(state["columns"], len(ids)), **plain)


def node_times(columns: pa.Table, name: str, layout: Layout) -> Ints:
    times = as_times(columns[name], name, layout.date_order, layout.dated)
    return np.where(np.isnat(times), NOW, times.view(np.int64))


def checked_unknown(unknown: Unknown) -> Unknown:
    if unknown not in ("error", "skip"):
        raise HopsageError(f"unknown must be 'error' or 'skip', not {unknown!r}.")
    return unknown


def _is_arrow(ids: Any) -> bool:
    return isinstance(ids, pa.Array | pa.ChunkedArray)
