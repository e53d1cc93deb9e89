"""What a layer sees of the graph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hopsage.arrays import Array, Floats, Ints, Mask
from hopsage.kernels.bags import reindex, share_out, take_bags, transpose_bags


@dataclass(frozen=True)
class Bags:
    """Lists of weighted places in some table. Bag `i` is the picks from `offsets[i]` to `offsets[i + 1]`."""

    offsets: Ints
    places: Ints
    weights: Floats

    @classmethod
    def each(cls, places: Ints, weights: Floats | None = None) -> Self:
        """One pick in each bag: a plain row lookup."""
        return cls(np.arange(len(places) + 1), places, np.ones(len(places), np.float32) if weights is None else weights)

    @classmethod
    def sized(cls, sizes: Array, places: Ints, weights: Floats) -> Self:
        return cls(np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)]), places, weights)

    @classmethod
    def counted(cls, near: Array, counts: Array, rows: Ints | None = None, width: int | None = None) -> Self:
        """From two tables of one shape, or from some of their rows and first columns. Weights sum to 1."""
        return cls(*share_out(near, counts, np.arange(len(near)) if rows is None else rows, width or near.shape[1]))

    @classmethod
    def nothing(cls, count: int) -> Self:
        return cls(np.zeros(count + 1, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))

    @classmethod
    def joined(cls, parts: Sequence[Bags]) -> Self:
        sizes, places, weights = zip(*((part.sizes, part.places, part.weights) for part in parts), strict=True)
        return cls.sized(np.concatenate(sizes), np.concatenate(places), np.concatenate(weights))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def sizes(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def owners(self) -> Ints:
        """The bag that each pick belongs to."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def ranks(self) -> Ints:
        """Each pick's position in its bag."""
        return np.arange(len(self.places)) - np.repeat(self.offsets[:-1], self.sizes)

    @property
    def ages(self) -> Ints:
        """How many picks follow each in its bag."""
        return np.repeat(self.offsets[1:] - 1, self.sizes) - np.arange(len(self.places))

    def take(self, bags: Ints) -> Self:
        return type(self)(*take_bags(self.offsets, self.places, self.weights, bags))

    def spans(self, starts: Ints, stops: Ints) -> Self:
        """Runs of the picks, as bags."""
        return replace(self, offsets=np.column_stack([starts, stops]).ravel()).take(2 * np.arange(len(starts)))

    def where(self, kept: Mask) -> Self:
        """Only some of the picks."""
        picks = np.flatnonzero(kept)
        return type(self)(picks.searchsorted(self.offsets), self.places.take(picks), self.weights.take(picks))

    def scaled(self, factors: Array | float) -> Self:
        """With the weights times one factor, or times one for each bag."""
        each = np.asarray(factors, np.float32)
        return replace(self, weights=self.weights * (np.repeat(each, self.sizes) if each.ndim else each))

    def unweighted(self) -> Self:
        return replace(self, weights=np.ones_like(self.weights))

    def looked_up(self, places: Ints) -> Self:
        """With each pick's place exchanged for what `places` holds there."""
        return replace(self, places=places[self.places])

    def led_by(self, places: Ints, weights: Array) -> Self:
        """With one more pick at the front of each bag."""
        starts = self.offsets[:-1]
        offsets = self.offsets + np.arange(len(self.offsets))
        return type(self)(offsets, np.insert(self.places, starts, places), np.insert(self.weights, starts, weights))

    def beside(self, more: Bags) -> Self:
        """Each bag followed by the picks of the same bag of `more`."""
        both = self.joined([self, more]).take(np.arange(2 * len(self)).reshape(2, -1).T.ravel())
        return replace(both, offsets=self.offsets + more.offsets)

    def placed(self, at: Ints, count: int) -> Self:
        """As the bags `at`, ascending, among `count` that are otherwise empty."""
        sizes = np.zeros(count, np.int64)
        sizes[at] = self.sizes
        return self.sized(sizes, self.places, self.weights)

    def find(self, owners: Ints, places: Ints) -> Ints:
        """For each pair of a bag and a place, the first pick that it is, or -1."""
        size = 1 + max(self.places.max(initial=0), places.max(initial=0))
        keys, first = np.unique(np.r_[self.owners * size + self.places, len(self) * size], return_index=True)
        at = np.searchsorted(keys, wanted := owners * size + places)
        return np.where((keys[at] == wanted) & (places >= 0), first[at], -1)

    def within(self, other: Bags) -> Mask:
        """Whether each pick is also in the same bag of `other`."""
        return other.find(self.owners, self.places) >= 0

    def distinct(self) -> Self:
        return self.where(self.find(self.owners, self.places) == np.arange(len(self.places)))

    def shares(self, values: Array) -> Floats:
        """A value for each pick, divided by its bag's total."""
        owners = self.owners
        return np.asarray(values / np.bincount(owners, values, len(self)).clip(1e-30)[owners], np.float32)

    def transposed(self, rows: int) -> Self:
        """For each of the table's `rows`, the bags that pick it."""
        return type(self)(*transpose_bags(self.offsets, self.places, self.weights, rows))

    def reindexed(self, first: Ints | None = None) -> tuple[Ints, Self]:
        """The distinct places, starting with `first`, and these bags as picks from a table of just those."""
        distinct, places = reindex(np.empty(0, np.int64) if first is None else first, self.places)
        return distinct, replace(self, places=places)

    def reindexed_with(self, rows: Ints) -> tuple[Ints, Ints, Self]:
        """The distinct ones of `rows` and the places together; and `rows` and these bags as picks from those."""
        distinct, places = reindex(rows[:0], np.concatenate([self.places, rows]))
        return distinct, places[len(self.places) :], replace(self, places=places[: len(self.places)])


