"""Each user's distinct items in time order, and the weights that pool them into one query."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Ints
from hopsage.kernels.histories import total_repeats
from hopsage.kernels.threads import spread
from hopsage.sampling.block import Bags


@dataclass(frozen=True)
class Histories:
    items: Bags
    """Oldest first. Weights are strengths: 1 for one typical row, and growing with the logarithm of the total."""
    times: Ints | None
    edge_rows: Ints
    """The edge row of each entry in the users' lists, before repeats were merged."""
    heads: Ints
    """For each entry, the entry that it was merged into."""
    kept: Ints
    """For each pick of `items`, its entry."""

    @classmethod
    def of(cls, edges: Edges, adjacency: Adjacency, users: Ints, *, latest: bool) -> Self:
        """A repeated item stands at its latest time or at its first."""
        offsets, items, edge_rows = adjacency.read(users)
        weights = np.ones(len(items), np.float32) if edges.weight is None else edges.weight[edge_rows] / edges.typical
        merged, heads, kept = merge_repeats(Bags(offsets, items, weights), latest=latest)
        return cls(merged, None if edges.time is None else edges.time[edge_rows[kept]], edge_rows, heads, kept)

    def edges_of(self, picks: Ints) -> Ints:
        """The edge rows behind some picks, repeats included."""
        marked = np.zeros(len(self.heads), np.bool_)
        marked[self.kept[picks]] = True
        return self.edge_rows[marked[self.heads]]


def merge_repeats(rows: Bags, *, latest: bool) -> tuple[Bags, Ints, Ints]:
    """Bags of distinct places with damped weights, and the `heads` and `kept` of a Histories."""
    heads, totals = np.empty(len(rows.places), np.int64), np.zeros(len(rows.places), np.float32)
    spread(total_repeats, len(rows), rows.offsets, rows.places, rows.weights, latest, heads, totals, tile=4096)
    kept = np.flatnonzero(totals > 0)
    strengths = np.log2(1 + totals[kept]).clip(max=128)
    return Bags(np.searchsorted(kept, rows.offsets), rows.places[kept], strengths), heads, kept


def by_recency(histories: Bags) -> Bags:
    """Weigh the newest items most. The tail is long, because old tastes last."""
    return replace(histories, weights=histories.weights * np.power(1 + histories.ages / 3, -0.6, dtype=np.float32))
