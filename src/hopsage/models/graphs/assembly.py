"""From tables that have been read, to nodes in one row space and the edge rows between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage.adjacency.edges import Edges, row_type
from hopsage.arrays import Array, Ints
from hopsage.errors import HopsageError
from hopsage.models.graphs.mirrors import mirrored
from hopsage.models.graphs.nodes import NOW, Nodes
from hopsage.models.graphs.relations import INTERACTION, PLAIN, Key, Relation
from hopsage.models.graphs.report import describe_edges, describe_nodes
from hopsage.models.graphs.sheets import Sheet, no_columns
from hopsage.models.graphs.sources import Tables
from hopsage.tables import groups
from hopsage.tables.columns import find_role
from hopsage.tables.edges import EdgeTable
from hopsage.tables.layout import Layout
from hopsage.tables.nodes import NodeTable
from hopsage.tables.values import as_times

_MOST_KINDS = 100
_RESULT_COLUMNS = (
    "node_id",
    "node_type",
    "label",
    "probability",
    "vector",
    "score",
    "rank",
    "deleted",
    "space",
    "metric",
)
_NEVER = np.iinfo(np.int64).min


@dataclass(frozen=True)
class Assembly:
    nodes: dict[str, Nodes]
    relations: tuple[Relation, ...]
    edges: Edges
    notes: list[str]


def assemble(tables: Tables, directed: bool, timed: bool) -> Assembly:
    """Nodes have times if edges do, if there are several types or relations, or if `timed` says so."""
    if len(tables.edges) > _MOST_KINDS:
        raise HopsageError(f"There are {len(tables.edges):,} relations, and the most is {_MOST_KINDS}.")
    timed = timed or PLAIN not in tables.edges or tables.edges[PLAIN].time is not None
    nodes, ends = _nodes_of(tables, timed)
    parts, relations, notes = [], [], []
    for key, table in tables.edges.items():
        title = "edges" if key == PLAIN else f"edges, {key}"
        edges, columns = edges_of(table, ends[key, "source"], ends[key, "target"], key, directed)
        notes += describe_edges(table, title, once=len(edges) < len(table))
        parts.append(edges)
        relations.append(Relation(key, table.roles, Sheet.of(columns, len(edges))))
    for name, members in nodes.items():
        notes += describe_nodes(tables.nodes.get(name), members)

    stamps = [own[own != NOW] for members in nodes.values() if (own := members.times) is not None]
    stamps += [
        table.time[~table.undated]
        for table in tables.edges.values()
        if table.time is not None and table.undated is not None
    ]
    oldest = min((int(own.min()) - 1 for own in stamps if len(own)), default=None)
    columns = {"time": oldest is not None, "weight": any(part.weight is not None for part in parts)}
    columns |= {"kind": len(parts) > 1, "place": any(relation.sheet.names for relation in relations)}
    for kind, (key, part) in enumerate(zip(tables.edges, parts, strict=True)):
        wanted = [name for name in columns if columns[name]]
        part = part if oldest is None else dated(part, nodes[key.source], nodes[key.target], oldest)
        parts[kind] = completed(part, wanted, kind, 0)
    return Assembly(nodes, tuple(relations), Edges.joined(parts), notes)


def assemble_interactions(
    table: EdgeTable, items: NodeTable | None, users: NodeTable | None
) -> tuple[Assembly, tuple[str, ...]]:
    """Also the names of the kinds of events, if there are any."""
    item_nodes, (target,) = Nodes.of("item", 0, items, table.target, id_column=table.roles["item"])
    user_nodes, (source,) = Nodes.of("user", len(item_nodes), users, table.source, id_column=table.roles["user"])
    rows, kind, names = row_type(user_nodes.end), None, ()
    if table.events is not None:
        names = tuple(sorted(table.events.unique().to_pylist()))
        if len(names) > _MOST_KINDS:
            raise HopsageError(
                f"Column {table.roles['event']!r} has {len(names):,} kinds of events, and the most is {_MOST_KINDS}."
            )
        kind = kinds_among(table.events, names)
    edges = Edges(source.astype(rows, copy=False), target.astype(rows, copy=False), table.time, table.weight, kind)
    people = describe_nodes(users, user_nodes) if users else [f"{len(user_nodes):,} users"]
    notes = [*describe_edges(table, "interactions"), *people, *describe_nodes(items, item_nodes)]
    return Assembly(
        {"item": item_nodes, "user": user_nodes}, (Relation(INTERACTION, table.roles),), edges, notes
    ), names


def kinds_among(events: pa.ChunkedArray, names: Sequence[str]) -> Array:
    """-1 for one that is not."""
    return np.array(pc.index_in(events, pa.array(names, events.type)).fill_null(-1), np.int16)


def edges_of(table: EdgeTable, source: Array, target: Array, key: Key, directed: bool) -> tuple[Edges, pa.Table]:
    """One table's edges, each once, and their columns. A blank time is NOW, for `completed` to settle."""
    time, blank = table.time, table.undated
    edges = Edges(
        source,
        target,
        time if time is None or blank is None or not blank.any() else np.where(blank, NOW, time),
        table.weight,
    )
    columns = no_columns(0) if table.columns is None else table.columns
    if directed or key.source != key.target or (again := mirrored(edges, table.columns)) is None:
        return edges, columns
    return edges.take(~again), columns.filter(~again) if columns.num_columns else columns


