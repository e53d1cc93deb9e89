"""Each user's distinct items in time order, and the weights that pool them into one query."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Floats, Ints, Mask
from hopsage.kernels.histories import total_repeats
from hopsage.kernels.threads import spread
from hopsage.sampling.block import Bags
from hopsage.sampling.events import Events
from hopsage.sampling.keys import generator

COHORT_ENTRIES = 8_000_000
_FEWEST_USERS = 100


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
    wanted: Mask | None = None
    """With kinds of events: for each pick, whether it has a target kind."""
    seen: Mask | None = None
    """And whether it has a kind that counts as seen."""

    @classmethod
    def raw(cls, edges: Edges, adjacency: Adjacency, users: Ints, events: Events) -> Self:
        """With every interaction apart, and nothing damped."""
        offsets, items, rows = adjacency.read(users)
        entries, times = np.arange(len(rows)), None if edges.time is None else edges.time[rows]
        if edges.strength is not None:
            kinds, lists = edges.kinds_at(rows), Bags(offsets, items, edges.strength[rows])
            return cls(lists, times, rows, entries, entries, events.targets[kinds], events.seen[kinds])
        weights = (
            np.ones(len(rows), np.float32) if edges.weight is None else edges.weight[rows] / np.float32(events.unit)
        )
        return cls(Bags(offsets, items, weights), times, rows, entries, entries)

    @classmethod
    def of(cls, edges: Edges, adjacency: Adjacency, users: Ints, events: Events, *, latest: bool) -> Self:
        """A repeated item stands at its latest time or at its first."""
        raw = cls.raw(edges, adjacency, users, events)
        merged, heads, kept = merge_repeats(raw.items, latest=latest, damp=edges.strength is None)
        wanted, seen = (
            None if flags is None else np.bincount(heads, flags)[kept] > 0 for flags in (raw.wanted, raw.seen)
        )
        return cls(merged, None if raw.times is None else raw.times[kept], raw.edge_rows, heads, kept, wanted, seen)

    @property
    def chances(self) -> Floats:
        """How often each pick may be a target. The other kinds teach a little too, which matters if targets are few."""
        return np.where(True if self.wanted is None else self.wanted, 1, self.items.weights.clip(max=1))

    def only(self, flags: Mask | None) -> Bags:
        return self.items if flags is None else self.items.where(flags)

    def edges_of(self, picks: Ints) -> Ints:
        """The edge rows behind some picks, repeats included."""
        marked = np.zeros(len(self.heads), np.bool_)
        marked[self.kept[picks]] = True
        return self.edge_rows[marked[self.heads]]


def cohort(adjacency: Adjacency, items: int, key: int) -> Ints:
    """The rows of random users with about `COHORT_ENTRIES` interactions among them. In a smaller graph, of all."""
    users, entries = len(adjacency) - items, len(adjacency.links.base.edges) // 2
    if entries <= COHORT_ENTRIES:
        return np.arange(items, len(adjacency))
    count = max(users * COHORT_ENTRIES // entries, min(users, _FEWEST_USERS))
    return items + np.sort(generator(key, "cohort").choice(users, count, replace=False, shuffle=False))


def merge_repeats(rows: Bags, *, latest: bool, damp: bool = True) -> tuple[Bags, Ints, Ints]:
    """Bags of distinct places with damped weights, and the `heads` and `kept` of a Histories."""
    heads = np.empty(len(rows.places), np.int64)
    totals = np.zeros(len(rows.places), np.float32)
    spread(total_repeats, len(rows), rows.offsets, rows.places, rows.weights, latest, heads, totals, tile=4096)
    kept = np.flatnonzero(totals > 0)
    strengths = np.log2(1 + totals[kept]).clip(max=128) if damp else totals[kept]
    return Bags(np.searchsorted(kept, rows.offsets), rows.places[kept], strengths), heads, kept


def by_recency(histories: Bags, span: float = 3, power: float = 0.6) -> Bags:
    """Weigh the newest items most. The tail is long, because old tastes last."""
    fading = np.power(1 + np.arange(histories.sizes.max(initial=0)) / span, -power, dtype=np.float32)
    return replace(histories, weights=histories.weights * fading.take(histories.ages))
