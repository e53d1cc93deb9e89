"""A layer with no dense product: a node's first vector keeps flowing back in, as in personalised PageRank."""

import torch
from torch import Tensor, nn

from hopsage.nn.aggregators import Pooling
from hopsage.nn.gather import Gather
from hopsage.nn.ops import pool
from hopsage.sampling.block import Block

_RESTART = 0.1


class Diffusion(nn.Module):
    """It has next to nothing to overfit with, so it can reach far on few labels (APPNP; Gasteiger and others, 2019)."""

    def __init__(self, width: int, aggregator: str, dtype: torch.dtype) -> None:
        super().__init__()
        self.pooling = Pooling(aggregator, width, width, width, dtype)
        self.outputs = width
        self.dtype = dtype

    def combine(self, first: Gather, messages: Gather, block: Block) -> Tensor:
        pooled, own = self.pooling(messages, block), first.then(block.own)
        return pool([_times(pooled, 1 - _RESTART), _times(own, _RESTART)], self.dtype)


def _times(gather: Gather, factor: float) -> Gather:
    return Gather(gather.table, gather.picks.scaled(factor))
