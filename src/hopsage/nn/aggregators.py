"""How a node's neighbours become one vector. Each says what to gather, and the layer fuses that with its product."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hopsage.nn.fused import Gather
from hopsage.sampling.block import Block


@dataclass(frozen=True)
class Aggregator:
    pool: Callable[[Gather, Block], Gather]
    projects: bool = False
    """Whether each neighbour first goes through a dense layer and ReLU."""


def _weighted_mean(messages: Gather, block: Block) -> Gather:
    return messages.then(block.neighbors)


def _plain_mean(messages: Gather, block: Block) -> Gather:
    sizes = block.neighbors.sizes
    return messages.then(replace(block.neighbors, weights=np.repeat(1 / sizes.clip(1).astype(np.float32), sizes)))


AGGREGATORS = {
    "mean": Aggregator(_weighted_mean),
    "mean-pool": Aggregator(_plain_mean, projects=True),
    "importance": Aggregator(_weighted_mean, projects=True),
}
