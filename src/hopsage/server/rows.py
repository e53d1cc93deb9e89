"""Rows from a request, made into a table that means the same wherever and whenever it is replayed."""

from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic_core import to_jsonable_python

from hopsage.errors import HopsageError
from hopsage.models.graphs.nodes import Nodes
from hopsage.models.graphs.pretrained import with_embedded
from hopsage.models.living.replay import Rows, Tables
from hopsage.server.pictures import required_file
from hopsage.tables.columns import find_role, match_column, name_key
from hopsage.tables.formats.frames import to_column
from hopsage.tables.layout import Layout

_TYPES = {"items": "item", "users": "user", "nodes": None}


def self_contained(tables: Tables, model: Any, images: Path | None) -> Tables:
    def completed(rows: Rows, node_type: str | None) -> Rows:
        nodes = model.graph.of_type(node_type) if node_type else model.asked_of(model.graph, None)
        return _with_stored_cells(_with_vectors([*map(dict, rows)], model, nodes.name, images), nodes)

    done = dict(tables)
    for name, table in tables.items():
        if name in _TYPES and isinstance(table, dict):
            done[name] = {node_type: completed(rows, node_type) for node_type, rows in table.items()}
        elif name in _TYPES and isinstance(table, list):
            done[name] = completed(table, _TYPES[name])
    return done


def _with_vectors(rows: Rows, model: Any, node_type: str, images: Path | None) -> Rows:
    """From the model's pretrained networks. This is the only place where a request makes one read a file."""
    quiet = model.settings.model_copy(update={"verbose": False})
    for one in model.trained.schema.nodes[node_type].embedded:
        found = [(row, row[name]) for row in rows if (name := match_column([*row], one.column))]
        cells = [cell for _, cell in found]
        if one.medium == "image":
            cells = [str(required_file(images, str(cell))) if cell else None for cell in cells]
        if found:
            table, _ = with_embedded(pa.table({one.column: to_column(cells)}), Path(), [one], quiet, keep_open=True)
            for (row, _), vector in zip(found, table[one.name].to_pylist(), strict=True):
                row[one.name] = vector
    return rows


def _with_stored_cells(rows: Rows, nodes: Nodes) -> Rows:
    """A table has a cell in every column, so a column that only other rows name would be wiped from this one."""
    names = list({name: None for row in rows for name in row})
    if all(len(row) == len(names) for row in rows):
        return rows
    id_column = match_column(names, nodes.id_column or "") or find_role(names, _role(nodes), Layout(), lone=True)
    if id_column is None or nodes.graph_column or len({*map(name_key, names)}) < len(names):
        raise HopsageError(f"Give these rows the same columns, with their ids in {nodes.id_column or 'id'!r}.")
    places = nodes.find([row.get(id_column) for row in rows])
    known = [row for row, place in zip(rows, places, strict=True) if place >= 0]
    stored = nodes.sheet.take(places[places >= 0])
    for name in names:
        if own := match_column(stored.column_names, name):
            for row, cell in zip(known, to_jsonable_python(stored[own].to_pylist(), fallback=str), strict=True):
                row.setdefault(name, cell)
    return rows


def _role(nodes: Nodes) -> str:
    return nodes.name if nodes.name in ("item", "user") else "node"
