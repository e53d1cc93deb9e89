"""Encoder, convolutions and head: features and blocks in; vectors of length 1, or class scores, out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from hopsage.arrays import Mask, State
from hopsage.nn.convolution import Activate, Convolution
from hopsage.nn.diffusion import Diffusion
from hopsage.nn.encoder import Encoder, raw_numbers
from hopsage.nn.gather import NOTHING, Activation, Gather
from hopsage.nn.inputs import Inputs
from hopsage.nn.ops import dense, pool
from hopsage.nn.recurrent import Recurrent
from hopsage.nn.relations import TieShape
from hopsage.nn.runtime import dtype_for, seeded
from hopsage.nn.starts import fresh_linear, pass_through
from hopsage.sampling.block import Block
from hopsage.sampling.keys import generator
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
    bare: bool = False
    """Whether some nodes need id vectors although others have features."""
    ties: TieShape | None = None

    def needs_ids(self, settings: Settings) -> bool:
        return settings.id_vectors or self.bare or not (self.numbers or self.tokens)

    @classmethod
    def from_state(cls, state: State) -> Self:
        ties: State = {"ties": state.get("ties") and TieShape(**state["ties"])}
        return cls(**state | ties)


class Network(nn.Module):
    """It takes one of four forms.

    plain: the papers' layers. Dense features go straight into the first.
    residual: each layer adds to a node's vector, so the network can be deep, and use neighbours that are unlike it.
    linear: no ReLU, and each layer starts by passing vectors through, so what the encoder learns reaches the output.
    diffusion: the layers only spread what the encoder makes.
    """

    def __init__(self, shape: Shape, settings: Settings) -> None:
        super().__init__()
        hidden, form, depth = settings.hidden, settings.form, len(settings.fanouts)
        self.shape, self.form, self.dtype = shape, form, dtype_for(settings.precision)
        deep_head = shape.deep_head and form == "plain"
        with seeded(settings.random_state):
            self.encoder = _encoder(shape, settings, self.dtype)
            # Vectors that came straight from a ReLU could never point away from each other.
            self.layers = [
                _layer(hidden if at or self.encoder else shape.numbers, relu, shape.ties, settings, self.dtype)
                for at, relu in enumerate(at < depth - 1 or deep_head or shape.classes > 0 for at in range(depth))
            ]
            self.convolutions = nn.ModuleList(self.layers)
            self.inner = fresh_linear(hidden, hidden) if deep_head else None
            self.outer = fresh_linear(hidden, shape.classes or hidden) if deep_head or shape.classes else None
        self._drawing = [
            module
            for module in self.modules()
            if isinstance(module, Recurrent) or (isinstance(module, Activate) and module.activation.dropout)
        ]

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def reads_table(self) -> bool:
        """Whether the first layer gathers straight from the features, so that the outermost hop needs no reindexing."""
        return self.encoder is None and self.layers[0].pooling.message is None

    def blank_ids(self, nodes: Mask) -> None:
        """Training cannot reach the id vector of a node with no edges. If it gains some, that must not add noise."""
        if self.encoder is not None and len(self.encoder.ids):
            self.encoder.ids.data[torch.from_numpy(nodes).to(self.device)] = 0

    def reseed(self, key: int) -> None:
        """Make what dropout drops, and the order that an LSTM reads in, follow from `key` alone."""
        if self._drawing:
            random = generator(key)
            for module in self._drawing:
                module.random = random

    def train(self, mode: bool = True) -> Self:
        """Every step asks for this, and going through all the modules is slow."""
        return self if mode == self.training else super().train(mode)

    def forward(self, inputs: Inputs, blocks: Sequence[Block]) -> Tensor:
        h = own = self.encode(inputs)
        for layer, block in zip(self.layers, blocks, strict=True):
            h = Gather(layer.combine(own, layer.pooling.project(h, block), block))
            own = own.then(block.own) if self.form == "diffusion" else h
        return self.head(h)

    def encode(self, inputs: Inputs) -> Gather:
        h: Gather = raw_numbers(inputs) if self.encoder is None else self.encoder(inputs)
        return h

    def head(self, h: Gather) -> Tensor:
        if self.inner is not None:
            h = Gather(dense([h], self.inner, self.dtype, Activation(relu=True)))
        if self.outer is not None:
            return dense([h], self.outer, self.dtype, NOTHING if self.shape.classes else _UNIT)
        has_length_1 = self.form == "linear" or (self.form == "plain" and self.layers)
        return h.table if has_length_1 else pool([h], self.dtype, _UNIT)


def _encoder(shape: Shape, settings: Settings, dtype: torch.dtype) -> Encoder | None:
    form, ids = settings.form, shape.nodes * shape.needs_ids(settings)
    if form == "plain" and settings.fanouts and not (ids or shape.tokens):
        return None
    activation = {
        "residual": Activation(True, settings.dropout, settings.hidden**0.5),
        "diffusion": Activation(shape.classes > 0, settings.dropout),
        "linear": NOTHING if settings.fanouts or shape.classes else _UNIT,
    }.get(form, NOTHING)
    return Encoder(shape.numbers, shape.tokens, ids, settings.hidden, form == "residual" or ids > 0, activation, dtype)


def _layer(
    inputs: int, relu: bool, ties: TieShape | None, settings: Settings, dtype: torch.dtype
) -> Convolution | Diffusion:
    if settings.form == "diffusion":
        return Diffusion(inputs, settings.aggregator, dtype)
    linear, residual = settings.form == "linear", settings.form == "residual"
    layer = Convolution(
        inputs,
        settings.hidden,
        settings.aggregator,
        relu=relu and not linear,
        dropout=settings.dropout,
        residual=residual,
        dtype=dtype,
        ties=ties,
    )
    if linear:
        pass_through(layer.linear, layer.vectors_in)
    return layer
