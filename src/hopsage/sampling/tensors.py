"""Bags and draws in tensor operations, for a GPU. Picks stay there. Rows, which are far fewer, are the host's."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Array, Ints
from hopsage.sampling.block import Bags
from hopsage.sampling.samplers import Draws


def on(device: torch.device, values: Array | Tensor) -> Tensor:
    return (values if isinstance(values, Tensor) else torch.from_numpy(values)).to(device)


@dataclass(frozen=True)
class TensorBags(Bags):
    """A block's neighbours, with places and weights in tensors. Of the methods that read those, it has only these."""

    places: Any
    weights: Any

    def scaled(self, factors: Array | float) -> Self:
        each = np.full(len(self), factors, np.float32)
        return replace(self, weights=self.weights * _for_each_pick(self, each, self.places.device))

    def unweighted(self) -> Self:
        return replace(self, weights=torch.ones_like(self.weights))

    def looked_up(self, places: Ints) -> Self:
        return replace(self, places=on(self.places.device, places)[self.places])

    def led_by(self, places: Ints, weights: Array) -> Self:
        device, count = self.places.device, len(self)
        offsets = self.offsets + np.arange(count + 1)
        moved = torch.arange(len(self.places), device=device) + _for_each_pick(self, 1 + np.arange(count), device)
        order = torch.cat([on(device, offsets[:-1]), moved])

        def merged(firsts: Array, others: Tensor) -> Tensor:
            both = torch.cat([on(device, firsts).to(others.dtype), others])
            return torch.empty_like(both).index_copy_(0, order, both)

        return type(self)(offsets, merged(places, self.places), merged(weights, self.weights))

    def reindexed_with(self, rows: Ints) -> tuple[Ints, Ints, Self]:
        distinct, places = torch.cat([on(self.places.device, rows), self.places]).unique(return_inverse=True)
        return distinct.cpu().numpy(), places[: len(rows)].cpu().numpy(), replace(self, places=places[len(rows) :])


class TensorLists(NamedTuple):
    """The entries of an adjacency that has no patch."""

    neighbors: Tensor
    cumulative: Tensor

    @classmethod
    def of(cls, adjacency: Adjacency, device: torch.device) -> Self:
        return cls(on(device, adjacency.links.base.neighbors), on(device, adjacency.links.base.cumulative))


@dataclass(frozen=True)
class TensorDraws(Draws):
    """The very samples of `draw_neighbors`, all picks at once. It cannot trace them to their edges."""

    lists: TensorLists = field(kw_only=True)

    def draw(
        self, adjacency: Adjacency, rows: Ints, degrees: Ints, names: Ints, fanout: int, key: int, *, traced: bool
    ) -> tuple[Bags, Ints]:
        (neighbors, cumulative), sizes = self.lists, self.sizes(degrees, fanout)
        bags = Bags.sized(sizes, rows[:0], np.empty(0, np.float32))
        weighted = self.weighted and adjacency.weighted
        about = np.stack([adjacency.links.base.offsets[rows], degrees, sizes, names, bags.offsets[:-1]], 1)
        start, degree, size, name, first = _for_each_pick(bags, about, neighbors.device).unbind(1)
        rank, stream = torch.arange(len(start), device=start.device) - first, _mix(key, name)
        draws, weights, last = _mix(stream, rank), 1 / size.double(), start + degree - 1
        if weighted:
            marks = (draws & 0xFFFFFFFF).double() * 2.0**-32 * cumulative[last]
            entries = _first_above(cumulative, start, last, marks, int(degrees.max(initial=0)))
        elif self.replace:
            entries = start + _below(draws, degree)
        else:
            begin, end = ((at * (degree.double() / size) + 0.5).long() for at in (rank, rank + 1))
            entries = start + (_below(_mix(stream, size), degree) + begin + _below(draws, end - begin)) % degree
        if not self.replace:
            entries = torch.where(size == degree, start + rank, entries)
            if weighted:
                own = cumulative[entries] - cumulative[(entries - 1).clamp(min=0)] * (entries > start)
                weights = torch.where(size == degree, own / cumulative[last], weights)
        return TensorBags(bags.offsets, neighbors[entries].long(), weights.float()), rows[:0]


def _for_each_pick(bags: Bags, values: Array, device: torch.device) -> Tensor:
    """From a value, or a row of them, for each bag."""
    return on(device, values).repeat_interleave(on(device, bags.sizes), dim=0, output_size=int(bags.offsets[-1]))


def _mix(key: Tensor | int, count: Tensor) -> Tensor:
    """`primitives.mix`, in signed numbers."""
    z = (count + 1) * (0x9E3779B97F4A7C15 - 2**64) + key
    z = (z ^ _shifted(z, 30)) * (0xBF58476D1CE4E5B9 - 2**64)
    z = (z ^ _shifted(z, 27)) * (0x94D049BB133111EB - 2**64)
    return z ^ _shifted(z, 31)


def _shifted(numbers: Tensor, bits: int) -> Tensor:
    """To the right, as if they had no sign."""
    return (numbers >> bits) & ((1 << 64 - bits) - 1)


def _below(draws: Tensor, bounds: Tensor) -> Tensor:
    return _shifted(_shifted(draws, 32) * bounds, 32)


def _first_above(ascending: Tensor, lo: Tensor, hi: Tensor, marks: Tensor, longest: int) -> Tensor:
    """A binary search of each range, all in step."""
    for _ in range(longest.bit_length()):
        middle = (lo + hi) >> 1
        above = (ascending[middle] > marks) | (lo == hi)
        lo, hi = torch.where(above, lo, middle + 1), torch.where(above, middle, hi)
    return lo
