"""Ways to choose a row's neighbours. A row's sample depends on the key and the row alone, not on the batch."""

import inspect
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hopsage.adjacency.edges import row_type
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Array, Ints
from hopsage.errors import HopsageError
from hopsage.kernels.neighbors import draw_neighbors
from hopsage.kernels.threads import spread
from hopsage.kernels.walks import most_visited
from hopsage.sampling.block import Bags
from hopsage.sampling.keys import subkey
from hopsage.settings import Settings


class Sampler(Protocol):
    def __call__(self, adjacency: Adjacency, rows: Ints, fanout: int, key: int) -> Bags:
        """For each of `rows`, up to `fanout` neighbour rows, with weights that sum to 1."""


@dataclass(frozen=True)
class Draws:
    """A row's own neighbours, drawn evenly or by edge weight.

    Without replacement, a row with no more than `fanout` neighbours gets them all, weighted by their edges if asked.
    """

    weighted: bool = False
    replace: bool = True

    def __call__(self, adjacency: Adjacency, rows: Ints, fanout: int, key: int) -> Bags:
        rows = adjacency.checked(rows)
        return self.draw(adjacency, rows, adjacency.degrees(rows), rows, fanout, key, traced=False)[0]

    def sizes(self, degrees: Ints, fanout: int) -> Ints:
        return (degrees > 0) * fanout if self.replace else np.minimum(degrees, fanout)

    def draw(
        self, adjacency: Adjacency, rows: Ints, degrees: Ints, names: Ints, fanout: int, key: int, *, traced: bool
    ) -> tuple[Bags, Ints]:
        """From the first `degrees` entries of each list, keyed by `names`. If `traced`, also each pick's edge row."""
        sizes = self.sizes(degrees, fanout)
        bags = Bags.sized(sizes, np.empty(picks := sizes.sum(), np.int64), np.empty(picks, np.float32))
        options = key, self.replace, self.weighted and adjacency.weighted
        edges = np.empty(picks * traced, np.int64)
        filled = bags.offsets, bags.places, bags.weights, edges
        spread(draw_neighbors, len(rows), adjacency.links, rows, degrees, names, *options, *filled, tile=1 << 14)
        return bags, edges


@dataclass(frozen=True)
class Walks:
    """The rows that short random walks visit most, weighted by their visits."""

    walks: int = 200
    length: int = 3
    restart: float = 0.0
    stride: int = 1
    """Edges in one move: 2 goes from an item through a user to an item."""
    weighted: bool = True
    """Whether steps follow edge weights."""

    def __call__(self, adjacency: Adjacency, rows: Ints, fanout: int, key: int) -> Bags:
        return Bags.counted(*self.visits(adjacency, rows, fanout, key))

    def visits(self, adjacency: Adjacency, rows: Ints, top: int, key: int) -> tuple[Array, Array]:
        """Neighbours and their visit counts, most visited first, both [rows, top]."""
        rows = adjacency.checked(rows)
        near = np.zeros((len(rows), top), row_type(len(adjacency)))
        visits = np.zeros((len(rows), top), np.int32)
        options = (self.walks, self.length, self.stride, float(self.restart), self.weighted and adjacency.weighted)
        tile = 1 + 100_000 // (self.walks * self.length)
        spread(most_visited, len(rows), adjacency.links, rows, key, *options, near, visits, tile=tile)
        return near, visits


@dataclass(frozen=True)
class Checked:
    """A user's sampler. Kernels check no bounds, so what it returns is checked here."""

    sampler: Sampler

    def __call__(self, adjacency: Adjacency, rows: Ints, fanout: int, key: int) -> Bags:
        try:
            inspect.signature(self.sampler).bind(adjacency, rows, fanout, key)
        except TypeError:
            raise HopsageError("A sampler must take four arguments: adjacency, rows, fanout and key.") from None
        bags = self.sampler(adjacency, rows, fanout, key)
        if not isinstance(bags, Bags):
            raise HopsageError(f"A sampler must return hopsage.parts.Bags, not {type(bags).__name__}.")
        offsets, places = (np.ascontiguousarray(part, np.int64) for part in (bags.offsets, bags.places))
        bags = Bags(offsets, places, np.ascontiguousarray(bags.weights, np.float32))
        shapes = (
            offsets.shape == (len(rows) + 1,)
            and offsets[0] == 0
            and places.shape == bags.weights.shape == (offsets[-1],)
        )
        if not shapes or (bags.sizes < 0).any() or not np.isfinite(bags.weights).all():
            raise HopsageError("A sampler must return one bag for each row, with a finite weight for each neighbour.")
        if len(places) and not 0 <= places.min() <= places.max() < len(adjacency):
            raise HopsageError(f"A sampler must return neighbour rows from 0 to {len(adjacency) - 1}.")
        return bags


def sampler_for(settings: Settings, stride: int = 1) -> Sampler:
    if not isinstance(settings.sampler, str):
        return Checked(settings.sampler)
    if settings.sampler == "custom":
        raise HopsageError("This model was trained with your own sampler. Give it again: hopsage.load(path, sampler=).")
    if settings.sampler == "walk":
        return Walks(settings.walks, settings.walk_length, settings.restart, stride, settings.walk_steps != "uniform")
    weighted = settings.sampler == "weighted"
    if stride > 1:  # a draw through a user is a walk of one move
        return Walks(max(settings.fanouts, default=1), 1, 0, stride, weighted)
    return Draws(weighted, settings.replacement)


def final_key(settings: Settings) -> int:
    """Of the sample that a trained model's vectors come from."""
    return subkey(settings.random_state)
