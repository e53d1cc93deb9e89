"""From one table of edges to the graph's edge rows, in training and in an update alike."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage.adjacency.edges import Edges
from hopsage.arrays import Array
from hopsage.models.graphs.mirrors import mirrored
from hopsage.models.graphs.nodes import NOW, Nodes
from hopsage.models.graphs.relations import Key
from hopsage.models.graphs.sheets import no_columns
from hopsage.tables.edges import EdgeTable

_NEVER = np.iinfo(np.int64).min


def kinds_among(events: pa.ChunkedArray, names: Sequence[str]) -> Array:
    """Each event's place among `names`, or -1."""
    return np.array(pc.index_in(events, pa.array(names, events.type)).fill_null(-1), np.int16)


def edges_of(table: EdgeTable, source: Array, target: Array, key: Key, directed: bool) -> tuple[Edges, pa.Table]:
    """One table's edges, each once, and their columns. A blank time is NOW, for `with_inferred_times` to settle."""
    time = table.time
    if time is not None and table.undated is not None and table.undated.any():
        time = np.where(table.undated, NOW, time)
    edges = Edges(source, target, time, table.weight)
    columns = no_columns(0) if table.columns is None else table.columns
    if directed or key.source != key.target or (again := mirrored(edges, table.columns)) is None:
        return edges, columns
    return edges.take(~again), columns.filter(~again) if columns.num_columns else columns


def with_inferred_times(
    edges: Edges, sources: Nodes, targets: Nodes, otherwise: int, trained_on: tuple[int, int] | None = None
) -> Edges:
    """An edge with no time came about when the later of its ends did. If that is not known, it has `otherwise`.

    So does one between two nodes that training saw, lest it rewrite their past. `trained_on` counts those by end.
    """
    if edges.time is not None and not (edges.time == NOW).any():
        return edges
    ends = edges.source - sources.start, edges.target - targets.start
    later = np.full(len(edges), _NEVER)
    has_new_end = np.full(len(edges), trained_on is None)
    for nodes, places, count in zip((sources, targets), ends, trained_on or (0, 0), strict=True):
        if nodes.times is not None:
            later = np.maximum(later, np.where(nodes.times[places] == NOW, otherwise, nodes.times[places]))
            has_new_end |= places >= count
    later[(later == _NEVER) | ~has_new_end] = otherwise
    return replace(edges, time=later if edges.time is None else np.where(edges.time == NOW, later, edges.time))


def with_exactly(edges: Edges, wanted: Sequence[str], kind: int, place: int) -> Edges:
    """One relation's edges, with just the columns that are `wanted`. Their rows of its sheet start at `place`."""
    count, time = len(edges), edges.time
    return Edges(
        edges.source,
        edges.target,
        time if "time" in wanted else None,
        (np.ones(count, np.float32) if edges.weight is None else edges.weight) if "weight" in wanted else None,
        np.full(count, kind, np.int16) if "kind" in wanted else None,
        np.arange(place, place + count) if "place" in wanted else None,
    )
