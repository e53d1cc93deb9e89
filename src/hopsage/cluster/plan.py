"""Any model's inference as the same steps: a first vector for each node, then layers that project and pool."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch

from hopsage.arrays import Floats, Ints
from hopsage.inference.layerwise import as_outputs, outputs_of
from hopsage.inference.view import for_inference, neighborhoods_of, placed
from hopsage.models.answering.induction import member_of
from hopsage.models.answering.viewing import context_of, inputs_of
from hopsage.models.living import knowledge
from hopsage.models.stored.trained import Trained
from hopsage.nn.gather import Gather
from hopsage.nn.inputs import Inputs
from hopsage.nn.network import Network
from hopsage.ranking.late import late_layer, neighborhoods_for
from hopsage.sampling.block import Block
from hopsage.sampling.neighborhoods import Neighborhoods, sources_of
from hopsage.sampling.samplers import final_key
from hopsage.settings import Settings


@dataclass(frozen=True)
class Layer:
    combine: Callable[[Floats, Floats, Block], Floats]
    """From the rows' own vectors, their sources' messages and their block."""
    project: Callable[[Floats], Floats] | None = None
    """None if a node's message is its vector."""


@dataclass(frozen=True)
class Plan:
    first: Callable[[Ints], Floats]
    width: int
    """Of the widest vector on the way."""
    layers: Sequence[Layer] = ()
    neighborhoods: Neighborhoods | None = None
    restarts: bool = False
    """Whether a node's own vector is its first at every layer."""
    evenly: bool = False
    """Whether the aggregator ignores the neighbours' weights."""


def plan_of(trained: Trained, lenders: Ints) -> Plan:
    if not trained.networks:
        return Plan(partial(knowledge.vectors_of, trained), trained.settings.hidden)
    network, settings = member_of(trained, 0, vectors=True)
    run = _Run(trained, network.eval(), settings)
    width = settings.hidden if network.encoder else max(settings.hidden, network.shape.numbers)
    if trained.ranker and trained.settings.form == "late":
        known, lending = trained.ranker.known, np.zeros(len(trained.graph.subjects), np.bool_)
        lending[lenders] = True
        layers = [Layer(lambda _, vectors, block: late_layer(vectors, block))] * len(trained.settings.fanouts)
        neighborhoods = neighborhoods_for(known.adjacency, known.content, lending, trained.settings)
        return Plan(run.whole, width, layers, neighborhoods)
    # A node that is judged at its own time needs its neighbours as they were then, so no layer's result is shared.
    if trained.schema.timed or not network.layers:
        return Plan(run.whole, width)
    layers = [
        Layer(partial(run.combine, at), layer.pooling.message and partial(run.project, at))
        for at, layer in enumerate(network.layers)
    ]
    restarts, evenly = network.form == "diffusion", settings.aggregator == "mean-pool"
    return Plan(run.encode, width, layers, run.neighborhoods, restarts, evenly)


@dataclass(frozen=True)
class _Run:
    """A network's steps, between arrays of float32, which machines of different precisions can share."""

    trained: Trained
    network: Network
    settings: Settings

    @cached_property
    def neighborhoods(self) -> Neighborhoods:
        graph, settings = self.trained.graph, self.settings
        context = context_of(self.trained.schema, graph, settings)
        key = final_key(settings)
        sampled = neighborhoods_of(graph.edges, graph.adjacency, context, settings, graph.stride, key, once=True)
        return for_inference(sampled, settings)

    def whole(self, rows: Ints) -> Floats:
        """Through all the layers at once, in batches no larger than in training."""
        outputs = []
        for some in np.array_split(rows, -(-len(rows) // self.settings.batch_size) if self.network.layers else 1):
            sources = sources_of(blocks := self.neighborhoods.blocks(some), some)
            outputs.append(outputs_of(self.network, self._inputs(sources), blocks))
        return np.concatenate(outputs)

    def encode(self, rows: Ints) -> Floats:
        return self.network.encode(self._inputs(rows)).table.float().numpy()

    def project(self, at: int, vectors: Floats) -> Floats:
        return self.network.layers[at].pooling.project(self._gather(vectors)).table.float().numpy()

    def combine(self, at: int, own: Floats, messages: Floats, block: Block) -> Floats:
        network = self.network
        out = network.layers[at].combine(self._gather(own), self._gather(messages), block)
        return as_outputs(network, network.head(Gather(out))) if at == len(network.layers) - 1 else out.float().numpy()

    def _inputs(self, rows: Ints) -> Inputs:
        schema, graph = self.trained.schema, self.trained.graph
        inputs = inputs_of(schema, graph, rows, self.network.dtype, None)
        return placed(inputs, graph.adjacency, rows, context_of(schema, graph, self.settings))

    def _gather(self, vectors: Floats) -> Gather:
        return Gather(torch.from_numpy(vectors).to(self.network.dtype))
