"""Ways to choose a row's neighbours. A row's sample depends on the key and the row alone, not on the batch."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hopsage.adjacency.edges import row_type
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Array, Ints
from hopsage.kernels.neighbors import draw_neighbors
from hopsage.kernels.threads import spread
from hopsage.kernels.walks import most_visited
from hopsage.sampling.block import Bags
from hopsage.settings import Settings


class Sampler(Protocol):
    def __call__(self, adjacency: Adjacency, rows: Ints, fanout: int, key: int) -> Bags:
        """For each of `rows`, up to `fanout` neighbour rows, with weights that sum to 1."""


@dataclass(frozen=True)
class Draws:
    """Neighbours drawn with replacement, evenly or by edge weight."""

    weighted: bool = False
    stride: int = 1
    """Edges in one hop: 2 goes from an item through a user to an item."""

    def __call__(self, adjacency: Adjacency, rows: Ints, fanout: int, key: int) -> Bags:
        near = np.empty((len(rows), fanout), np.int64)
        weighted = self.weighted and adjacency.weighted
        spread(draw_neighbors, len(rows), adjacency.links, rows, key, self.stride, weighted, near, tile=4096)
        return Bags.counted(near, near >= 0)


@dataclass(frozen=True)
class Walks:
    """The rows that short random walks visit most, weighted by their visits. Steps follow edge weights."""

    walks: int = 200
    length: int = 3
    restart: float = 0.0
    stride: int = 1

    def __call__(self, adjacency: Adjacency, rows: Ints, fanout: int, key: int) -> Bags:
        return Bags.counted(*self.visits(adjacency, rows, fanout, key))

    def visits(self, adjacency: Adjacency, rows: Ints, top: int, key: int) -> tuple[Array, Array]:
        """Neighbours and their visit counts, most visited first, both [rows, top]."""
        near, visits = np.zeros((len(rows), top), row_type(len(adjacency))), np.zeros((len(rows), top), np.int32)
        options = (self.walks, self.length, self.stride, float(self.restart), adjacency.weighted)
        tile = 1 + 100_000 // (self.walks * self.length)
        spread(most_visited, len(rows), adjacency.links, rows, key, *options, near, visits, tile=tile)
        return near, visits


def sampler_for(settings: Settings, stride: int = 1) -> Sampler:
    if settings.sampler == "walk":
        return Walks(settings.walks, settings.walk_length, settings.restart, stride)
    return Draws(settings.sampler == "weighted", stride)
