"""Vectors rounded to bytes, through which an exact search reads a quarter of the memory."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hopsage import spill
from hopsage.arrays import Array, Floats, Ints, State
from hopsage.kernels.codes import encode, scan
from hopsage.kernels.lanes import BLOCK
from hopsage.kernels.threads import spread
from hopsage.kernels.top import Rules
from hopsage.sampling.block import Bags
from hopsage.search.allowed import Allowed
from hopsage.search.heaps import Heaps

NO_ROWS: Ints = np.empty(0, np.int64)
_QUERIES = 8
"""These share one pass over the codes. More would push their sums out of the cache."""


@dataclass(frozen=True)
class Codes:
    count: int
    width: int
    digits: Array
    """[blocks, width / 4, BLOCK, 4]"""
    measures: Floats
    """[3, blocks * BLOCK]: what a digit of each vector is worth, the length of its error, and its own length."""

    @classmethod
    def of(cls, vectors: Floats, seed: int = 0) -> Self:
        width = vectors.shape[1]
        empty = cls(0, width, np.empty((0, -(-width // 4), BLOCK, 4), np.uint8), np.empty((3, 0), np.float32))
        return empty.changed(np.arange(len(vectors)), vectors)

    def changed(self, rows: Ints, vectors: Floats, places: Ints | None = None) -> Self:
        """A copy that has those rows at `places`, or at their own numbers."""
        places = rows if places is None else places
        count = max(self.count, int(places.max(initial=-1)) + 1)
        blocks = -(-count // BLOCK)
        digits = _aligned((blocks, *self.digits.shape[1:]))
        measures = np.zeros((3, blocks * BLOCK), np.float32)
        digits[: len(self.digits)], measures[:, : self.measures.shape[1]] = self.digits, self.measures
        spread(encode, len(rows), vectors, rows, places, digits, measures, tile=4096)
        return type(self)(count, self.width, digits, measures)

    def offer(
        self, heaps: Heaps, queries: Floats, vectors: Floats, rules: Rules, rows: Ints = NO_ROWS, stale: Ints = NO_ROWS
    ) -> None:
        """`rows` says which row is at each place, unless that is the place's own number. `stale` rows are left out."""
        if self.count:
            codes = self.digits, self.measures, self.count, rows, stale
            kept = heaps.rows, heaps.scores
            spread(scan, len(queries), queries, vectors, *codes, rules, *kept, tile=_QUERIES)

    def state(self) -> State:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**state)


def top_k_among(queries: Floats, vectors: Floats, k: int, allowed: Allowed, rows: Ints) -> Bags:
    """`top_k` where only `rows` are eligible. It rounds them first, which pays for many queries."""
    heaps = Heaps.empty(len(queries), max(1, min(k, len(rows))))
    Codes.of(vectors[rows]).offer(heaps, queries, vectors, allowed.rules(), rows)
    return heaps.lists()


def _aligned(shape: tuple[int, ...]) -> Array:
    """Zero bytes that start on a cache line, so that no load of the scan straddles two."""
    size = int(np.prod(shape))
    room = spill.zeros(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].reshape(shape)
