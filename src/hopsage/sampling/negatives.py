"""Negatives: random ones that a batch shares, and hard ones for each query."""

from functools import cached_property

import numpy as np

from hopsage import spill
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Array, Floats, Ints, distinct
from hopsage.sampling.keys import generator
from hopsage.sampling.samplers import Walks


class SharedNegatives:
    """Draws `count` distinct rows, each with a chance in proportion to its weight, or all rows if there are no more."""

    def __init__(self, weights: Array, count: int, key: int) -> None:
        self._rows = generator(key).permutation(np.flatnonzero(weights))
        self.count = min(count, len(self._rows))
        chances = weights[self._rows].astype(np.float64)
        # A chance cannot pass 1. The heaviest rows are always drawn, and the others share the places that are left.
        descending = np.sort(chances)[::-1]
        scales = (self.count - np.arange(self.count)) / np.cumsum(descending[::-1])[::-1][: self.count]
        self._chances = np.minimum(chances * scales[np.argmax(scales * descending[: self.count] <= 1 + 1e-9)], 1)
        self._ends = np.cumsum(self._chances)

    def draw(self, random: np.random.Generator) -> tuple[Ints, Floats]:
        """The rows, and the logarithm of how many rows each stands for. Evenly spaced marks hit no row twice."""
        marks = np.arange(self.count) + random.uniform(1e-6, 1 - 1e-6)
        places = np.searchsorted(self._ends, marks).clip(max=len(self._rows) - 1)
        return self._rows[places], -np.log(self._chances[places]).astype(np.float32)


class HardNegatives:
    """Items that are related to the query, but not closely: ranks 2,000 to 5,000 of its personalised PageRank.

    That window is for a large catalogue, and shrinks with one of under 50,000 items. Ranking is dear, so each query
    is ranked once, and keeps a sample of its window. That sample does not depend on when the query first came.
    """

    _KEPT = 16

    def __init__(self, adjacency: Adjacency, items: int, key: int) -> None:
        self._adjacency, self._items, self._key = adjacency, items, key
        self.window = (max(1, min(2000, items // 25)), max(2, min(5000, items // 10)))
        self._walks = Walks(walks=max(100, self.window[1] // 3), length=8, restart=0.3, stride=2)
        self._draws = generator(key, "hard").integers(2**62, size=(1021, self._KEPT))
        self._ranked = np.zeros(items, np.bool_)

    @cached_property
    def _kept(self) -> Ints:
        return spill.zeros((self._items, self._KEPT), np.int64)

    def draw(self, queries: Ints, count: int, random: np.random.Generator) -> Ints:
        """[queries, count]. A query whose walks reach too few items gets random ones."""
        first, last = self.window
        new = distinct(queries[~self._ranked[queries]])
        for rows in np.array_split(new, 1 + len(new) // 1024):
            near, visits = self._walks.visits(self._adjacency, rows, last, self._key)
            reached = np.count_nonzero(visits, axis=1)[:, None]
            draws = self._draws[rows % len(self._draws)]
            ranks = first + draws % (reached - first).clip(1)
            anything = (draws + rows[:, None]) % self._items
            self._kept[rows] = np.where(reached > first, np.take_along_axis(near, ranks, 1), anything)
            self._ranked[rows] = True
        columns = (random.integers(self._KEPT, size=(len(queries), 1)) + np.arange(count)) % self._KEPT
        return self._kept[queries[:, None], columns]
