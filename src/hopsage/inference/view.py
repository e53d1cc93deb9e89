"""A graph as a network sees it: the nodes' inputs, and a way to sample their neighbours."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Floats, Ints
from hopsage.inference.context import Context
from hopsage.inference.layerwise import outputs_of, outputs_of_all
from hopsage.inference.similarity import by_similarity
from hopsage.nn.inputs import Inputs
from hopsage.nn.network import Network
from hopsage.sampling.neighborhoods import Clock, Neighborhoods, sources_of
from hopsage.sampling.samplers import final_key, sampler_for
from hopsage.settings import Settings


@dataclass(frozen=True)
class View:
    edges: Edges
    adjacency: Adjacency
    inputs: Inputs
    """For the first rows of the graph. If there are more rows, they are users, and a hop goes through one."""
    settings: Settings
    context: Context | None = None

    @classmethod
    def of(
        cls, edges: Edges, adjacency: Adjacency, inputs: Inputs, settings: Settings, context: Context | None = None
    ) -> Self:
        view = cls(edges, adjacency, placed(inputs, adjacency, np.arange(len(inputs)), context), settings, context)
        return view._with(by_similarity(edges, inputs)) if cls.biases_walks(settings) else view

    @staticmethod
    def biases_walks(settings: Settings) -> bool:
        return settings.sampler == "walk" and settings.walk_steps == "similar"

    def without(self, edge_rows: Ints) -> Self:
        """No trace of those edges is left, not even in the degrees."""
        return self._with(self.edges.without(edge_rows))

    def hiding(self, edge_rows: Ints) -> Self:
        """Cheaper than `without`: some distinct edge rows leave the lists and the degrees, but stay in `edges`."""
        return self._on(self.adjacency.without(self.edges, edge_rows))

    def for_predicting(self, edge_rows: Ints) -> Self:
        """`hiding`, as far as the network can tell. With no layers it reads no lists, so only its degrees change."""
        if self.settings.fanouts:
            return self.hiding(edge_rows)
        degrees = self.adjacency.degrees_without(self.edges, edge_rows, len(self.inputs))
        return replace(self, inputs=self.inputs.with_degrees(degrees))

    def sampled(self, key: int) -> Neighborhoods:
        stride = 1 if len(self.inputs) == len(self.adjacency) else 2
        return neighborhoods_of(self.edges, self.adjacency, self.context, self.settings, stride, key)

    def outputs(self, network: Network, rows: Ints | None = None) -> Floats:
        """The final output for some rows, or for all. It costs a pass over the graph, unless they have own times."""
        if self.context is not None and self.context.moments is not None:
            return self.sampled_outputs(network, np.arange(len(self.inputs)) if rows is None else rows)
        neighborhoods = for_inference(self.sampled(final_key(self.settings)), self.settings)
        outputs = outputs_of_all(network, self.inputs, neighborhoods)
        return outputs if rows is None or np.array_equal(rows, np.arange(len(outputs))) else outputs[rows]

    def sampled_outputs(self, network: Network, rows: Ints) -> Floats:
        """For some rows, from neighbourhoods no larger than in training."""
        sampled, outputs = self.sampled(final_key(self.settings)), []
        timed = self.context is not None and self.context.moments is not None
        size = self.settings.batch_size if timed or network.shape.classes else len(rows)
        for part in np.array_split(rows, max(1, -(-len(rows) // max(size, 1)))):
            blocks = sampled.blocks(part, reindex_all=not network.reads_table)
            outputs.append(outputs_of(network, self.inputs.take(sources_of(blocks, part)), blocks))
        return np.concatenate(outputs)

    def _with(self, edges: Edges) -> Self:
        return replace(self, edges=edges)._on(Adjacency.build(edges, len(self.adjacency), self.adjacency.directed))

    def _on(self, adjacency: Adjacency) -> Self:
        inputs = placed(self.inputs, adjacency, np.arange(len(self.inputs)), self.context)
        return replace(self, adjacency=adjacency, inputs=inputs)


def placed(inputs: Inputs, adjacency: Adjacency, rows: Ints, context: Context | None) -> Inputs:
    """With their degrees. Where time counts, a degree would tell of the future, and blocks give it as it stood."""
    return inputs.timeless() if context and context.moments else inputs.with_degrees(adjacency.degrees(rows))


def neighborhoods_of(
    edges: Edges,
    adjacency: Adjacency,
    context: Context | None,
    settings: Settings,
    stride: int,
    key: int,
    once: bool = False,
) -> Neighborhoods:
    describe = None if context is None else partial(context.describe, edges)
    clock = Clock(edges.time, context.moments) if context and context.moments and edges.time is not None else None
    return Neighborhoods(adjacency, sampler_for(settings, stride), settings.fanouts, key, describe, clock, once)


def for_inference(sampled: Neighborhoods, settings: Settings) -> Neighborhoods:
    """All neighbours beat a sample, except where the result depends on how many there are: a maximum, or an LSTM."""
    return sampled if settings.aggregator in ("max", "max-pool", "lstm") else sampled.complete()
