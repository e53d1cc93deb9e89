"""The nodes of one type, and how they come from the user's tables."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import pyarrow as pa

from hopsage.arrays import Ints, State
from hopsage.errors import HopsageError
from hopsage.models.conversions import no_columns
from hopsage.sampling.block import Bags
from hopsage.tables.ids import Ids, as_column, as_sequence
from hopsage.tables.nodes import NodeTable

Unknown: TypeAlias = Literal["error", "skip"]


@dataclass(frozen=True)
class Nodes:
    """A node is (type, id). Each type has a range of the graph's rows, and its own columns."""

    name: str
    ids: Ids
    start: int
    columns: pa.Table
    """As the user gave them, one row for each id. A node that was in no table has nulls."""
    id_column: str | None = None
    """What the user's tables call the ids."""
    folder: Path = field(default_factory=Path)
    """Where relative paths in the columns start from. It is not saved."""

    @classmethod
    def of(
        cls, name: str, start: int, table: NodeTable | None, *ends: Any, id_column: str | None = None
    ) -> tuple[Self, list[Ints]]:
        """The nodes of `table` and then the others that edges mention, and each column of `ends` as graph rows."""
        if table is None:
            ids, places = Ids.of(*ends)
            columns = no_columns(len(ids))
        else:
            ids, (_, *places) = Ids.of(table.ids, *ends)
            if any(map(len, places)) and min(end.min() for end in places) >= len(table):
                raise HopsageError(
                    f"The {name}s table shares no id with the other table: one has {ids.values[0].as_py()!r} and "
                    f"the other {ids.values[len(table)].as_py()!r}. Check that both use the same ids."
                )
            columns = with_null_rows(table.columns, len(ids))
        origin = (table.id_column, table.folder) if table else (id_column, Path())
        return cls(name, ids, start, columns, *origin), [end + start for end in places]

    def __len__(self) -> int:
        return len(self.ids)

    def places(self, ids: Any, unknown: Unknown = "error") -> Ints:
        """Each id's place among these nodes, or -1 for one that is skipped."""
        places = self.ids.find(ids := as_sequence(ids))
        if checked_unknown(unknown) == "error" and len(missing := np.flatnonzero(places < 0)):
            more = f" (and {len(missing) - 1:,} more)" if len(missing) > 1 else ""
            raise HopsageError(
                f"Unknown {self.name} {as_column(ids)[int(missing[0])].as_py()!r}{more}. Check the id, or pass over "
                "such ids with --unknown skip (unknown='skip' in Python)."
            )
        return places

    def rows(self, ids: Any, unknown: Unknown = "error") -> Ints:
        """The graph's rows for some ids, or for all if None."""
        places = np.arange(len(self)) if ids is None else self.places(ids, unknown)
        return self.start + places[places >= 0]

    def rows_at(self, places: Ints) -> Ints:
        """A place of -1, an unknown node, stays -1."""
        return np.where(places < 0, -1, self.start + places)

    def distinct_rows(self, ids: Any, unknown: Unknown = "error") -> Ints:
        return Bags.each(self.rows(ids, unknown)).reindexed()[0]

    def ids_of(self, rows: Ints) -> pa.Array:
        return self.ids.take(rows - self.start)

    def columns_at(self, places: Ints) -> pa.Table:
        """Arrow's own `take` gives a table with no columns no rows."""
        return self.columns.take(places) if self.columns.num_columns else no_columns(len(places))

    def state(self) -> State:
        return {name: getattr(self, name) for name in ("name", "start", "columns", "id_column")} | self.ids.state()

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["name"], Ids.from_state(state), state["start"], state["columns"], state["id_column"])


def checked_unknown(unknown: Unknown) -> Unknown:
    if unknown not in ("error", "skip"):
        raise HopsageError(f"unknown must be 'error' or 'skip', not {unknown!r}.")
    return unknown


def with_null_rows(columns: pa.Table, length: int) -> pa.Table:
    if length == len(columns):
        return columns
    nulls = {field.name: pa.nulls(length - len(columns), field.type) for field in columns.schema}
    if not nulls:
        return no_columns(length)
    return pa.concat_tables([columns, pa.table(nulls)], promote_options="default")
