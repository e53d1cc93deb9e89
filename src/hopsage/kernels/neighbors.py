"""Sampling a fixed number of neighbours."""

import numpy as np

from hopsage.arrays import Ints
from hopsage.kernels.jit import kernel
from hopsage.kernels.links import Links, choose, locate, neighbor
from hopsage.kernels.primitives import mix, prefetch

_GROUP = 16


@kernel
def draw_neighbors(
    lo: int, hi: int, links: Links, rows: Ints, key: int, stride: int, weighted: bool, near: Ints
) -> None:
    """Fill `near`, [rows, fanout], with rows `stride` edges away, drawn with replacement. A dead end gives -1.

    A group of rows chooses all its entries before any is read, so that their cache misses overlap.
    """
    fanout = near.shape[1]
    alive = np.empty((_GROUP, fanout), np.bool_)
    for first in range(lo, hi, _GROUP):
        last = min(first + _GROUP, hi)
        for r in range(last, min(last + _GROUP, hi)):
            prefetch(links.base.offsets, rows[r])
        for step in range(stride):
            for r in range(first, last):
                stream = mix(key, rows[r])
                patched, start, degree = locate(links, rows[r])
                for j in range(fanout):
                    if step and alive[r - first, j]:
                        patched, start, degree = locate(links, near[r, j])
                    alive[r - first, j] = degree > 0 and (step == 0 or alive[r - first, j])
                    if alive[r - first, j]:
                        near[r, j] = choose(links, patched, start, degree, mix(stream, step * fanout + j), weighted)
            for r in range(first, last):
                for j in range(fanout):
                    near[r, j] = neighbor(links, near[r, j]) if alive[r - first, j] else -1
