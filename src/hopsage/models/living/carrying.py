"""Bringing one graph's rows into another model, without doubling those that it has already."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from hopsage.arrays import Ints, Mask, distinct
from hopsage.features.schema import Embedded
from hopsage.models.graphs.edge_rows import kinds_among
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.nodes import NOW, Nodes
from hopsage.models.graphs.pretrained import already_embedded
from hopsage.models.graphs.relations import Key
from hopsage.models.graphs.sources import Tables
from hopsage.models.living import updating
from hopsage.models.living.lineage import digests
from hopsage.models.stored.trained import Trained
from hopsage.tables.columns import match_column
from hopsage.tables.dates import TIME
from hopsage.tables.edges import EdgeTable
from hopsage.tables.ids import Ids
from hopsage.tables.layout import Layout
from hopsage.tables.nodes import NodeTable


def carry_over(new: Any, old: Any) -> None:
    """Give a newly trained model what reached the old one by `update` and `remove`, as far as it lacks that."""
    plans = [{name: own.embedded for name, own in one.trained.schema.nodes.items()} for one in (new, old)]
    with already_embedded() if plans[0] == plans[1] else nullcontext():  # a server's images may be out of reach here
        new._change(lambda trained: (_carried(trained, old.trained), []), False)


def tables_of(graph: Graph, known: Graph) -> Tables:
    """As if it had just been read, with the columns that `known` has. A node that only edges name says nothing new."""
    tables = Tables(_edge_tables(graph, 0), {}, {})
    for relation in graph.relations:
        if "time" not in relation.roles:  # its times were only inferred
            tables.edges[relation.key] = replace(tables.edges[relation.key], time=None)
    for name, nodes in graph.nodes.items():
        theirs = known.nodes[name]
        told = [np.asarray(column.is_valid()) for column in nodes.columns.columns]
        listed = np.any([*told, theirs.find(nodes.ids.values, removed=True) < 0], 0)
        names = [own for own in nodes.sheet.names if match_column(theirs.sheet.names, own) or own == nodes.time_column]
        if len(places := nodes.living(np.flatnonzero(listed))):
            tables.nodes[name] = node_table(nodes, places, names, theirs)
            layout = Layout(time_col=nodes.time_column, date_order=graph.date_order)
            tables.layouts[name] = layout.beside(graph.edges.time)
    return tables


def without_removed(tables: Tables, trained: Trained) -> Tables:
    """Tables that may be older than a removal must not undo it."""

    def gone(name: str, ids: pa.ChunkedArray) -> Mask:
        nodes = trained.graph.nodes[name]
        forgotten = trained.lineage.forgotten
        if name == "user" and len(forgotten):
            users, (places,) = Ids.of(ids)
            return np.asarray(np.isin(digests(users.values), forgotten)[places])
        return nodes.have_removed(ids)

    edges = {
        key: table.skipping(f"removed {key.source}", gone(key.source, table.source))
        for key, table in tables.edges.items()
    }
    nodes = {name: table.only(~gone(name, table.ids)) for name, table in tables.nodes.items()}
    return Tables(edges, {name: table for name, table in nodes.items() if len(table)}, tables.layouts)


def only_new(tables: Tables, graph: Graph, *, same_time: bool = True) -> Tables:
    """Without the edges that `graph` has: between the same nodes, of the same kind, and at the same time if any.

    Without `same_time`, any time will do for an edge that is no later than the graph's latest.
    """
    edges = {
        key: table.skipping("already there", _present(graph, key, table, same_time))
        for key, table in tables.edges.items()
    }
    return replace(tables, edges=edges)


def _carried(trained: Trained, old: Trained) -> Trained:
    if gone := _removals(trained.graph, old):
        trained = updating.removed(trained, gone)[0]
    known, new = _node_tables(trained, old, known=True), _node_tables(trained, old, known=False)
    if known:
        # They are not marked as edited, and so are carried only this once: a later training's tables may be newer.
        before = trained.lineage
        trained = updating.updated(trained, Tables({}, known, {}))[0]
        trained = replace(trained, lineage=replace(trained.lineage, edited=before.edited, columns=before.columns))
    edges = _edge_tables(old.graph, len(old.graph.edges) - old.graph.added)
    late = Tables({key: table for key, table in edges.items() if key in trained.graph.keys}, new, {})
    late = only_new(late, trained.graph, same_time=False)
    return updating.updated(trained, late)[0] if new or any(map(len, late.edges.values())) else trained


def _removals(graph: Graph, old: Trained) -> dict[str, Ints]:
    gone, forgotten = {}, old.lineage.forgotten
    for name in old.graph.nodes.keys() & graph.nodes.keys():
        before, nodes = old.graph.nodes[name], graph.nodes[name]
        if old.ranker and name == "user" and len(forgotten):
            gone[name] = nodes.living(np.flatnonzero(np.isin(digests(nodes.ids.values), forgotten)))
        elif before.alive is not None:
            places = nodes.find(before.ids.take(np.flatnonzero(~before.alive)))
            gone[name] = places[places >= 0]
    return {name: places for name, places in gone.items() if len(places)}


def _node_tables(trained: Trained, old: Trained, known: bool) -> dict[str, NodeTable]:
    """Of the nodes that were given to `old` after its training, those that `trained` knows, or else the rest.

    A known one takes only the columns that were given.
    """
    tables, graph = {}, trained.graph
    for name in sorted(old.lineage.edited.keys() & graph.nodes.keys()):
        before, nodes = old.graph.nodes[name], graph.nodes[name]
        places = before.living(distinct(old.lineage.edited[name]))
        given = old.lineage.columns[name] if known else before.sheet.names
        names = [own for own in before.sheet.names if match_column(nodes.sheet.names, own) and match_column(given, own)]
        if len(places := places[(nodes.find(before.ids.take(places)) >= 0) == known]):
            shared = set(old.schema.nodes[name].embedded) & set(trained.schema.nodes[name].embedded)
            vectors = [one.name for one in shared if one.column in names]
            tables[name] = node_table(before, places, names, nodes, vectors)
    return tables


def node_table(nodes: Nodes, places: Ints, names: list[str], target: Nodes, vectors: Sequence[str] = ()) -> NodeTable:
    """Of the columns that a pretrained model made, only `vectors` are kept. Its cache makes the rest quick to redo."""
    columns = nodes.sheet.take(places).select([*(name for name in names if not Embedded.is_name(name)), *vectors])
    # The sheet has only the times that training read. For a target that keeps no times, it is a column like any other.
    if nodes.times is not None and target.times is not None and nodes.time_column in names:
        times = pa.array(nodes.times[places], TIME, mask=nodes.times[places] == NOW)
        columns = columns.set_column(columns.column_names.index(nodes.time_column), nodes.time_column, times)
    return NodeTable(pa.chunked_array([nodes.ids.take(places)]), columns, nodes.id_column or "id", {}, nodes.folder)


def _edge_tables(graph: Graph, first: int) -> dict[Key, EdgeTable]:
    """Of the edge rows from `first` on."""
    rows = np.setdiff1d(np.arange(first, len(graph.edges)), graph.dead, assume_unique=True)
    tables = {}
    for kind, relation in enumerate(graph.relations):
        edges = graph.edges.take(rows if graph.events else rows[graph.edges.kinds_at(rows) == kind])
        key = relation.key
        source, target = (
            pa.chunked_array([graph.nodes[name].ids_of(end)])
            for name, end in ((key.source, edges.source), (key.target, edges.target))
        )
        events = pa.chunked_array([pa.array(graph.events).take(edges.kind)]) if graph.events else None
        columns = relation.sheet.take(edges.place) if edges.place is not None and relation.sheet.names else None
        tables[key] = EdgeTable(source, target, edges.time, edges.weight, {}, relation.roles, [], None, events, columns)
    return tables


def _present(graph: Graph, key: Key, table: EdgeTable, same_time: bool) -> Mask:
    """The table's rows that the graph has."""
    source, target = (
        graph.nodes[name].rows_at(graph.nodes[name].find(ids))
        for name, ids in ((key.source, table.source), (key.target, table.target))
    )
    owners = np.flatnonzero(np.bincount(source[source >= 0]))
    offsets, neighbors, rows = graph.adjacency.read(owners)
    ours = {"source": np.repeat(owners, np.diff(offsets)), "target": neighbors}
    theirs = {"source": source, "target": target, "row": np.arange(len(table))}
    if graph.edges.kind is not None:
        by_event = table.events is not None and graph.events
        kinds = kinds_among(table.events, graph.events) if by_event else graph.keys.index(key)
        ours["kind"] = graph.edges.kind[rows]
        theirs["kind"] = np.broadcast_to(np.int16(kinds), len(table))
    present, times = np.zeros(len(table), np.bool_), graph.edges.time
    if times is not None and table.time is not None and same_time:
        ours["time"], theirs["time"] = times[rows], table.time
    present[pa.table(theirs).join(pa.table(ours), list(ours), join_type="left semi")["row"].to_numpy()] = True
    return present if times is None or table.time is None else present & (table.time <= times.max(initial=0))
