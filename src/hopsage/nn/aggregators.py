"""How a node's neighbours become one vector. Each says what to gather, and the layer fuses that with its product."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hopsage.arrays import Array
from hopsage.nn.gather import Gather
from hopsage.nn.ops import maximum
from hopsage.sampling.block import Bags, Block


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
    evenly = replace(block.neighbors, weights=np.ones_like(block.neighbors.weights))
    return messages.then(_scaled(evenly, 1 / evenly.sizes.clip(1)))


def _sum(messages: Gather, block: Block) -> Gather:
    """A sample's mean times the true count, so that training on samples and inference on all neighbours agree."""
    return messages.then(_scaled(block.neighbors, block.counts))


def _mean_with_own(messages: Gather, block: Block) -> Gather:
    share = 1 / (block.counts + 1)
    return messages.then(_scaled(block.neighbors, 1 - share).led_by(block.own.places, share))


def _max(messages: Gather, block: Block) -> Gather:
    return Gather(maximum(messages.then(block.neighbors)))


def _scaled(bags: Bags, factors: Array) -> Bags:
    return replace(bags, weights=bags.weights * np.repeat(factors.astype(np.float32), bags.sizes))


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
