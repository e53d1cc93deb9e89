"""A graph as a network sees it: the nodes' inputs, and a way to sample their neighbours."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Floats, Ints
from hopsage.inference.layerwise import outputs_of, outputs_of_all
from hopsage.inference.similarity import by_similarity
from hopsage.nn.inputs import Inputs
from hopsage.nn.network import Network
from hopsage.sampling.neighborhoods import Neighborhoods, sources_of
from hopsage.sampling.samplers import final_key, sampler_for
from hopsage.settings import Settings


@dataclass(frozen=True)
class View:
    edges: Edges
    adjacency: Adjacency
    inputs: Inputs
    """For the first rows of the graph. If there are more rows, they are users, and a hop goes through one."""
    settings: Settings

    @classmethod
    def of(cls, edges: Edges, adjacency: Adjacency, inputs: Inputs, settings: Settings) -> Self:
        view = cls(edges, adjacency, inputs.with_degrees(adjacency.degrees(np.arange(len(inputs)))), settings)
        return view._with(by_similarity(edges, inputs)) if cls.biases_walks(settings) else view

    @staticmethod
    def biases_walks(settings: Settings) -> bool:
        return settings.sampler == "walk" and settings.walk_steps == "similar"

    def without(self, edge_rows: Ints) -> Self:
        """No trace of those edges is left, not even in the degrees."""
        return self._with(self.edges.without(edge_rows))

    def sampled(self, key: int) -> Neighborhoods:
        stride = 1 if len(self.inputs) == len(self.adjacency) else 2
        return Neighborhoods(self.adjacency, sampler_for(self.settings, stride), self.settings.fanouts, key)

    def outputs(self, network: Network) -> Floats:
        """The final output for every node."""
        return outputs_of_all(
            network, self.inputs, for_inference(self.sampled(final_key(self.settings)), self.settings)
        )

    def sampled_outputs(self, network: Network, rows: Ints) -> Floats:
        """For some rows, from neighbourhoods no larger than in training."""
        blocks = self.sampled(final_key(self.settings)).blocks(rows, reindex_all=not network.reads_table)
        return outputs_of(network, self.inputs.take(sources_of(blocks, rows)), blocks)

    def _with(self, edges: Edges) -> Self:
        adjacency = Adjacency.build(edges, len(self.adjacency), self.adjacency.directed)
        inputs = self.inputs.with_degrees(adjacency.degrees(np.arange(len(self.inputs))))
        return replace(self, edges=edges, adjacency=adjacency, inputs=inputs)


def for_inference(sampled: Neighborhoods, settings: Settings) -> Neighborhoods:
    """All neighbours beat a sample, except where the result depends on how many there are: a maximum, or an LSTM."""
    return sampled if settings.aggregator in ("max", "max-pool", "lstm") else sampled.complete()
