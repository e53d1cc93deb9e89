"""A graph as a network sees it: the nodes' inputs, and a way to sample their neighbours."""

from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import torch

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Floats, Ints
from hopsage.inference.context import Context
from hopsage.inference.layerwise import outputs_of, outputs_of_all
from hopsage.inference.similarity import by_similarity
from hopsage.nn.inputs import Inputs
from hopsage.nn.network import Network
from hopsage.nn.transfer import block_sent, inputs_sent
from hopsage.sampling.block import Block
from hopsage.sampling.neighborhoods import Clock, Neighborhoods
from hopsage.sampling.samplers import final_key, sampler_for
from hopsage.sampling.tensors import TensorDraws, TensorLists
from hopsage.settings import Settings


@dataclass(frozen=True)
class View:
    edges: Edges
    adjacency: Adjacency
    inputs: Inputs
    """For the first rows of the graph. If there are more rows, they are users, and a hop goes through one."""
    settings: Settings
    context: Context | None = None
    gpu: tuple[torch.device, torch.dtype] | None = None
    """Where batches must go and in what type, unless the network is on the CPU."""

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

    def feeding(self, device: torch.device, dtype: torch.dtype, resident: bool) -> Self:
        """For a network on a GPU. If `resident`, the dense features move there, and so does sampling if it can."""
        table = self.inputs.table.to(device).to(dtype) if resident else self.inputs.table
        return replace(self, inputs=replace(self.inputs, table=table), gpu=(device, dtype))

    @property
    def timed(self) -> bool:
        """Whether nodes are judged at their own times."""
        return self.context is not None and self.context.moments is not None

    @property
    def draws_in_tensors(self) -> bool:
        """Whether the sampler has a tensor form, and nothing on the host needs to read its picks."""
        settings, direct = self.settings, len(self.inputs) == len(self.adjacency)
        drawn = direct and bool(settings.fanouts) and settings.sampler in ("uniform", "weighted")
        return drawn and self._pools_in_tensors and not (settings.content_loss or len(self.adjacency.links.patched))

    def sampled(self, key: int) -> Neighborhoods:
        stride = 1 if len(self.inputs) == len(self.adjacency) else 2
        sampled = neighborhoods_of(self.edges, self.adjacency, self.context, self.settings, stride, key)
        if not self.inputs.table.is_cpu and self.draws_in_tensors:
            sampled.sampler = TensorDraws(**vars(sampled.sampler), lists=self._tensor_lists)
        return sampled

    def batch(self, network: Network, sampled: Neighborhoods, rows: Ints) -> tuple[Inputs, list[Block]]:
        """What the network needs for some rows, where it needs it."""
        blocks = sampled.blocks(rows, reindex_all=self._streams or not network.reads_table)
        return self.sent(self.inputs.take(blocks[0].sources if blocks else rows), blocks)

    def sent(self, inputs: Inputs, blocks: list[Block]) -> tuple[Inputs, list[Block]]:
        if self.gpu is None:
            return inputs, blocks
        blocks = [block_sent(block, self.gpu[0]) for block in blocks] if self._pools_in_tensors else blocks
        return inputs_sent(inputs, *self.gpu), blocks

    def outputs(self, network: Network, rows: Ints | None = None) -> Floats:
        """The final output for some rows, or for all. It costs a pass over the graph, unless they have own times."""
        if self.timed:
            return self.sampled_outputs(network, np.arange(len(self.inputs)) if rows is None else rows)
        neighborhoods = for_inference(self.sampled(final_key(self.settings)), self.settings)
        outputs = outputs_of_all(deepcopy(network).cpu() if self._streams else network, self.inputs, neighborhoods)
        return outputs if rows is None or np.array_equal(rows, np.arange(len(outputs))) else outputs[rows]

    def sampled_outputs(self, network: Network, rows: Ints) -> Floats:
        """For some rows, from neighbourhoods no larger than in training."""
        sampled, outputs = self.sampled(final_key(self.settings)), []
        size = self.settings.batch_size if self.timed or network.shape.classes else len(rows)
        for part in np.array_split(rows, max(1, -(-len(rows) // max(size, 1)))):
            outputs.append(outputs_of(network, *self.batch(network, sampled, part)))
        return np.concatenate(outputs)

    @property
    def _streams(self) -> bool:
        """Whether the network is on a GPU, and the features are not."""
        return self.gpu is not None and self.inputs.table.is_cpu

    @property
    def _pools_in_tensors(self) -> bool:
        """An LSTM and relations rearrange a block's picks, which they do on the host."""
        return self.context is None and self.settings.aggregator != "lstm"

    @cached_property
    def _tensor_lists(self) -> TensorLists:
        return TensorLists.of(self.adjacency, self.inputs.table.device)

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
