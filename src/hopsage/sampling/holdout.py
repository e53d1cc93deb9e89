"""What training a recommender keeps back, to stop by and to teach the ranker with."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hopsage.arrays import Ints, Mask
from hopsage.sampling.block import Bags
from hopsage.sampling.examples import Examples
from hopsage.sampling.histories import Histories
from hopsage.sampling.keys import generator, subkey

_NEW_SHARE, _NEW_ITEMS = 0.05, (10, 2000)


@dataclass(frozen=True)
class Holdout:
    """The last items of some users; and some whole items, which stand for those that will arrive later."""

    last: Examples
    new: Mask
    """For each item."""

    @classmethod
    def of(cls, histories: Histories, items: int, users: int, with_new: bool, key: int) -> Self:
        """Each part is at most a tenth of what there is to learn from."""
        lengths, places, random = histories.items.sizes, histories.items.places, generator(key, "users")
        spare = np.maximum(lengths - 1, 0).sum() // 10
        chosen = random.permutation(np.flatnonzero(lengths > 1))[:users]
        sizes = (lengths[chosen] // 10).clip(1, 10)
        chosen, sizes = chosen[np.cumsum(sizes) <= spare], sizes[np.cumsum(sizes) <= spare]
        shuffled = histories.times is None
        order = Examples.draw(histories, 0, 1, subkey(key, "order")).order if shuffled else np.arange(len(places))
        last = Examples(histories, order, chosen, histories.items.offsets[chosen + 1] - sizes, sizes)

        counts, new = np.bincount(places, minlength=items), np.zeros(items, np.bool_)
        sold = random.permutation(np.flatnonzero(counts))
        some = sold[: min(int(len(sold) * _NEW_SHARE), _NEW_ITEMS[1])]
        some = some[np.cumsum(counts[some]) <= spare]
        new[some] = with_new and len(some) >= _NEW_ITEMS[0]
        return cls(last, new)

    def edge_rows(self) -> Ints:
        """All that would give it away."""
        histories = self.last.histories
        whole = histories.edges_of(np.flatnonzero(self.new[histories.items.places]))
        return np.concatenate([self.last.target_edges(), whole])

    def new_items(self) -> Bags:
        """For every user, those of their items that stand for new ones."""
        items = self.last.histories.items
        return items.where(self.new[items.places])
