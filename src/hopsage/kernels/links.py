"""How a kernel reads the graph, and how the lists that it reads are built."""

from typing import Any, NamedTuple

import numpy as np

from hopsage.arrays import Array, Ints
from hopsage.kernels.jit import inline, kernel
from hopsage.kernels.primitives import below, first_above, fraction, prefetch, slot_of


class Lists(NamedTuple):
    """Compressed sparse rows: list `i` is the entries from `offsets[i]` to `offsets[i + 1]`, oldest first."""

    offsets: Ints
    neighbors: Array
    edges: Array
    """The edge row that each entry stands for."""
    cumulative: Array
    """The running total of weight within each list. Empty when edges have no weights."""


class Links(NamedTuple):
    """Each row's neighbours: its list in `base`, unless the row is in `patched` and has a newer one in `patch`.

    An entry is named by one number: its place in `base`, or the complement (~) of its place in `patch`.
    """

    base: Lists
    patched: Ints
    """An open-addressed table of rows, or empty."""
    latest: Ints
    """For each of its slots, the row's list in `patch`."""
    patch: Lists
    """It only grows, so the lists that older Links point to stay whole."""


@inline
def locate(links: Links, row: int) -> tuple[bool, int, int]:
    """Whether a row's list is in the patch, where it starts, and its length."""
    if len(links.patched):
        slot = slot_of(links.patched, len(links.patched), row)
        if links.patched[slot] >= 0:
            at = links.latest[slot]
            return True, links.patch.offsets[at], links.patch.offsets[at + 1] - links.patch.offsets[at]
    start = links.base.offsets[np.uint64(row)]  # unsigned, so that Numba need not test whether it wraps round
    return False, start, links.base.offsets[np.uint64(row + 1)] - start


@inline
def neighbor(links: Links, entry: int) -> Any:
    return links.base.neighbors[entry] if entry >= 0 else links.patch.neighbors[~entry]


@inline
def edge_row(links: Links, entry: int) -> Any:
    return links.base.edges[entry] if entry >= 0 else links.patch.edges[~entry]


@inline
def weight_at(links: Links, patched: bool, start: int, place: int) -> Any:
    """Of one entry of the list that begins at `start`."""
    running = links.patch.cumulative if patched else links.base.cumulative
    return running[place] - (running[place - 1] if place > start else 0)


@inline
def choose(links: Links, patched: bool, start: int, degree: int, draw: Any, weighted: bool) -> int:
    """One entry of a list that is not empty, evenly or by weight. It is prefetched: read it later."""
    if weighted:
        cumulative = links.patch.cumulative if patched else links.base.cumulative
        last = start + degree - 1
        place = first_above(cumulative, start, last, fraction(draw) * cumulative[last])
    else:
        place = start + below(draw, degree)
    prefetch(links.base.neighbors, place)
    return ~place if patched else place


@kernel
def read_degrees(links: Links, rows: Ints) -> Ints:
    degrees = np.empty(len(rows), np.int64)
    for at in range(len(rows)):
        prefetch(links.base.offsets, rows[min(at + 16, len(rows) - 1)])
        degrees[at] = locate(links, rows[at])[2]
    return degrees


@kernel
def read_lists(links: Links, rows: Ints) -> tuple[Ints, Ints, Ints]:
    """The lists of `rows`, end to end: offsets, neighbours and edge rows."""
    offsets = np.zeros(len(rows) + 1, np.int64)
    for at in range(len(rows)):
        offsets[at + 1] = offsets[at] + locate(links, rows[at])[2]
    neighbors, edges = np.empty(offsets[-1], np.int64), np.empty(offsets[-1], np.int64)
    for at in range(len(rows)):
        patched, start, degree = locate(links, rows[at])
        for j in range(degree):
            entry = ~(start + j) if patched else start + j
            neighbors[offsets[at] + j] = neighbor(links, entry)
            edges[offsets[at] + j] = edge_row(links, entry)
    return offsets, neighbors, edges


@kernel
def count_entries(source: Array, target: Array, both: bool, counts: Ints) -> None:
    for edge in range(len(source)):
        ahead = min(edge + 32, len(source) - 1)
        prefetch(counts, np.int64(source[ahead]))
        prefetch(counts, np.int64(target[ahead]))
        counts[source[edge]] += 1
        if both and source[edge] != target[edge]:
            counts[target[edge]] += 1


@kernel
def fill_buckets(
    lo: int, hi: int, source: Array, target: Array, both: bool, bits: int, within: Array, out: Lists
) -> None:
    """Put the entries of rows [lo, hi) where their bucket's lists will be, and note each one's row `within` it.

    A bucket is 2**bits rows. There are so few that the end of each stays in the cache, where the end of each list
    would not. Each thread reads all edges and owns its buckets.
    """
    free = out.offsets[lo : hi : 1 << bits].copy()
    for edge in range(len(source)):
        row, other = source[edge], target[edge]
        for _ in range(1 + (both and row != other)):
            if lo <= row < hi:
                at = free[(row - lo) >> bits]
                out.neighbors[at], out.edges[at], within[at] = other, edge, row & ((1 << bits) - 1)
                free[(row - lo) >> bits] = at + 1
            row, other = other, row


@kernel
def fill_lists(lo: int, hi: int, within: Array, neighbors: Array, edges: Array, out: Lists) -> None:
    """Deal a copy of the entries of one bucket, the rows [lo, hi), into their lists."""
    free = out.offsets[lo:hi].copy()
    for at, row in enumerate(within):
        out.neighbors[free[row]], out.edges[free[row]] = neighbors[at], edges[at]
        free[row] += 1


@kernel
def sort_lists(lo: int, hi: int, times: Ints, out: Lists) -> None:
    """Oldest first, with ties as they stand. Sorting all the edges instead would take memory for them all."""
    first = out.offsets[lo]
    when = times[out.edges[first : out.offsets[hi]]]  # in one go, so that the cache misses overlap
    for row in range(lo, hi):
        start, end = out.offsets[row], out.offsets[row + 1]
        if end - start > 1:
            order = start + np.argsort(when[start - first : end - first], kind="mergesort")
            neighbors, edges = out.neighbors[order], out.edges[order]
            for at in range(end - start):
                out.neighbors[start + at], out.edges[start + at] = neighbors[at], edges[at]


@kernel
def copy_lists(lo: int, hi: int, lists: Lists, hidden: Array, out: Lists) -> None:
    """Without the edge rows whose bits are set in `hidden`, which as bits stays in the cache."""
    free = out.offsets[lo]
    for entry in range(lists.offsets[lo], lists.offsets[hi]):
        edge = lists.edges[entry]
        if not (hidden[edge >> 3] >> (edge & 7)) & 1:
            out.neighbors[free], out.edges[free], free = lists.neighbors[entry], edge, free + 1


@kernel
def accumulate_weights(lo: int, hi: int, weight: Array, out: Lists) -> None:
    for row in range(lo, hi):
        total = 0.0
        for entry in range(out.offsets[row], out.offsets[row + 1]):
            total += weight[out.edges[entry]]
            out.cumulative[entry] = total
