"""The ways to make lists."""

from dataclasses import dataclass

import numpy as np

from hopsage.arrays import Floats, Ints, Mask
from hopsage.ranking.queries import user_vectors
from hopsage.sampling.block import Bags
from hopsage.search.exact import top_k

METHODS = ("embedding", "popular")


@dataclass(frozen=True)
class Request:
    """What all lists of one call share."""

    k: int
    method: str
    among: Ints | None
    """The eligible item rows, ascending. None for all."""
    include_seen: bool = False


@dataclass(frozen=True)
class Lists:
    items: Bags
    """Best first, with scores as weights."""
    sources: Ints
    """For each list, the place in METHODS of the method that made it."""


@dataclass(frozen=True)
class Ranker:
    """All that answering needs."""

    vectors: Floats
    """[items, width], of length 1."""
    taste: Floats | None
    popularity: Floats
    """The share of users who have each item."""

    def for_histories(self, histories: Bags, request: Request) -> Lists:
        """An empty history gets popular items."""
        banned = Bags.nothing(len(histories)) if request.include_seen else histories
        return self._lists(user_vectors(histories, self.vectors, self.taste), histories.sizes > 0, banned, request)

    def for_items(self, rows: Ints, request: Request) -> Lists:
        return self._lists(self.vectors[rows], np.ones(len(rows), np.bool_), Bags.each(rows), request)

    def _lists(self, queries: Floats, informed: Mask, banned: Bags, request: Request) -> Lists:
        popular = ~informed | (request.method == "popular")
        searches = (queries, self.vectors), (np.ones((len(queries), 1), np.float32), self.popularity[:, None])
        groups = np.flatnonzero(~popular), np.flatnonzero(popular)
        found = [
            top_k(asking[group], table, request.k, banned.take(group), request.among)
            for (asking, table), group in zip(searches, groups, strict=True)
        ]
        return Lists(Bags.joined(found).take(np.argsort(np.concatenate(groups))), popular.astype(np.int64))
