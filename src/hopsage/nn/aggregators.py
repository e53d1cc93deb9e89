"""How a node's neighbours become one vector. Each says what to gather, and the layer fuses that with its product."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from hopsage.errors import HopsageError
from hopsage.nn.gather import Activation, Gather
from hopsage.nn.ops import dense, maximum
from hopsage.nn.recurrent import Recurrent
from hopsage.nn.starts import fresh_linear
from hopsage.sampling.block import Bags, Block

_WORTH_CUTTING = 0.95


@dataclass(frozen=True)
class Aggregator:
    pool: Callable[[Gather, Block], Gather] | None
    """None stands for the LSTM, which has weights of its own."""
    projects: bool = False
    """Whether each neighbour first goes through a dense layer and ReLU."""
    beside_own: bool = True
    """Whether the node's own vector is concatenated with the result."""


def _weighted_mean(messages: Gather, block: Block) -> Gather:
    return messages.then(block.neighbors)


def _plain_mean(messages: Gather, block: Block) -> Gather:
    return messages.then(block.neighbors.unweighted().scaled(1 / block.neighbors.sizes.clip(1)))


def _sum(messages: Gather, block: Block) -> Gather:
    """A sample's mean times the true count, so that training on samples and inference on all neighbours agree."""
    return messages.then(block.neighbors.scaled(block.counts))


def _mean_with_own(messages: Gather, block: Block) -> Gather:
    share = 1 / (block.counts + 1)
    return messages.then(block.neighbors.scaled(1 - share).led_by(block.own.places, share))


def _max(messages: Gather, block: Block) -> Gather:
    return Gather(maximum(messages.then(block.neighbors)))


AGGREGATORS = {
    "mean": Aggregator(_weighted_mean),
    "sum": Aggregator(_sum),
    "gcn": Aggregator(_mean_with_own, beside_own=False),
    "max": Aggregator(_max),
    "max-pool": Aggregator(_max, projects=True),
    "mean-pool": Aggregator(_plain_mean, projects=True),
    "importance": Aggregator(_weighted_mean, projects=True),
    "lstm": Aggregator(None),
}


class Pooling(nn.Module):
    """An aggregator with its weights. A pass over the whole graph projects each node once, and pools in chunks."""

    def __init__(self, name: str, inputs: int, projected: int, recurrent: int, dtype: torch.dtype) -> None:
        """`projected` and `recurrent` are the widths of the dense layer and of the LSTM, if the aggregator has one."""
        super().__init__()
        if name not in AGGREGATORS:
            raise HopsageError(f"Unknown aggregator {name!r}. The aggregators are: {', '.join(AGGREGATORS)}.")
        how, self.dtype = AGGREGATORS[name], dtype
        self.width = projected if how.projects else inputs if how.pool else recurrent
        self.beside_own = how.beside_own
        self.adds_up = how.pool not in (None, _max)
        self.message = fresh_linear(inputs, projected) if how.projects else None
        self.pool = how.pool or Recurrent(inputs, recurrent, dtype)

    def project(self, h: Gather, block: Block | None = None) -> Gather:
        """For one `block`, the last rows are left out if they are no row's neighbours."""
        if self.message is None:
            return h
        if block is not None and h.table.is_cpu:
            needed = block.neighbors.places.max(initial=0) + 1
            h = h.then(Bags.each(np.arange(needed))) if needed < _WORTH_CUTTING * len(h) else h
        return Gather(dense([h], self.message, self.dtype, Activation(relu=True)))

    def forward(self, messages: Gather, block: Block) -> Gather:
        pooled: Gather = self.pool(messages, block)
        return pooled
