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
from hopsage.models.graphs.assembly import completed, dated, edges_of, kinds_among, times_in
from hopsage.models.graphs.folding import latest_of, with_room
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.nodes import Nodes
from hopsage.models.graphs.pretrained import with_embedded
from hopsage.models.graphs.relations import Key
from hopsage.models.graphs.report import describe_skipped
from hopsage.models.graphs.schemas import GraphSchema
from hopsage.models.graphs.sources import Tables
from hopsage.sampling.events import Events
from hopsage.settings import Settings
from hopsage.tables.columns import find_role, listed, match_column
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
    nodes = dict(graph.nodes)
    moved = dict.fromkeys(graph.nodes, _NONE)
    written = {}
    notes = list[str]()
    for name, table in tables.nodes.items():
        layout = tables.layouts.get(name, Layout())
        nodes[name], places, moves, told = _with_table(nodes[name], table, schema.nodes[name], layout, settings)
        moved[name] = places[moves]
        written[name] = (places, table.columns.column_names)
        notes = notes + told
        _refuse_stranding(graph, nodes[name], moved[name])

    ends = {}
    for key, given in tables.edges.items():
        edge_table = _usable(given, nodes[key.source], nodes[key.target], graph, events)
        nodes[key.source], source = nodes[key.source].including(edge_table.source)
        nodes[key.target], target = nodes[key.target].including(edge_table.target)
        ends[key], known = (edge_table, source, target), graph.relations[graph.keys.index(key)].sheet.names
        notes += [
            f"Added {len(edge_table):,} {'edges' if events is None else 'interactions'}",
            *describe_skipped(edge_table.skipped),
        ]
        columns = [] if given.columns is None else given.columns.column_names
        if absent := [name for name in known if name in schema.edges[key].kinds and not match_column(columns, name)]:
            notes.append(f"  the new edges have no {listed(absent)}")

    for name, own in nodes.items():
        if own.ids.values.type != graph.nodes[name].ids.values.type and len(graph.nodes[name]):
            notes.append(f"  some new {name} ids are not whole numbers, so all of them are text from now on")
        moved[name] = np.union1d(moved[name], np.arange(len(graph.nodes[name]), len(own)))
    before = with_room(graph, {name: len(own) for name, own in nodes.items()})
    graph = replace(before, nodes={name: replace(own, start=before.nodes[name].start) for name, own in nodes.items()})
    stamps = (own.times[written[name][0]] for name, own in nodes.items() if name in written and own.times is not None)
    graph = replace(graph, latest=latest_of(graph.latest or 0, *stamps))
    for key, (edge_table, source, target) in ends.items():
        rows = source + graph.nodes[key.source].start, target + graph.nodes[key.target].start
        graph = _with_edges(graph, key, edge_table, *rows, schema, events)
    new = np.arange(len(before.edges), len(graph.edges))
    graph = replace(graph, adjacency=graph.adjacency.changed(graph.edges, new, _NONE)) if len(new) else graph
    return Change(before, graph, np.union1d(graph.edges.source[new], graph.edges.target[new]), moved, written, notes)


def reduced(graph: Graph, gone: dict[str, Ints]) -> Change:
    """Without the nodes at some distinct places, and without their edges."""
    before = with_room(graph, {})
    rows = np.concatenate([before.nodes[name].start + places for name, places in gone.items()])
    edges = before.edges
    dead = before.adjacency.read(rows)[2]
    if before.adjacency.directed:  # no list holds the edges that lead to a node
        dead = np.r_[dead, np.setdiff1d(np.flatnonzero(np.isin(edges.target, rows)), before.dead)]
    dead = np.unique(dead)
    nodes = {name: before.nodes[name].without(places) for name, places in gone.items()}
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
    nodes, places = before.including(table.ids)
    given, notes = with_embedded(table.columns, table.folder, schema.embedded, settings)
    dating = (
        None
        if nodes.times is None
        else find_role(given.column_names, "time", layout.lenient("time").expecting(time=nodes.time_column))
    )
    columns, moved, unused = _merged(nodes.sheet.take(places), given.drop_columns([dating] if dating else []), schema)
    if schema.kinds and unused and unused == given.column_names:
        raise HopsageError(
            f"These {nodes.name}s have {listed(unused)}, and the model's features are {listed([*schema.kinds])}. "
            "Labels are learned by partial_fit (train --from)."
        )
    nodes = replace(nodes, sheet=nodes.sheet.written(places, columns))
    if nodes.times is not None and dating:
        moved |= (retimed := (times := times_in(given, dating, layout)) != nodes.times[places])
        stored = nodes.times.copy() if (retimed & (places < len(before))).any() else nodes.times
        stored[places] = times  # in place only for new nodes, whose places no older graph has
        nodes = replace(nodes, times=stored)
    elif nodes.times is not None and new.any():
        notes.append(f"  the new {nodes.name}s have no {nodes.time_column!r}, so they are judged from the whole graph")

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


