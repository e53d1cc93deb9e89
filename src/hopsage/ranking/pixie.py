"""Pixie (Eksombatchai and others, 2018): items that restarting walks reach often, and from many of a query's items."""

import numpy as np

from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Ints
from hopsage.kernels.threads import spread
from hopsage.kernels.walks import boosted_visits
from hopsage.sampling.block import Bags
from hopsage.search.allowed import Allowed
from hopsage.search.heaps import Heaps

MOVES = 20_000
_RESTART = 0.8
_STABLE = (50, 30)
"""The walks from an item stop early once this many items have this many visits: the top is then unlikely to change."""


def pixie(adjacency: Adjacency, highest_degree: int, queries: Bags, k: int, allowed: Allowed, key: int) -> Bags:
    """Best first. Scores are at least 1. A list is short if the walks reach too few eligible items."""
    heaps = Heaps.empty(len(queries), k)
    moves = allocate(queries, adjacency.degrees(queries.places), highest_degree)
    walks = adjacency.links, queries.offsets, queries.places, moves, key, _RESTART, adjacency.weighted, _STABLE
    spread(boosted_visits, len(queries), *walks, allowed.rules(), heaps.rows, heaps.scores, tile=64)
    return heaps.lists()


def allocate(queries: Bags, degrees: Ints, highest_degree: int) -> Ints:
    """Each query's moves, shared in proportion to weight x degree x (C - log degree).

    A popular item needs more moves to be explored, but less than in proportion. This C makes that hold at any degree.
    """
    claims = queries.weights * degrees * (1 + np.log(max(highest_degree, 1) / degrees.clip(1, None)).clip(0))
    return np.ceil(MOVES * queries.shares(claims)).astype(np.int64)
