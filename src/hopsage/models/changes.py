"""A graph with rows added, changed or removed. The graph before stays as it was, so this also serves for an overlay."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from hopsage.adjacency.edges import Edges
from hopsage.arrays import Ints, Mask
from hopsage.errors import HopsageError
from hopsage.features.merging import written_over
from hopsage.features.schema import FeatureSchema
from hopsage.growth import appended
from hopsage.models.assembly import completed, edges_of, kinds_among, times_in
from hopsage.models.folding import with_room
from hopsage.models.graph import Graph
from hopsage.models.nodes import Nodes
from hopsage.models.pretrained import with_embedded
from hopsage.models.relations import Key
from hopsage.models.report import describe_skipped
from hopsage.models.schemas import GraphSchema
from hopsage.models.sources import Tables
from hopsage.sampling.events import Events
from hopsage.settings import Settings
from hopsage.tables.columns import listed, match_column
from hopsage.tables.edges import EdgeTable
from hopsage.tables.layout import Layout, flag
from hopsage.tables.nodes import NodeTable

_NONE = np.empty(0, np.int64)


@dataclass(frozen=True)
class Change:
    before: Graph
    """The same as it was, but in the rows that it has now."""
    graph: Graph
    linked: Ints
    """The rows that have gained or lost edges."""
    moved: dict[str, Ints] = field(default_factory=dict)
    """By type, the places of nodes that are new, have other features, or were removed."""
    written: dict[str, tuple[Ints, list[str]]] = field(default_factory=dict)
    """By type, the places and columns that a table gave."""
    notes: list[str] = field(default_factory=list)

    def touched(self, name: str) -> Ints:
        nodes = self.graph.nodes[name]
        linked = self.linked[(nodes.start <= self.linked) & (self.linked < nodes.end)] - nodes.start
        return np.union1d(linked, self.moved.get(name, _NONE))


def extended(graph: Graph, tables: Tables, schema: GraphSchema, settings: Settings, events: Events | None) -> Change:
    """It raises before anything has changed."""
    graph = with_room(graph, {})
    nodes, moved, written, notes = dict(graph.nodes), dict.fromkeys(graph.nodes, _NONE), {}, list[str]()
    for name, table in tables.nodes.items():
        layout = tables.layouts.get(name, Layout())
        nodes[name], places, moves, told = _with_table(nodes[name], table, schema.nodes[name], layout, settings)
        moved[name], written[name], notes = places[moves], (places, table.columns.column_names), notes + told

    ends = {}
    for key, given in tables.edges.items():
        edge_table = _usable(given, nodes[key.source], nodes[key.target], graph, events)
        nodes[key.source], source = nodes[key.source].including(edge_table.source)
        nodes[key.target], target = nodes[key.target].including(edge_table.target)
        ends[key] = edge_table, source, target
        notes += [
            f"Added {len(edge_table):,} {'edges' if events is None else 'interactions'}",
            *describe_skipped(edge_table.skipped),
        ]

    for name, own in nodes.items():
        moved[name] = np.union1d(moved[name], np.arange(len(graph.nodes[name]), len(own)))
    before = with_room(graph, {name: len(own) for name, own in nodes.items()})
    graph = replace(before, nodes={name: replace(own, start=before.nodes[name].start) for name, own in nodes.items()})
    for key, (edge_table, source, target) in ends.items():
        rows = source + graph.nodes[key.source].start, target + graph.nodes[key.target].start
        graph = _with_edges(graph, key, edge_table, *rows, schema.edges[key], events)
    new = np.arange(len(before.edges), len(graph.edges))
    graph = replace(graph, adjacency=graph.adjacency.changed(graph.edges, new, _NONE)) if len(new) else graph
    return Change(before, graph, np.union1d(graph.edges.source[new], graph.edges.target[new]), moved, written, notes)


def reduced(graph: Graph, gone: dict[str, Ints]) -> Change:
    """Without the nodes at some distinct places, and without their edges."""
    before = with_room(graph, {})
    rows, edges = np.concatenate([before.nodes[name].start + places for name, places in gone.items()]), before.edges
    dead = before.adjacency.read(rows)[2]
    if before.adjacency.directed:  # no list holds the edges that lead to a node
        dead = np.r_[dead, np.setdiff1d(np.flatnonzero(np.isin(edges.target, rows)), before.dead)]
    dead, nodes = np.unique(dead), {name: before.nodes[name].without(places) for name, places in gone.items()}
    adjacency = before.adjacency.changed(edges, _NONE, dead)
    graph = replace(before, nodes=before.nodes | nodes, adjacency=adjacency, dead=appended(before.dead, dead))
    notes = [
        f"Removed {', '.join(f'{len(places):,} {name}s' for name, places in gone.items())} and {len(dead):,} edges"
    ]
    return Change(before, graph, np.union1d(edges.source[dead], edges.target[dead]), gone, notes=notes)


def _with_table(
    before: Nodes, table: NodeTable, schema: FeatureSchema, layout: Layout, settings: Settings
) -> tuple[Nodes, Ints, Mask, list[str]]:
    """The nodes afterwards, the table's places, which of those have moved, and what to tell the user."""
    new = before.find(table.ids) < 0
    (nodes, places), (given, notes) = (
        before.including(table.ids),
        with_embedded(table.columns, table.folder, schema.embedded, settings),
    )
    columns, moved, unused = _merged(nodes.sheet.take(places), given, schema)
    if schema.kinds and unused and unused == given.column_names:
        raise HopsageError(
            f"These {nodes.name}s have {listed(unused)}, and the model's features are {listed([*schema.kinds])}."
        )
    nodes = replace(nodes, sheet=nodes.sheet.written(places, columns))
    if nodes.times is not None and (name := match_column(given.column_names, nodes.time_column or "")):
        moved |= (retimed := (times := times_in(given, name, layout)) != nodes.times[places])
        stored = nodes.times.copy() if (retimed & (places < len(before))).any() else nodes.times
        stored[places] = times  # the places of new nodes are these nodes' own
        nodes = replace(nodes, times=stored)

    absent = [name for name in schema.kinds if not match_column(given.column_names, name)]
    counts = (
        f"Added {np.count_nonzero(new):,} {nodes.name}s, and changed the features of {np.count_nonzero(moved & ~new):,}"
    )
    notes = [counts, *notes, *describe_skipped(table.skipped)]
    if unused:
        notes.append(f"  unused, since training did not keep them: {listed(unused)}")
    if new.any() and (absent or not schema.kinds):
        notes.append(f"  the new {nodes.name}s have no {listed(absent) or 'features, since training had none'}")
    return nodes, places, moved | new, notes


