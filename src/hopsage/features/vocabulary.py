"""The tokens of a column that are worth a row of the embedding table, and their TF-IDF weights."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage.arrays import Array, Ints
from hopsage.features.fitting import Unusable, refuse_constant, sample
from hopsage.features.matrix import Bag
from hopsage.features.tokens import Occurrences
from hopsage.tables.cells import filled, is_text
from hopsage.tables.pieces import rewritten

MAX_TOKENS = 50_000
MIN_ROWS = 2  # A token of one row links it to nothing, and only lets the network memorise that row.
SAMPLE_ROWS = 200_000
BATCH_ROWS = 20_000


@dataclass(frozen=True)
class TokenColumn:
    """A column and its tokeniser, which runs on a sample or a batch at a time to bound the memory that it takes."""

    cells: pa.ChunkedArray
    tokenise: Callable[[pa.Array], Occurrences]


@dataclass(frozen=True)
class Vocabulary:
    hashes: Array
    idf: Array

    @classmethod
    def fit(cls, column: TokenColumn) -> Self:
        cells = rewritten(column.cells, filled) if is_text(column.cells) else column.cells
        sampled = sample(cells, SAMPLE_ROWS).combine_chunks()
        found = column.tokenise(sampled)
        present = np.count_nonzero(np.bincount(found.rows))
        if not present:
            raise Unusable("all empty")
        hashes, tokens = np.unique(found.hashes, return_inverse=True)
        rows, tokens, _ = _count(found.rows, tokens, len(hashes))
        frequency = np.bincount(tokens)
        if frequency.min() == present:
            refuse_constant(present / len(sampled) * (1 - cells.null_count / len(cells)))

        kept = np.argsort(-frequency, kind="stable")[: min(MAX_TOKENS, int(np.sum(frequency >= MIN_ROWS)))]
        # A few repeats in a column of serial codes or URLs are accidents.
        if np.count_nonzero(np.bincount(rows[frequency[tokens] >= MIN_ROWS])) < 0.05 * present:
            raise Unusable("nearly every value different" if len(kept) else "every value different")
        return cls(hashes[kept], 1 + np.log(present / frequency[kept]))

    @property
    def size(self) -> int:
        return len(self.hashes)

    def bags(self, column: TokenColumn) -> Iterator[Bag]:
        for start in range(0, len(column.cells), BATCH_ROWS):
            cells = column.cells.slice(start, BATCH_ROWS).combine_chunks()
            found = column.tokenise(cells)
            spellings = (hashes for hashes in (found.as_written, found.hashes) if hashes is not None)
            places = pc.coalesce(*(pc.index_in(hashes, pa.array(self.hashes)) for hashes in spellings))
            tokens = places.fill_null(-1).to_numpy()
            known = tokens >= 0
            rows, tokens, counts = _count(found.rows[known], tokens[known], self.size)
            weights = (1 + np.log(counts)) * self.idf[tokens]
            yield Bag.normalised(rows, tokens, weights).at(start + np.arange(len(cells)))


def _count(rows: Ints, tokens: Ints, size: int) -> tuple[Ints, Ints, Ints]:
    """The distinct (row, token) pairs in order, and how often each occurs."""
    pairs, counts = np.unique(rows * size + tokens, return_counts=True)
    return pairs // size, pairs % size, counts