@dataclass(frozen=True)
class Ties:
    """What the edges behind a block's picks say."""

    sides: Ints
    """For each pick: its relation, and the end of it that the destination is at."""
    numbers: Floats
    """[rows, any]: for each relation, how many edges a row has, and the means and maxima of their numbers."""
    tokens: Bags
    """For each row, its edges' tokens."""


@dataclass(frozen=True)
class Block:
    """One hop. A layer turns a table of input vectors into one vector for each of `rows`."""

    rows: Ints
    """The destination rows."""
    own: Bags
    """Where each destination's own vector is in the input."""
    neighbors: Bags
    """Where its neighbours are in the input, with weights that sum to 1. Their number may differ by row, or be 0."""
    counts: Ints
    """How many neighbours each row's sample stands for."""
    size: int
    """The number of rows in the input."""
    sources: Ints | None = None
    """The rows that the input must hold, in order. None: all of them."""
    ties: Ties | None = None

    def reindexed(self) -> Self:
        """The same hop, reading only the rows that it needs, each once. On the CPU, neighbours come first."""
        sources, own, neighbors = self.neighbors.reindexed_with(self.rows)
        return replace(self, own=Bags.each(own), neighbors=neighbors, size=len(sources), sources=sources)

    def with_loners(self, rows: Ints) -> Self:
        """With further rows, which have no neighbours, at the end of both a reindexed input and the output."""
        assert self.sources is not None
        own = Bags.each(np.r_[self.own.places, self.size + np.arange(len(rows))])
        neighbors = Bags.joined([self.neighbors, Bags.nothing(len(rows))])
        counts = np.pad(self.counts, (0, len(rows)))
        size, sources, ties = self.size + len(rows), np.r_[self.sources, rows], self.ties
        if ties is not None:
            tokens = Bags.joined([ties.tokens, Bags.nothing(len(rows))])
            ties = Ties(ties.sides, np.pad(ties.numbers, ((0, len(rows)), (0, 0))), tokens)
        return type(self)(np.r_[self.rows, rows], own, neighbors, counts, size, sources, ties)
