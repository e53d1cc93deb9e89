"""A request's text and images are embedded on arrival, so that replaying the log reads no file and runs no encoder."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from hopsage.models.graphs.pretrained import with_embedded
from hopsage.models.living.replay import Rows, Tables
from hopsage.server.pictures import required_file
from hopsage.tables.columns import match_column
from hopsage.tables.formats.frames import to_column

_TYPES = {"items": "item", "users": "user", "nodes": None}
"""The tables of nodes, and the type of each. None is the type that the model answers for."""


def with_vectors(tables: Tables, model: Any, images: Path | None) -> Tables:
    """A copy, whose rows of nodes also hold the vectors of the columns that the model embeds."""

    def completed(rows: Rows, node_type: str | None) -> Rows:
        nodes = model.graph.of_type(node_type) if node_type else model.asked_of(model.graph, None)
        return _embedded([*map(dict, rows)], model, nodes.name, images)

    done = dict(tables)
    for name, table in tables.items():
        if name in _TYPES and isinstance(table, dict):
            done[name] = {node_type: completed(rows, node_type) for node_type, rows in table.items()}
        elif name in _TYPES and isinstance(table, list):
            done[name] = completed(table, _TYPES[name])
    return done


def _embedded(rows: Rows, model: Any, node_type: str, images: Path | None) -> Rows:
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
