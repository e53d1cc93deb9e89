"""The table of column types: how each reads its cells, and which encoder turns them into numbers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, Self, runtime_checkable

import pyarrow as pa

from hopsage.arrays import Floats
from hopsage.features import tokens
from hopsage.features.lists import Vectors
from hopsage.features.matrix import Bag
from hopsage.features.numbers import Calendar, Quantiles
from hopsage.features.vectors import Nonzeros, Scaling
from hopsage.features.vocabulary import TokenColumn, Vocabulary
from hopsage.tables.values import as_dates, as_numbers

type Reader = Callable[[pa.ChunkedArray, str], Any]


@runtime_checkable
class DenseEncoder(Protocol):
    @classmethod
    def fit(cls, values: Any, /) -> Self: ...

    @property
    def width(self) -> int: ...

    def fill(self, values: Any, out: Floats, /) -> None:
        """Writes into `out`, [rows, width], which starts as zeros."""


class SparseEncoder(Protocol):
    @classmethod
    def fit(cls, values: Any, /) -> Self: ...

    @property
    def size(self) -> int: ...

    def bags(self, values: Any, /) -> Iterator[Bag]:
        """Tokens below `size`, a batch of rows at a time."""


type Encoder = DenseEncoder | SparseEncoder
"""A frozen dataclass whose fields are arrays and JSON values. Those fields are what a model saves."""


@dataclass(frozen=True)
class ColumnType:
    kind: str
    """What the user is told."""
    read: Reader
    encoder: type[Encoder]


def _tokenised(tokenise: Callable[[pa.Array], tokens.Occurrences]) -> Reader:
    return lambda column, _: TokenColumn(column, tokenise)


# The keys are saved in models.
COLUMN_TYPES = {
    "number": ColumnType("number", as_numbers, Quantiles),
    "date": ColumnType("date", as_dates, Calendar),
    "category": ColumnType("category", _tokenised(tokens.category), Vocabulary),
    "tags|": ColumnType("tags", _tokenised(partial(tokens.tags, separator="|")), Vocabulary),
    "tags;": ColumnType("tags", _tokenised(partial(tokens.tags, separator=";")), Vocabulary),
    "tags,": ColumnType("tags", _tokenised(partial(tokens.tags, separator=",")), Vocabulary),
    "text": ColumnType("text", _tokenised(tokens.text), Vocabulary),
    "vector": ColumnType("vector", Vectors.read, Scaling),
    "sparse vector": ColumnType("vector", Vectors.read, Nonzeros),
}
