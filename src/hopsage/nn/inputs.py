"""What the network knows about some nodes before it looks at their neighbours."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from hopsage.arrays import Floats, Ints
from hopsage.features.schema import FeatureSchema
from hopsage.sampling.block import Bags

_CHUNK_NUMBERS = 1 << 20


@dataclass(frozen=True)
class Inputs:
    table: Tensor
    """Dense features. They stay here, to be gathered by the layer that reads them."""
    rows: Ints | None
    """Each node's row of `table`. None: every row, in order."""
    tokens: Bags
    ids: Ints
    """Each node's id vector."""
    presence: Floats
    """The weight of that vector: 0 for a node that is new, or that dropout makes look new."""
    degrees: Floats
    """On a logarithmic scale."""

    @classmethod
    def of(cls, schema: FeatureSchema, columns: pa.Table, dtype: torch.dtype) -> Self:
        """Nodes with no edges yet. Columns are read in chunks, so that a bf16 table never exists as fp32."""
        count, size = len(columns), _CHUNK_NUMBERS // (schema.width + 1) + 1
        table, tokens = torch.from_numpy(np.empty((count, schema.width * dtype.itemsize), np.uint8)), []
        table = table.view(dtype) if table.numel() else torch.empty(count, schema.width, dtype=dtype)
        for start in range(0, max(count, 1), size):
            features = schema.transform(columns.slice(start, min(size, count - start)))
            table[start : start + size] = torch.from_numpy(features.dense)
            tokens.append(Bags(features.offsets, features.tokens, features.weights))
        nothing = np.zeros(count, np.float32)
        return cls(table, None, Bags.joined(tokens), np.arange(count), nothing, nothing)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def has_features(self) -> bool:
        return self.table.shape[1] + len(self.tokens.places) > 0

    def with_degrees(self, degrees: Ints) -> Self:
        """Only a node with edges has an id vector: no other can have been trained."""
        presence = (degrees > 0) & (self.ids >= 0)
        return replace(self, presence=presence.astype(np.float32), degrees=(np.log1p(degrees) / 4).astype(np.float32))

    def take(self, nodes: Ints | None) -> Self:
        """Some nodes, or all for None."""
        if nodes is None:
            return self
        tokens = self.tokens.take(nodes) if len(self.tokens.places) else Bags.nothing(len(nodes))
        rows = nodes if self.rows is None else self.rows[nodes]
        return type(self)(self.table, rows, tokens, self.ids[nodes], self.presence[nodes], self.degrees[nodes])

    def dropped(self, ids: float, tokens: float, random: np.random.Generator) -> Self:
        """With some shares of the id vectors and of the tokens left out, and the rest scaled to make up for them."""
        presence, bags = self.presence, self.tokens
        if ids:
            presence = presence * (random.random(len(presence), np.float32) >= ids) / np.float32(1 - ids)
        if tokens and len(bags.places):
            bags = bags.where(random.random(len(bags.places), np.float32) >= tokens)
            bags = replace(bags, weights=bags.weights / np.float32(1 - tokens))
        return replace(self, presence=presence, tokens=bags)
