"""Lists that hold at most so many items of any one group, such as a restaurant."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hopsage.arrays import Ints
from hopsage.sampling.block import Bags
from hopsage.search.allowed import Allowed

Search = Callable[[Ints, int, Allowed], Bags]
"""From some of the queries, a depth and what their lists may hold, to lists."""


@dataclass(frozen=True)
class Cap:
    groups: Ints
    """For each item, a number past all items."""
    most: int

    def places(self, lists: Bags) -> Ints:
        """How many earlier picks of its list are in each pick's group."""
        keys = lists.owners * 2 * len(self.groups) + self.groups[lists.places]
        order, places = np.argsort(keys, kind="stable"), np.empty(len(keys), np.int64)
        places[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
        return places

    def closed(self, lists: Bags) -> Bags:
        """The groups that each list has no more room for."""
        return replace(lists, places=self.groups[lists.places]).where(self.places(lists) == self.most - 1)


def continued(begun: Bags, asking: Ints, k: int, search: Search, allowed: Allowed, cap: Cap | None) -> Bags:
    """What the lists `asking` add to what they have `begun` with, best first, to reach `k` if they can.

    Under a cap, a list that is still short asks again without its full groups, so it is exact at any depth.
    """
    added, depth = Bags.nothing(len(begun)), k if cap is None else 4 * k
    while len(asking):
        have = begun.beside(added).take(asking)
        left = allowed.take(asking).but_not(have)
        found = search(
            asking, depth, left if cap is None else replace(left.but_not(cap.closed(have)), groups=cap.groups)
        )
        both = have.beside(found)
        both = both if cap is None else both.where(cap.places(both) < cap.most)
        kept = both.where((both.ranks >= np.repeat(have.sizes, both.sizes)) & (both.ranks < k))
        added = added.beside(kept.placed(asking, len(begun)))
        asking = asking[(both.sizes < k) & (found.sizes == depth)]
    order = np.lexsort((-added.weights, added.owners))
    return Bags(added.offsets, added.places[order], added.weights[order])
