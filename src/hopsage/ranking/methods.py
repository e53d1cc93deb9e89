"""The ways to make lists. Whatever a method leaves short is filled with popular items."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hopsage.arrays import Ints, Mask
from hopsage.ranking.blend import blend
from hopsage.ranking.knowledge import Knowledge, Queries
from hopsage.ranking.pixie import pixie
from hopsage.ranking.scorer import Scorer
from hopsage.sampling.block import Bags
from hopsage.search.allowed import Allowed, Eligible
from hopsage.search.exact import top_k


@dataclass(frozen=True)
class Request:
    """What all lists of one call share."""

    k: int
    method: str
    eligible: Mask | None = None
    """For each item. None for all."""
    include_seen: bool = False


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

    def lists(self, queries: Queries, request: Request) -> Lists:
        k, eligible = min(request.k, len(self.known.vectors)), request.eligible
        banned = Bags.nothing(len(queries)) if request.include_seen and not queries.related else queries.items
        allowed = Allowed(banned, None if eligible is None else Eligible(eligible))
        asking, found = np.flatnonzero(self._informative(queries, request.method)), Bags.nothing(len(queries))
        if len(asking):
            some = METHODS[request.method](self, queries.take(asking), k, allowed.take(asking))
            found = some.placed(asking, len(queries))
        items = found
        if len(short := np.flatnonzero(found.sizes < k)):
            more = _popular(self, queries.take(short), k, allowed.take(short).but_not(found.take(short)))
            items = found.beside(more.placed(short, len(queries)))
            items = items.where(items.ranks < k)
        own = items.ranks < np.repeat(found.sizes, items.sizes)
        return Lists(items, np.where(own, *map(list(METHODS).index, (request.method, "popular"))))

    def _informative(self, queries: Queries, method: str) -> Mask:
        items = queries.items
        return (items.where(self.known.content.describes(items.places)) if method == "content" else items).sizes > 0


def _blend(ranker: Ranker, queries: Queries, k: int, allowed: Allowed) -> Bags:
    return blend(ranker.known, ranker.related if queries.related else ranker.for_you, queries, k, allowed)


def _embedding(ranker: Ranker, queries: Queries, k: int, allowed: Allowed) -> Bags:
    return top_k(ranker.known.query_vectors(queries), ranker.known.vectors, k, allowed)


def _walk(ranker: Ranker, queries: Queries, k: int, allowed: Allowed) -> Bags:
    known = ranker.known
    return pixie(known.adjacency, known.highest_degree, known.weighed(queries), k, allowed, ranker.key)


def _content(ranker: Ranker, queries: Queries, k: int, allowed: Allowed) -> Bags:
    items = ranker.known.weighed(queries)
    return ranker.known.content.nearest(replace(items, weights=items.shares(items.weights)), k, allowed)


def _popular(ranker: Ranker, queries: Queries, k: int, allowed: Allowed) -> Bags:
    known = ranker.known
    shares = np.divide(known.users_of, max(len(known.adjacency) - len(known.vectors), 1), dtype=np.float32)
    return top_k(np.ones((len(queries), 1), np.float32), shares[:, None], k, allowed)


METHODS: dict[str, Callable[[Ranker, Queries, int, Allowed], Bags]] = {
    "blend": _blend,
    "embedding": _embedding,
    "walk": _walk,
    "content": _content,
    "popular": _popular,
}
