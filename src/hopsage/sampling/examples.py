"""Training examples: part of a user's history, and the items that came next."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hopsage.arrays import Ints, Mask
from hopsage.kernels.histories import choose_targets
from hopsage.kernels.threads import spread
from hopsage.sampling.block import Bags
from hopsage.sampling.histories import Histories, by_recency


@dataclass(frozen=True)
class Examples:
    """Cuts through users' histories. What lies before a cut is the query, and the items just after it are targets."""

    histories: Histories
    order: Ints
    """The picks of `histories.items`, with those of equal time shuffled. Cuts are places in this."""
    items: Bags
    """The histories in that order."""
    users: Ints
    cuts: Ints
    sizes: Ints
    """The number of targets after each cut."""

    @classmethod
    def of(cls, histories: Histories, order: Ints, users: Ints, cuts: Ints, sizes: Ints) -> Self:
        items = histories.items
        ordered = Bags(items.offsets, items.places.take(order), items.weights.take(order))
        return cls(histories, order, ordered, users, cuts, sizes)

    @classmethod
    def draw(cls, histories: Histories, share: float, most: int, key: int) -> Self:
        """About `share` of all items become targets, up to `most` in an example. With no times, all items are tied."""
        offsets, count = histories.items.offsets, len(histories.items.places)
        times = np.zeros(count, np.int64) if histories.times is None else histories.times
        order, sizes = np.zeros(count, np.int64), np.zeros(count, np.uint8)
        chances = np.empty(0, np.float32) if histories.wanted is None else histories.chances
        spread(
            choose_targets, len(offsets) - 1, offsets, times, chances, key, float(share), most, order, sizes, tile=4096
        )
        cuts = np.flatnonzero(sizes)
        return cls.of(histories, order, np.searchsorted(offsets, cuts, "right") - 1, cuts, sizes[cuts].astype(np.int64))

    def __len__(self) -> int:
        return len(self.cuts)

    def take(self, examples: Ints) -> Self:
        return replace(self, users=self.users[examples], cuts=self.cuts[examples], sizes=self.sizes[examples])

    def queries(self, length: int) -> Bags:
        """The last `length` items before each cut, weighted as a user's history is when serving."""
        items = self.around(length, 0)
        return items if self.histories.times is None else by_recency(items)

    def targets(self, only: Mask | None = None) -> Bags:
        return self._items(self.cuts, self.cuts + self.sizes, only)

    def around(self, before: int, after: int, only: Mask | None = None) -> Bags:
        offsets = self.histories.items.offsets
        starts, stops = offsets[self.users], offsets[self.users + 1]
        return self._items(np.maximum(self.cuts - before, starts), np.minimum(self.cuts + after, stops), only)

    def target_edges(self) -> Ints:
        """The edge rows that give a target away: its own, and all its repeats."""
        return self.histories.edges_of(self._picks(self.cuts, self.cuts + self.sizes))

    def _items(self, starts: Ints, stops: Ints, only: Mask | None) -> Bags:
        """`only` has a flag for each pick of the histories."""
        found = self.items.spans(starts, stops)
        return found if only is None else found.where(only[self._picks(starts, stops)])

    def _picks(self, starts: Ints, stops: Ints) -> Ints:
        sizes = stops - starts
        return np.asarray(self.order.take(np.repeat(stops - np.cumsum(sizes), sizes) + np.arange(sizes.sum())))
