"""A graph with rows added, changed or removed. The graph before stays as it was, so this also serves for an overlay."""

from dataclasses import dataclass, field, replace

import numpy as np

from hopsage.adjacency.edges import Edges
from hopsage.arrays import Ints, among, distinct
from hopsage.growth import appended
from hopsage.models.graphs.folding import latest_of, with_room
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.new_edges import describe_new_edges, usable_edges, with_edge_table, with_first_columns
from hopsage.models.graphs.new_nodes import refuse_stranding, with_node_table
from hopsage.models.graphs.report import counted
from hopsage.models.graphs.schemas import GraphSchema
from hopsage.models.graphs.sources import Tables
from hopsage.sampling.events import Events
from hopsage.settings import Settings
from hopsage.tables.layout import Layout

_NONE = np.empty(0, np.int64)


@dataclass(frozen=True)
class Change:
    before: Graph
    """The graph as it was, but with its nodes in the rows that they have now."""
    graph: Graph
    linked: Ints
    """The rows that have gained or lost edges."""
    moved: dict[str, Ints] = field(default_factory=dict)
    """By type, the places of nodes that are new, have other features, or were removed."""
    written: dict[str, tuple[Ints, list[str]]] = field(default_factory=dict)
    """By type, the places and columns that a table gave."""
    notes: list[str] = field(default_factory=list)

    def touched(self, name: str) -> Ints:
        """The places of a type that need new outputs."""
        nodes = self.graph.nodes[name]
        linked = self.linked[(nodes.start <= self.linked) & (self.linked < nodes.end)] - nodes.start
        return distinct(linked, self.moved.get(name, _NONE))


def extended(graph: Graph, tables: Tables, schema: GraphSchema, settings: Settings, events: Events | None) -> Change:
    """With the rows of some tables. It raises before anything has changed."""
    graph = with_room(graph, {})
    nodes = dict(graph.nodes)
    moved = dict.fromkeys(nodes, _NONE)
    written, notes = {}, []
    for name, table in tables.nodes.items():
        layout = tables.layouts.get(name, Layout())
        nodes[name], places, moves, told = with_node_table(nodes[name], table, schema.nodes[name], layout, settings)
        moved[name] = places[moves]
        written[name] = places, table.columns.column_names
        notes += told
        refuse_stranding(graph, nodes[name], moved[name])

    arriving = {}
    for key, given in tables.edges.items():
        usable = usable_edges(given, nodes[key.source], nodes[key.target], graph, events)
        nodes[key.source], source = nodes[key.source].including(usable.source)
        nodes[key.target], target = nodes[key.target].including(usable.target)
        arriving[key] = usable, source, target
        graph = with_first_columns(graph, usable) if graph.awaits_interactions and len(usable) else graph
        notes += describe_new_edges(graph, key, usable, schema.edges[key])

    for name, own in nodes.items():
        if own.ids.values.type != graph.nodes[name].ids.values.type and len(graph.nodes[name]):
            notes.append(f"  some new {name} ids are not whole numbers, so all of them are text from now on")
        moved[name] = distinct(moved[name], np.arange(len(graph.nodes[name]), len(own)))

    # Only now is the size of each type known, and with it the graph's row for each place.
    before = with_room(graph, {name: len(own) for name, own in nodes.items()})
    nodes = {name: replace(own, start=before.nodes[name].start) for name, own in nodes.items()}
    stamps = (own.times[written[name][0]] for name, own in nodes.items() if name in written and own.times is not None)
    graph = replace(before, nodes=nodes, latest=latest_of(before.latest or 0, *stamps))
    for key, (usable, source, target) in arriving.items():
        rows = source + nodes[key.source].start, target + nodes[key.target].start
        graph = with_edge_table(graph, key, usable, *rows, schema, events)
    if len(new := np.arange(len(before.edges), len(graph.edges))):
        graph = replace(graph, adjacency=graph.adjacency.changed(graph.edges, new, _NONE))
    return Change(before, graph, _ends(graph.edges, new), moved, written, notes)


def reduced(graph: Graph, gone: dict[str, Ints]) -> Change:
    """Without the nodes at some distinct places, and without their edges."""
    before = with_room(graph, {})
    rows = np.concatenate([before.nodes[name].start + places for name, places in gone.items()])
    edges = before.edges
    dead = before.adjacency.read(rows)[2]
    if before.adjacency.directed:  # no list holds the edges that lead to a node
        dead = np.r_[dead, (incoming := np.flatnonzero(np.isin(edges.target, rows)))[~among(incoming, before.dead)]]
    dead = distinct(dead)
    nodes = {name: before.nodes[name].without(places) for name, places in gone.items()}
    adjacency = before.adjacency.changed(edges, _NONE, dead)
    graph = replace(before, nodes=before.nodes | nodes, adjacency=adjacency, dead=appended(before.dead, dead))
    counts = ", ".join(counted(len(places), name) for name, places in gone.items())
    return Change(before, graph, _ends(edges, dead), gone, notes=[f"Removed {counts} and {counted(len(dead), 'edge')}"])


def _ends(edges: Edges, rows: Ints) -> Ints:
    return distinct(edges.source[rows], edges.target[rows])
