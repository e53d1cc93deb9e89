"""One sampled view of a graph, handed out as blocks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hopsage.adjacency.edges import row_type
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Ints
from hopsage.sampling.block import Bags, Block
from hopsage.sampling.keys import subkey
from hopsage.sampling.samplers import Draws, Sampler, Walks


class Neighborhoods:
    """Every row's neighbours at every hop, fixed by `key` and worked out on demand."""

    def __init__(self, adjacency: Adjacency, sampler: Sampler, fanouts: Sequence[int], key: int = 0) -> None:
        self.adjacency, self.sampler, self.fanouts, self.key = adjacency, sampler, tuple(fanouts), key
        # Walks are dear, and give a row the same neighbours at every hop, so they are kept. Unused pages cost nothing.
        shape = (len(adjacency), max(fanouts, default=0)) if isinstance(sampler, Walks) else (0, 0)
        self._near, self._visits = np.zeros(shape, row_type(len(adjacency))), np.zeros(shape, np.int32)
        self._walked = np.zeros(shape[0], np.bool_)

    def neighbors(self, rows: Ints, hop: int) -> Bags:
        """Hop 0 is the one nearest to the output."""
        if not isinstance(self.sampler, Walks):
            return self.sampler(self.adjacency, rows, self.fanouts[hop], subkey(self.key, hop))
        if len(new := rows[~self._walked[rows]]):
            self._near[new], self._visits[new] = self.sampler.visits(self.adjacency, new, self._near.shape[1], self.key)
            self._walked[new] = True
        return Bags.counted(self._near, self._visits, rows, self.fanouts[hop])

    def block(self, rows: Ints, hop: int) -> Block:
        """One hop, over an input that holds every row."""
        neighbors = self.neighbors(rows := self.adjacency.checked(rows), hop)
        counts = self.adjacency.degrees(rows) if isinstance(self.sampler, Draws) else neighbors.sizes
        return Block(rows, Bags.each(rows), neighbors, counts, len(self.adjacency))

    def blocks(self, rows: Ints, *, reindex_all: bool = True) -> list[Block]:
        """The blocks that lead to `rows`, in the order that layers take them.

        Without `reindex_all`, the first reads the whole table of features. That is faster if a layer only pools it.
        """
        blocks: list[Block] = []
        for hop in range(len(self.fanouts)):
            block = self.block(rows, hop)
            blocks.insert(0, block.reindexed() if reindex_all or hop < len(self.fanouts) - 1 else block)
            rows = rows if blocks[0].sources is None else blocks[0].sources
        return blocks

    def complete(self) -> "Neighborhoods":
        """With every neighbour in place of a random draw of them."""
        if not isinstance(self.sampler, Draws):
            return self
        return Neighborhoods(self.adjacency, replace(self.sampler, replace=False), [2**62] * len(self.fanouts))


def sources_of(blocks: Sequence[Block], rows: Ints) -> Ints | None:
    """The rows whose features the blocks that lead to `rows` start from."""
    return blocks[0].sources if blocks else rows
