"""The best k rows for each query, as kernels collect them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hopsage.arrays import Floats, Ints
from hopsage.kernels.threads import spread
from hopsage.kernels.top import sort_heaps
from hopsage.sampling.block import Bags


@dataclass(frozen=True)
class Heaps:
    rows: Ints
    scores: Floats

    @classmethod
    def empty(cls, queries: int, k: int) -> Self:
        return cls(np.full((queries, k), -1, np.int64), np.full((queries, k), -np.inf, np.float32))

    def clear(self, queries: Ints) -> None:
        self.rows[queries], self.scores[queries] = -1, -np.inf

    def lists(self) -> Bags:
        """Best first, with scores as weights. Ties go to the lower row."""
        spread(sort_heaps, len(self.rows), self.rows, self.scores, tile=256)
        found = self.rows >= 0
        return Bags.sized(found.sum(1), self.rows[found], self.scores[found])
