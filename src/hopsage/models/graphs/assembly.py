"""From tables that have been read, to nodes in one row space and the edge rows between them."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from hopsage.adjacency.edges import Edges, row_type
from hopsage.arrays import Array
from hopsage.errors import HopsageError
from hopsage.models.graphs.edge_rows import edges_of, kinds_among, with_exactly, with_inferred_times
from hopsage.models.graphs.mirrors import mirrored
from hopsage.models.graphs.nodes import NOW, Nodes, node_times
from hopsage.models.graphs.relations import INTERACTION, PLAIN, Key, Relation
from hopsage.models.graphs.report import describe_edges, describe_nodes, describe_skipped
from hopsage.models.graphs.sheets import Sheet, no_columns
from hopsage.models.graphs.sources import Tables
from hopsage.tables import groups
from hopsage.tables.columns import find_role
from hopsage.tables.edges import EdgeTable
from hopsage.tables.ids import Ids
from hopsage.tables.layout import Layout
from hopsage.tables.nodes import NodeTable

_MOST_KINDS = 100
_RESULT_COLUMNS = {
    *("node_id", "node_type", "label", "probability", "score", "rank"),
    *("vector", "deleted", "space", "metric"),
}


@dataclass(frozen=True)
class Assembly:
    nodes: dict[str, Nodes]
    relations: tuple[Relation, ...]
    edges: Edges
    notes: list[str]
    events: tuple[str, ...] = ()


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

    before_all = _time_before_all(tables, nodes)
    held = {
        "time": before_all is not None,
        "weight": any(part.weight is not None for part in parts),
        "kind": len(parts) > 1,
        "place": any(relation.sheet.names for relation in relations),
    }
    for kind, (key, part) in enumerate(zip(tables.edges, parts, strict=True)):
        if before_all is not None:
            part = with_inferred_times(part, nodes[key.source], nodes[key.target], before_all)
        parts[kind] = with_exactly(part, [name for name in held if held[name]], kind, 0)
    return Assembly(nodes, tuple(relations), Edges.joined(parts), notes)


def assemble_interactions(table: EdgeTable, items: NodeTable | None, users: NodeTable | None) -> Assembly:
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
        {"item": item_nodes, "user": user_nodes}, (Relation(INTERACTION, table.roles),), edges, notes, names
    )


def assemble_items(items: NodeTable) -> Assembly:
    item_nodes, _ = Nodes.of("item", 0, items)
    nodes = {"item": item_nodes, "user": Nodes("user", Ids.range(0), len(item_nodes), Sheet.of(no_columns(0)))}
    edges = Edges(*np.empty((2, 0), row_type(len(item_nodes))))
    return Assembly(nodes, (Relation(INTERACTION),), edges, describe_nodes(items, item_nodes))


def assemble_arrays(edges: Edges, columns: pa.Table, weightless: int, directed: bool) -> Assembly:
    """`columns` has a row for each node. `weightless` edges have been left out."""
    notes = [f"{len(edges):,} edges", *describe_skipped({"weight of zero or less": weightless})]
    if not directed and (again := mirrored(edges)) is not None:
        edges = edges.take(~again)
        notes.append("  each is listed from both ends, and counts once")
    nodes = Nodes("node", Ids.range(len(columns)), 0, Sheet.of(columns))
    relation = Relation(PLAIN, sheet=Sheet.of(no_columns(len(edges))))
    return Assembly({"node": nodes}, (relation,), edges, [*notes, f"{len(nodes):,} nodes"])


def _time_before_all(tables: Tables, nodes: dict[str, Nodes]) -> int | None:
    """Just before the oldest that any table states. None if none states one."""
    stated = [own.times[own.times != NOW] for own in nodes.values() if own.times is not None]
    stated += [
        one.time[~one.undated] for one in tables.edges.values() if one.time is not None and one.undated is not None
    ]
    return min((int(times.min()) - 1 for times in stated if len(times)), default=None)


def _nodes_of(tables: Tables, timed: bool) -> tuple[dict[str, Nodes], dict[tuple[Key, str], Array]]:
    """The nodes by type, and the graph's rows for the source and the target of each table of edges."""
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
        mentions = (getattr(tables.edges[key], end) for key, end in own)
        members, rows = Nodes.of(name, start, tables.nodes.get(name), *mentions)
        if timed and name in tables.nodes:
            times = next((table.time for table in tables.edges.values() if table.time is not None), None)
            members = _with_times(members, tables.layouts[name].beside(times))
        if graph_column:
            members = replace(members, graph_column=graph_column, whole=groups.are_whole(members.ids.values))
        nodes[name] = members
        start = members.end
        ends |= dict(zip(own, rows, strict=True))
    return nodes, {end: rows.astype(row_type(start), copy=False) for end, rows in ends.items()}


def _with_times(nodes: Nodes, layout: Layout) -> Nodes:
    if (name := find_role(nodes.sheet.names, "time", layout.lenient("time"))) is None:
        return nodes
    times = node_times(nodes.columns, name, layout)
    return nodes if (times == NOW).all() else replace(nodes, time_column=name, times=times)
