"""What the neighbourhoods of two rows have in common."""

import numpy as np

from hopsage.arrays import Floats, Ints
from hopsage.kernels.jit import kernel
from hopsage.kernels.links import Links, locate, neighbor
from hopsage.kernels.primitives import slot_of, slots_for


@kernel
def overlaps(lo: int, hi: int, links: Links, source: Ints, target: Ints, out: Floats) -> None:
    """Fill `out`, [pairs, 3]: whether the source links to the target, then Adamic-Adar and resource allocation.

    The source's neighbours go into a hash table, which later pairs with the same source use again.
    """
    longest = 1
    for pair in range(lo, hi):
        longest = max(longest, locate(links, source[pair])[2])
    table = np.empty(4 * longest, np.int64)
    counted_for = np.empty(4 * longest, np.int64)
    size = 2
    for pair in range(lo, hi):
        if pair == lo or source[pair] != source[pair - 1]:
            patched, start, degree = locate(links, source[pair])
            size = slots_for(degree)
            table[:size], counted_for[:size] = -1, -1
            for place in range(start, start + degree):
                row = neighbor(links, ~place if patched else place)
                table[slot_of(table, size, row)] = row
        out[pair, 0] = table[slot_of(table, size, target[pair])] >= 0
        out[pair, 1] = out[pair, 2] = 0
        patched, start, degree = locate(links, target[pair])
        for place in range(start, start + degree):
            row = neighbor(links, ~place if patched else place)
            slot = slot_of(table, size, row)
            if table[slot] >= 0 and counted_for[slot] != pair and row != source[pair] and row != target[pair]:
                counted_for[slot], between = pair, max(locate(links, row)[2], 2)
                out[pair, 1] += 1 / np.log(between)
                out[pair, 2] += 1 / between
