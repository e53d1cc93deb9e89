"""The layer that GraphSAGE and PinSage share."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from hopsage.errors import HopsageError
from hopsage.nn.aggregators import Pooling
from hopsage.nn.gather import Activation, Gather
from hopsage.nn.ops import dense, pool
from hopsage.nn.relations import Relations, TieShape
from hopsage.nn.starts import fresh_linear
from hopsage.sampling.block import Block


class Activate(nn.Module):
    """Hands out an activation: with fresh dropout for each call in training, and with none otherwise."""

    def __init__(self, activation: Activation) -> None:
        super().__init__()
        self.activation = activation
        self.random = np.random.default_rng(int(torch.randint(2**62, ())))

    def forward(self) -> Activation:
        if self.training and self.activation.dropout:
            return replace(self.activation, key=int(self.random.integers(2**62)))
        return replace(self.activation, dropout=0.0)


class Convolution(nn.Module):
    """A node's own vector beside its pooled neighbours, then a dense layer, ReLU, dropout and L2 norm.

    With `residual`, the node's own vector is added before the norm, which is then to a mean square of 1.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        aggregator: str = "mean",
        *,
        relu: bool = True,
        dropout: float = 0.0,
        normalize: bool = True,
        residual: bool = False,
        dtype: torch.dtype = torch.float32,
        ties: TieShape | None = None,
    ) -> None:
        super().__init__()
        if residual and inputs != outputs:
            raise HopsageError(f"A residual layer needs as many outputs as inputs, not {outputs} and {inputs}.")
        if dtype not in (torch.float32, torch.bfloat16):  # kernels would read any other as one of these
            raise HopsageError(f"A layer's dtype must be torch.float32 or torch.bfloat16, not {dtype}.")
        self.inputs, self.outputs, self.dtype = inputs, outputs, dtype
        self.pooling = Pooling(aggregator, inputs, outputs, -(-outputs // 2), dtype)
        self.relations = ties and Relations(ties, inputs if self.pooling.message is None else outputs)
        self.vectors_in = inputs * self.pooling.beside_own + self.pooling.width
        self.linear = fresh_linear(self.vectors_in + (ties.width if ties else 0), outputs)
        self.activate = Activate(Activation(relu, dropout, normalize and not residual))
        self.after_sum = Activation(length=normalize * outputs**0.5) if residual else None

    def forward(self, h: Tensor | Gather, block: Block) -> Tensor:
        """[sources, inputs] to [rows, outputs]."""
        h = h if isinstance(h, Gather) else Gather(h if h.dtype == torch.bfloat16 else h.float())
        if (shape := (len(h), h.table.shape[1])) != (wanted := (block.size, self.inputs)):
            raise HopsageError(f"This block and layer need an input of shape {wanted}, not {shape}.")
        return self.combine(h, self.pooling.project(h, block), block)

    def combine(self, h: Gather, messages: Gather, block: Block) -> Tensor:
        own = h.then(block.own)
        pooled = self.relations(self.pooling, messages, block) if self.relations else [self.pooling(messages, block)]
        out = dense([own, *pooled] if self.pooling.beside_own else pooled, self.linear, self.dtype, self.activate())
        return out if self.after_sum is None else pool([own, Gather(out)], self.dtype, self.after_sum)
