"""PinSage's lookup: locality-sensitive hashing, then two-level retrieval with the Weak AND operator.

A row's terms are its buckets, one in each table. The first level finds the rows that share the greatest weight of terms
with a query. The second, which all indexes share, scores just those in full.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hopsage.arrays import Array, Floats, Ints, State
from hopsage.kernels.threads import spread, spread_products
from hopsage.kernels.wand import heaviest, invert, keys_of, terms_of

_TABLES = 32
_BUCKET = 16
"""The rows in a bucket, on average."""
_DEEPER = 16
"""Shared terms are a rough guide to the score, so this many times more rows go on to the second level."""


@dataclass(frozen=True)
class Hashes:
    centre: Floats
    planes: Floats
    """[tables, bits, width]: random, and through the centre."""
    offsets: Ints
    """[tables, buckets + 1]"""
    postings: Array
    """[tables, rows]: the rows of each bucket, ascending."""

    @classmethod
    def of(cls, vectors: Floats, seed: int) -> Self:
        bits = max(4, (len(vectors) // _BUCKET).bit_length())
        planes = np.random.default_rng(seed).standard_normal((_TABLES, bits, vectors.shape[1]), np.float32)
        offsets = np.zeros((_TABLES, 2**bits + 1), np.int64)
        postings = np.empty((_TABLES, 0), np.int32)
        centre = vectors.mean(0, dtype=np.float64).astype(np.float32)
        return cls(centre, planes, offsets, postings).changed(np.arange(len(vectors)), vectors)

    def changed(self, rows: Ints, vectors: Floats) -> Self:
        tables, bits, width = self.planes.shape
        kind = np.int32 if len(vectors) < 2**31 else np.int64
        keys = np.empty((tables, len(vectors)), kind)
        for table, (offsets, postings) in enumerate(zip(self.offsets, self.postings, strict=True)):
            keys[table, postings] = np.arange(2**bits).repeat(np.diff(offsets))

        def tile(lo: int, hi: int) -> None:
            sides = (vectors[rows[lo:hi]] - self.centre) @ self.planes.reshape(-1, width).T
            keys[:, rows[lo:hi]] = keys_of(sides.reshape(-1, tables, bits))

        spread_products(tile, len(rows), 1024)
        offsets, postings = np.zeros_like(self.offsets), np.empty_like(keys)
        spread(invert, tables, keys, offsets, postings, tile=1)
        return type(self)(self.centre, self.planes, offsets, postings)

    def shortlists(self, queries: Floats, depth: int) -> Ints:
        found = np.empty((len(queries), _DEEPER * depth), np.int64)
        for query, rows in zip(queries - self.centre, found, strict=True):
            heaviest(self.postings.ravel(), *terms_of(query, self.planes, self.offsets, self.postings.shape[1]), rows)
        return found

    def state(self) -> State:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**state)
