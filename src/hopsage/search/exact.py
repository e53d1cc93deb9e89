"""Exact top k by dot product, in tiles that stay in the cache. The full matrix of scores never exists."""

from contextlib import nullcontext
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from hopsage.arrays import Floats, Ints
from hopsage.kernels.threads import spread
from hopsage.kernels.top import keep_best, sort_heaps
from hopsage.sampling.block import Bags

_QUERIES = 256
_SCORES = 1 << 18


def top_k(queries: Floats, vectors: Floats, k: int, banned: Bags, among: Ints | None = None) -> Bags:
    """For each query, the rows of `vectors` that score highest, best first, with their scores as weights.

    `among`, ascending, limits the rows for all queries; `banned` rules some out for each. Ties go to the lower row.
    """
    count = len(vectors) if among is None else len(among)
    k = max(1, min(k, count))
    best, scores = np.full((len(queries), k), -1, np.int64), np.full((len(queries), k), -np.inf, np.float32)
    shift = banned.owners * len(vectors)
    in_order = np.sort(banned.places + shift) - shift

    def tile(lo: int, hi: int) -> None:
        width = _SCORES // (hi - lo) if among is None else _SCORES // _QUERIES
        for start in range(0, count, width):
            stop = min(start + width, count)
            rows = np.arange(start, stop) if among is None else among[start:stop]
            part = vectors[start:stop] if among is None else vectors[rows]
            rough = queries[lo:hi] @ part.T
            keep_best(rough, queries[lo:hi], part, rows, banned.offsets[lo:], in_order, best[lo:hi], scores[lo:hi])
        sort_heaps(best[lo:hi], scores[lo:hi])

    with _blas().limit(limits=1) if len(queries) > _QUERIES else nullcontext():
        spread(tile, len(queries), tile=_QUERIES)
    found = best >= 0
    return Bags.sized(found.sum(1), best[found], scores[found])


@cache
def _blas() -> ThreadpoolController:
    """When our threads share out the tiles, the matrix library must not start its own."""
    return ThreadpoolController().select(user_api="blas")
