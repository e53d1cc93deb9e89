"""Tables of items, users or nodes: one id in each row, and any other columns."""

from collections import Counter
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pyarrow as pa

from hopsage.arrays import Ints, Mask
from hopsage.errors import HopsageError
from hopsage.tables.columns import find_roles, id_keys, name_key
from hopsage.tables.groups import joint_ids
from hopsage.tables.id_text import checked_ids
from hopsage.tables.ids import Ids
from hopsage.tables.layout import Layout
from hopsage.tables.read import Table, blaming, read_table
from hopsage.tables.tally import Tally
from hopsage.tables.values import typed_columns

type Kind = Literal["item", "user", "node"]


@dataclass(frozen=True)
class NodeTable:
    """One row for each id, in file order."""

    ids: pa.ChunkedArray
    columns: pa.Table
    """All but the ids."""
    id_column: str
    skipped: dict[str, int]
    """Rows left out, by reason."""
    folder: Path
    """Where relative paths in its cells start from."""
    graph_column: str | None = None
    """With many graphs: the column that named them. It has become part of the ids."""
    unnamed: dict[str, Mask] = field(default_factory=dict)
    """From a list of dicts: by column, the rows that do not name it. Unlike a blank, that keeps a stored cell."""

    def __len__(self) -> int:
        return len(self.ids)

    def only(self, rows: Mask) -> Self:
        columns = self.columns.filter(rows) if self.columns.num_columns else self.columns
        unnamed = {name: mask[rows] for name, mask in self.unnamed.items()}
        return replace(self, ids=self.ids.filter(rows), columns=columns, unnamed=unnamed)


def read_nodes(source: Table, layout: Layout, kind: Kind) -> NodeTable:
    table = read_table(source, layout.of_kind(kind))
    with blaming(source, f"{kind}s"):
        tally = Tally(len(table))
        tally.skip_totals(table)
        roles = find_roles(table.column_names, [kind], ["graph"], layout)
        id_column, graph_column = roles[kind], roles.get("graph")
        ids = checked_ids(table, id_column)
        if graph_column == id_column:
            raise HopsageError(f"Column {id_column!r} cannot name both the graph and the {kind}.")
        if graph_column:
            ids = joint_ids(checked_ids(table, graph_column), ids)
            table = table.drop_columns(graph_column)
        columns = table.drop_columns(id_column)
        tally.skip(f"no {kind} id", ids.is_null().to_numpy())
        tally.require_rows()
        tally.skip("repeated row", _repeats(tally.blanked(ids), columns, np.flatnonzero(tally.kept)))
        table = pa.table({id_column: ids, **typed_columns(columns, columns.column_names, layout)})
    table = tally.kept_of(table)
    folder = Path(source).expanduser().parent if isinstance(source, str | PathLike) else Path()
    columns = table.drop_columns(id_column)
    unnamed = {name: rows[tally.kept] for name, rows in _unnamed(source).items()}
    return NodeTable(table[id_column], columns, id_column, tally.skipped, folder.absolute(), graph_column, unnamed)


def read_ids(source: Table, layout: Layout, kind: Kind) -> pa.ChunkedArray:
    """The id column of any table, without blanks. Ids may repeat."""
    keys = id_keys(layout)
    table = read_table(source, layout.of_kind(kind), lambda name: name_key(name) in keys)
    with blaming(source, f"{kind}s"):
        return checked_ids(table, find_roles(table.column_names, [kind], [], layout)[kind]).drop_null()


def _unnamed(source: Table) -> dict[str, Mask]:
    names = Counter(*row for row in source) if isinstance(source, list) else Counter()
    partial = (name for name, count in names.items() if count < len(source))
    return {str(name).strip(): np.array([name not in row for row in source]) for name in partial}


def _repeats(ids: pa.ChunkedArray, columns: pa.Table, rows: Ints) -> Mask:
    """Marks those of `rows` whose id came earlier, which must then have come with the same values."""
    distinct, (codes,) = Ids.of(ids.drop_null())
    repeats = np.zeros(len(ids), np.bool_)
    if len(distinct) == len(rows):
        return repeats
    firsts = rows[np.unique(codes, return_index=True)[1][codes]]
    earlier, later = firsts[firsts != rows], rows[firsts != rows]
    involved = np.isin(np.arange(len(ids)), [earlier, later])
    places = np.cumsum(involved) - 1
    for name, column in zip(columns.column_names, columns.columns, strict=True):
        few = column.filter(involved)  # `take` would first copy all chunks into one
        if few.take(places[earlier]).equals(few.take(places[later])):
            continue
        for first, second in zip(earlier, later, strict=True):
            if repr(column[first].as_py()) != repr(column[second].as_py()):  # by text, so that NaN equals NaN
                raise HopsageError(
                    f"Rows {first + 1} and {second + 1} both have the id {ids[first].as_py()!r}, "
                    f"but differ in column {name!r}. Keep one row for each id."
                )
    repeats[later] = True
    return repeats
