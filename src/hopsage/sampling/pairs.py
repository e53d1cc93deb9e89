"""Pairs of nodes: those that edges join, and those that walks meet."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hopsage import spill
from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Array, Ints, Mask, distinct_lines
from hopsage.sampling.block import Bags
from hopsage.sampling.samplers import Draws

COHORT_EDGES = 8_000_000
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Pairs:
    """The edges grouped by the two nodes that they join, so that an edge, its reverse and its repeats stay together."""

    edges: Edges
    rows: Ints
    """The edge rows of the pairs that are held here, ascending."""
    share: float
    """The part of all pairs that those are."""
    pair_of: Ints
    """For each of `rows`."""
    linking: Ints
    """The pairs to learn: those of a wanted relation that are not self-loops."""
    wanted: Mask
    """For each of `rows`."""

    @classmethod
    def of(cls, edges: Edges, relation: int | None = None, key: int = 0) -> Self:
        """Of a large graph, it holds a cohort that `key` chooses, with about `COHORT_EDGES` wanted edges."""
        spans = list(spill.spans(len(edges)))
        share = min(1, COHORT_EDGES / max(1, sum(np.count_nonzero(_wanted(edges, span, relation)) for span in spans)))
        rows = (
            np.arange(len(edges))
            if share == 1
            else np.concatenate([_chosen(edges, span, share, key) for span in spans])
        )
        distinct, pair_of = np.unique(_pair_keys(edges.source[rows], edges.target[rows]), return_inverse=True)
        wanted = _wanted(edges, rows, relation)
        return cls(
            edges, rows, share, pair_of, np.flatnonzero(np.bincount(pair_of[wanted], minlength=len(distinct))), wanted
        )

    def held_out(self, count: int, random: np.random.Generator) -> tuple[Ints, Ints]:
        """The edge rows to hide, and those of them that stand for about `count` links to predict.

        With times these are the latest new pairs, and all that comes as late is hidden. Otherwise they are random.
        """
        if (times := self.edges.time) is not None and count:
            firsts = np.full(self.pair_of.max() + 1, np.iinfo(np.int64).max)
            np.minimum.at(firsts, self.pair_of, times[self.rows])
            cut = np.sort(firsts[self.linking])[-count]
            if 2 * np.count_nonzero(firsts[self.linking] < cut) >= len(self.linking):  # or most are of one time
                return np.flatnonzero(times >= cut), self.rows[self.wanted & (firsts[self.pair_of] >= cut)]
        hidden = self.draw(count, random)
        return hidden, self._wanted_of(hidden)

    def draw(self, count: int, random: np.random.Generator) -> Ints:
        """All the edge rows of `count` random pairs."""
        chosen: Mask = np.zeros(self.pair_of.max(initial=0) + 1, np.bool_)
        chosen[random.choice(self.linking, count, replace=False)] = True
        return self.rows[chosen[self.pair_of]]

    def links(self, edge_rows: Ints) -> tuple[Ints, Ints, Ints]:
        """The distinct links that the wanted ones of some edge rows stand for: relations, sources and targets."""
        rows = self._wanted_of(edge_rows)
        links = np.stack([self.edges.kinds_at(rows), self.edges.source[rows], self.edges.target[rows]], 1)
        kind, source, target = distinct_lines(links).T.astype(np.int64, order="C")
        return kind, source, target

    def _wanted_of(self, edge_rows: Ints) -> Ints:
        return edge_rows[self.wanted[np.searchsorted(self.rows, edge_rows)]]


def fold_of(source: Array, target: Array) -> Ints:
    """A fixed number from 0 to 15 for each pair, the same in both directions."""
    return ((_pair_keys(source, target) * _GOLDEN) >> np.uint64(60)).astype(np.int64)


def _wanted(edges: Edges, rows: Ints | slice, relation: int | None) -> Mask:
    of_relation = relation is None or edges.kind is None or edges.kind[rows] == relation
    return np.asarray((edges.source[rows] != edges.target[rows]) & of_relation)


def _chosen(edges: Edges, span: slice, share: float, key: int) -> Ints:
    """By a hash of its pair, so that a pair's edges are all in or all out."""
    mixed = (_pair_keys(edges.source[span], edges.target[span]) ^ np.uint64(key)) * _GOLDEN
    return int(span.start) + np.flatnonzero((mixed ^ (mixed >> np.uint64(29))) * _GOLDEN < share * 2.0**64)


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
