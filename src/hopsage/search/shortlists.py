"""From an approximate index's shortlists, which know nothing of filters, to lists with exact scores."""

from collections.abc import Callable

import numpy as np

from hopsage.arrays import Floats, Ints
from hopsage.kernels.threads import spread
from hopsage.kernels.top import keep_rows
from hopsage.search.allowed import Allowed
from hopsage.search.heaps import Heaps

_SPARE = 24
_RETRY = 8
"""How much deeper the second shortlist is, if too little of the first was allowed."""
_DEEPEST = 1 / 32
"""Of all rows. Exact search beats a longer shortlist."""
_QUERIES = 16


def offer_shortlists(
    shortlists: Callable[[Floats, int], Ints],
    heaps: Heaps,
    queries: Floats,
    vectors: Floats,
    allowed: Allowed,
    stale: Ints,
) -> Ints:
    """Fill the heaps, leaving out `stale` rows. Gives the queries whose heaps could not be filled.

    A shortlist is as deep as its own query's bans and the filter call for. Depths are powers of 2, so that queries
    can share a call.
    """
    among, rules = None if allowed.eligible is None else allowed.eligible.rows, allowed.rules()
    wanted = (1.5 * heaps.rows.shape[1] + _SPARE) * (1 if among is None else len(vectors) / len(among))
    depths = 2 ** np.ceil(np.log2(wanted + allowed.banned.sizes)).astype(np.int64)

    def tile(lo: int, hi: int, asking: Ints, depth: int) -> None:
        lists = shortlists(queries[asking[lo:hi]], depth)
        keep_rows(lists, asking[lo:hi], stale, queries, vectors, rules, heaps.rows, heaps.scores)

    short = np.arange(len(queries))
    for _ in range(2):
        for depth in set(depths[short].tolist()):
            if depth <= _DEEPEST * len(vectors):
                asking = short[depths[short] == depth]
                spread(tile, len(asking), asking, depth, tile=_QUERIES)
        short = np.flatnonzero(heaps.rows[:, 0] < 0)
        if not len(short):
            break
        heaps.clear(short)
        depths *= _RETRY
    return short
