"""What a layer makes of the edges themselves: their relations and their features."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import nn

from hopsage.nn.aggregators import Pooling
from hopsage.nn.gather import Gather
from hopsage.nn.ops import gated
from hopsage.sampling.block import Bags, Block

_TOKEN_WIDTH = 16


@dataclass(frozen=True)
class TieShape:
    """Of the `Ties` that a layer will be given."""

    sides: int
    numbers: int
    tokens: int

    @property
    def width(self) -> int:
        """Of what joins the layer's input."""
        return self.numbers + _TOKEN_WIDTH * (self.tokens > 0)


class Relations(nn.Module):
    """Each side of a relation scales every column of a message by a weight of its own, before the shared dense layer.

    That is R-GCN's block-diagonal form (Schlichtkrull and others, 2018) with blocks of one. A whole matrix for each
    relation would multiply the cost of a layer by their number.
    """

    def __init__(self, shape: TieShape, width: int) -> None:
        super().__init__()
        sides = shape.sides + 1 if shape.sides > 1 else 0  # the last is for a node that joins its own mean
        self.gates = nn.Parameter(1 + torch.randn(sides, width))  # starting alike, they may never come apart
        self.tokens = nn.Parameter(0.5 * torch.randn(shape.tokens, _TOKEN_WIDTH))

    def forward(self, pooling: Pooling, messages: Gather, block: Block) -> list[Gather]:
        """The pooled messages, and then what the edges say."""
        ties = block.ties
        assert ties is not None
        tokens = [Gather(self.tokens, ties.tokens, sparse=True)] if len(self.tokens) else []
        numbers = torch.from_numpy(ties.numbers).to(self.gates.device)
        return [self._pooled(pooling, messages, block), Gather(numbers), *tokens]

    def _pooled(self, pooling: Pooling, messages: Gather, block: Block) -> Gather:
        assert block.ties is not None
        near, sides = block.neighbors, block.ties.sides
        if not len(self.gates):
            return pooling.forward(messages, block)
        if not pooling.adds_up:
            each = Gather(gated(messages.then(Bags.each(near.places)), sides, self.gates))
            return pooling.forward(each, replace(block, neighbors=replace(near, places=np.arange(len(sides)))))
        sides = sides if pooling.beside_own else np.insert(sides, near.offsets[:-1], len(self.gates) - 1)
        return Gather(gated(pooling.forward(messages, block), sides, self.gates))