def _merged(stored: pa.Table, given: pa.Table, schema: FeatureSchema) -> tuple[pa.Table, Mask, list[str]]:
    """Some stored rows with the given cells, which have other features now, and the columns that have no place."""
    kinds, sources = schema.kinds, {one.name: one.column for one in schema.embedded}
    moved, unused, changed = np.zeros(len(stored), np.bool_), [], dict[str, Mask]()
    for name in given.column_names:
        if (own := match_column(stored.column_names, name)) is None:
            unused.append(name)
            continue
        written = np.ones(len(stored), np.bool_)
        if sources.get(own) in changed:  # an image that is out of reach now keeps the vector that its path had
            written = changed[sources[own]] | np.asarray(given[name].is_valid())
        column, changed[own] = written_over(
            stored[own], given[name].filter(written), np.flatnonzero(written), own, kinds.get(own)
        )
        stored = stored.set_column(stored.column_names.index(own), own, column)
        moved[written] |= changed[own] & (own in kinds)
    schema.transform(stored)  # a value that cannot be read must be refused now, even if nothing needs it yet
    return stored, moved, unused


def _usable(table: EdgeTable, source: Nodes, target: Nodes, graph: Graph, events: Events | None) -> EdgeTable:
    """A removed user may start afresh. Any other removed node comes back only through a table of nodes."""
    for nodes, ids in (source, "source"), (target, "target"):
        if nodes.alive is not None and (events is None or nodes is target):
            places = nodes.find(getattr(table, ids), removed=True)
            table = table.skipping(f"removed {nodes.name}", (places >= 0) & ~nodes.alive[places])
    if events is None or not graph.events:
        return table
    if table.events is None:
        raise HopsageError(
            f"Each interaction needs its kind, of {listed(graph.events)}. Name that column with {flag('event_col')}."
        )
    if len(strange := np.flatnonzero((kinds := kinds_among(table.events, graph.events)) < 0)):
        raise HopsageError(
            f"The model knows no event {table.events[strange[0]].as_py()!r}. It knows {listed(graph.events)}."
        )
    return table.skipping("event with a weight of 0", events.weights[kinds] == 0)


def _with_edges(
    graph: Graph, key: Key, table: EdgeTable, source: Ints, target: Ints, schema: FeatureSchema, events: Events | None
) -> Graph:
    """In the edge rows and the relation's columns, but not yet in the lists."""
    kind, wanted = graph.keys.index(key), list(graph.edges.columns)
    relation, (edges, given) = graph.relations[kind], edges_of(table, source, target, key, graph.adjacency.directed)
    if events is not None and edges.weight is None:
        edges = replace(edges, weight=np.full(len(edges), events.unit, np.float32))
    assert graph.latest is not None
    first, ends = relation.sheet.length, (graph.nodes[key.source], graph.nodes[key.target])
    edges = completed(edges, wanted, kind, first, ends, graph.latest + 1)
    if events is not None and table.events is not None and graph.events:
        edges = _damped(graph, replace(edges, kind=kinds_among(table.events, graph.events)), events)

    sheet, places = replace(relation.sheet, length=first + len(edges)), np.arange(first, first + len(edges))
    if sheet.names and given.num_columns:
        sheet = sheet.written(places, _merged(sheet.nulls(len(edges)), given, schema)[0])
    relations = (*graph.relations[:kind], replace(relation, sheet=sheet), *graph.relations[kind + 1 :])
    latest = graph.latest if edges.time is None else int(edges.time.max(initial=graph.latest))
    return replace(
        graph, edges=graph.edges.followed_by(edges), relations=relations, latest=latest, added=graph.added + len(edges)
    )


def _damped(graph: Graph, edges: Edges, events: Events) -> Edges:
    """What a row adds depends on the earlier rows of its pair."""
    earlier = replace(graph.edges.take(np.sort(graph.adjacency.read(np.unique(edges.source))[2])), strength=None)
    return events.damped(Edges.joined([earlier, edges])).take(np.arange(len(earlier), len(earlier) + len(edges)))
