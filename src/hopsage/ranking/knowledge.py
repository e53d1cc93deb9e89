"""All that lists are made from, and the queries that are put to it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hopsage import spill
from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Floats, Ints, Mask, State
from hopsage.kernels.times import time_at
from hopsage.ranking.content import Content
from hopsage.ranking.late import lenders_of
from hopsage.ranking.queries import user_vectors
from hopsage.sampling.block import Bags
from hopsage.sampling.events import Events
from hopsage.sampling.histories import Histories, by_recency, merge_repeats
from hopsage.search.allowed import Allowed
from hopsage.search.index import Index

_MOMENTS = 1001


@dataclass(frozen=True)
class Queries:
    items: Bags
    """Distinct items, oldest first, with their strengths as weights."""
    times: Ints
    """When each query stands, if the graph has times."""
    seen: Bags
    """The items that its asker counts as having already."""
    related: bool = False
    """Whether each is one item that related ones are wanted for, and not a history."""
    profiles: Floats | None = None
    """[queries, width]: what the askers' features say, or zeros."""

    def __len__(self) -> int:
        return len(self.items)

    def take(self, some: Ints) -> Self:
        profiles = None if self.profiles is None else self.profiles[some]
        return type(self)(self.items.take(some), self.times[some], self.seen.take(some), self.related, profiles)

    def beside(self, more: Bags) -> Self:
        return replace(self, items=self.items.beside(more), seen=self.seen.beside(more))


@dataclass(frozen=True)
class Knowledge:
    edges: Edges
    adjacency: Adjacency
    """Items come first."""
    users: range
    """Their rows."""
    events: Events
    vectors: Floats
    """[items, width], of length 1."""
    taste: Floats | None
    content: Content
    counts: Ints
    """[items, 2]: the users who have each item, and those who have it by a target event."""
    moments: Ints
    """Even quantiles of the edges' times, by which a span of time becomes a share of all interactions."""
    highest_degree: int
    lenders: Mask
    """The items that others take as neighbours by their features."""
    index: Index

    @classmethod
    def of(
        cls,
        edges: Edges,
        adjacency: Adjacency,
        events: Events,
        vectors: Floats,
        taste: Floats | None,
        content: Content,
        index: Index | None = None,
    ) -> Self:
        """For a graph with no spare rows."""
        items, users = len(vectors), range(len(vectors), len(adjacency))
        counts = np.zeros((items, 2), np.int64)
        degrees = adjacency.degrees(np.arange(items))
        for span in spill.spans(len(users), len(edges) // max(len(users), 1)):
            count_users(counts, edges, adjacency, events, items + np.arange(span.start, span.stop), 1)
        learned = vectors, taste, content, counts, moments_of(edges.time), int(degrees.max()), lenders_of(degrees)
        return cls(edges, adjacency, users, events, *learned, index or Index.build(vectors, "exact"))

    @property
    def users_of(self) -> Ints:
        return self.counts[:, 0]

    @property
    def demand(self) -> Ints:
        return self.counts[:, 1]

    @cached_property
    def popularity(self) -> Floats:
        """The share of users who have each item by a target event."""
        return np.divide(self.demand, max(len(self.users), 1), dtype=np.float32)

    def of_users(self, rows: Ints) -> Queries:
        """As of their last interaction. A row of -1, an unknown user, has no history."""
        histories = Histories.of(self.edges, self.adjacency, rows[rows >= 0], self.events, latest=True)
        items, seen = (
            bags.placed(np.flatnonzero(rows >= 0), len(rows))
            for bags in (histories.items, histories.only(histories.seen))
        )
        return Queries(items, self._times(rows, 1), seen)

    def of_visitor(self, history: Ints) -> Queries:
        """As of the latest interaction of anyone."""
        merged, *_ = merge_repeats(
            Bags.sized(np.array([len(history)]), history, np.ones(len(history), np.float32)), latest=True
        )
        return Queries(merged, self._times(np.array([-1]), 1), merged)

    def of_items(self, rows: Ints) -> Queries:
        """As of the middle one of their interactions."""
        return Queries(Bags.each(rows), self._times(rows, 0.5), Bags.each(rows), related=True)

    def banned(self, queries: Queries, include_seen: bool | None = None) -> Bags:
        again = self.events.repeats if include_seen is None else include_seen
        return Bags.nothing(len(queries)) if again and not queries.related else queries.seen

    def weighed(self, queries: Queries) -> Bags:
        return queries.items if self.edges.time is None else by_recency(queries.items)

    def query_vectors(self, queries: Queries) -> Floats:
        if queries.related:
            return self.vectors[queries.items.places]
        return user_vectors(self.weighed(queries), self.vectors, self.taste)

    def nearest(self, probes: Floats, k: int, allowed: Allowed) -> Bags:
        return self.index.search(probes, self.vectors, k, allowed)

    def state(self) -> State:
        """All but the graph and the vectors, which every model keeps."""
        own = {name: getattr(self, name) for name in ("taste", "counts", "moments", "highest_degree", "lenders")}
        return own | {"content": self.content.state(), "events": vars(self.events), "index": self.index.state()}

    @classmethod
    def from_state(cls, state: State, edges: Edges, adjacency: Adjacency, vectors: Floats) -> Self:
        parts: State = {
            "content": Content.from_state(state["content"]),
            "events": Events(**state["events"]),
            "index": Index.from_state(state["index"]),
        }
        return cls(edges, adjacency, range(len(vectors), len(adjacency)), vectors=vectors, **state | parts)

    def _times(self, rows: Ints, share: float) -> Ints:
        if self.edges.time is None:
            return np.zeros(len(rows), np.int64)
        return time_at(self.adjacency.links, self.edges.time, rows, float(share), self.moments[-1])


def count_users(counts: Ints, edges: Edges, adjacency: Adjacency, events: Events, users: Ints, step: int) -> None:
    """Add `step` to `counts` for each item of each of `users`."""
    histories = Histories.of(edges, adjacency, users, events, latest=True)
    for column, items in enumerate((histories.items, histories.only(histories.wanted))):
        np.add.at(counts[:, column], items.places, step)


def moments_of(times: Ints | None) -> Ints:
    if times is None or not len(times):
        return np.zeros(2, np.int64)
    ascending = np.sort(times[:: 1 + len(times) // 10**6])
    return ascending[np.linspace(0, len(ascending) - 1, _MOMENTS, dtype=np.int64)]
