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
    """The pairs that are not self-loops."""

    @classmethod
    def of(cls, edges: Edges) -> Self:
        distinct, pair_of = np.unique(_pair_keys(edges.source, edges.target), return_inverse=True)
        proper = np.zeros(len(distinct), np.bool_)
        proper[pair_of] = edges.source != edges.target
        return cls(edges, pair_of, np.flatnonzero(proper))

    def draw(self, count: int, random: np.random.Generator) -> Ints:
        """All the edge rows of `count` random pairs."""
        chosen: Mask = np.zeros(self.pair_of.max(initial=0) + 1, np.bool_)
        chosen[random.choice(self.linking, count, replace=False)] = True
        return np.flatnonzero(chosen[self.pair_of])

    def ends(self, edge_rows: Ints, directed: bool) -> tuple[Ints, Ints]:
        """The distinct links that some edge rows stand for. An undirected edge is a link each way."""
        ends = np.stack([self.edges.source[edge_rows], self.edges.target[edge_rows]], axis=1).astype(np.int64)
        source, target = np.unique(ends if directed else np.concatenate([ends, ends[:, ::-1]]), axis=0).T
        return source.copy(), target.copy()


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
