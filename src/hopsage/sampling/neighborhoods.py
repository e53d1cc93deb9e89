"""One sampled view of a graph, handed out as blocks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hopsage import spill
from hopsage.adjacency.edges import row_type
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Ints
from hopsage.sampling.block import Bags, Block, Ties
from hopsage.sampling.keys import subkey
from hopsage.sampling.samplers import Draws, Sampler, Walks


@dataclass(frozen=True)
class Clock:
    edges: Ints
    """When each edge row came about."""
    nodes: Callable[[Ints], Ints]
    """The moment that some rows are judged at."""


Describe = Callable[[Ints, Ints, Bags, Ints], Ties]
"""From some rows, their degrees, their neighbours and the edge row of each."""


class Neighborhoods:
    """Every row's neighbours at every hop, fixed by `key` and worked out on demand.

    With a `clock`, they are those that there were at the moment of the row that was asked for, at every hop.
    """

    def __init__(
        self,
        adjacency: Adjacency,
        sampler: Sampler,
        fanouts: Sequence[int],
        key: int = 0,
        describe: Describe | None = None,
        clock: Clock | None = None,
        once: bool = False,
    ) -> None:
        self.adjacency, self.sampler, self.fanouts, self.key = adjacency, sampler, tuple(fanouts), key
        self._describe, self._clock = describe, clock
        # Walks are dear, and give a row the same neighbours at every hop, so they are kept, unless asked for `once`.
        self._once = once
        shape = (len(adjacency), max(fanouts, default=0)) if isinstance(sampler, Walks) and not once else (0, 0)
        self._near = spill.zeros(shape, row_type(len(adjacency)))
        self._visits = spill.zeros(shape, np.int32)
        self._walked = np.zeros(shape[0], np.bool_)

    def neighbors(self, rows: Ints, hop: int) -> Bags:
        """Hop 0 is the one nearest to the output."""
        if not isinstance(self.sampler, Walks):
            return self.sampler(self.adjacency, rows, self.fanouts[hop], subkey(self.key, hop))
        if self._once:
            walked = self.sampler.visits(self.adjacency, rows, max(self.fanouts), self.key)
            return Bags.counted(*walked, width=self.fanouts[hop])
        if len(new := rows[~self._walked[rows]]):
            self._near[new], self._visits[new] = self.sampler.visits(self.adjacency, new, self._near.shape[1], self.key)
            self._walked[new] = True
        return Bags.counted(self._near, self._visits, rows, self.fanouts[hop])

    def block(self, rows: Ints, hop: int, moments: Ints | None = None) -> Block:
        """One hop, over an input that holds every row."""
        adjacency, rows = self.adjacency, self.adjacency.checked(rows)
        if not isinstance(self.sampler, Draws):
            neighbors = self.neighbors(rows, hop)
            return Block(rows, Bags.each(rows), neighbors, neighbors.sizes, len(adjacency))
        if self._clock is None or moments is None:
            counts, names = adjacency.degrees(rows), rows
        else:  # later nodes move rows about, so a draw is keyed by what the past alone decides
            counts = adjacency.degrees_at(rows, self._clock.edges, moments)
            names = moments ^ (counts << 40)
        fanout, key, describe = self.fanouts[hop], subkey(self.key, hop), self._describe
        neighbors, edges = self.sampler.draw(adjacency, rows, counts, names, fanout, key, traced=describe is not None)
        ties = None if describe is None else describe(rows, counts, neighbors, edges)
        return Block(rows, Bags.each(rows), neighbors, counts, len(adjacency), ties=ties)

    def blocks(self, rows: Ints, *, reindex_all: bool = True) -> list[Block]:
        """The blocks that lead to `rows`, in the order that layers take them.

        Without `reindex_all`, the first reads the whole table of features. That is faster if a layer only pools it.
        """
        blocks: list[Block] = []
        moments = None if self._clock is None else self._clock.nodes(rows)
        for hop in range(len(self.fanouts)):
            block, outermost = self.block(rows, hop, moments), hop == len(self.fanouts) - 1
            if moments is not None and not outermost:
                block, moments = _by_moment(block, moments)
            elif reindex_all or not outermost:
                block = block.reindexed()
            blocks.insert(0, block)
            rows = rows if blocks[0].sources is None else blocks[0].sources
        return blocks

    def complete(self) -> Neighborhoods:
        """With every neighbour in place of a random draw of them. Under a clock that would cost too much."""
        if not isinstance(self.sampler, Draws) or self._clock is not None:
            return self
        everything = [2**62] * len(self.fanouts)
        return Neighborhoods(self.adjacency, replace(self.sampler, replace=False), everything, describe=self._describe)


def _by_moment(block: Block, moments: Ints) -> tuple[Block, Ints]:
    """Reindexed so that a row is read once for each moment that it is needed at; and the moment of each source."""
    distinct, numbers = np.unique(moments, return_inverse=True)
    shifts, near = numbers * block.size, block.neighbors
    near = replace(near, places=near.places + np.repeat(shifts, near.sizes))
    apart = replace(block, rows=block.rows + shifts, neighbors=near).reindexed()
    assert apart.sources is not None
    numbers, sources = np.divmod(apart.sources, block.size)
    return replace(apart, rows=block.rows, sources=sources), distinct[numbers]


def sources_of(blocks: Sequence[Block], rows: Ints) -> Ints:
    """The rows whose features the blocks that lead to `rows` start from. All the blocks must be reindexed."""
    sources = blocks[0].sources if blocks else rows
    assert sources is not None
    return sources