def dated(
    edges: Edges, sources: Nodes, targets: Nodes, otherwise: int, settled: tuple[int, int] | None = None
) -> Edges:
    """An edge with no time came about when the later of its ends did. If that is not known, it has `otherwise`.

    So does one between nodes that are `settled`, the first so many of each end's type: it must not rewrite their past.
    """
    if edges.time is not None and not (edges.time == NOW).any():
        return edges
    ends = (edges.source - sources.start, edges.target - targets.start)
    later = np.full(len(edges), _NEVER)
    explained = np.full(len(edges), settled is None)
    for nodes, places, count in zip((sources, targets), ends, settled or (0, 0), strict=True):
        if nodes.times is not None:
            later = np.maximum(later, np.where(nodes.times[places] == NOW, otherwise, nodes.times[places]))
            explained |= places >= count
    later[(later == _NEVER) | ~explained] = otherwise
    return replace(edges, time=later if edges.time is None else np.where(edges.time == NOW, later, edges.time))


def completed(edges: Edges, wanted: Sequence[str], kind: int, place: int) -> Edges:
    """One relation's edges, with exactly the columns that are `wanted`. Their own columns start at `place`."""
    count, time = len(edges), edges.time
    return Edges(
        edges.source,
        edges.target,
        time if "time" in wanted else None,
        (np.ones(count, np.float32) if edges.weight is None else edges.weight) if "weight" in wanted else None,
        np.full(count, kind, np.int16) if "kind" in wanted else None,
        np.arange(place, place + count) if "place" in wanted else None,
    )


def times_in(columns: pa.Table, name: str, layout: Layout) -> Ints:
    times = as_times(columns[name], name, layout.date_order, layout.dated)
    return np.where(np.isnat(times), NOW, times.view(np.int64))


def _nodes_of(tables: Tables, timed: bool) -> tuple[dict[str, Nodes], dict[tuple[Key, str], Array]]:
    nodes = dict[str, Nodes]()
    ends = dict[tuple[Key, str], Array]()
    start = 0
    graph_column = next(iter(tables.edges.values())).roles.get("graph")
    if graph_column in _RESULT_COLUMNS:
        raise HopsageError(
            f"Results have a column {graph_column!r} of their own. Give the graphs' column another name."
        )
    for name in dict.fromkeys([*tables.nodes, *(end for key in tables.edges for end in (key.source, key.target))]):
        own = [(key, end) for key in tables.edges for end in ("source", "target") if getattr(key, end) == name]
        members, rows = Nodes.of(
            name, start, tables.nodes.get(name), *(getattr(tables.edges[key], end) for key, end in own)
        )
        if timed and name in tables.nodes:
            times = next((table.time for table in tables.edges.values() if table.time is not None), None)
            members = _with_times(members, tables.layouts[name].beside(times))
        if graph_column:
            members = replace(members, graph_column=graph_column, whole=groups.are_whole(members.ids.values))
        nodes[name], start = members, members.end
        ends |= dict(zip(own, rows, strict=True))
    return nodes, {end: rows.astype(row_type(start), copy=False) for end, rows in ends.items()}


def _with_times(nodes: Nodes, layout: Layout) -> Nodes:
    if (name := find_role(nodes.sheet.names, "time", layout.lenient("time"))) is None:
        return nodes
    times = times_in(nodes.columns, name, layout)
    return nodes if (times == NOW).all() else replace(nodes, time_column=name, times=times)
