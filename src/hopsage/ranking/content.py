"""Items as their columns alone describe them. The cosine of two needs no interactions and no training."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa

from hopsage import spill
from hopsage.arrays import Floats, Ints, Mask, State
from hopsage.features.column_types import DenseEncoder
from hopsage.features.schema import FeatureSchema
from hopsage.growth import appended
from hopsage.ranking.links import cosines
from hopsage.ranking.queries import pooled, unit
from hopsage.sampling.block import Bags
from hopsage.search.allowed import Allowed
from hopsage.search.codes import top_k_among
from hopsage.search.exact import top_k

_SCALAR = 0.3
"""The length of a number or date, where words, tags and vectors have 1. One price says little about two items."""
_WORTH_ROUNDING = 50
"""The most eligible rows for each query at which it pays to search through bytes."""


@dataclass(frozen=True)
class Content:
    """A row's two parts have length 1 together, or 0 if nothing is known of it."""

    dense: Floats
    tokens: Bags
    vocabulary: int
    bags: Ints | None = None
    """Each row's bag of `tokens`, once some rows have been given new ones. None: its own number."""
    _projections: dict[int, tuple[Floats, Floats]] = field(default_factory=dict, repr=False)
    """By width. Slow to draw, so `take` and `written` hand them on, and they go when the last of those does."""

    @classmethod
    def of(cls, schema: FeatureSchema, columns: pa.Table) -> Self:
        features, start = schema.transform(columns), 0
        for column in schema.columns:
            if isinstance(column.encoder, DenseEncoder):
                part = features.dense[:, start : start + column.encoder.width]
                start += column.encoder.width
                if column.type == "vector":
                    unit(part)
                else:
                    part *= _SCALAR / max(part.shape[1], 1) ** 0.5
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

    def bags_of(self, rows: Ints) -> Ints:
        return rows if self.bags is None else self.bags[rows]

    def tokens_of(self, rows: Ints) -> Bags:
        return self.tokens.take(self.bags_of(rows))

    def take(self, rows: Ints) -> Self:
        return replace(self, dense=spill.taken(self.dense, rows), tokens=self.tokens_of(rows), bags=None)

    def written(self, rows: Ints, fresh: Content) -> Self:
        """With `fresh` at the ascending `rows`, of which those past the end are the next. `dense` changes in place."""
        if not len(rows):
            return self
        old, count, tokens, bags = rows < len(self.dense), len(self.dense), self.tokens, self.bags
        dense = appended(self.dense, fresh.dense[~old])
        numbers = len(tokens) + np.arange(len(rows))
        dense[rows[old]] = fresh.dense[old]
        if old.any():
            bags = np.arange(count) if bags is None else bags.copy()
            bags[rows[old]] = numbers[old]
        offsets = appended(tokens.offsets, tokens.offsets[-1] + fresh.tokens.offsets[1:])
        tokens = Bags(
            offsets, appended(tokens.places, fresh.tokens.places), appended(tokens.weights, fresh.tokens.weights)
        )
        return replace(self, dense=dense, tokens=tokens, bags=None if bags is None else appended(bags, numbers[~old]))

    def describes(self, rows: Ints) -> Mask:
        return np.asarray(self.dense[rows].any(1) | (self.tokens_of(rows).sizes > 0))

    def cosines(self, first: Ints, second: Ints) -> Floats:
        """Of pairs of rows."""
        ours, theirs = self.tokens_of(first), self.tokens_of(second)
        keys = [bags.owners * self.vocabulary + bags.places for bags in (ours, theirs)]
        _, here, there = np.intersect1d(keys[0], keys[1], assume_unique=True, return_indices=True)
        shared = np.bincount(ours.owners[here], ours.weights[here] * theirs.weights[there], len(first))
        return np.asarray(cosines(self.dense, None, first, second) + shared, np.float32)

    def nearest(self, histories: Bags, k: int, allowed: Allowed) -> Bags:
        """By the weighted sum of cosines with each history's items."""

        def sparse_part(lo: int, hi: int) -> Callable[[Ints], Floats]:
            some = histories.take(np.arange(lo, hi))
            words = self.tokens_of(some.places)
            used, picks = np.unique(words.places, return_inverse=True)
            # Tokens that no query has share the table's first row, which stays zero and in the cache.
            table = np.zeros((len(used) + 1, hi - lo), np.float32)
            place_of = np.zeros(self.vocabulary, np.int64)
            place_of[used] = 1 + np.arange(len(used))
            np.add.at(table, (1 + picks, some.owners[words.owners]), words.weights * some.weights[words.owners])

            def gains(rows: Ints) -> Floats:
                theirs = self.tokens_of(rows)
                return pooled(replace(theirs, places=place_of[theirs.places]), table)

            return gains

        queries = pooled(histories, self.dense)
        among = None if allowed.eligible is None else allowed.eligible.rows
        if among is not None and not self.vocabulary and len(queries) * _WORTH_ROUNDING > len(among):
            return top_k_among(queries, self.dense, k, allowed, among)
        return top_k(queries, self.dense, k, allowed, sparse_part if self.vocabulary else None)

    def sketch(self, width: int) -> Floats:
        """Vectors of length 1 whose cosines are close to the true ones: a fixed random projection."""
        if width not in self._projections:
            self._projections[width] = _projection(self.dense.shape[1], self.vocabulary, width)
        turn, directions = self._projections[width]
        vectors = self.dense @ turn + pooled(self.tokens_of(np.arange(len(self.dense))), directions)
        vectors[~vectors.any(1), 0] = 1
        return unit(vectors)

    def state(self) -> State:
        tokens = self.tokens if self.bags is None else self.tokens.take(self.bags)
        return {"dense": self.dense, "tokens": vars(tokens), "vocabulary": self.vocabulary}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["dense"], Bags(**state["tokens"]), state["vocabulary"])


def _projection(numbers: int, vocabulary: int, width: int) -> tuple[Floats, Floats]:
    random = np.random.default_rng(0)
    tall = random.standard_normal((max(numbers, width), width), np.float32)
    turn = np.linalg.qr(tall)[0][:numbers] * np.float32(len(tall) ** 0.5)
    return turn, random.standard_normal((vocabulary, width), np.float32)
