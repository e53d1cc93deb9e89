"""Exact top k by dot product, in tiles that stay in the cache. The full matrix of scores never exists."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hopsage.arrays import Floats, Ints
from hopsage.kernels.threads import spread_products
from hopsage.kernels.top import keep_best
from hopsage.sampling.block import Bags
from hopsage.search.allowed import Allowed, Eligible
from hopsage.search.heaps import Heaps

_QUERIES = 256
_SCORES = 1 << 18

Extra = Callable[[int, int], Callable[[Ints], Floats]]
"""From a range of queries, a function from some rows to what their scores gain: [rows, queries]."""


def top_k(queries: Floats, vectors: Floats, k: int, allowed: Allowed, extra: Extra | None = None) -> Bags:
    """For each query, the rows of `vectors` that score highest, best first, with their scores as weights.

    Ties go to the lower row.
    """
    among = None if allowed.eligible is None else allowed.eligible.rows
    count = len(vectors) if among is None else len(among)
    heaps = Heaps.empty(len(queries), max(1, min(k, count)))

    def tile(lo: int, hi: int) -> None:
        width = _SCORES // (hi - lo) if among is None else _SCORES // _QUERIES
        own_rules, gains_of = allowed.rules(lo), extra and extra(lo, hi)
        for start in range(0, count, width):
            stop = min(start + width, count)
            rows = np.arange(start, stop) if among is None else among[start:stop]
            part = vectors[start:stop] if among is None else vectors[rows]
            rough = queries[lo:hi] @ part.T
            gains = gains_of(rows) if gains_of else np.empty((0, 0), np.float32)
            if gains_of:
                rough += gains.T
            keep_best(rough, gains, queries[lo:hi], part, rows, own_rules, heaps.rows[lo:hi], heaps.scores[lo:hi])

    spread_products(tile, len(queries), _QUERIES)
    return heaps.lists()


def top_by_value(values: Floats, k: int, allowed: Allowed) -> Bags:
    """`top_k` where every query gives a row the same score, so that only the highest rows can be in any list."""
    mask = np.ones(len(values), np.bool_) if allowed.eligible is None else allowed.eligible.mask
    depth, open_values = k + allowed.banned.sizes.max(initial=0), values[mask]
    if allowed.groups is None and depth < len(open_values):
        allowed = replace(allowed, eligible=Eligible(mask & (values >= np.partition(open_values, -depth)[-depth])))
    return top_k(np.ones((len(allowed.banned), 1), np.float32), values[:, None], k, allowed)
