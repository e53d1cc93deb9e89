"""What the network reads: a dense matrix, and one sparse bag of tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hopsage import spill
from hopsage.arrays import Array, Floats, Ints


@dataclass(frozen=True)
class Bag:
    """Weighted tokens of one column, for some whole rows. `rows` never decreases."""

    rows: Ints
    tokens: Ints
    weights: Floats

    @classmethod
    def normalised(cls, rows: Ints, tokens: Ints, weights: Array) -> Self:
        """Gives each row L2 norm 1, so that a long description does not drown out a category."""
        norms = np.sqrt(np.bincount(rows, np.square(weights, dtype=np.float64)))
        return cls(rows, tokens, (weights / norms[rows]).astype(np.float32))

    def at(self, rows: Ints) -> Self:
        """The bag of a batch, moved to the rows of the table that the batch came from."""
        return replace(self, rows=rows[self.rows])


@dataclass(frozen=True)
class Features:
    """One row per node. The network embeds a row as `dense @ W + sum(weights * E[tokens])`."""

    dense: Floats
    """[rows, width], C-contiguous and finite."""
    offsets: Ints
    """[rows + 1]: row r owns the tokens and weights from offsets[r] to offsets[r + 1]."""
    tokens: Ints
    weights: Floats
    vocabulary: int
    """The number of rows that E needs."""

    @classmethod
    def from_bags(cls, dense: Floats, bags: Sequence[Bag], vocabulary: int) -> Self:
        """Interleaves bags whose tokens are already numbered in one vocabulary."""
        offsets = np.zeros(len(dense) + 1, np.int64)
        runs = [np.unique(bag.rows, return_index=True, return_counts=True) for bag in bags]
        for rows, _, counts in runs:
            offsets[rows + 1] += counts
        np.cumsum(offsets, out=offsets)

        tokens = spill.empty(offsets[-1], np.int64)
        weights = spill.empty(offsets[-1], np.float32)
        free = offsets[:-1].copy()
        for bag, (rows, starts, counts) in zip(bags, runs, strict=True):
            places = np.repeat(free[rows] - starts, counts) + np.arange(len(bag.rows))
            tokens[places], weights[places] = bag.tokens, bag.weights
            free[rows] += counts
        return cls(dense, offsets, tokens, weights, vocabulary)
