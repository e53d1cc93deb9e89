"""Running a trained network on a graph, or a few of its nodes, that it may never have seen."""

from dataclasses import replace

import numpy as np
import torch

from hopsage.arrays import Floats, Ints, State
from hopsage.errors import HopsageError
from hopsage.inference.layerwise import mean_of, outputs_of
from hopsage.inference.view import View, for_inference, neighborhoods_of, placed
from hopsage.models.answering.viewing import context_of, inputs_of, view_of
from hopsage.models.graphs.graph import Graph
from hopsage.models.stored.trained import Trained
from hopsage.nn.network import Network, Shape
from hopsage.nn.runtime import own_defaults, tuned
from hopsage.sampling.neighborhoods import sources_of
from hopsage.sampling.samplers import final_key
from hopsage.settings import Settings

_FEW = 0.01
"""The share of a graph's nodes up to which their neighbourhoods are likely to be cheaper than a whole pass."""


def outputs_on(trained: Trained, graph: Graph, rows: Ints, *, vectors: bool, foreign: bool = False) -> Floats:
    """With `vectors`, a classifier gives its best network's last layer in place of class scores.

    A graph is `foreign` unless it grew out of the model's own, so that its nodes are at the same places.
    """
    with own_defaults(), tuned(trained.settings.threads):
        members = range(1 if vectors else len(trained.networks))
        return mean_of(_outputs(trained, at, graph, rows, vectors=[vectors], foreign=foreign)[0] for at in members)


def scores_and_vectors(trained: Trained, rows: Ints) -> tuple[Floats, Floats]:
    """Both of a classifier's outputs on its own graph, for little more than the cost of one."""
    with own_defaults(), tuned(trained.settings.threads):
        graph = trained.graph
        scores, vectors = _outputs(trained, 0, graph, rows, vectors=[False, True])
        others = (_outputs(trained, at, graph, rows, vectors=[False])[0] for at in range(1, len(trained.networks)))
        return mean_of([scores, *others]), vectors


def network_of(shape: Shape, settings: Settings, weights: State) -> Network:
    # Built with tables of one row, since drawing whole ones only to replace them would cost more than a small query.
    network = Network(replace(shape, tokens=min(shape.tokens, 1), nodes=1), settings)
    rows = {"encoder.tokens": shape.tokens, "encoder.ids": shape.nodes * shape.needs_ids(settings)}
    for name, parameter in network.named_parameters():
        if name not in weights or weights[name].shape != (rows.get(name, len(parameter)), *parameter.shape[1:]):
            raise HopsageError(
                f"The model is damaged: its weights {name} do not suit its network. Restore it from a copy."
            )
        parameter.data = torch.from_numpy(weights[name])
    return network


def member_of(trained: Trained, at: int, vectors: bool) -> tuple[Network, Settings]:
    if (at, vectors) not in trained.built:
        settings = Settings.of(**dict(trained.settings) | trained.networks[at]["changes"])
        network = network_of(Shape.from_state(trained.shape), settings, trained.networks[at]["weights"])
        if vectors and network.shape.classes:
            network.shape, network.outer = replace(network.shape, classes=0), None
        trained.built[at, vectors] = network, settings
    network, settings = trained.built[at, vectors]
    return network, settings


def _outputs(
    trained: Trained, at: int, graph: Graph, rows: Ints, *, vectors: list[bool], foreign: bool = False
) -> list[Floats]:
    """Of one member, once for each of `vectors`. Most of the work is in sampling and features, which those share."""
    network, settings = member_of(trained, at, vectors[0])
    forms = [member_of(trained, at, wanted)[0] for wanted in vectors]
    has_ids = network.encoder is not None and len(network.encoder.ids) > 0
    schema, known = trained.schema, trained.graph if foreign and has_ids else None
    everyone = len(graph.subjects if graph.stride > 1 else graph.adjacency)
    many = (
        np.count_nonzero(graph.adjacency.degrees(rows)) > _FEW * everyone if settings.fanouts else len(rows) == everyone
    )
    if many or not len(rows) or View.biases_walks(settings):
        view = view_of(schema, graph, settings, known)
        return [view.outputs(form, rows) for form in forms]
    context = context_of(schema, graph, settings)
    key = final_key(settings)
    sampled = neighborhoods_of(graph.edges, graph.adjacency, context, settings, graph.stride, key, once=True)
    blocks = for_inference(sampled, settings).blocks(rows)
    sources = sources_of(blocks, rows)
    inputs = placed(inputs_of(schema, graph, sources, network.dtype, known), graph.adjacency, sources, context)
    return [outputs_of(form, inputs, blocks) for form in forms]
