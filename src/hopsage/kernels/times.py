"""Reading times from lists, which are in time order."""

import numpy as np

from hopsage.arrays import Floats, Ints
from hopsage.kernels.jit import kernel
from hopsage.kernels.links import Links, locate


@kernel
def count_before(links: Links, times: Ints, items: Ints, marks: Ints, out: Floats) -> None:
    """Fill `out`, [queries, items, marks + 1]: how many of an item's edges come by each ascending mark, and in all."""
    for q in range(len(items)):
        for at in range(items.shape[1]):
            patched, start, degree = locate(links, max(items[q, at], 0))
            edges, low = links.patch.edges if patched else links.base.edges, start
            for mark in range(marks.shape[1]):
                high = start + degree
                while low < high:
                    middle = (low + high) >> 1
                    low, high = (low, middle) if times[edges[middle]] > marks[q, mark] else (middle + 1, high)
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
