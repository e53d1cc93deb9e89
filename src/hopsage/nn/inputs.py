"""What the network knows about some nodes before it looks at their neighbours."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from hopsage import spill
from hopsage.arrays import Floats, Ints
from hopsage.features.schema import FeatureSchema
from hopsage.sampling.block import Bags

_CHUNK_NUMBERS = 1 << 20


class Part(NamedTuple):
    """Some nodes of one type, or edges of one relation."""

    schema: FeatureSchema
    columns: pa.Table
    rows: Ints
    """Where they go in the result, ascending."""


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
    def of(cls, parts: Sequence[Part], count: int, dtype: torch.dtype, flagged: bool = False) -> Self:
        """Nodes with no edges yet. Each part has tokens of its own, and its dense columns where `side_by_side` says."""
        places, width = side_by_side([part.schema for part in parts], flagged)
        table = torch.from_numpy(spill.zeros((count, width * dtype.itemsize), np.uint8))
        table = table.view(dtype) if table.numel() else torch.empty(count, width, dtype=dtype)
        tokens, first_token, size = [Bags.nothing(1)], 0, _CHUNK_NUMBERS // (width + 1) + 1
        for (schema, columns, rows), own in zip(parts, places, strict=True):
            for start in range(0, len(rows), size):  # in chunks, so that a bf16 table never exists as fp32
                features = schema.transform(columns.slice(start, min(size, len(rows) - start)))
                if (dense := features.dense).shape[1] < width:
                    dense = np.zeros((len(dense), width), np.float32)
                    dense[:, own[: schema.width]], dense[:, own[schema.width :]] = features.dense, 1
                table[_index(rows[start : start + size])] = torch.from_numpy(dense).to(dtype)
                tokens.append(Bags(features.offsets, features.tokens + first_token, features.weights))
            first_token += schema.vocabulary
        order, nothing = np.zeros(count, np.int64), np.zeros(count, np.float32)
        order[np.concatenate([part.rows for part in parts])] = 1 + np.arange(sum(len(part.rows) for part in parts))
        return cls(table, None, Bags.joined(tokens).take(order), np.arange(count), nothing, nothing)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def table_rows(self) -> Ints:
        return np.arange(len(self)) if self.rows is None else self.rows

    @property
    def has_features(self) -> bool:
        return self.table.shape[1] + len(self.tokens.places) > 0

    def with_degrees(self, degrees: Ints) -> Self:
        """Only a node with edges has an id vector: no other can have been trained."""
        presence = (degrees > 0) & (self.ids >= 0)
        return replace(self, presence=presence.astype(np.float32), degrees=(np.log1p(degrees) / 4).astype(np.float32))

    def timeless(self) -> Self:
        """With nothing that later edges could change."""
        return replace(self, presence=(self.ids >= 0).astype(np.float32), degrees=np.zeros_like(self.degrees))

    def take(self, nodes: Ints | None) -> Self:
        """Some nodes, or all for None."""
        if nodes is None:
            return self
        taken = self.features_of(nodes)
        return replace(taken, ids=self.ids[nodes], presence=self.presence[nodes], degrees=self.degrees[nodes])

    def features_of(self, nodes: Ints) -> Self:
        """`take`, for a reader of the dense features and tokens alone."""
        tokens = self.tokens.take(nodes) if len(self.tokens.places) else Bags.nothing(len(nodes))
        return replace(self, rows=nodes if self.rows is None else self.rows[nodes], tokens=tokens)

    def dropped(self, ids: float, tokens: float, random: np.random.Generator) -> Self:
        """With some shares of the id vectors and of the tokens left out, and the rest scaled to make up for them."""
        presence, bags = self.presence, self.tokens
        if ids:
            presence = presence * (random.random(len(presence), np.float32) >= ids) / np.float32(1 - ids)
        if tokens and len(bags.places):
            bags = bags.where(random.random(len(bags.places), np.float32) >= tokens)
            bags = replace(bags, weights=bags.weights / np.float32(1 - tokens))
        return replace(self, presence=presence, tokens=bags)


def side_by_side(schemas: Sequence[FeatureSchema], flagged: bool) -> tuple[list[Ints], int]:
    """Where each schema's dense features go, and then its flag; and the width of all.

    A flag tells its part from the others, so flagged parts can share the columns that they have in common.
    """
    starts, places, width = dict[Hashable, int](), [], 0
    for part, schema in enumerate(schemas):
        own = list[int]()
        for key, count in (*schema.widths.items(), (part, int(flagged))):
            start = starts.setdefault((key, count, None if flagged else part), width)
            own, width = [*own, *range(start, start + count)], max(width, start + count)
        places.append(np.array(own, np.int64))
    return places, width


def _index(ascending: Ints) -> slice | Tensor:
    """A run of rows is written much faster as a slice."""
    first, last = int(ascending[0]), int(ascending[-1])
    return slice(first, last + 1) if last - first == len(ascending) - 1 else torch.from_numpy(ascending)
