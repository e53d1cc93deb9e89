"""Vector columns: embeddings go to the dense matrix, and mostly-zero vectors to the bag of tokens."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from hopsage.arrays import Array, Floats, Ints, Mask
from hopsage.features.fitting import Unusable, sample
from hopsage.features.lists import Vectors
from hopsage.features.matrix import Bag

SAMPLE_ROWS = 4_000
LIMIT = 10.0  # in standard deviations of the widest entry


@dataclass(frozen=True)
class Scaling:
    """Centres vectors and scales them to a mean variance of 1. A missing vector or entry takes the mean.

    One scale serves all entries, which keeps the distances of a pretrained embedding in proportion. Only where
    entries are plainly in different units does each get its own.
    """

    centre: Floats
    scale: Floats
    limit: float

    @classmethod
    def fit(cls, vectors: Vectors) -> Self:
        numbers = _without_outliers(sampled_numbers(vectors))
        centre = numbers.mean(axis=0).filled(0)
        spread = numbers.std(axis=0).filled(0)
        varies = spread > np.maximum(1e-7 * np.abs(centre), 1e-30)
        if not varies.any():
            raise Unusable("constant")
        low, middle, high, top = np.quantile(spread[varies], [0.1, 0.5, 0.9, 1], method="nearest")
        shared = np.sqrt(np.mean(spread[varies] ** 2))
        mixed_units = high > 10 * low or top > 50 * middle
        scale = 1 / np.where(varies & mixed_units, spread, shared)
        return cls(centre.astype(np.float32), scale.astype(np.float32), LIMIT * float(np.max(spread * scale)))

    @property
    def width(self) -> int:
        return len(self.centre)

    def fill(self, vectors: Vectors, out: Floats) -> None:
        for rows, numbers in vectors.blocks(self.width):
            with np.errstate(over="ignore"):
                scaled = numbers - self.centre
                scaled *= self.scale
            np.copyto(scaled, 0, where=~np.isfinite(numbers))
            out[rows] = scaled.clip(-self.limit, self.limit, out=scaled)


@dataclass(frozen=True)
class Nonzeros:
    """Each entry is a token, weighted by its value."""

    tokens: Ints
    """[width]: an entry's token, or -1 if it was always zero in fitting."""

    @classmethod
    def fit(cls, vectors: Vectors) -> Self:
        seen = np.zeros(_usual_length(vectors), bool)
        for _, numbers in vectors.blocks(len(seen)):
            seen |= _nonzero(numbers).any(axis=0)
        if not seen.any():
            raise Unusable("constant")
        return cls(np.where(seen, np.cumsum(seen) - 1, -1))

    @property
    def size(self) -> int:
        return int(self.tokens.max()) + 1

    def bags(self, vectors: Vectors) -> Iterator[Bag]:
        for rows, numbers in vectors.blocks(len(self.tokens)):
            places, entries = np.nonzero(_nonzero(numbers) & (self.tokens >= 0))
            yield Bag.normalised(places, self.tokens[entries], numbers[places, entries]).at(rows)


def sampled_numbers(vectors: Vectors) -> Floats:
    """[at most SAMPLE_ROWS, width]. Lengths are checked on the whole column, so that an error names the true row."""
    width = _usual_length(vectors)
    lists = sample(vectors.lists, SAMPLE_ROWS, among=vectors.checked_lengths(width) > 0)
    return np.concatenate([numbers for _, numbers in Vectors(lists, vectors.name).blocks(width)])


def _usual_length(vectors: Vectors) -> int:
    lengths = vectors.lengths()
    distinct, first, counts = np.unique(lengths[lengths > 0], return_index=True, return_counts=True)
    return int(distinct[np.lexsort((first, -counts))[0]])


def _nonzero(numbers: Floats) -> Mask:
    return np.asarray((numbers != 0) & np.isfinite(numbers))


def _without_outliers(numbers: Array) -> np.ma.MaskedArray:
    """Masks what is not finite, and what lies so far from an entry's other values that it would set the scale."""
    finite = np.isfinite(numbers)
    ordered = np.sort(np.where(finite, numbers, np.nan), axis=0).astype(np.float64)  # NaN sorts last
    last = np.maximum(finite.sum(axis=0, keepdims=True) - 1, 0)
    trim = np.where(last < 9, 0, 1 + last // 200)
    low = np.take_along_axis(ordered, trim, 0)
    high = np.take_along_axis(ordered, last - trim, 0)
    margin = np.where(high > low, 10 * (high - low), np.inf)
    usual = finite & (numbers >= low - margin) & (numbers <= high + margin)
    return np.ma.masked_array(np.where(usual, numbers, 0).astype(np.float64), ~usual)
