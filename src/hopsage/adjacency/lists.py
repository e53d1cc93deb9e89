"""Neighbour lists: a base built once, and a patch for the rows that have changed since."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hopsage import spill
from hopsage.adjacency.edges import Edges, row_type
from hopsage.arrays import Array, Ints, State, distinct
from hopsage.errors import HopsageError
from hopsage.growth import appended
from hopsage.kernels.links import (
    Links,
    Lists,
    accumulate_weights,
    copy_lists,
    count_entries,
    fill_buckets,
    fill_lists,
    read_degrees,
    read_lists,
    sort_lists,
)
from hopsage.kernels.patches import enter_rows, merge_lists
from hopsage.kernels.threads import spread, thread_count
from hopsage.kernels.times import count_until

MOST_ROWS = 2**32
"""A pair of rows is packed into 64 bits."""


@dataclass(frozen=True)
class Adjacency:
    """Each row's neighbours, oldest first, with one entry for each edge row: repeats add up and keep their times.

    It never changes. `changed` gives a new one that shares the base, so a lasting update and a temporary overlay
    are the same thing, and a reader on another thread is not disturbed by either.
    """

    links: Links
    directed: bool
    """A directed edge is in its source's list only."""

    @classmethod
    def build(cls, edges: Edges, rows: int, directed: bool = False) -> Self:
        if rows > MOST_ROWS:
            raise HopsageError(f"The graph has {rows:,} nodes, and the most is {MOST_ROWS:,}.")
        return cls._of(_lists(edges, rows, directed), directed)

    @classmethod
    def _of(cls, base: Lists, directed: bool) -> Self:
        nothing = Lists(np.zeros(1, np.int64), base.neighbors[:0], base.edges[:0], base.cumulative[:0])
        return cls(Links(base, np.empty(0, np.int64), np.empty(0, np.int64), nothing), directed)

    def __len__(self) -> int:
        return len(self.links.base.offsets) - 1

    @property
    def weighted(self) -> bool:
        return len(self.links.base.cumulative) + len(self.links.patch.cumulative) > 0

    def checked(self, rows: Any) -> Ints:
        """Rows as kernels need them. Kernels check no bounds."""
        rows = np.ascontiguousarray(rows)
        if rows.ndim != 1 or (len(rows) and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= len(self))):
            raise HopsageError(f"Rows must be a list of whole numbers from 0 to {len(self) - 1}.")
        return np.asarray(rows, np.int64)

    def degrees(self, rows: Ints) -> Ints:
        """The length of each row's list."""
        return read_degrees(self.links, self.checked(rows))

    def degrees_at(self, rows: Ints, edge_times: Ints, moments: Ints) -> Ints:
        """The same as each stood at its moment, which counts the edges of that very time."""
        counts = np.empty(len(rows), np.int64)
        spread(count_until, len(rows), self.links, edge_times, self.checked(rows), moments, counts, tile=1 << 13)
        return counts

    def read(self, rows: Ints) -> tuple[Ints, Ints, Ints]:
        """The lists of `rows`, end to end: offsets, neighbours and edge rows."""
        return read_lists(self.links, self.checked(rows))

    def changed(self, edges: Edges, added: Ints, removed: Ints) -> Self:
        """With the edge rows `added` appended and those `removed` tombstoned. `edges` holds both.

        The cost is that of the changed rows' lists, whatever the size of the graph.
        """
        links, part = self.links, edges.take(added)
        added = added[part.oldest_first()]
        owners, neighbors, new = self._entries(edges, added)
        left = self._entries(edges, removed)[0]
        rows, order = distinct(owners, left), np.argsort(owners, kind="stable")
        joining = Lists(
            np.r_[0, np.searchsorted(owners[order], rows, "right")], neighbors[order], new[order], np.empty(0)
        )
        times = np.empty(0, np.int64) if edges.time is None else edges.time
        weights = np.empty(0, np.float32) if edges.pull is None else edges.pull
        room = self.degrees(rows).sum() + len(new)
        fresh = Lists(np.zeros(len(rows) + 1, np.int64), *(np.empty(room, column.dtype) for column in links.base[1:]))
        merge_lists(links, rows, joining, np.sort(removed), times, weights, fresh)

        before, used = links.patch, fresh.offsets[-1]
        patch = Lists(
            appended(before.offsets, before.offsets[-1] + fresh.offsets[1:]),
            appended(before.neighbors, fresh.neighbors[:used]),
            appended(before.edges, fresh.edges[:used]),
            appended(before.cumulative, fresh.cumulative[: used * bool(len(weights))]),
        )
        patched, latest = _table_with_room(links, len(rows))
        enter_rows(rows, len(before.offsets) - 1 + np.arange(len(rows)), patched, latest)
        return replace(self, links=Links(links.base, patched, latest, patch))

    def degrees_without(self, edges: Edges, hidden: Ints, count: int) -> Ints:
        """Of the first `count` rows, as they would be without some distinct edge rows."""
        owners = self._entries(edges, hidden)[0]
        return self.degrees(np.arange(count)) - np.bincount(owners[owners < count], minlength=count)

    def without(self, edges: Edges, hidden: Ints) -> Self:
        """A copy that lacks some distinct edge rows. The others keep their numbers. It costs one read of the lists."""
        assert not len(self.links.patched), "a patch is folded in before training"
        offsets = spill.zeros(len(self) + 1, np.int64)
        bits = spill.zeros(len(edges) // 8 + 1, np.uint8)
        np.cumsum(self.degrees_without(edges, hidden, len(self)), out=offsets[1:])
        np.bitwise_or.at(bits, hidden >> 3, (1 << (hidden & 7)).astype(np.uint8))
        lists = _room_for(edges, offsets)
        spread(copy_lists, len(self), self.links.base, bits, lists, tile=1 << 14)
        return self._of(_weighed(lists, edges), self.directed)

    @property
    def overgrown(self) -> bool:
        """Whether the patch has become so large that building afresh pays."""
        base, patched, _, patch = self.links
        return len(patch.edges) > 2 * len(base.edges) + (1 << 20) or len(patched) > len(self) // 8 + (1 << 15)

    def state(self) -> State:
        assert not len(self.links.patched), "a patch is folded in before it is saved"
        return {"base": self.links.base._asdict(), "directed": self.directed}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls._of(Lists(**state["base"]), state["directed"])

    def _entries(self, edges: Edges, rows: Ints) -> tuple[Ints, Ints, Ints]:
        """The entries that some edge rows make, in their order: whose list each is in, its neighbour and its edge."""
        ends = np.stack([edges.source[rows], edges.target[rows]], 1, dtype=np.int64)
        made = np.stack([np.ones(len(rows), np.bool_), (ends[:, 0] != ends[:, 1]) & (not self.directed)], 1)
        return ends[made], ends[:, ::-1][made], np.repeat(rows, made.sum(1))


def _table_with_room(links: Links, more: int) -> tuple[Ints, Ints]:
    """A copy of the table of patched rows, at most half full with `more` of them."""
    needed = 2 * (int(np.count_nonzero(links.patched >= 0)) + more)
    if needed < len(links.patched):
        return links.patched.copy(), links.latest.copy()
    patched, latest = np.full((2, 1 << needed.bit_length()), -1)
    enter_rows(links.patched, links.latest, patched, latest)
    return patched, latest


def _lists(edges: Edges, rows: int, directed: bool) -> Lists:
    source: Array = edges.source.astype(row_type(rows), copy=False)
    target: Array = edges.target.astype(row_type(rows), copy=False)
    if any(len(end) and not 0 <= end.min() <= end.max() < rows for end in (source, target)):
        raise HopsageError("The graph's edges have been changed since it was built. Build it again.")
    offsets = spill.zeros(rows + 1, np.int64)
    count_entries(source, target, not directed, offsets[1:])
    lists = _room_for(edges, np.cumsum(offsets, out=offsets))
    _fill(lists, source, target, not directed)
    if not edges.in_time_order:
        spread(sort_lists, rows, edges.time, lists, tile=256)
    return _weighed(lists, edges)


def _fill(lists: Lists, source: Array, target: Array, both: bool) -> None:
    """By way of buckets of rows, so that an edge costs the same in a graph of any size."""
    offsets, rows = lists.offsets, len(lists.offsets) - 1
    bits = min(max(rows.bit_length() - 10, 12), 16)
    within = spill.empty(len(lists.edges), np.uint16)
    # Every share reads all the edges, so there are only as many as threads, with equal numbers of entries.
    cuts = np.searchsorted(offsets[:: 1 << bits], np.linspace(0, offsets[-1], thread_count() + 1)) << bits

    def gather(share: int, _: int) -> None:
        fill_buckets(cuts[share], min(cuts[share + 1], rows), source, target, both, bits, within, lists)

    def deal(lo: int, hi: int) -> None:
        own = slice(offsets[lo], offsets[hi])
        fill_lists(lo, hi, within[own], spill.copy(lists.neighbors[own]), spill.copy(lists.edges[own]), lists)

    spread(gather, len(cuts) - 1, tile=1)
    spread(deal, rows, tile=1 << bits)


def _room_for(edges: Edges, offsets: Ints) -> Lists:
    entries, kinds = int(offsets[-1]), (row_type(len(offsets) - 1), row_type(len(edges)))
    neighbors, edge_rows = (spill.empty(entries, kind) for kind in kinds)
    return Lists(offsets, neighbors, edge_rows, spill.empty(0 if edges.pull is None else entries, np.float64))


def _weighed(lists: Lists, edges: Edges) -> Lists:
    if edges.pull is not None:
        spread(accumulate_weights, len(lists.offsets) - 1, edges.pull, lists, tile=1 << 14)
    return lists
