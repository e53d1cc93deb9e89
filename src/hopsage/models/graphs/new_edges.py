"""A later table of edges or interactions, added to those that a graph has."""

from dataclasses import replace

import numpy as np

from hopsage.adjacency.edges import Edges
from hopsage.arrays import Ints, distinct
from hopsage.errors import HopsageError
from hopsage.features.merging import merged
from hopsage.features.schema import FeatureSchema
from hopsage.models.graphs.edge_rows import edges_of, kinds_among, with_exactly, with_inferred_times
from hopsage.models.graphs.folding import latest_of
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.nodes import Nodes
from hopsage.models.graphs.relations import INTERACTION, Key
from hopsage.models.graphs.report import counted, describe_skipped
from hopsage.models.graphs.schemas import GraphSchema
from hopsage.sampling.events import Events
from hopsage.tables.columns import listed, match_column
from hopsage.tables.edges import EdgeTable
from hopsage.tables.layout import flag


def usable_edges(table: EdgeTable, sources: Nodes, targets: Nodes, graph: Graph, events: Events | None) -> EdgeTable:
    """A removed user may start afresh. Any other removed node comes back only through a table of nodes."""
    if sources.alive is not None and events is None:
        table = table.skipping(f"removed {sources.name}", sources.have_removed(table.source))
    if targets.alive is not None:
        table = table.skipping(f"removed {targets.name}", targets.have_removed(table.target))
    if events is None or not graph.events:
        return table
    if table.events is None:
        raise HopsageError(
            f"Each interaction needs its kind, of {listed(graph.events)}. Name that column with {flag('event_col')}."
        )
    kinds = kinds_among(table.events, graph.events)
    if len(strange := np.flatnonzero(kinds < 0)):
        raise HopsageError(
            f"The model knows no event {table.events[strange[0]].as_py()!r}. It knows {listed(graph.events)}."
        )
    return table.skipping("event with a weight of 0", events.weights[kinds] == 0)


def with_first_columns(graph: Graph, table: EdgeTable) -> Graph:
    """A graph that awaits interactions, with a place for the times and weights that this table has."""
    time = None if table.time is None else np.empty(0, np.int64)
    weight = None if table.weight is None else np.empty(0, np.float32)
    relation = replace(graph.relation(INTERACTION), roles=table.roles)
    return replace(graph, edges=replace(graph.edges, time=time, weight=weight), relations=(relation,))


def with_edge_table(
    graph: Graph, key: Key, table: EdgeTable, source: Ints, target: Ints, schema: GraphSchema, events: Events | None
) -> Graph:
    """In the edge rows and the relation's sheet, but not yet in the neighbour lists."""
    assert graph.latest is not None
    kind, relation = graph.keys.index(key), graph.relation(key)
    edges, given = edges_of(table, source, target, key, graph.adjacency.directed)
    if events is not None and edges.weight is None:
        edges = replace(edges, weight=np.full(len(edges), events.unit, np.float32))
    if graph.edges.time is not None:
        counts = schema.counts[key.source], schema.counts[key.target]
        edges = with_inferred_times(edges, graph.nodes[key.source], graph.nodes[key.target], graph.latest + 1, counts)
    first = relation.sheet.length
    edges = with_exactly(edges, list(graph.edges.columns), kind, first)
    if events is not None and table.events is not None and graph.events:
        edges = _damped(graph, replace(edges, kind=kinds_among(table.events, graph.events)), events)

    sheet = replace(relation.sheet, length=first + len(edges))
    if sheet.names and given.num_columns:
        columns, *_ = merged(sheet.nulls(len(edges)), given, schema.edges[key], {})
        sheet = sheet.written(np.arange(first, sheet.length), columns)
    return replace(
        graph,
        edges=graph.edges.followed_by(edges),
        relations=tuple(replace(one, sheet=sheet) if one is relation else one for one in graph.relations),
        latest=latest_of(graph.latest, edges.time),
        added=graph.added + len(edges),
    )


def describe_new_edges(graph: Graph, key: Key, table: EdgeTable, schema: FeatureSchema) -> list[str]:
    notes = [f"Added {counted(len(table), 'interaction' if key == INTERACTION else 'edge')}"]
    notes += describe_skipped(table.skipped)
    roles = [role for role in ("time", "weight") if role in table.roles and role not in graph.edges.columns]
    if roles and len(table):
        notes.append(f"  unused, since the earlier ones had none: {listed([table.roles[role] for role in roles])}")
    given = [] if table.columns is None else table.columns.column_names
    if absent := [name for name in schema.kinds if not match_column(given, name)]:
        notes.append(f"  the new edges have no {listed(absent)}")
    return notes


def _damped(graph: Graph, edges: Edges, events: Events) -> Edges:
    """What a row adds depends on the earlier rows of its pair."""
    _, _, rows = graph.adjacency.read(distinct(edges.source))
    earlier = replace(graph.edges.take(np.sort(rows)), strength=None)
    return events.damped(Edges.joined([earlier, edges])).take(np.arange(len(earlier), len(earlier) + len(edges)))