def _refuse_stranding(graph: Graph, nodes: Nodes, moved: Ints) -> None:
    """The edges that came with a node would be in its future if its time became earlier."""
    before, times = graph.nodes[nodes.name], graph.edges.time
    if nodes.times is None or before.times is None or times is None:
        return
    moved = moved[moved < len(before)]
    earlier = moved[nodes.times[moved] < before.times[moved]]
    offsets, _, rows = graph.adjacency.read(before.start + earlier)
    owners = np.repeat(earlier, np.diff(offsets))
    untimed = np.array(["time" not in one.roles for one in graph.relations])
    together = untimed[graph.edges.kinds_at(rows)] | (times[rows] == before.times[owners])
    if len(lost := owners[together & (times[rows] > nodes.times[owners])]):
        raise HopsageError(
            f"The edges of {nodes.name} {nodes.ids.values[lost[0]].as_py()!r} came with it, and "
            "would be later than this time. Remove it, and add it again together with its edges."
        )


def _merged(stored: pa.Table, given: pa.Table, schema: FeatureSchema) -> tuple[pa.Table, Mask, list[str]]:
    """Some stored rows with the given cells, which have other features now, and the columns that have no place."""
    kinds = schema.kinds
    sources = {one.name: one.column for one in schema.embedded}
    moved = np.zeros(len(stored), np.bool_)
    unused = []
    changed = dict[str, Mask]()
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
            table = table.skipping(
                f"removed {nodes.name}", nodes.are_removed(nodes.find(getattr(table, ids), removed=True))
            )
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
    graph: Graph, key: Key, table: EdgeTable, source: Ints, target: Ints, schema: GraphSchema, events: Events | None
) -> Graph:
    """In the edge rows and the relation's columns, but not yet in the lists."""
    kind, wanted = graph.keys.index(key), list(graph.edges.columns)
    relation = graph.relations[kind]
    edges, given = edges_of(table, source, target, key, graph.adjacency.directed)
    if events is not None and edges.weight is None:
        edges = replace(edges, weight=np.full(len(edges), events.unit, np.float32))
    assert graph.latest is not None
    if "time" in wanted:
        settled = schema.counts[key.source], schema.counts[key.target]
        edges = dated(edges, graph.nodes[key.source], graph.nodes[key.target], graph.latest + 1, settled)
    edges = completed(edges, wanted, kind, first := relation.sheet.length)
    if events is not None and table.events is not None and graph.events:
        edges = _damped(graph, replace(edges, kind=kinds_among(table.events, graph.events)), events)

    sheet = replace(relation.sheet, length=first + len(edges))
    places = np.arange(first, first + len(edges))
    if sheet.names and given.num_columns:
        sheet = sheet.written(places, _merged(sheet.nulls(len(edges)), given, schema.edges[key])[0])
    relations = (*graph.relations[:kind], replace(relation, sheet=sheet), *graph.relations[kind + 1 :])
    latest = latest_of(graph.latest, edges.time)
    return replace(
        graph, edges=graph.edges.followed_by(edges), relations=relations, latest=latest, added=graph.added + len(edges)
    )


def _damped(graph: Graph, edges: Edges, events: Events) -> Edges:
    """What a row adds depends on the earlier rows of its pair."""
    earlier = replace(graph.edges.take(np.sort(graph.adjacency.read(np.unique(edges.source))[2])), strength=None)
    return events.damped(Edges.joined([earlier, edges])).take(np.arange(len(earlier), len(earlier) + len(edges)))
