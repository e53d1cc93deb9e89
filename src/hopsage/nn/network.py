"""Encoder, convolutions and head: features and blocks in, vectors out."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from hopsage.features.matrix import Features
from hopsage.nn.convolution import Convolution
from hopsage.nn.encoder import Encoder, Inputs
from hopsage.nn.fused import Gather
from hopsage.nn.ops import dense
from hopsage.sampling.block import Block
from hopsage.settings import Settings


class Network(nn.Module):
    """PinSage. Its vectors have length 1.

    The paper's form has ReLU in each layer and a two-layer head. The residual form has neither, and each layer starts
    as a node's own vector plus half of its neighbours', so that what id vectors learn reaches the output unblurred.
    """

    def __init__(self, features: Features, settings: Settings, dtype: torch.dtype) -> None:
        super().__init__()
        hidden, residual, (rows, numbers) = settings.hidden, settings.residual, features.dense.shape
        ids = rows if settings.id_vectors or not (numbers or features.vocabulary) else 0
        self.dtype = dtype
        self.encoder = Encoder(numbers, features.vocabulary, ids, hidden, project=residual, dtype=dtype)
        widths = [self.encoder.width, *[hidden] * len(settings.fanouts)]
        self.layers = [
            Convolution(width, hidden, settings.aggregator, relu=not residual, dtype=dtype) for width in widths[:-1]
        ]
        self.convolutions = nn.ModuleList(self.layers)
        self.inner = None if residual else nn.Linear(widths[-1], hidden)
        self.outer = None if residual and self.layers else nn.Linear(hidden, hidden)
        for linear in [*(layer.linear for layer in self.layers), self.outer] if residual else []:
            if linear is not None:
                _pass_through(linear)

    def forward(self, inputs: Inputs, blocks: Sequence[Block]) -> Tensor:
        h: Gather = self.encoder(inputs)
        for layer, block in zip(self.layers, blocks, strict=True):
            h = Gather(layer(h, block))
        return self.head(h)

    def head(self, h: Gather) -> Tensor:
        if self.inner is not None:
            h = Gather(dense([h], self.inner, self.dtype, relu=True))
        return h.table if self.outer is None else dense([h], self.outer, self.dtype, normalize=True)


def _pass_through(linear: nn.Linear) -> None:
    identity = torch.eye(linear.out_features)
    linear.weight.data = torch.cat([identity, identity / 2], 1)[:, : linear.in_features].contiguous()
    nn.init.zeros_(linear.bias)
