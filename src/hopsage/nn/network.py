"""Encoder, convolutions and head: features and blocks in; vectors of length 1, or class scores, out."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from hopsage.nn.convolution import Convolution, fresh_linear
from hopsage.nn.encoder import Encoder, raw_numbers
from hopsage.nn.gather import NOTHING, Activation, Gather
from hopsage.nn.inputs import Inputs
from hopsage.nn.ops import dense, pool
from hopsage.nn.runtime import dtype_for, seeded
from hopsage.sampling.block import Block
from hopsage.settings import Settings

_UNIT = Activation(length=1)


@dataclass(frozen=True)
class Shape:
    """What the data decides about a network."""

    numbers: int
    tokens: int
    nodes: int
    classes: int = 0
    deep_head: bool = False
    """Whether the plain form ends with PinSage's two dense layers."""


class Network(nn.Module):
    """It takes one of three forms.

    plain: the papers' layers. Dense features go straight into the first.
    residual: each layer adds to a node's vector, so the network can be deep, and use neighbours that are unlike it.
    linear: no ReLU, and each layer starts as a node's own vector plus half of its neighbours', so that what the
    encoder learns reaches the output.
    """

    def __init__(self, shape: Shape, settings: Settings) -> None:
        super().__init__()
        self.shape, self.dtype = shape, dtype_for(settings.precision)
        with seeded(settings.random_state):
            self._build(shape, settings)

    def _build(self, shape: Shape, settings: Settings) -> None:
        hidden, form, depth = settings.hidden, settings.form, len(settings.fanouts)
        ids = shape.nodes if settings.id_vectors or not (shape.numbers or shape.tokens) else 0
        first = Activation(True, settings.dropout, hidden**0.5) if form == "residual" else NOTHING
        raw = form == "plain" and not (ids or shape.tokens) and depth > 0
        degree = form == "residual" or ids > 0
        self.encoder = None if raw else Encoder(shape.numbers, shape.tokens, ids, hidden, degree, first, self.dtype)

        deep_head = shape.deep_head and form == "plain"
        self.layers = [
            Convolution(
                shape.numbers if raw and at == 0 else hidden,
                hidden,
                settings.aggregator,
                # Vectors that came straight from a ReLU could never point away from each other.
                relu=form != "linear" and (at < depth - 1 or deep_head or shape.classes > 0),
                dropout=settings.dropout,
                residual=form == "residual",
                dtype=self.dtype,
            )
            for at in range(depth)
        ]
        self.convolutions = nn.ModuleList(self.layers)
        self.inner = fresh_linear(hidden, hidden) if deep_head else None
        self.outer = fresh_linear(hidden, shape.classes or hidden) if deep_head or shape.classes else None
        self._unit_already = depth > 0 and form != "residual"
        for layer in self.layers if form == "linear" else []:
            start = torch.cat([torch.eye(hidden), torch.eye(hidden) / 2], 1)
            layer.linear.weight.data = start[:, : layer.linear.in_features].contiguous()

    @property
    def reads_table(self) -> bool:
        """Whether the first layer gathers straight from the features, so that the outermost hop needs no reindexing."""
        return self.encoder is None and self.layers[0].message is None

    def forward(self, inputs: Inputs, blocks: Sequence[Block]) -> Tensor:
        h = self.encode(inputs)
        for layer, block in zip(self.layers, blocks, strict=True):
            h = Gather(layer(h, block))
        return self.head(h)

    def encode(self, inputs: Inputs) -> Gather:
        h: Gather = raw_numbers(inputs) if self.encoder is None else self.encoder(inputs)
        return h

    def head(self, h: Gather) -> Tensor:
        if self.inner is not None:
            h = Gather(dense([h], self.inner, self.dtype, Activation(relu=True)))
        if self.outer is not None:
            return dense([h], self.outer, self.dtype, NOTHING if self.shape.classes else _UNIT)
        return h.table if self._unit_already else pool([h], self.dtype, _UNIT)
