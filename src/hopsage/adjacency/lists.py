"""Neighbour lists: a base built once, and a patch for the rows that have changed since."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hopsage.adjacency.edges import Edges, row_type
from hopsage.arrays import Array, Ints, State
from hopsage.errors import HopsageError
from hopsage.kernels.links import Links, Lists, accumulate_weights, count_entries, fill_lists, read_degrees, read_lists
from hopsage.kernels.threads import spread, thread_count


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
        base = _lists(edges, rows, directed)
        nothing = Lists(np.zeros(1, np.int64), base.neighbors[:0], base.edges[:0], base.cumulative[:0])
        return cls(Links(base, np.empty(0, np.int64), nothing), directed)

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

    def read(self, rows: Ints) -> tuple[Ints, Ints, Ints]:
        """The lists of `rows`, end to end: offsets, neighbours and edge rows."""
        return read_lists(self.links, self.checked(rows))

    def changed(self, edges: Edges, added: Ints, removed: Ints) -> Self:
        """With the edge rows `added` appended and those `removed` tombstoned. `edges` holds both.

        The cost is that of the changed rows' lists, whatever the size of the graph.
        """
        both = np.concatenate([added, removed])
        ends = [edges.source[both]] if self.directed else [edges.source[both], edges.target[both]]
        patched = np.unique(np.concatenate([self.links.patched, *ends]))
        alive = np.setdiff1d(np.concatenate([self.read(patched)[2], added]), removed)

        # Build lists in a small row space of their own, then keep those of the patched rows.
        part = edges.take(alive)
        rows = np.concatenate([patched, np.setdiff1d(np.concatenate([part.source, part.target]), patched)])
        order = np.argsort(rows)
        source, target = (order[np.searchsorted(rows, end, sorter=order)] for end in (part.source, part.target))
        small = _lists(replace(part, source=source, target=target), len(rows), self.directed)
        end, base = small.offsets[len(patched)], self.links.base
        patch = Lists(
            small.offsets[: len(patched) + 1],
            rows[small.neighbors[:end]].astype(base.neighbors.dtype),
            alive[small.edges[:end]].astype(base.edges.dtype),
            small.cumulative[:end],
        )
        return replace(self, links=Links(base, patched, patch))

    def state(self) -> State:
        base, patched, patch = self.links
        return {"base": base._asdict(), "patched": patched, "patch": patch._asdict(), "directed": self.directed}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(Links(Lists(**state["base"]), state["patched"], Lists(**state["patch"])), state["directed"])


def _lists(edges: Edges, rows: int, directed: bool) -> Lists:
    source: Array = edges.source.astype(row_type(rows), copy=False)
    target: Array = edges.target.astype(row_type(rows), copy=False)
    if any(len(end) and not 0 <= end.min() <= end.max() < rows for end in (source, target)):
        raise HopsageError("The graph's edges have been changed since it was built. Build it again.")
    offsets = np.zeros(rows + 1, np.int64)
    count_entries(source, target, not directed, offsets[1:])
    entries = np.cumsum(offsets, out=offsets)[-1]
    cumulative = np.empty(0 if edges.weight is None else entries)
    lists = Lists(offsets, np.empty(entries, row_type(rows)), np.empty(entries, row_type(len(edges))), cumulative)

    # Every share reads all the edges, so there are only as many as threads, with equal numbers of entries.
    cuts, order = np.searchsorted(offsets, np.linspace(0, entries, thread_count() + 1)), edges.oldest_first()

    def fill(share: int, _: int) -> None:
        fill_lists(cuts[share], cuts[share + 1], source, target, order, not directed, lists)

    spread(fill, len(cuts) - 1, tile=1)
    if edges.weight is not None:
        spread(accumulate_weights, rows, edges.weight, lists, tile=1 << 14)
    return lists
