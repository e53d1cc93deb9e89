"""From a graph and a model's schema to what the network reads. Importing this brings PyTorch."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from hopsage.arrays import Array, Ints
from hopsage.inference.context import Context
from hopsage.inference.view import View
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.nodes import NOW
from hopsage.models.graphs.schemas import GraphSchema
from hopsage.models.graphs.sheets import no_columns
from hopsage.nn.inputs import Inputs, Part, side_by_side
from hopsage.nn.network import Shape
from hopsage.nn.relations import TieShape
from hopsage.nn.runtime import dtype_for
from hopsage.settings import Settings


def shape_of(schema: GraphSchema, settings: Settings, classes: int) -> Shape:
    subjects, edges = schema.subjects.values(), schema.edges.values()
    counts = (schema.counts[name] for name in schema.subjects)
    featured = [bool(one.columns) for one in subjects]
    ties = TieShape(
        schema.sides, schema.sides + 2 * sum(one.width for one in edges), sum(one.vocabulary for one in edges)
    )
    return Shape(
        side_by_side(list(subjects), schema.flagged)[1],
        sum(one.vocabulary for one in subjects),
        sum(counts),
        classes,
        deep_head=schema.subjects is not schema.nodes,
        # Linking must tell any two nodes apart. Labels do better without ids to learn them by heart from.
        bare=not (any(featured) or schema.has_edge_features or schema.timed) if classes else not all(featured),
        ties=ties if schema.reads_edges(settings) else None,
    )


def view_of(schema: GraphSchema, graph: Graph, settings: Settings, known: Graph | None = None) -> View:
    """`known` is the graph that id vectors belong to, where that is another."""
    inputs = inputs_of(schema, graph, None, dtype_for(settings.precision), known)
    context = context_of(schema, graph, settings)
    if context is not None and context.features is not None:
        context = replace(context, features=_all_edge_features(schema, graph))
    return View.of(
        graph.living_edges if View.biases_walks(settings) else graph.edges, graph.adjacency, inputs, settings, context
    )


def inputs_of(schema: GraphSchema, graph: Graph, rows: Ints | None, dtype: torch.dtype, known: Graph | None) -> Inputs:
    """Of some rows, or of all that the network reads."""
    everyone = np.arange(len(graph.subjects) if graph.stride > 1 else len(graph.adjacency)) if rows is None else rows
    found = {nodes.name: at for nodes, at in graph.by_type(everyone)}
    parts, ids, first = [], np.full(len(everyone), -1), 0
    for name, features in schema.subjects.items():
        at, nodes, count = found.get(name, everyone[:0]), graph.nodes.get(name), schema.counts[name]
        if nodes is None:
            parts.append(Part(features, no_columns(0), at))
        else:
            places = everyone[at] - nodes.start
            parts.append(Part(features, nodes.columns if rows is None else nodes.sheet.take(places), at))
            places = places if known is None else known.nodes[name].ids.find(nodes.ids.take(places))
            ids[at] = np.where((places >= 0) & (places < count), first + places, -1)
        first += count
    return replace(Inputs.of(parts, len(everyone), dtype, schema.flagged), ids=ids)


def context_of(schema: GraphSchema, graph: Graph, settings: Settings) -> Context | None:
    """It encodes the features of just the edges that are asked about."""
    if graph.stride > 1 or not schema.reads_edges(settings):
        return None
    firsts = 2 * np.array([list(schema.edges).index(key) for key in graph.keys])
    sources = np.array([(graph.nodes[key.source].start, graph.nodes[key.source].end) for key in graph.keys])
    features = partial(_edge_features, schema, graph) if schema.has_edge_features else None
    return Context(schema.sides, firsts, sources, features, partial(_moments, graph) if schema.timed else None)


def _moments(graph: Graph, rows: Ints) -> Ints:
    moments = np.full(len(rows), NOW)
    for nodes, at in graph.by_type(rows):
        moments[at] = NOW if nodes.times is None else nodes.times[rows[at] - nodes.start]
    return moments


def _edge_features(schema: GraphSchema, graph: Graph, kinds: Array, places: Array) -> Inputs:
    parts, keys = [], graph.keys
    for key, features in schema.edges.items():
        at = np.flatnonzero(kinds == (keys.index(key) if key in keys else -1))
        parts.append(
            Part(features, graph.relations[keys.index(key)].sheet.take(places[at]) if len(at) else no_columns(0), at)
        )
    return Inputs.of(parts, len(kinds), torch.float32)


def _all_edge_features(schema: GraphSchema, graph: Graph) -> Callable[[Array, Array], Inputs]:
    sizes = np.array([relation.sheet.length for relation in graph.relations])
    starts, kinds = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)
    inputs = _edge_features(schema, graph, kinds, np.arange(len(kinds)) - starts[kinds])
    return lambda kinds, places: inputs.features_of(starts[kinds] + places)
