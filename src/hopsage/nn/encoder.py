"""From what is known about a node to its first vector."""

import numpy as np
import torch
from torch import nn

from hopsage import spill
from hopsage.nn.convolution import Activate
from hopsage.nn.gather import Activation, Gather
from hopsage.nn.inputs import Inputs
from hopsage.nn.ops import dense, pool
from hopsage.sampling.block import Bags

_SPREAD = 0.1


class Encoder(nn.Module):
    """The sum of a node's projected numbers, token vectors, id vector, and a vector scaled by its degree."""

    def __init__(
        self, numbers: int, tokens: int, ids: int, hidden: int, degree: bool, activation: Activation, dtype: torch.dtype
    ) -> None:
        super().__init__()
        self.dtype, self.activate = dtype, Activate(activation)
        self.numbers = nn.Linear(numbers, hidden) if numbers else None
        self.tokens = nn.Parameter(_SPREAD * torch.randn(tokens, hidden))
        self.ids = nn.Parameter(torch.from_numpy(spill.empty((ids, hidden), np.float32)).normal_().mul_(_SPREAD))
        self.degree = nn.Parameter(torch.zeros(int(degree), hidden))
        if self.numbers is not None:
            nn.init.normal_(self.numbers.weight, std=_SPREAD / max(numbers, 16) ** 0.5)
            nn.init.zeros_(self.numbers.bias)

    def forward(self, inputs: Inputs) -> Gather:
        parts = [] if self.numbers is None else [Gather(dense([raw_numbers(inputs)], self.numbers, self.dtype))]
        if len(self.tokens):
            parts.append(Gather(self.tokens, inputs.tokens, sparse=True))
        if len(self.ids):
            ids = Bags.each(inputs.ids, inputs.presence).where(inputs.presence > 0)
            parts.append(Gather(self.ids, ids, sparse=True))
        if len(self.degree):
            parts.append(Gather(self.degree, Bags.each(np.zeros_like(inputs.ids), inputs.degrees)))
        return Gather(pool(parts, self.dtype, self.activate()))


def raw_numbers(inputs: Inputs) -> Gather:
    return Gather(inputs.table, None if inputs.rows is None else Bags.each(inputs.rows))
