"""Bags of table rows: their weighted sums, and rearranging them."""

import numpy as np

from hopsage.arrays import Array, Floats, Ints
from hopsage.kernels.jit import kernel
from hopsage.kernels.primitives import prefetch
from hopsage.kernels.strips import STRIP, fetch, filled, read, read_pick, write


@kernel
def sum_bags(
    lo: int, hi: int, table: Array, offsets: Ints, places: Ints, weights: Floats, out: Array, column: int, add: bool
) -> None:
    """Write the sums of bags [lo, hi) to the rows of `out`, from its first row and from `column` on.

    With `add`, they are added to what is there. Later columns of `out` may be overwritten.
    """
    for bag in range(lo, hi):
        for c in range(0, table.shape[1], STRIP):
            fetch(out, bag - lo + 16, column + c)
            sums = read(out, bag - lo, column + c) if add else filled(0)
            for pick in range(offsets[bag], offsets[bag + 1]):
                sums += np.float32(weights[np.uint64(pick)]) * read_pick(table, places, pick, c)
            write(out, bag - lo, column + c, sums)


@kernel
def take_bags(offsets: Ints, places: Ints, weights: Floats, bags: Ints) -> tuple[Ints, Ints, Floats]:
    starts = np.zeros(len(bags) + 1, np.int64)
    for at, bag in enumerate(bags):
        starts[at + 1] = starts[at] + offsets[bag + 1] - offsets[bag]
    taken, moved = np.empty(starts[-1], np.int64), np.empty(starts[-1], np.float32)
    for at, bag in enumerate(bags):
        ahead = offsets[bags[min(at + 8, len(bags) - 1)]]
        prefetch(places, ahead)
        prefetch(weights, ahead)
        for j in range(starts[at + 1] - starts[at]):
            taken[starts[at] + j] = places[offsets[bag] + j]
            moved[starts[at] + j] = weights[offsets[bag] + j]
    return starts, taken, moved


@kernel
def share_out(near: Array, counts: Array, rows: Ints, width: int) -> tuple[Ints, Ints, Floats]:
    """Bags from the first `width` places of some rows, weighted by count. Places that count 0 are left out."""
    offsets, taken = np.zeros(len(rows) + 1, np.int64), 0
    places = np.empty(len(rows) * width, np.int64)
    weights = np.empty(len(rows) * width, np.float32)
    for at, row in enumerate(rows):
        ahead = rows[min(at + 8, len(rows) - 1)] * near.shape[1]
        prefetch(near, ahead)
        prefetch(counts, ahead)
        total = 0
        for j in range(width):
            total += counts[row, j]
        for j in range(width):
            if counts[row, j]:
                places[taken], weights[taken] = near[row, j], counts[row, j] / total
                taken += 1
        offsets[at + 1] = taken
    return offsets, places[:taken], weights[:taken]


@kernel
def transpose_bags(offsets: Ints, places: Ints, weights: Floats, rows: int) -> tuple[Ints, Ints, Floats]:
    """For each of a table's rows, the bags that pick it. A backward pass is then one more gather, with no atomics."""
    starts = np.zeros(rows + 2, np.int64)
    for place in places:
        starts[place + 2] += 1
    for row in range(2, rows + 2):
        starts[row] += starts[row - 1]
    bags, moved = np.empty(len(places), np.int64), np.empty(len(places), np.float32)
    for bag in range(len(offsets) - 1):
        for pick in range(offsets[bag], offsets[bag + 1]):
            at = starts[places[pick] + 1]
            bags[at], moved[at] = bag, weights[pick]
            starts[places[pick] + 1] = at + 1
    return starts[:-1], bags, moved


@kernel
def reindex(first: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """The distinct rows of `first` (which has no repeats) and then `rows`, and the place of each of `rows` in them.

    The cost is set by the input, not by the size of the graph.
    """
    highest = 0
    for source in (first, rows):
        for row in source:
            highest = max(highest, row)
    # The table holds places counted from 1. When it has a slot for every row, rows need no hashing.
    bits = int(np.log2(len(first) + len(rows) + 1)) + 2
    direct = highest < 2 << bits
    slots = np.zeros(highest + 1 if direct else 1 << bits, np.int32)
    distinct = np.empty(len(first) + len(rows), np.int64)
    places = np.empty(len(rows), np.int64)
    found = 0
    for at in range(-len(first), len(rows)):
        slot = row = first[at] if at < 0 else rows[at]
        if not direct:
            slot = np.int64((np.uint64(row) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - bits))
            while slots[slot] and distinct[slots[slot] - 1] != row:
                slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            distinct[found] = row
            found += 1
            slots[slot] = found
        if at >= 0:
            places[at] = slots[slot] - 1
    return distinct[:found], places
