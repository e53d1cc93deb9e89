"""The map between the user's ids and our rows."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage.arrays import Array, Ints, State
from hopsage.errors import HopsageError
from hopsage.tables.formats.frames import text_of, to_column
from hopsage.tables.id_text import TEXT, as_whole, places_in, plain_ids, spellings

_HASHED_PER_SEARCH = 500  # one binary search in Python costs about as much as hashing this many ids in Arrow


@dataclass(frozen=True, eq=False)
class Ids:
    values: pa.Array
    """Distinct ids in row order: int64 or large_string."""

    @classmethod
    def of(cls, *columns: Any) -> tuple[Self, list[Ints]]:
        """The distinct ids in order of first appearance, and each column as rows."""
        encoded = [_encoded(plain_ids(as_column(column))) for column in columns]
        # From here on only distinct ids are touched, which are usually far fewer.
        distinct = _in_one_type([ids for ids, _ in encoded])
        values, rows = _encoded(pa.chunked_array(distinct))
        by_column = np.split(rows.astype(np.int64), np.cumsum([len(ids) for ids in distinct[:-1]], dtype=np.int64))
        return cls(values), [own[codes] for own, (_, codes) in zip(by_column, encoded, strict=True)]

    @classmethod
    def range(cls, count: int) -> Self:
        return cls(pa.array(np.arange(count, dtype=np.int64)))

    def __len__(self) -> int:
        return len(self.values)

    def find(self, ids: Any) -> Ints:
        """The row of each id, or -1. Ids match by their text, so 7, "7" and 7.0 agree."""
        ids = as_sequence(ids)
        if len(ids) <= 4 + len(self) // _HASHED_PER_SEARCH:
            few = ids if isinstance(ids, list) else as_column(ids).to_pylist()
            return np.array([self._search(one) for one in few], np.int64)
        asked = plain_ids(as_column(ids)).combine_chunks()
        if asked.type == self.values.type == pa.int64() and not asked.null_count and len(asked) < len(self) // 16:
            values, wanted = self.values.to_numpy(), asked.to_numpy()
            rows = self._order[np.searchsorted(values, wanted, sorter=self._order).clip(max=len(self) - 1)]
            return np.where(values[rows] == wanted, rows, -1)
        return np.array(places_in(asked, self.values).fill_null(-1), np.int64)

    def take(self, rows: Ints) -> pa.Array:
        return self.values.take(rows)

    def spelled(self, ids: Any) -> pa.Array:
        """Each of `ids` once, for showing in a result: known ones as they are stored, and others as they were given."""
        rows = self.find(ids := as_sequence(ids))
        if (rows >= 0).all():
            return self.take(rows).unique()
        given, (places,) = self.of(ids)
        kind = TEXT if TEXT in (self.values.type, given.values.type) else pa.int64()
        known = self.values.take(pa.array(rows, mask=rows < 0))
        return pc.coalesce(known.cast(kind), given.take(places).cast(kind)).unique()

    def extended(self, column: Any) -> tuple[Self, Ints]:
        """These ids followed by the column's new ones, and the column as rows. Integers may become text."""
        column = as_column(column)
        rows = self.find(column)
        new = rows < 0
        if not new.any():
            return self, rows
        ids, (_, rows[new]) = self.of(self.values, column.filter(new))
        return ids, rows

    def state(self) -> State:
        return {"ids": pa.table({"id": self.values})}

    @classmethod
    def from_state(cls, state: State) -> Self:
        column = state["ids"]["id"]
        return cls(column.chunk(0) if column.num_chunks == 1 else column.combine_chunks())

    @cached_property
    def _order(self) -> Array:
        """Rows by ascending id. Threads that race to build it all get the same, so there is no lock."""
        return np.asarray(pc.sort_indices(self.values)).view(np.int64)

    def _search(self, one: object) -> int:
        values, order = self.values, self._order.data
        texts = [] if one is None else spellings(text_of(one))
        for key in texts if values.type == TEXT else map(int, texts[1:2]):
            place = bisect_left(order, key, key=lambda row: values[row].as_py())
            if place < len(order) and values[order[place]].as_py() == key:
                return int(order[place])
        return -1


def as_sequence(ids: Any) -> Any:
    if isinstance(ids, pa.Scalar):
        return [ids.as_py()]
    if hasattr(type(ids), "columns"):
        raise HopsageError("Expected ids or values, not a whole table. Give one column, such as table['item_id'].")
    ids = ids.tolist() if hasattr(ids, "detach") else ids  # a tensor
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable) or getattr(ids, "ndim", 1) == 0:
        return [ids]
    return ids if hasattr(ids, "__array__") else list(ids)


def as_column(ids: Any) -> pa.ChunkedArray:
    ids = ids.to_arrow() if hasattr(ids, "to_arrow") else ids
    if isinstance(ids, pa.Array):
        return pa.chunked_array([ids])
    return ids if isinstance(ids, pa.ChunkedArray) else to_column(as_sequence(ids))


def _encoded(column: pa.ChunkedArray) -> tuple[pa.Array, Array]:
    """The distinct values, and each cell's place among them."""
    if column.null_count:
        raise HopsageError("An id is missing. Every id must be a whole number or some text.")
    chunks = column.dictionary_encode().chunks  # they share one dictionary
    if not chunks:
        return pa.array([], column.type), np.empty(0, np.int32)
    return chunks[-1].dictionary, np.concatenate([chunk.indices.to_numpy() for chunk in chunks])


def _in_one_type(columns: list[pa.Array]) -> list[pa.Array]:
    """Integers if all are. Otherwise text, where a column of whole numbers takes the spelling that the others use."""
    wholes = [as_whole(ids) for ids in columns]
    texts = [ids.cast(TEXT) for ids, whole in zip(columns, wholes, strict=True) if whole is None]
    if not texts:
        return wholes
    known = pa.concat_arrays(texts)
    return [
        ids.cast(TEXT) if whole is None else pc.coalesce(known.take(places_in(ids, known)), whole.cast(TEXT))
        for ids, whole in zip(columns, wholes, strict=True)
    ]
