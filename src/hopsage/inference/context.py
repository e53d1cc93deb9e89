"""What a network is told about a graph beyond who its nodes' neighbours are: relations, edge features and time."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch

from hopsage.adjacency.edges import Edges
from hopsage.arrays import Array, Ints
from hopsage.nn.gather import Gather
from hopsage.nn.inputs import Inputs
from hopsage.nn.ops import maximum, pool
from hopsage.sampling.block import Bags, Ties


@dataclass(frozen=True)
class Context:
    sides: int
    """Two for each of the model's relations; or 1, if it has one relation and one type of node."""
    firsts: Ints
    """For each of this graph's relations, the model's number for its source side."""
    sources: Ints
    """[relations, 2]: the range of rows that its sources are in."""
    features: Callable[[Array, Array], Inputs] | None
    """Of the edges of some relations, at some places."""
    moments: Callable[[Ints], Ints] | None
    """When some rows are judged, if they are judged at their own times."""

    def describe(self, edges: Edges, rows: Ints, degrees: Ints, near: Bags, edge_rows: Ints) -> Ties:
        sides, counts, weights = np.empty(0, np.int64), degrees[:, None].astype(np.float32), near.weights
        if self.sides > 1:
            by_kind = self.firsts + ((rows[:, None] < self.sources[:, 0]) | (rows[:, None] >= self.sources[:, 1]))
            owners = near.owners
            sides = by_kind[owners, edges.kinds_at(edge_rows)]
            slots = owners * self.sides + sides
            shares = np.bincount(slots, weights, len(rows) * self.sides).astype(np.float32)
            counts = counts * shares.reshape(len(rows), self.sides)
            weights = weights if self.features is None else weights / shares[slots].clip(1e-30)
        numbers = np.asarray(np.log1p(counts) / 2, np.float32)
        if self.features is None:
            return Ties(sides, numbers, Bags.nothing(len(rows)))

        inputs = self.features(edges.kinds_at(edge_rows), edge_rows if edges.place is None else edges.place[edge_rows])
        picks = Gather(inputs.table, Bags(near.offsets, inputs.table_rows, weights))
        pooled = [pool([picks], torch.float32).numpy(), maximum(picks).float().numpy()] if inputs.table.numel() else []
        blank = [np.zeros((len(rows), 2 * inputs.table.shape[1]), np.float32)]
        tokens = replace(inputs.tokens, weights=inputs.tokens.weights * np.repeat(weights, inputs.tokens.sizes))
        return Ties(
            sides, np.hstack([numbers, *(pooled or blank)]), replace(tokens, offsets=tokens.offsets[near.offsets])
        )
