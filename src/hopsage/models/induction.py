"""Running a trained network on a graph, or a few of its nodes, that it may never have seen."""

from dataclasses import replace

import numpy as np
import torch

from hopsage.arrays import Floats, Ints, State
from hopsage.inference.layerwise import mean_of, outputs_of
from hopsage.inference.view import View, for_inference
from hopsage.models.graph import Graph
from hopsage.models.trained import Trained
from hopsage.nn.inputs import Inputs
from hopsage.nn.network import Network, Shape
from hopsage.nn.runtime import own_defaults, tuned
from hopsage.sampling.neighborhoods import Neighborhoods, sources_of
from hopsage.sampling.samplers import final_key, sampler_for
from hopsage.settings import Settings

_FEW = 0.01
"""The share of a graph's nodes up to which their neighbourhoods are likely to be cheaper than a whole pass."""


def outputs_on(trained: Trained, graph: Graph, rows: Ints, *, vectors: bool) -> Floats:
    """With `vectors`, a classifier gives its best network's last layer in place of class scores."""
    with own_defaults(), tuned(trained.settings.threads):
        members = trained.networks[: 1 if vectors else None]
        return mean_of(_outputs(trained, member, graph, rows, vectors) for member in members)


def _outputs(trained: Trained, member: State, graph: Graph, rows: Ints, vectors: bool) -> Floats:
    settings = Settings.of(**dict(trained.settings) | member["changes"])
    network = _network(Shape(**trained.shape), settings, member["weights"], vectors)
    linked = np.count_nonzero(graph.adjacency.degrees(rows))
    if not len(rows) or linked > _FEW * len(graph.subjects) or View.biases_walks(settings):
        view = View.of(graph.edges, graph.adjacency, _inputs(trained, network, graph, None), settings)
        outputs = view.outputs(network)
        return outputs if np.array_equal(rows, np.arange(len(outputs))) else outputs[rows]
    sampled = Neighborhoods(graph.adjacency, sampler_for(settings, graph.stride), settings.fanouts, final_key(settings))
    blocks = for_inference(sampled, settings).blocks(rows)
    return outputs_of(network, _inputs(trained, network, graph, sources_of(blocks, rows)), blocks)


def _network(shape: Shape, settings: Settings, weights: State, vectors: bool) -> Network:
    # Built with tables of one row, since drawing whole ones only to replace them would cost more than a small query.
    network = Network(replace(shape, tokens=min(shape.tokens, 1), nodes=1), settings)
    for name, parameter in network.named_parameters():
        parameter.data = torch.from_numpy(weights[name])
    if vectors and network.shape.classes:
        network.shape, network.outer = replace(network.shape, classes=0), None
    return network


def _inputs(trained: Trained, network: Network, graph: Graph, rows: Ints | None) -> Inputs:
    nodes = graph.subjects
    inputs = Inputs.of(trained.schema, nodes.columns if rows is None else nodes.columns_at(rows), network.dtype)
    rows = np.arange(len(nodes)) if rows is None else rows
    if network.encoder is not None and len(network.encoder.ids):
        known = trained.graph.subjects.ids.find(nodes.ids_of(rows))
        inputs = replace(inputs, ids=np.where(known < len(network.encoder.ids), known, -1))
    return inputs.with_degrees(graph.adjacency.degrees(rows))
