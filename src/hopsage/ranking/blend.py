"""The default method: candidates from embeddings and from walks, put in order by a learned scorer."""

from collections.abc import Callable

import numpy as np

from hopsage.arrays import Floats, Ints
from hopsage.kernels.threads import spread_products
from hopsage.kernels.top import keep_scored
from hopsage.ranking.knowledge import Knowledge, Queries
from hopsage.ranking.queries import user_vectors
from hopsage.ranking.scorer import Scorer
from hopsage.ranking.signals import Evidence
from hopsage.sampling.block import Bags
from hopsage.search.allowed import Allowed
from hopsage.search.heaps import Heaps

NEAREST, WALKED = 100, 100
"""The candidates from each source. These set the cost of a list, whatever the size of the catalogue."""
_TILE_CANDIDATES = 1 << 14


def blend(known: Knowledge, scorer: Scorer, queries: Queries, k: int, allowed: Allowed) -> Bags:
    heaps = Heaps.empty(len(queries), k)

    def keep(part: slice, items: Ints, signals: Floats) -> None:
        keep_scored(items, scorer(signals), heaps.rows[part], heaps.scores[part])

    with_candidates(known, queries, nearest(known, queries, max(k, NEAREST), allowed), allowed, keep)
    return heaps.lists()


def nearest(known: Knowledge, queries: Queries, count: int, allowed: Allowed) -> Ints:
    """[queries, count], with -1 where there are too few. A lone item is taken as a history, to find what follows."""
    found = known.nearest(user_vectors(known.weighed(queries), known.vectors, known.taste), count, allowed)
    items = np.full((len(found), count), -1)
    items[found.owners, found.ranks] = found.places
    return items


def with_candidates(
    known: Knowledge,
    queries: Queries,
    given: Ints,
    allowed: Allowed,
    use: Callable[[slice, Ints, Floats], None],
) -> None:
    """Call `use` for each tile of queries, with their `given` and walked items and those items' signals."""

    def tile(lo: int, hi: int) -> None:
        evidence = Evidence.of(known, queries.take(np.arange(lo, hi)))
        use(slice(lo, hi), *evidence.gather(given[lo:hi], WALKED, allowed.rules(lo)))

    spread_products(tile, len(queries), 1 + _TILE_CANDIDATES // (given.shape[1] + WALKED))
