"""Sums of table rows in which each pick is also scaled, column by column, by the gate of its relation."""

import numpy as np

from hopsage.arrays import Array, Floats, Ints
from hopsage.kernels.jit import inline, kernel
from hopsage.kernels.primitives import narrow, prefetch, widen


@inline
def _fetch_ahead(table: Array, places: Ints, pick: int) -> None:
    width, line = table.shape[1], 64 // table.itemsize
    for c in range(0, min(width + line - 1, 8 * line), line):
        prefetch(table, places[min(pick + 12, len(places) - 1)] * width + min(c, width - 1))


@kernel
def gate_bags(
    lo: int, hi: int, table: Array, offsets: Ints, places: Ints, weights: Floats, sides: Ints, gates: Floats, out: Array
) -> None:
    total = np.empty(table.shape[1], np.float32)
    for bag in range(lo, hi):
        for c in range(len(total)):
            total[c] = 0
        for pick in range(offsets[bag], offsets[bag + 1]):
            _fetch_ahead(table, places, pick)
            place, side, weight = places[pick], sides[pick], weights[pick]
            for c in range(len(total)):
                total[c] += weight * gates[side, c] * widen(table[place, c])
        for c in range(len(total)):
            out[bag, c] = narrow(total[c], out)


@kernel
def gate_gradient(
    lo: int, hi: int, table: Array, offsets: Ints, places: Ints, weights: Floats, sides: Ints, other: Array, out: Floats
) -> None:
    """Add, for each side, its picks' rows of `table` times their bags' rows of `other`."""
    own = np.empty(table.shape[1], np.float32)
    for bag in range(lo, hi):
        for c in range(len(own)):
            own[c] = widen(other[bag, c])
        for pick in range(offsets[bag], offsets[bag + 1]):
            _fetch_ahead(table, places, pick)
            place, side, weight = places[pick], sides[pick], weights[pick]
            for c in range(len(own)):
                out[side, c] += weight * own[c] * widen(table[place, c])
