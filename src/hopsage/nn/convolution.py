"""The layer that GraphSAGE and PinSage share."""

import torch
from torch import Tensor, nn

from hopsage.nn.aggregators import AGGREGATORS
from hopsage.nn.fused import Gather
from hopsage.nn.ops import dense
from hopsage.sampling.block import Block


class Convolution(nn.Module):
    """A node's own vector beside its pooled neighbours, then a dense layer, ReLU and L2 norm.

    The two halves are apart so that a pass over the whole graph can project each node once, and pool in chunks.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        aggregator: str = "mean",
        *,
        relu: bool = True,
        normalize: bool = True,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        super().__init__()
        self.aggregator, self.relu, self.normalize, self.dtype = AGGREGATORS[aggregator], relu, normalize, dtype
        self.message = nn.Linear(inputs, outputs) if self.aggregator.projects else None
        self.linear = nn.Linear(inputs + (outputs if self.aggregator.projects else inputs), outputs)

    def forward(self, h: Tensor | Gather, block: Block) -> Tensor:
        """[sources, inputs] to [rows, outputs]."""
        h = h if isinstance(h, Gather) else Gather(h)
        return self.combine(h, self.project(h), block)

    def project(self, h: Gather) -> Gather:
        return h if self.message is None else Gather(dense([h], self.message, self.dtype, relu=True))

    def combine(self, h: Gather, messages: Gather, block: Block) -> Tensor:
        parts = [h.then(block.own), self.aggregator.pool(messages, block)]
        return dense(parts, self.linear, self.dtype, relu=self.relu, normalize=self.normalize)
