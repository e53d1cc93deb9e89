"""The ways to make lists. Whatever a method leaves short is filled by the user's profile, or with popular items."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Floats, Ints, Mask, State
from hopsage.ranking.blend import blend
from hopsage.ranking.caps import Cap, continued
from hopsage.ranking.knowledge import Knowledge, Queries
from hopsage.ranking.pixie import pixie
from hopsage.ranking.profile import Profile
from hopsage.ranking.scorer import Scorer
from hopsage.sampling.block import Bags
from hopsage.search.allowed import Allowed, Eligible
from hopsage.search.exact import top_by_value, top_k


@dataclass(frozen=True)
class Request:
    """What all lists of one call share."""

    k: int
    method: str
    eligible: Eligible | None = None
    include_seen: bool | None = None
    """None: only if the model predicts repeats."""
    cap: Cap | None = None

    @property
    def length(self) -> int:
        """The most rows that a list can have."""
        rows = None if self.eligible is None else self.eligible.rows
        return self.k if rows is None else min(self.k, len(rows))


@dataclass(frozen=True)
class Lists:
    items: Bags
    """Best first, with scores as weights."""
    sources: Ints
    """For each pick, the place in METHODS of the method that chose it."""


@dataclass(frozen=True)
class Ranker:
    known: Knowledge
    for_you: Scorer
    related: Scorer
    key: int
    """Of Pixie's walks."""
    profile: Profile | None = None

    def lists(self, queries: Queries, request: Request) -> Lists:
        k, sources = min(request.k, len(self.known.vectors)), np.empty(0, np.int64)
        allowed = Allowed(self.known.banned(queries, request.include_seen), request.eligible)
        items = Bags.nothing(len(queries))
        for method in dict.fromkeys([request.method, "profile", "popular"]):
            if not len(asking := np.flatnonzero((items.sizes < k) & self._informative(queries, method))):
                continue
            if len(asking) == len(queries) and not len(items.places) and request.cap is None:
                more = METHODS[method](self, queries, k, allowed)
            else:
                more = continued(items, asking, k, partial(self._search, method, queries), allowed, request.cap)
            sources = np.insert(sources, np.repeat(items.offsets[1:], more.sizes), list(METHODS).index(method))
            items = items.beside(more) if len(items.places) else more
            if len(items.places) == k * len(queries):
                break
        return Lists(items, sources)

    def state(self) -> State:
        parts = {
            "for_you": vars(self.for_you),
            "related": vars(self.related),
            "profile": self.profile and vars(self.profile),
        }
        return parts | {"known": self.known.state(), "key": self.key}

    @classmethod
    def from_state(cls, state: State, edges: Edges, adjacency: Adjacency, vectors: Floats) -> Self:
        known = Knowledge.from_state(state["known"], edges, adjacency, vectors)
        profile = state["profile"]
        return cls(
            known, Scorer(**state["for_you"]), Scorer(**state["related"]), state["key"], profile and Profile(**profile)
        )

    def _search(self, method: str, queries: Queries, some: Ints, k: int, allowed: Allowed) -> Bags:
        return METHODS[method](self, queries.take(some), k, allowed)

    def _informative(self, queries: Queries, method: str) -> Mask:
        items = queries.items
        if method in ("popular", "profile"):
            known = queries.profiles is not None and queries.profiles.any(1)
            return np.asarray(np.full(len(queries), method == "popular") | known)
        return (items.where(self.known.content.describes(items.places)) if method == "content" else items).sizes > 0


def _blend(ranker: Ranker, queries: Queries, k: int, allowed: Allowed) -> Bags:
    return blend(ranker.known, ranker.related if queries.related else ranker.for_you, queries, k, allowed)


def _embedding(ranker: Ranker, queries: Queries, k: int, allowed: Allowed) -> Bags:
    return ranker.known.nearest(ranker.known.query_vectors(queries), k, allowed)


def _walk(ranker: Ranker, queries: Queries, k: int, allowed: Allowed) -> Bags:
    known = ranker.known
    return pixie(known.adjacency, known.highest_degree, known.weighed(queries), k, allowed, ranker.key)


def _content(ranker: Ranker, queries: Queries, k: int, allowed: Allowed) -> Bags:
    items = ranker.known.weighed(queries)
    return ranker.known.content.nearest(replace(items, weights=items.shares(items.weights)), k, allowed)


def _popular(ranker: Ranker, queries: Queries, k: int, allowed: Allowed) -> Bags:
    return top_by_value(ranker.known.popularity, k, allowed)


def _profile(ranker: Ranker, queries: Queries, k: int, allowed: Allowed) -> Bags:
    """Up to a constant, the logarithm of how many users would have an item if all were like this one."""
    assert queries.profiles is not None
    known, shrink = ranker.known, np.float32(2**-5)  # the search expects scores of about 1

    def popularity(lo: int, hi: int) -> Callable[[Ints], Floats]:
        return lambda rows: np.repeat(shrink * np.log(known.demand[rows, None] + 0.5, dtype=np.float32), hi - lo, 1)

    found = top_k(queries.profiles * shrink, known.vectors, k, allowed, popularity)
    return replace(found, weights=found.weights / shrink)


METHODS: dict[str, Callable[[Ranker, Queries, int, Allowed], Bags]] = {
    "blend": _blend,
    "embedding": _embedding,
    "walk": _walk,
    "content": _content,
    "popular": _popular,
    "profile": _profile,
}
