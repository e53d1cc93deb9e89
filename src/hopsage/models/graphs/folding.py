"""Laying a graph's rows out afresh: tightly, to save it or train on it, or with room for each type to grow."""

from dataclasses import replace

import numpy as np

from hopsage import spill
from hopsage.adjacency.edges import Edges, row_type
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Ints
from hopsage.growth import roomy
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.nodes import NOW, Nodes
from hopsage.models.graphs.relations import Relation
from hopsage.models.graphs.sheets import Sheet


def folded(graph: Graph) -> Graph:
    """With no spare rows, no patch, and no trace of removed edges or users. Other removed nodes keep their ids."""
    if graph.latest is None:
        return graph
    users = graph.nodes.get("user") if graph.stride > 1 else None
    kept = {} if users is None or users.alive is None else {"user": np.flatnonzero(users.alive)}
    return _laid_out(graph, kept, {})


def limited_to(graph: Graph, edges: Edges, also: Ints | None = None) -> Graph:
    """With only some of its edges, and only the nodes that those touch, or that are `also` wanted."""
    rows = np.flatnonzero(np.bincount(np.concatenate([edges.source, edges.target, *([] if also is None else [also])])))
    kept = {nodes.name: rows[at] - nodes.start for nodes, at in graph.by_type(rows)}
    return replace(_laid_out(replace(graph, edges=edges), kept, {}), notes=[])


def with_room(graph: Graph, sizes: dict[str, int]) -> Graph:
    """Able to take types of these sizes, and more edges, at the cost of those alone. Making room costs a pass."""
    _, *limits = *(nodes.start for nodes in graph.nodes.values()), len(graph.adjacency)
    wanted = {name: sizes.get(name, len(nodes)) for name, nodes in graph.nodes.items()}
    fits = all(own.start + wanted[own.name] <= limit for own, limit in zip(graph.nodes.values(), limits, strict=True))
    if graph.latest is not None and fits and not graph.adjacency.overgrown:
        return graph
    graph = _laid_out(graph, {}, {name: size + size // 8 + 1024 for name, size in wanted.items()})
    edges = Edges(**{name: roomy(column) for name, column in graph.edges.columns.items()})
    times = graph.edges.time
    nodes = {name: _roomy(own) for name, own in graph.nodes.items()}
    return replace(graph, nodes=nodes, edges=edges, latest=latest_of(0, times, *(own.times for own in nodes.values())))


def latest_of(so_far: int, *times: Ints | None) -> int:
    return max([so_far, *(int(own.max(where=own != NOW, initial=so_far)) for own in times if own is not None)])


def _roomy(nodes: Nodes) -> Nodes:
    ids = nodes.ids.followed_by(nodes.ids.values[:0])
    times = None if nodes.times is None else roomy(nodes.times)
    return replace(nodes, sheet=nodes.sheet.combined(), ids=ids, times=times)


def _laid_out(graph: Graph, kept: dict[str, Ints], room: dict[str, int]) -> Graph:
    """Of a type in `kept`, only those places remain. A type in `room` gets that many rows."""
    nodes, start, new_rows = {}, 0, np.full(len(graph.adjacency), -1)
    for name, own in graph.nodes.items():
        places = kept.get(name, np.arange(len(own)))
        new_rows[own.start + places] = start + np.arange(len(places))
        nodes[name] = replace(own.only(places) if name in kept else own, start=start)
        start += room.get(name, len(places))

    edges = graph.living_edges
    relations = graph.relations
    new_rows = new_rows.astype(row_type(start))
    source, target = (
        new_rows.take(end, out=spill.empty(len(end), new_rows.dtype), mode="clip")
        for end in (edges.source, edges.target)
    )
    edges = replace(edges, source=source, target=target)
    if len(graph.dead) and edges.place is not None:
        edges, relations = _without_dead_columns(edges, relations)
    added = graph.added - int(np.count_nonzero(graph.dead >= len(graph.edges) - graph.added))
    adjacency = Adjacency.build(edges, start, graph.adjacency.directed)
    tight = replace(graph, nodes=nodes, edges=edges, adjacency=adjacency, relations=relations)
    return replace(tight, dead=graph.dead[:0].copy(), added=added, latest=None)


def _without_dead_columns(edges: Edges, relations: tuple[Relation, ...]) -> tuple[Edges, tuple[Relation, ...]]:
    assert edges.place is not None
    kinds = edges.kinds_at(np.arange(len(edges)))
    places = edges.place.copy()
    tidied = []
    for kind, relation in enumerate(relations):
        own = np.flatnonzero(kinds == kind)
        tidied.append(replace(relation, sheet=Sheet.of(relation.sheet.take(places[own]), len(own))))
        places[own] = np.arange(len(own))
    return replace(edges, place=places), tuple(tidied)
