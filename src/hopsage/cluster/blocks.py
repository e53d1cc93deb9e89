"""Neighbourhoods in blocks of bounded size, whatever the degrees are."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hopsage.arrays import Array, Ints
from hopsage.sampling.block import Bags, Block
from hopsage.sampling.neighborhoods import Neighborhoods
from hopsage.sampling.samplers import Draws, Walks

_FIRST_PIECE, _PIECE_BITS = 1 << 62, 26
"""A piece has a row above every node's, made of its hub's row and its own number."""


def _is_complete(neighborhoods: Neighborhoods) -> bool:
    """Whether they hold every neighbour. Only aggregators that add up are given those."""
    return isinstance(neighborhoods.sampler, Draws) and min(neighborhoods.fanouts) >= 2**62


def first_alike(neighborhoods: Neighborhoods, hop: int) -> int:
    """The first hop with the same blocks. Only a random draw differs from one hop to the next."""
    same = _is_complete(neighborhoods) or isinstance(neighborhoods.sampler, Walks)
    return neighborhoods.fanouts.index(neighborhoods.fanouts[hop]) if same else hop


def blocks_of(
    neighborhoods: Neighborhoods, rows: Ints, hop: int, size: int, evenly: bool
) -> Iterator[tuple[Block, list[Block]]]:
    """Reindexed blocks of about `size` sources. One that is a hub's comes with the pieces that it reads."""
    complete = _is_complete(neighborhoods)
    picks = neighborhoods.adjacency.degrees(rows) if complete else np.full(len(rows), neighborhoods.fanouts[hop])
    block_of = (np.cumsum(picks + 1) - picks - 1) // size
    starts_block = np.diff(block_of) | (picks[1:] > size)  # a hub has a block to itself
    for some in np.split(rows, 1 + np.flatnonzero(starts_block)):
        block, pieces = neighborhoods.block(some, hop), list[Block]()
        if complete and len(some) == 1 and len(block.neighbors.places) > size:
            block, pieces = _in_pieces(block, size, evenly)
        yield block.reindexed(), pieces


def _in_pieces(hub: Block, size: int, evenly: bool) -> tuple[Block, list[Block]]:
    """Each piece is a weighted sum of some neighbours by one relation, and stands in for them as one neighbour.

    The sums are scaled so that their plain mean is the mean of all. The layer then needs to know nothing of this.
    """
    near, ties = hub.neighbors, hub.ties
    count = len(near.places)
    sides = ties.sides if ties and len(ties.sides) else np.zeros(count, np.int64)
    order = np.argsort(sides, kind="stable")
    starts = np.union1d(np.arange(0, count, size), 1 + np.flatnonzero(np.diff(sides[order])))
    weights = (np.full(count, 1 / count, np.float32) if evenly else near.weights) * len(starts)
    rows = _FIRST_PIECE + (hub.rows[0] << _PIECE_BITS) + np.arange(len(starts))
    pieces = [
        Block(row, Bags.nothing(1), _one_bag(np.arange(len(at)), weights[at]), hub.counts, len(at), near.places[at])
        for row, at in zip(rows[:, None], np.split(order, starts[1:]), strict=True)
    ]
    if ties is not None:
        tokens, numbers = np.unique(ties.tokens.places, return_inverse=True)
        merged = _one_bag(tokens, np.bincount(numbers, ties.tokens.weights))
        ties = replace(ties, sides=ties.sides[order[starts]] if len(ties.sides) else ties.sides, tokens=merged)
    return replace(hub, neighbors=_one_bag(rows, np.full(len(rows), 1 / len(rows))), ties=ties), pieces


def _one_bag(places: Ints, weights: Array) -> Bags:
    return Bags(np.array([0, len(places)]), places, weights.astype(np.float32))
