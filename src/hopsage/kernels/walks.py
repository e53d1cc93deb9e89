"""Random walks with restart, and the rows that they visit most."""

import numpy as np

from hopsage.arrays import Array, Ints
from hopsage.kernels.jit import kernel
from hopsage.kernels.links import Links, choose, locate, neighbor
from hopsage.kernels.primitives import fraction, mix, prefetch


@kernel
def most_visited(
    lo: int,
    hi: int,
    links: Links,
    rows: Ints,
    key: int,
    walks: int,
    length: int,
    stride: int,
    restart: float,
    weighted: bool,
    near: Array,
    visits: Array,
) -> None:
    """Fill `near` and `visits`, both [rows, top], with the other rows that each row's walks reach most.

    A walk makes `length` moves of `stride` edges, and goes home before a move with probability `restart` or from a
    dead end. Equal counts keep the order of first visit, so nearer rows win. Unused places keep 0 visits.

    All walks of one row advance together, so that their cache misses overlap.
    """
    most = walks * length
    bits = int(np.log2(most)) + 3
    at, entry = np.empty(walks, np.int64), np.empty(walks, np.int64)
    slots = np.zeros(1 << bits, np.int32)  # an open-addressed table of places in `seen`, counted from 1
    seen, slot_of = np.empty(most + 1, np.int64), np.empty(most + 1, np.int64)
    counts, ranks = np.empty(most + 1, np.int32), np.zeros(most + 2, np.int32)
    for r in range(lo, hi):
        home = rows[r]
        if locate(links, home)[2] == 0:
            continue
        stream, draws, found = mix(key, home), 0, 0
        at[:] = home
        for move in range(length):
            if move and restart > 0:
                for w in range(walks):
                    if fraction(mix(stream, draws + w)) < restart:
                        at[w] = home
                draws += walks
            for _ in range(stride):
                for w in range(walks):
                    patched, start, degree = locate(links, at[w])
                    if degree == 0:
                        patched, start, degree = locate(links, home)
                    entry[w] = choose(links, patched, start, degree, mix(stream, draws + w), weighted)
                draws += walks
                for w in range(walks):
                    at[w] = neighbor(links, entry[w])
                    prefetch(links.base.offsets, at[w])
            for w in range(walks):
                row = at[w]
                if row == home:
                    continue
                slot = np.int64((np.uint64(row) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - bits))
                while slots[slot] and seen[slots[slot]] != row:
                    slot = (slot + 1) & (len(slots) - 1)
                if slots[slot]:
                    counts[slots[slot]] += 1
                else:
                    found += 1
                    slots[slot], seen[found], slot_of[found], counts[found] = found, row, slot, 1

        # A counting sort, from the highest count down. Most rows are seen once, and come last.
        highest = 1
        for place in range(1, found + 1):
            slots[slot_of[place]] = 0
            if counts[place] > 1:
                ranks[counts[place]] += 1
                highest = max(highest, counts[place])
        taken = 0
        for count in range(highest, 0, -1):
            ranks[count], taken = taken, taken + ranks[count]
        once = ranks[1]
        for place in range(1, found + 1):
            count = counts[place]
            if count == 1:
                rank, once = once, once + 1
            else:
                rank = ranks[count]
                ranks[count] += 1
            if rank < near.shape[1]:
                near[r, rank], visits[r, rank] = seen[place], count
        ranks[: highest + 1] = 0
