"""Reading times from lists, which are in time order."""

import numpy as np

from hopsage.arrays import Array, Floats, Ints
from hopsage.kernels.jit import inline, kernel
from hopsage.kernels.links import Links, locate
from hopsage.kernels.primitives import prefetch


@inline
def _first_after(edges: Array, low: int, high: int, times: Ints, moment: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if times[edges[middle]] > moment else (middle + 1, high)
    return low


@kernel
def count_until(lo: int, hi: int, links: Links, times: Ints, rows: Ints, moments: Ints, out: Ints) -> None:
    """How many of each row's edges come by its moment. Later rows' offsets, lists and times are fetched in stages."""
    for at in range(lo, hi):
        prefetch(links.base.offsets, rows[min(at + 12, hi - 1)])
        prefetch(links.base.edges, links.base.offsets[rows[min(at + 8, hi - 1)]])
        ahead = rows[min(at + 4, hi - 1)]
        start, degree = links.base.offsets[ahead], links.base.offsets[ahead + 1] - links.base.offsets[ahead]
        for eighth in range(1, 8 if degree else 0):
            prefetch(times, links.base.edges[start + degree * eighth // 8])
        patched, start, degree = locate(links, rows[at])
        edges = links.patch.edges if patched else links.base.edges
        out[at] = _first_after(edges, start, start + degree, times, moments[at]) - start


@kernel
def count_before(links: Links, times: Ints, items: Ints, marks: Ints, out: Floats) -> None:
    """Fill `out`, [queries, items, marks + 1]: how many of an item's edges come by each ascending mark, and in all."""
    for q in range(len(items)):
        for at in range(items.shape[1]):
            patched, start, degree = locate(links, max(items[q, at], 0))
            edges, low = links.patch.edges if patched else links.base.edges, start
            for mark in range(marks.shape[1]):
                low = _first_after(edges, low, start + degree, times, marks[q, mark])
                out[q, at, mark] = low - start
            out[q, at, -1] = degree


@kernel
def time_at(links: Links, times: Ints, rows: Ints, share: float, otherwise: int) -> Ints:
    """The time of the edge that is `share` of the way along each row's list. A row of -1 has no edges."""
    out = np.full(len(rows), otherwise, np.int64)
    for at in range(len(rows)):
        patched, start, degree = locate(links, max(rows[at], 0))
        if degree and rows[at] >= 0:
            out[at] = times[(links.patch.edges if patched else links.base.edges)[start + int(share * (degree - 1))]]
    return out
