"""Each user's distinct items in time order, and the weights that pool them into one query."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Ints, Mask
from hopsage.kernels.bags import reindex
from hopsage.sampling.block import Bags


@dataclass(frozen=True)
class Histories:
    items: Bags
    """Oldest first. Weights are strengths: 1 for one typical row, and growing with the logarithm of the total."""
    times: Ints | None
    pair_of: Ints
    """For each of `edge_rows`, its place among the picks of `items`. Repeats share a place."""
    edge_rows: Ints

    @classmethod
    def of(cls, edges: Edges, adjacency: Adjacency, users: Ints, *, latest: bool) -> Self:
        """A repeated item stands at its latest time or at its first."""
        offsets, items, edge_rows = adjacency.read(users)
        weights = np.ones(len(items), np.float32) if edges.weight is None else edges.weight[edge_rows] / edges.typical
        times = None if edges.time is None else edges.time[edge_rows]
        merged, pair_of, chosen = merge_repeats(Bags(offsets, items, weights), latest=latest)
        return cls(merged, None if times is None else times[chosen], pair_of, edge_rows)

    def edges_of(self, pairs: Mask) -> Ints:
        """The edge rows behind some picks, repeats included."""
        return self.edge_rows[pairs[self.pair_of]]


def merge_repeats(rows: Bags, *, latest: bool) -> tuple[Bags, Ints, Ints]:
    """Bags of distinct places with damped weights; where each pick went; and the pick that stands for each."""
    owners, step = rows.owners, -1 if latest else 1
    keys = owners * (rows.places.max(initial=0) + 1) + rows.places
    distinct, pair_of = reindex(np.empty(0, np.int64), np.ascontiguousarray(keys[::step]))
    pair_of = len(distinct) - 1 - pair_of[::-1] if latest else pair_of
    chosen = np.empty(len(distinct), np.int64)
    chosen[pair_of[::-step]] = np.arange(len(keys))[::-step]
    strength = np.log2(1 + np.bincount(pair_of, rows.weights, len(distinct))).clip(1e-3, 128).astype(np.float32)
    return Bags.sized(np.bincount(owners[chosen], minlength=len(rows)), rows.places[chosen], strength), pair_of, chosen


def by_recency(histories: Bags) -> Bags:
    """Weigh the newest items most. The tail is long, because old tastes last."""
    age = np.repeat(histories.sizes, histories.sizes) - 1 - histories.ranks
    return replace(histories, weights=histories.weights * (1 + age.astype(np.float32) / 3) ** np.float32(-0.6))
