"""All that lists are made from, and the queries that are put to it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Floats, Ints, State
from hopsage.kernels.times import time_at
from hopsage.ranking.content import Content
from hopsage.ranking.queries import user_vectors
from hopsage.sampling.block import Bags
from hopsage.sampling.histories import Histories, by_recency, merge_repeats

_MOMENTS = 1001


@dataclass(frozen=True)
class Queries:
    items: Bags
    """Distinct items, oldest first, with their strengths as weights."""
    times: Ints
    """When each query stands, if the graph has times."""
    related: bool = False
    """Whether each is one item that related ones are wanted for, and not a history."""

    def __len__(self) -> int:
        return len(self.items)

    def take(self, some: Ints) -> Self:
        return type(self)(self.items.take(some), self.times[some], self.related)


@dataclass(frozen=True)
class Knowledge:
    edges: Edges
    adjacency: Adjacency
    """Items come first, then users."""
    vectors: Floats
    """[items, width], of length 1."""
    taste: Floats | None
    content: Content
    users_of: Ints
    """The number of users who have each item."""
    moments: Ints
    """Even quantiles of the edges' times, by which a span of time becomes a share of all interactions."""
    highest_degree: int

    @classmethod
    def of(cls, edges: Edges, adjacency: Adjacency, vectors: Floats, taste: Floats | None, content: Content) -> Self:
        items, moments = len(vectors), np.empty(0, np.int64)
        held = Histories.of(edges, adjacency, np.arange(items, len(adjacency)), latest=True).items.places
        if edges.time is not None:
            times = np.sort(edges.time[:: 1 + len(edges) // 10**6])
            moments = times[np.linspace(0, len(times) - 1, _MOMENTS, dtype=np.int64)]
        users_of, highest = np.bincount(held, minlength=items), int(adjacency.degrees(np.arange(items)).max())
        return cls(edges, adjacency, vectors, taste, content, users_of, moments, highest)

    def of_users(self, rows: Ints) -> Queries:
        """As of their last interaction. A row of -1, an unknown user, has no history."""
        items = Histories.of(self.edges, self.adjacency, rows[rows >= 0], latest=True).items
        return Queries(items.placed(np.flatnonzero(rows >= 0), len(rows)), self._times(rows, 1))

    def of_visitor(self, history: Ints) -> Queries:
        """As of the latest interaction of anyone."""
        merged, *_ = merge_repeats(
            Bags.sized(np.array([len(history)]), history, np.ones(len(history), np.float32)), latest=True
        )
        return Queries(merged, self._times(np.array([-1]), 1))

    def of_items(self, rows: Ints) -> Queries:
        """As of the middle one of their interactions."""
        return Queries(Bags.each(rows), self._times(rows, 0.5), related=True)

    def weighed(self, queries: Queries) -> Bags:
        return queries.items if self.edges.time is None else by_recency(queries.items)

    def query_vectors(self, queries: Queries) -> Floats:
        if queries.related:
            return self.vectors[queries.items.places]
        return user_vectors(self.weighed(queries), self.vectors, self.taste)

    def state(self) -> State:
        """All but the graph and the vectors, which every model keeps."""
        own = {name: getattr(self, name) for name in ("taste", "users_of", "moments", "highest_degree")}
        return own | {"content": self.content.state()}

    @classmethod
    def from_state(cls, state: State, edges: Edges, adjacency: Adjacency, vectors: Floats) -> Self:
        parts: State = {"content": Content.from_state(state["content"])}
        return cls(edges, adjacency, vectors, **state | parts)

    def _times(self, rows: Ints, share: float) -> Ints:
        if self.edges.time is None:
            return np.zeros(len(rows), np.int64)
        return time_at(self.adjacency.links, self.edges.time, rows, float(share), self.moments[-1])
