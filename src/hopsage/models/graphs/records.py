"""Nodes given as a list of dicts, where each may name other columns than the next."""

from collections.abc import Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from hopsage.errors import HopsageError
from hopsage.models.graphs.nodes import Nodes
from hopsage.tables.columns import find_role, match_column, name_key
from hopsage.tables.layout import Layout


def with_stored_cells(given: Any, nodes: Nodes, role: str, layout: Layout) -> Any:
    """A table has a cell in every column, so a column that only other rows name would be wiped from this one."""
    if not isinstance(given, list) or not all(isinstance(row, Mapping) for row in given):
        return given
    names = list({name: None for row in given for name in row})
    if all(len(row) == len(names) for row in given):
        return given
    id_column = find_role(names, role, layout, lone=True)
    if id_column is None or nodes.graph_column or len({*map(name_key, names)}) < len(names):
        raise HopsageError(f"Give these rows the same columns, with their ids in {nodes.id_column or 'id'!r}.")
    rows = [*map(dict, given)]
    places = nodes.find([row.get(id_column) for row in rows])
    known = [row for row, place in zip(rows, places, strict=True) if place >= 0]
    stored = nodes.sheet.take(places[places >= 0])
    for name in names:
        if own := match_column(stored.column_names, name):
            for row, cell in zip(known, to_jsonable_python(stored[own].to_pylist(), fallback=str), strict=True):
                row.setdefault(name, cell)
    return rows
