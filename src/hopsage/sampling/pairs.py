"""Pairs of nodes: those that edges join, and those that walks meet."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Array, Ints, Mask
from hopsage.sampling.block import Bags
from hopsage.sampling.samplers import Draws


@dataclass(frozen=True)
class Pairs:
    """The edges grouped by the two nodes that they join, so that an edge, its reverse and its repeats stay together."""

    edges: Edges
    pair_of: Ints
    """For each edge row."""
    linking: Ints
    """The pairs to learn: those of a wanted relation that are not self-loops."""
    wanted: Mask
    """For each edge row."""

    @classmethod
    def of(cls, edges: Edges, relation: int | None = None) -> Self:
        distinct, pair_of = np.unique(_pair_keys(edges.source, edges.target), return_inverse=True)
        wanted = (edges.source != edges.target) & (relation is None or edges.kind is None or edges.kind == relation)
        return cls(edges, pair_of, np.flatnonzero(np.bincount(pair_of[wanted], minlength=len(distinct))), wanted)

    def held_out(self, count: int, random: np.random.Generator) -> tuple[Ints, Ints]:
        """The edge rows to hide, and those of them that stand for about `count` links to predict.

        With times these are the latest new pairs, and all that comes as late is hidden. Otherwise they are random.
        """
        if (times := self.edges.time) is not None and count:
            firsts = np.full(self.pair_of.max() + 1, np.iinfo(np.int64).max)
            np.minimum.at(firsts, self.pair_of, times)
            cut = np.sort(firsts[self.linking])[-count]
            if 2 * np.count_nonzero(firsts[self.linking] < cut) >= len(self.linking):  # or most are of one time
                return np.flatnonzero(times >= cut), np.flatnonzero(self.wanted & (firsts[self.pair_of] >= cut))
        hidden = self.draw(count, random)
        return hidden, hidden[self.wanted[hidden]]

    def draw(self, count: int, random: np.random.Generator) -> Ints:
        """All the edge rows of `count` random pairs."""
        chosen: Mask = np.zeros(self.pair_of.max(initial=0) + 1, np.bool_)
        chosen[random.choice(self.linking, count, replace=False)] = True
        return np.flatnonzero(chosen[self.pair_of])

    def links(self, edge_rows: Ints) -> tuple[Ints, Ints, Ints]:
        """The distinct links that the wanted ones of some edge rows stand for: relations, sources and targets."""
        rows = edge_rows[self.wanted[edge_rows]]
        links = np.stack([self.edges.kinds_at(rows), self.edges.source[rows], self.edges.target[rows]], 1)
        kind, source, target = np.unique(links, axis=0).T.astype(np.int64, order="C")
        return kind, source, target


def fold_of(source: Array, target: Array) -> Ints:
    """A fixed number from 0 to 15 for each pair, the same in both directions."""
    return ((_pair_keys(source, target) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(60)).astype(np.int64)


def _pair_keys(source: Array, target: Array) -> Array:
    low, high = (pick(source, target).astype(np.uint64) for pick in (np.minimum, np.maximum))
    return np.asarray((low << np.uint64(32)) + high)


def walk_from(adjacency: Adjacency, rows: Ints, length: int, key: int) -> Bags:
    """The other rows on one walk of `length` edges from each row. A dead end cuts a walk short."""
    path, at, alive = np.full((len(rows), length), -1), rows, np.arange(len(rows))
    for step in range(length):
        # Draws are keyed by row, so walks that meet at one step go on together; each is still a true random walk.
        drawn = Draws(weighted=True)(adjacency, at, 1, key + step)
        at, alive = drawn.places, alive[drawn.sizes > 0]
        path[alive, step] = at
    kept = (path >= 0) & (path != rows[:, None])
    return Bags.sized(kept.sum(1), path[kept], np.ones(kept.sum(), np.float32))
