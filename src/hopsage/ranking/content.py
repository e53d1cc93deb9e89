"""Items as their columns alone describe them. The cosine of two needs no interactions and no training."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from hopsage.arrays import Floats, Ints, Mask, State
from hopsage.features.column_types import DenseEncoder
from hopsage.features.schema import FeatureSchema
from hopsage.ranking.links import cosines
from hopsage.ranking.queries import pooled, unit
from hopsage.sampling.block import Bags
from hopsage.search.allowed import Allowed
from hopsage.search.exact import top_k

_SCALAR = 0.3
"""The length of a number or date, where words, tags and vectors have 1. One price says little about two items."""


@dataclass(frozen=True)
class Content:
    """A row's two parts have length 1 together, or 0 if nothing is known of it."""

    dense: Floats
    tokens: Bags
    vocabulary: int

    @classmethod
    def of(cls, schema: FeatureSchema, columns: pa.Table) -> Self:
        features, start = schema.transform(columns), 0
        for column in schema.columns:
            if isinstance(column.encoder, DenseEncoder):
                part, start = features.dense[:, start : start + column.encoder.width], start + column.encoder.width
                part[:] = unit(part) if column.type == "vector" else part * (_SCALAR / max(part.shape[1], 1) ** 0.5)
        return cls.scaled(features.dense, Bags(features.offsets, features.tokens, features.weights), schema.vocabulary)

    @classmethod
    def scaled(cls, dense: Floats, tokens: Bags, vocabulary: int) -> Self:
        """Scales `dense` in place."""
        sparse = np.bincount(tokens.owners, np.square(tokens.weights), len(tokens))
        lengths = np.sqrt(np.vecdot(dense, dense) + sparse, dtype=np.float32).clip(1e-12)
        dense /= lengths[:, None]
        return cls(dense, replace(tokens, weights=tokens.weights / np.repeat(lengths, tokens.sizes)), vocabulary)

    def __bool__(self) -> bool:
        return bool(self.dense.shape[1] or self.vocabulary)

    def take(self, rows: Ints) -> Self:
        return replace(self, dense=self.dense[rows], tokens=self.tokens.take(rows))

    def followed_by(self, more: "Content") -> Self:
        return replace(self, dense=np.vstack([self.dense, more.dense]), tokens=Bags.joined([self.tokens, more.tokens]))

    def describes(self, rows: Ints) -> Mask:
        return np.asarray(self.dense[rows].any(1) | (self.tokens.offsets[rows + 1] > self.tokens.offsets[rows]))

    def cosines(self, first: Ints, second: Ints) -> Floats:
        """Of pairs of rows."""
        ours, theirs = self.tokens.take(first), self.tokens.take(second)
        keys = [bags.owners * self.vocabulary + bags.places for bags in (ours, theirs)]
        _, here, there = np.intersect1d(keys[0], keys[1], assume_unique=True, return_indices=True)
        shared = np.bincount(ours.owners[here], ours.weights[here] * theirs.weights[there], len(first))
        return np.asarray(cosines(self.dense, None, first, second) + shared, np.float32)

    def nearest(self, histories: Bags, k: int, allowed: Allowed) -> Bags:
        """By the weighted sum of cosines with each history's items."""

        def sparse_part(lo: int, hi: int) -> Callable[[Ints], Floats]:
            some = histories.take(np.arange(lo, hi))
            words = self.tokens.take(some.places)
            used, picks = np.unique(words.places, return_inverse=True)
            # Tokens that no query has share the table's first row, which stays zero and in the cache.
            table, place_of = np.zeros((len(used) + 1, hi - lo), np.float32), np.zeros(self.vocabulary, np.int64)
            place_of[used] = 1 + np.arange(len(used))
            np.add.at(table, (1 + picks, some.owners[words.owners]), words.weights * some.weights[words.owners])

            def gains(rows: Ints) -> Floats:
                theirs = self.tokens.take(rows)
                return pooled(replace(theirs, places=place_of[theirs.places]), table)

            return gains

        queries = pooled(histories, self.dense)
        return top_k(queries, self.dense, k, allowed, sparse_part if self.vocabulary else None)

    def sketch(self, width: int) -> Floats:
        """Vectors of length 1 whose cosines are close to the true ones: a fixed random projection."""
        random = np.random.default_rng(0)
        tall = random.standard_normal((max(self.dense.shape[1], width), width), np.float32)
        turn = np.linalg.qr(tall)[0][: self.dense.shape[1]] * np.float32(len(tall) ** 0.5)
        vectors = self.dense @ turn + pooled(self.tokens, random.standard_normal((self.vocabulary, width), np.float32))
        vectors[~vectors.any(1), 0] = 1
        return unit(vectors)

    def state(self) -> State:
        return vars(self) | {"tokens": vars(self.tokens)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["dense"], Bags(**state["tokens"]), state["vocabulary"])
