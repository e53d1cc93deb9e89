"""Random walks with restart, and the rows that they visit most."""

from typing import Any

import numpy as np

from hopsage.arrays import Array, Floats, Ints
from hopsage.kernels.jit import inline, kernel
from hopsage.kernels.links import Links, choose, locate, neighbor
from hopsage.kernels.primitives import fraction, mix, prefetch, slot_of, slots_for
from hopsage.kernels.top import Rules, allowed, offer

_WALKERS = 32


@inline
def _step(links: Links, home: int, at: Ints, entry: Ints, stream: Any, draws: int, weighted: bool) -> None:
    """Along one edge. All choose before any reads, so that their cache misses overlap."""
    for w in range(len(at)):
        patched, start, degree = locate(links, at[w])
        if degree == 0:
            patched, start, degree = locate(links, home)
        entry[w] = choose(links, patched, start, degree, mix(stream, draws + w), weighted)
    for w in range(len(at)):
        at[w] = neighbor(links, entry[w])
        prefetch(links.base.offsets, at[w])


@inline
def _move(
    links: Links, home: int, at: Ints, entry: Ints, stream: Any, draws: int, stride: int, restart: float, weighted: bool
) -> int:
    """Take every walk one move on. Gives the draws used so far."""
    if restart > 0:
        for w in range(len(at)):
            at[w] = home if fraction(mix(stream, draws + w)) < restart else at[w]
        draws += len(at)
    for _ in range(stride):
        if weighted or len(links.patched):
            _step(links, home, at, entry, stream, draws, weighted)
        else:  # the same, compiled without the tests for those two
            _step(links, home, at, entry, stream, draws, False)
        draws += len(at)
    return draws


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
    """
    most = walks * length
    bits = int(np.log2(most)) + 3
    at, entry = np.empty(walks, np.int64), np.empty(walks, np.int64)
    slots = np.zeros(1 << bits, np.int32)  # an open-addressed table of places in `seen`, counted from 1
    seen, slot_at = np.empty(most + 1, np.int64), np.empty(most + 1, np.int64)
    counts, ranks = np.empty(most + 1, np.int32), np.zeros(most + 2, np.int32)
    for r in range(lo, hi):
        home = rows[r]
        if locate(links, home)[2] == 0:
            continue
        stream, draws, found = mix(key, home), 0, 0
        at[:] = home
        for move in range(length):
            draws = _move(links, home, at, entry, stream, draws, stride, restart if move else 0.0, weighted)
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
                    slots[slot], seen[found], slot_at[found], counts[found] = found, row, slot, 1

        # A counting sort, from the highest count down. Most rows are seen once, and come last.
        highest = 1
        for place in range(1, found + 1):
            slots[slot_at[place]] = 0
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


@kernel
def boosted_visits(
    lo: int,
    hi: int,
    links: Links,
    offsets: Ints,
    homes: Ints,
    moves: Ints,
    key: int,
    restart: float,
    weighted: bool,
    stable: tuple[int, int],
    rules: Rules,
    best: Ints,
    scores: Floats,
) -> None:
    """Offer each query's heap the items that walks from its `homes` reach, scored by (sum of sqrt(visits)) squared.

    The walks from a home stop after its `moves`, or once `stable[0]` items have `stable[1]` visits each.
    """
    most = max([moves[offsets[q] : offsets[q + 1]].sum() for q in range(lo, hi)])
    size = slots_for(int(most))
    table = np.full(size, -1, np.int64)
    counts = np.zeros(size, np.int32)
    roots = np.zeros(size, np.float32)
    filled, fresh = np.empty(most, np.int64), np.empty(most, np.int64)
    at, entry = np.empty(_WALKERS, np.int64), np.empty(_WALKERS, np.int64)
    for q in range(lo, hi):
        found = 0
        for pick in range(offsets[q], offsets[q + 1]):
            home, left, draws, reached, settled = homes[pick], moves[pick], 0, 0, 0
            at[:] = home
            while left > 0 and settled < stable[0]:
                walks = at[: min(left, _WALKERS)]
                draws = _move(links, home, walks, entry, mix(key, home), draws, 2, restart, weighted)
                left -= len(walks)
                for row in walks:
                    slot = slot_of(table, size, row)
                    if table[slot] < 0:
                        table[slot], filled[found], found = row, slot, found + 1
                    if not counts[slot]:
                        fresh[reached], reached = slot, reached + 1
                    counts[slot] += 1
                    settled += counts[slot] == stable[1]
            for slot in fresh[:reached]:
                roots[slot], counts[slot] = roots[slot] + np.sqrt(np.float32(counts[slot])), 0
        heap_rows, heap_scores = best[q], scores[q]
        for slot in filled[:found]:
            if roots[slot] ** 2 >= heap_scores[0] and allowed(rules, q, table[slot]):
                offer(heap_rows, heap_scores, table[slot], roots[slot] * roots[slot])
            table[slot], roots[slot] = -1, 0
