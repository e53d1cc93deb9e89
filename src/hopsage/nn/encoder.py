"""From what is known about a node to its first vector."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from hopsage.arrays import Floats, Ints
from hopsage.features.matrix import Features
from hopsage.nn.fused import Gather
from hopsage.nn.ops import dense, pool
from hopsage.sampling.block import Bags

_SPREAD = 0.1


@dataclass(frozen=True)
class Inputs:
    """The features of some rows. The dense ones stay in their table, to be gathered by the layer that reads them."""

    rows: Ints
    table: Tensor
    tokens: Bags
    presence: Floats
    """The weight of each row's id vector: 0 for a node that is new, or that dropout makes look new."""
    popularity: Floats

    @classmethod
    def of(cls, features: Features, dtype: torch.dtype) -> Self:
        """Every row, as if it were new."""
        count, tokens = len(features.dense), Bags(features.offsets, features.tokens, features.weights)
        nothing = np.zeros(count, np.float32)
        return cls(np.arange(count), torch.from_numpy(features.dense).to(dtype), tokens, nothing, nothing)

    @property
    def has_features(self) -> bool:
        return self.table.shape[1] + len(self.tokens.places) > 0

    def with_degrees(self, degrees: Ints) -> Self:
        return replace(
            self, presence=(degrees > 0).astype(np.float32), popularity=(np.log1p(degrees) / 4).astype(np.float32)
        )

    def take(self, rows: Ints) -> Self:
        """Some rows of the inputs of every row."""
        tokens = self.tokens.take(rows) if len(self.tokens.places) else Bags.nothing(len(rows))
        return type(self)(rows, self.table, tokens, self.presence[rows], self.popularity[rows])


class Encoder(nn.Module):
    """The sum of a node's projected numbers, token vectors and id vector. Numbers alone can pass straight through."""

    def __init__(self, numbers: int, tokens: int, ids: int, hidden: int, *, project: bool, dtype: torch.dtype) -> None:
        super().__init__()
        self.project, self.dtype = project or tokens > 0 or ids > 0, dtype
        self.width = hidden if self.project else numbers
        self.numbers = nn.Linear(numbers, hidden) if numbers and self.project else None
        self.tokens = nn.Parameter(_SPREAD * torch.randn(tokens, hidden))
        self.ids = nn.Parameter(_SPREAD * torch.randn(ids, hidden))
        self.popularity = nn.Parameter(torch.zeros(min(ids, 1), hidden))
        if self.numbers is not None:
            nn.init.normal_(self.numbers.weight, std=_SPREAD / max(numbers, 16) ** 0.5)
            nn.init.zeros_(self.numbers.bias)

    def forward(self, inputs: Inputs) -> Gather:
        numbers = Gather(inputs.table, Bags.each(inputs.rows))
        if not self.project:
            return numbers
        parts = [] if self.numbers is None else [Gather(dense([numbers], self.numbers, self.dtype))]
        if len(self.tokens):
            parts.append(Gather(self.tokens, inputs.tokens, sparse=True))
        if len(self.ids):
            present = inputs.presence > 0
            parts.append(
                Gather(self.ids, Bags.sized(present, inputs.rows[present], inputs.presence[present]), sparse=True)
            )
            parts.append(Gather(self.popularity, Bags.each(np.zeros_like(inputs.rows), inputs.popularity)))
        return Gather(pool(parts, self.dtype))
